"""Writes a recording of a simulated two-socket server with a GPU. Nothing in it was measured."""
import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import tables
from hardware import METRICS, Json, Server, describe
from workload import Second, threads_of

START = 1767261600  # 2026-01-01 10:00 UTC. A fixed start makes each run write the same file.
THREADS_EVERY = 5  # seconds


def lines(server: Server, seconds: int) -> Iterator[Json]:
    yield {"type": "header", "format": "hwmond-recording", "version": 1, "simulated": True}
    yield {"type": "hello", "result": {
        "protocol": 1, "version": "demo", "host": "demo-server", "boot_id": "0" * 32, "tier": "monitor",
        "uid": 1001, "monitor_group": "hwmond-monitor", "started": START, "period": 1, "step": 1,
        "sensitive_step": 1, "tasks": "all"}}
    yield {"type": "describe", "result": describe()}
    yield {"type": "topology", "result": server.topology()}
    yield {"type": "status", "result": {"daemon": {}, "sources": {
        source: {"state": "running", "detail": "simulated", "remedy": None} for source in METRICS}}}
    for index in range(seconds):
        second, clock = Second(server, index), {"time": START + index + 1, "interval": 1}
        yield {"type": "sample",
               "result": {"seq": index + 1, **clock, "tier": "monitor", "metrics": second.metrics}}
        rows = second.processes()
        yield {"type": "tasks", "result": {**clock, "count": len(rows), "tasks": rows, "others": None}}
        for table, listed in (("workloads", tables.workloads(second, rows)),
                              ("waits", tables.waits(second, rows)),
                              ("incidents", tables.incidents(second, clock["time"]))):
            yield {"type": table, "result": {**clock, "count": len(listed), table: listed, "others": None}}
        if index % THREADS_EVERY == 0:
            rows = [thread for process in rows for thread in threads_of(process)]
            yield {"type": "tasks", "threads": True,
                   "result": {**clock, "count": len(rows), "tasks": rows, "others": None}}
    yield {"type": "end"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=int, default=600, help="length (default: %(default)s)")
    parser.add_argument("--cores", type=int, default=16, help="cores in each socket (default: %(default)s)")
    options = parser.parse_args()
    if options.seconds < 1 or options.cores < 4:
        parser.error("it takes at least 1 second and 4 cores")
    with options.file.open("w", encoding="utf-8") as file:
        for line in lines(Server(options.cores), options.seconds):
            print(json.dumps(line, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
