"""Ten times the work may take ten times the time and memory, and no more."""
import contextlib
import resource
import socket
from collections.abc import Iterator

from bed import TOOLS, Bed, Daemon, output, processes
from cage import Cage
from meter import Cost, steady_costs
from report import Line
from rows_steady import wait_for_tasks

SUBSCRIBE = b'{"jsonrpc":"2.0","id":1,"method":"subscribe"}\n'
WINDOW_SECONDS = 3


def growth(work: str, large: Cost, usual: str, small: Cost, factor: float = 10) -> Iterator[Line]:
    yield Line(f"{work}: CPU", "ms/s", large.cpu_ms, usual, small.cpu_ms, factor)
    yield Line("  memory", "MiB", large.pss_mib, usual, small.pss_mib, factor)


def costs_of(daemons: dict[int, Daemon]) -> dict[int, Cost]:
    costs = steady_costs({str(size): processes(daemon) for size, daemon in daemons.items()}, WINDOW_SECONDS)
    return {size: costs[str(size)] for size in daemons}


def tasks(bed: Bed) -> Iterator[Line]:
    """Growth from 2,000 to 20,000 tasks"""
    cage, present = Cage(bed), 0
    costs: dict[int, Cost] = {}
    for count in (2000, 20000):
        added, present = count - present, count
        cage.add_crowd(sleepers=added - added // 200, wakers=added // 200)
        with Bed() as inner:
            daemon = inner.hwmond()
            wait_for_tasks(daemon, count)
            costs |= costs_of({count: daemon})
    yield from growth("20,000 tasks", costs[20000], "2,000 tasks", costs[2000])


def series(bed: Bed) -> Iterator[Line]:
    """Growth to 128 CPUs, and to 10,000 series"""
    daemons = {cpus: bed.basic_hwmond(bed.machine(cpus)) for cpus in (13, 128, 143, 1430)}
    for daemon in daemons.values():
        bed.subscribe(daemon)
    costs = costs_of(daemons)
    yield from growth("128 CPUs", costs[128], "13 CPUs", costs[13], 128 / 13)
    few, many = (daemons[cpus].call("status")["daemon"]["series"] for cpus in (143, 1430))
    yield from growth(f"{many:,} series", costs[1430], f"{few:,} series", costs[143], many / few)


def subscribers(bed: Bed) -> Iterator[Line]:
    """Growth from 50 to 500 subscribers"""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    daemons = {count: bed.basic_hwmond(bed.machine(13)) for count in (50, 500)}
    clients = []
    for count, daemon in daemons.items():
        for _ in range(count):
            clients.append(bed.enter_context(socket.socket(socket.AF_UNIX)))
            clients[-1].connect(str(daemon.socket))
            clients[-1].sendall(SUBSCRIBE)

    def drain() -> None:
        for client in clients:
            with contextlib.suppress(BlockingIOError):
                client.recv(1 << 20, socket.MSG_DONTWAIT)

    bed.repeat(drain, 0.7)
    costs = costs_of(daemons)
    status = daemons[500].call("status")["daemon"]
    if status["connections"] < 500 or status["dropped_samples"] > 0:
        raise RuntimeError(f"not every subscriber got every sample: {status}")
    yield from growth("500 subscribers", costs[500], "50 subscribers", costs[50])


def history(bed: Bed) -> Iterator[Line]:
    """Growth to the longest history query"""
    few, many = (int(output(TOOLS / "bench_ring", count).split()[1]) / 1e6 for count in (34, 340))
    yield Line("A day of 340 series, 489,600 points: CPU", "ms", many, "a day of 34 series", few, 10)
