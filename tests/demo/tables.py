"""The workloads, waits and incidents that follow from one second of the simulation."""
import itertools

from hardware import CARDS, GPU, Json
from workload import API_CPUS, GIB, KILL_SECOND, THUMBNAILER_BYTES, WORKLOADS, Second

SUMMED = ("cpu_seconds_per_second", "wait_seconds_per_second", "disk_read_bytes_per_second",
          "disk_write_bytes_per_second")
PCIE_ERROR_SECOND = 170


def total(rows: list[Json], column: str) -> float:
    return round(float(sum(row.get(column, 0) for row in rows)), 4)


def workloads(second: Second, processes: list[Json]) -> list[Json]:
    load, rows = second.load, []
    traffic = total(second.metrics["dram_bytes_per_second"], "value")
    weights = {row["pid"]: row["cpu_seconds_per_second"] * (9 if row["name"] == "wave_solver" else 1)
               for row in processes}
    for cgroup, (kind, name) in WORKLOADS.items():
        if not (members := [row for row in processes if row["cgroup"] == cgroup]):
            continue
        row: Json = {
            "cgroup": cgroup, "uid": members[0]["uid"], "kind": kind, "name": name, "processes": len(members),
            **{column: total(members, column) for column in SUMMED}, "throttled_seconds_per_second": 0,
            "memory_bytes": int(total(members, "rss_bytes")), "memory_limit_bytes": None, "oom_kills": 0,
            "memory_stall_ratio": 0, "io_stall_ratio": 0, "socket_estimate": True,
            "dram_bytes_per_second": round(traffic * sum(weights[row["pid"]] for row in members)
                                           / sum(weights.values()))}
        if gpu := total(members, "gpu_busy_ratio"):
            row.update(gpu_seconds_per_second=gpu, gpus=GPU,
                       gpu_memory_bytes=int(total(members, "gpu_memory_bytes")))
        troubles: dict[str, Json] = {
            "postgresql.service": {"io_stall_ratio": round(0.02 + 0.55 * load.checkpoint, 3)},
            "7341": {"io_stall_ratio": round(0.8 * load.checkpoint, 3), "memory_limit_bytes": 192 * GIB},
            "api": {"cpu_limit_seconds_per_second": API_CPUS,
                    "throttled_seconds_per_second": round(1.7 * load.rush, 3)},
            "thumbnailer": {"memory_limit_bytes": THUMBNAILER_BYTES,
                            "oom_kills": int(second.second == KILL_SECOND)}}
        row.update(troubles.get(name, {}))
        rows.append(row)
    return rows


def waits(second: Second, processes: list[Json]) -> list[Json]:
    """Those on the crowded socket wait for the compilers."""
    compilers = [row for row in processes if row["name"] == "cc1plus"]
    rows = []

    def add(victim: Json, holder: Json, cause: str, seconds: float) -> None:
        keys = ("pid", "name", "uid", "workload")
        rows.append({**{key: victim[key] for key in keys}, "cause": cause,
                     **{f"by_{key}": holder.get(key) for key in keys}, "wait_seconds": round(seconds, 4),
                     "longest_seconds": round(seconds / 40, 4), "count": round(300 * seconds)})

    for victim, holder in zip(processes, itertools.cycle(compilers)):
        if victim["wait_seconds_per_second"] > 0.02 and "," in victim["affinity"]:
            add(victim, holder, "cpu", victim["wait_seconds_per_second"])
    for victim in processes:
        if victim["workload"] == "api" and second.load.rush:
            add(victim, {}, "quota", 1.7 * second.load.rush)
    return sorted(rows, key=lambda row: -float(row["wait_seconds"]))


def incidents(second: Second, time: int) -> list[Json]:
    nobody = {"device": None, "workload": None, "uid": None, "name": None, "pid": None}
    rows: dict[int, Json] = {
        KILL_SECOND: {"kind": "oom_kill", "severity": "error", "workload": "thumbnailer", "uid": 990,
                      "name": "convert", "pid": 3310, "detail": "at a cgroup's memory limit", "count": 1},
        PCIE_ERROR_SECOND: {"kind": "pcie_error", "severity": "warning", "device": CARDS[2].address,
                            "detail": "correctable", "count": 4}}
    row = rows.get(second.second)
    return [{**nobody, **row, "time": time, "last_time": time}] if row else []
