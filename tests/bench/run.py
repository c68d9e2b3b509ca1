"""Measures hwmond, its peers and the floor in one run. docs/performance.md has the method."""
import argparse
import os
import platform
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import rows_fabric
import rows_gpu
import rows_growth
import rows_query
import rows_steady
import rows_trace
import rows_why
import rows_workloads
from bed import TOOLS, Bed, Word
from report import HEADING, Line

ROWS: list[Callable[[Bed], Iterable[Line]]] = [
    rows_steady.basic, rows_steady.crowd, rows_query.snapshot, rows_trace.reader, rows_trace.slowdown,
    rows_trace.storm, rows_trace.threads, rows_trace.tick,
    rows_steady.memory, rows_query.command, rows_steady.recovery,
    rows_fabric.fabric,
    rows_gpu.accelerators,
    rows_growth.series, rows_growth.subscribers, rows_growth.history, rows_why.why,
    rows_workloads.churn, rows_workloads.workloads,
    rows_growth.tasks,  # last, since the kernel is busy for a while when its processes end
]

# These print their own results.
PROGRAMS: dict[str, tuple[str, list[Word]]] = {
    "oa": ("Decoding OA reports", [TOOLS / "bench_oa"]),
    "gpu": ("The search for GPU clients", [TOOLS / "bench_gpu_search"]),
    "top": ("hwmonctl top beside htop",
            [sys.executable, "-B", Path(__file__).with_name("top_cost.py"), "--seconds", 12]),
}


def parse_arguments() -> list[str]:
    known = {**{row.__name__: row.__doc__ for row in ROWS}, **{name: it[0] for name, it in PROGRAMS.items()}}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:<12} {what}" for name, what in known.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    names: list[str] = parser.parse_args().rows
    for name in names:
        if name not in known:
            parser.error(f"there is no row {name}; the rows are {', '.join(known)}")
    if os.geteuid() != 0:
        parser.error("run it as root: it traces the scheduler and makes namespaces")
    return names or list(known)


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return f"{os.cpu_count()} CPUs, {models[0]}, Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"


def main() -> int:
    """A missed target shows in the table. Only a row that cannot be measured makes the run fail."""
    names, failed = parse_arguments(), False
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.umask(0o022)
    print(f"{describe_machine()}\n\n{HEADING}", flush=True)
    for row in (row for name in names for row in ROWS if row.__name__ == name):
        try:
            with Bed() as bed:
                for line in row(bed):
                    print(line, flush=True)
        except (AssertionError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
            print(f"{row.__doc__}: NOT MEASURED: {error}", flush=True)
            failed = True
    for name in (name for name in PROGRAMS if name in names):
        print(flush=True)
        failed |= subprocess.run(list(map(str, PROGRAMS[name][1]))).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
