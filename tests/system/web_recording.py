"""A recording in which every figure tells the second that it is of, so that a wrong step cannot pass."""
import json

START, SECONDS = 1767261600, 3 * 3600 + 600  # from 2026-01-01 10:00 UTC
GPU, NPU = "0000:03:00.0", "0000:00:0b.0"
PORT, DEAD_PORT = {"device": "mlx5_0", "port": "1"}, {"device": "mlx5_1", "port": "1"}
ENDED = "gpu_temperature_celsius"  # a minute before the recording does
WORKLOAD, PROCESS = r"a\x2db[1]*.service", "<img src=x>"


def clock(second):
    """The figure of the second that ends at START + second, as a percentage."""
    return second % 200 * 4


def series(second):
    """Metric: unit, kind, source, and each series' labels with its value."""
    engine = {"gpu": GPU, "class": "video"}
    return {
        "sched_wait_seconds_per_second": ("seconds_per_second", "rate", "sched", [({}, clock(second) / 100)]),
        "cpu_mode_ratio": ("ratio", "ratio", "system", [
            ({"cpu": cpu, "mode": mode}, share)
            for cpu, shares in {"0": (0.5, 0.3), "1": (0.1, 0.1)}.items()
            for mode, share in zip(("user", "system"), shares)]),
        "cpu_busy_ratio": ("ratio", "ratio", "system", [({"cpu": "0"}, 0.8), ({"cpu": "1"}, 0.2)]),
        "gpu_engine_busy_ratio": ("ratio", "gauge", "gpu", [({**engine, "engine": "vcs0"}, 1),
                                                            ({**engine, "engine": "vcs1"}, 0)]),
        "gpu_pipe_active_ratio": ("ratio", "ratio", "gpuperf", [({"gpu": GPU, "pipe": "tensor"}, 0.61)]),
        "gpu_instance_busy_ratio": ("ratio", "ratio", "gpuperf", [({"gpu": GPU, "instance": "3"}, 0.44)]),
        ENDED: ("celsius", "gauge", "gpu", [({"gpu": GPU, "sensor": "gpu"}, 47)]),
        "npu_busy_ratio": ("ratio", "ratio", "npu", [({"npu": NPU}, 0.37)]),
        "fabric_bytes_per_second": ("bytes_per_second", "rate", "fabric", [
            ({**PORT, "direction": "receive"}, 24e9), ({**DEAD_PORT, "direction": "receive"}, 0)]),
        "fabric_utilization_ratio": ("ratio", "ratio", "fabric", [({**PORT, "direction": "receive"}, 0.96)]),
        "fabric_active_ratio": ("ratio", "gauge", "fabric", [(PORT, 1), (DEAD_PORT, 0)]),
        "dram_bytes_per_second": ("bytes_per_second", "rate", "uncore", [
            ({"socket": "0", "direction": "read"}, 30e9), ({"socket": "0", "direction": "write"}, 10e9)]),
        "dram_peak_bytes_per_second": ("bytes_per_second", "peak", "uncore", [({"socket": "0"}, 50e9)]),
        "dram_utilization_ratio": ("ratio", "ratio", "uncore", [({"socket": "0"}, 0.8)]),
    }


def lines():
    yield {"type": "header", "format": "hwmond-recording", "version": 1}
    yield {"type": "hello", "result": {"protocol": 1, "host": "node", "tier": "admin", "started": START,
                                       "step": 1, "sensitive_step": 1, "tasks": "all"}}
    yield {"type": "describe", "result": {"metrics": {
        name: {"unit": unit, "kind": kind, "source": source, "help": "", "labels": list(values[0][0])}
        for name, (unit, kind, source, values) in series(0).items()}}}
    yield {"type": "topology", "result": {
        "sockets": [{"id": 0, "cpus": [0, 1]}],
        "cpus": [{"id": cpu, "socket": 0, "core": cpu} for cpu in (0, 1)],
        "gpus": [{"id": GPU, "name": "H100", "partitioning": "MIG",
                  "instances": [{"id": "3", "profile": "1g.10gb"}]}],
        "npus": [{"id": NPU, "driver": "intel_vpu"}],
        "fabric": [{"id": "{device}/{port}".format(**port), **port} for port in (PORT, DEAD_PORT)]}}
    yield {"type": "status", "result": {"daemon": {}, "sources": {}}}
    for second in range(1, SECONDS + 1):
        step = {"time": START + second, "interval": 1}
        # The other metrics begin late, which keeps the file small.
        chosen = list(series(second).items())[:None if second > SECONDS - 120 else 1]
        yield {"type": "sample", "result": {**step, "metrics": {
            name: [{**labels, "value": value, **({"estimate": True} if "dram_util" in name else {})}
                   for labels, value in values]
            for name, (*_, values) in chosen if name != ENDED or second < SECONDS - 60}}}
        load = {"uid": 0, "cpu_seconds_per_second": clock(second) / 100}
        rows = {"tasks": {"pid": 7, "name": PROCESS, "workload": WORKLOAD, **load}}
        if len(chosen) > 1:
            rows["workloads"] = {"cgroup": f"/{WORKLOAD}", "name": WORKLOAD, "kind": "service", **load}
            rows["waits"] = {"pid": 7, "name": PROCESS, "workload": WORKLOAD, "cause": "cpu", "by_pid": 8,
                             "by_name": PROCESS, "by_workload": "other", "wait_seconds": 0.5, "count": 1}
        for table, row in rows.items():
            yield {"type": table, "result": {**step, "count": 1, table: [row], "others": None}}
    yield {"type": "end"}


def write(path):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines()))
    return path
