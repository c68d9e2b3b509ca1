"""Writes recordings of made-up incidents, for the rules of hwmonctl why."""
import collections

from client_support import HEADER, ctl, encode_lines, result

T0 = 1800000000
SECONDS = 60
BEGIN, END = 20, 40  # of an incident, unless its test says otherwise
CPUS = 2
WORKLOAD_COLUMNS = {
    "cpu": "cpu_seconds_per_second", "wait": "wait_seconds_per_second", "read": "disk_read_bytes_per_second",
    "write": "disk_write_bytes_per_second", "gpu": "gpu_seconds_per_second", "rss": "memory_bytes"}
TASK_COLUMNS = {**WORKLOAD_COLUMNS, "gpu": "gpu_busy_ratio", "rss": "rss_bytes"}
INTRODUCTION = [{"type": "hello", "result": {"tier": "admin", "step": 1, "sensitive_step": 1}},
                {"type": "topology", "result": {}}, {"type": "status", "result": {"sources": {}}}]


class Second:
    """A scene fills one in. The machine's series follow from its rows, as the daemon's would."""

    def __init__(self, index):
        self.index, self.during = index, BEGIN <= index < END
        self.tasks, self.waits, self.incidents, self.unseen = [], [], [], {}
        self.workloads, self.metrics = {}, collections.defaultdict(dict)

    def process(self, workload, name, pid, **figures):
        row = {"pid": pid, "parent_pid": 1, "uid": 0, "name": name, "workload": workload,
               "rss_bytes": 1 << 20, "cpu_seconds_per_second": 0, "wait_seconds_per_second": 0,
               **{TASK_COLUMNS.get(key, key): value for key, value in figures.items()}}
        self.tasks.append(row)
        whole = self.workload(workload)
        for key in figures.keys() & WORKLOAD_COLUMNS.keys():
            whole[WORKLOAD_COLUMNS[key]] = whole.get(WORKLOAD_COLUMNS[key], 0) + figures[key]
        return row

    def workload(self, name, **columns):
        kind = "session" if name.startswith("session") else "service" if "." in name else "cgroup"
        row = self.workloads.setdefault(name, {
            "cgroup": f"/{name}", "uid": 0, "kind": kind, "name": name, "throttled_seconds_per_second": 0,
            "memory_stall_ratio": 0, "io_stall_ratio": 0, "oom_kills": 0})
        row.update(columns)
        return row

    def wait(self, victim, holder, seconds, cause="cpu"):
        """`holder` is {} where the caller may not see it."""
        keys = ("pid", "name", "uid", "workload")
        self.waits.append({**{key: victim[key] for key in keys}, "cause": cause, "wait_seconds": seconds,
                           **{f"by_{key}": holder.get(key) for key in keys}})
        for row in victim, self.workload(victim["workload"]):
            row["wait_seconds_per_second"] = row.get("wait_seconds_per_second", 0) + seconds

    def incident(self, kind, severity="error", count=1, detail="", **columns):
        time = T0 + self.index + 1
        self.incidents.append({"kind": kind, "severity": severity, "count": count, "detail": detail,
                               "time": time, "last_time": time, **columns})

    def metric(self, name, value, estimate=False, **labels):
        flags = {"estimate": True} if estimate else {}
        self.metrics[name][tuple(labels.items())] = {**labels, "value": value, **flags}

    def _derive(self):
        def total(column):
            return sum(row.get(column, 0) for row in [*self.workloads.values(), self.unseen])

        given = {name: dict(series) for name, series in self.metrics.items()}
        for cpu in range(CPUS):
            self.metric("cpu_busy_ratio", min(total("cpu_seconds_per_second") / CPUS, 1), cpu=str(cpu))
        self.metric("sched_wait_seconds_per_second", total("wait_seconds_per_second"))
        self.metric("workloads_throttled_seconds_per_second", total("throttled_seconds_per_second"))
        for resource in "memory", "io":
            self.metric("workloads_stall_seconds_per_second", total(f"{resource}_stall_ratio"),
                        resource=resource)
        for name, series in given.items():
            self.metrics[name].update(series)

    def lines(self, tables):
        self._derive()
        clock = {"time": T0 + self.index + 1, "interval": 1}
        yield {"type": "sample", "result": {**clock, "metrics": {
            name: list(series.values()) for name, series in self.metrics.items()}}}
        for table in tables:
            rows = list(self.workloads.values()) if table == "workloads" else getattr(self, table)
            others = {"workloads": 1, **dict.fromkeys(WORKLOAD_COLUMNS.values(), 0), **self.unseen}
            yield {"type": table, "result": {**clock, "count": len(rows), table: rows,
                                             "others": others if table == "workloads" else None}}


class Staged:
    def __init__(self, path, scene, seconds=SECONDS, tables=("tasks", "workloads", "waits", "incidents")):
        self.path, lines = path, [HEADER, *INTRODUCTION]
        for second in map(Second, range(seconds)):
            scene(second)
            lines += second.lines(tables)
        path.write_bytes(encode_lines([*lines, {"type": "end"}]))

    def ctl(self, *args):
        return ctl("--replay", self.path, *args)

    def why(self, *args):
        return result(self.ctl("why", "--json", *args))

    def findings(self, *args):
        return self.why(*args)["findings"]

    def only(self, *args):
        (finding,) = self.findings(*args)
        return finding
