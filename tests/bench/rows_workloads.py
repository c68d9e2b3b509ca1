"""What following cgroups costs. They are real ones, in a subtree of cgroup v2 that goes with the row."""
import contextlib
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import peers
from bed import TOOLS, Bed, Daemon, Word, output, processes, wait_for
from cage import Cage
from meter import pss_mib, steady_costs
from report import Line

BUSY = 20
MOUNT = "/sys/fs/cgroup"


def make_subtree(bed: Bed) -> Path:
    """With whichever controllers the machine already offers at its top."""
    def remove() -> bool:
        with contextlib.suppress(OSError):
            for folder, _, _ in os.walk(subtree, topdown=False):
                os.rmdir(folder)
        return not subtree.exists()

    mounts = output("findmnt", "--noheadings", "--types", "cgroup2", "--output", "TARGET").split()
    subtree = Path(tempfile.mkdtemp(prefix="hwmond-bench-", dir=mounts[0]))
    bed.callback(wait_for, remove, "the cgroups to be empty")
    subtree.chmod(0o755)
    offered = {*(subtree / "cgroup.controllers").read_text().split()} & {"cpu", "memory", "io", "pids"}
    (subtree / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))
    return subtree


def populate(cage: Cage, subtree: Path, count: int) -> None:
    """A process in each of as many services. Those that are busy run in every second."""
    crowd = cage.start(TOOLS / "bench_crowd", count - BUSY, BUSY)
    wait_for(crowd.log.read_text, "the crowd", timeout=120)
    for pid in crowd.processes[1:]:
        (subtree / f"{pid}.service").mkdir()
        (subtree / f"{pid}.service/cgroup.procs").write_text(str(pid))


def hwmond_on(bed: Bed, subtree: Path, *sources: str, settings: dict[str, str] | None = None) -> Daemon:
    prefix: list[Word] = ["unshare", "--mount", "sh", "-ec", f'mount --bind "$0" {MOUNT}; exec "$@"', subtree]
    daemon = bed.hwmond(["workloads", *sources], settings, prefix=prefix)
    daemon.call("workloads", limit=1)
    return daemon


def workloads(bed: Bed) -> Iterator[Line]:
    """500 cgroups of which 20 are busy, and ten times as many"""
    few, many = make_subtree(bed), make_subtree(bed)
    cage = Cage(bed)
    populate(cage, few, 500)
    output(*cage.enter, "mount", "--bind", few, MOUNT)
    others = {"systemd-cgtop": cage.start_on_terminal("sh", "-c", "exec systemd-cgtop --delay=1 2>&1"),
              "atop": peers.atop(cage)}
    alone, whole = hwmond_on(bed, few), hwmond_on(bed, few, "system", "sched", "tasks")
    time.sleep(3)
    costs = steady_costs({"alone": processes(alone), "whole": processes(whole),
                          **{name: peer.processes for name, peer in others.items()}}, 4)
    for name in others:
        yield Line("Workloads: 500 cgroups, 20 busy", "ms/s", costs["alone"].cpu_ms, name, costs[name].cpu_ms,
                   1 / 5)
    yield Line("  with system, sched and tasks", "ms/s", costs["whole"].cpu_ms, "atop", costs["atop"].cpu_ms,
               1 / 5)
    cgtop_us_each = 1000 * costs["systemd-cgtop"].cpu_ms / 500
    whole.stop()
    populate(Cage(bed), many, 5000)
    large = hwmond_on(bed, many)
    time.sleep(3)
    costs = steady_costs({"few": processes(alone), "many": processes(large)}, 4)
    yield Line("  5,000 cgroups", "ms/s", costs["many"].cpu_ms, "500 cgroups", costs["few"].cpu_ms, 10)
    yield Line("  each idle cgroup", "us/s", (costs["many"].cpu_ms - costs["few"].cpu_ms) / 4.5,
               "systemd-cgtop", cgtop_us_each)


def churn(bed: Bed) -> Iterator[Line]:
    """Memory while 100 cgroups come and go each second"""
    subtree, numbers = make_subtree(bed), itertools.count()
    alive: list[int] = []
    # History is kept short, so that it is full at the first reading.
    daemon = hwmond_on(bed, subtree,
                       settings={"history.keep_seconds": "1m", "history.keep_ten_seconds": "1m"})

    visitor = bed.enter_context(subprocess.Popen(["sh", "-c", "while :; do sleep 0.02; done"]))
    bed.callback(visitor.kill)

    def replace_ten() -> None:
        for number in itertools.islice(numbers, 10):
            (subtree / f"{number}.service").mkdir()
            (subtree / f"{number}.service/cgroup.procs").write_text(str(visitor.pid))
            alive.append(number)
            if len(alive) > 200:
                (subtree / f"{alive.pop(0)}.service").rmdir()

    bed.repeat(replace_ten, 0.095)
    time.sleep(125)  # A whole minute of the clock must have passed.
    early_mib, early_count = pss_mib(processes(daemon)), next(numbers)
    time.sleep(60)
    yield Line(f"Memory after {next(numbers):,} cgroups came and went", "MiB", pss_mib(processes(daemon)),
               f"after {early_count:,}", early_mib, 1.1)
