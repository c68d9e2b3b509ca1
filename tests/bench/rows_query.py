"""How fast an answer comes."""
import statistics
from collections.abc import Iterator

import peers
from bed import PINNED, TOOLS, Bed, Word, output, wait_for
from cage import Cage
from report import Line, beside

SNAPSHOT = '{"jsonrpc":"2.0","id":1,"method":"snapshot"}\n'
CPUS_FOR_32_KB = 104
ROUNDS = 15


def round_trips(*argv: Word) -> tuple[list[float], int]:
    """Their microseconds, and the bytes of the last reply."""
    lines = [line.split() for line in output(*PINNED, *argv).splitlines()]
    return [int(ns) / 1000 for ns, _ in lines], int(lines[-1][1])


def snapshot(bed: Bed) -> Iterator[Line]:
    """A snapshot of about 32 KB"""
    exporter = peers.node_exporter(Cage(bed), *PINNED)
    daemon = bed.basic_hwmond(bed.machine(CPUS_FOR_32_KB), PINNED)
    wait_for(lambda: daemon.call("snapshot")["seq"] > 2, "a sample of a whole second")
    _, size = round_trips(TOOLS / "bench_ask", daemon.socket, SNAPSHOT, "\n", 1, 0)
    floor = bed.folder / "floor.sock"
    bed.start(*PINNED, TOOLS / "bench_floor", "serve", floor, size)
    wait_for(floor.exists, "the floor's socket")
    clients: dict[str, list[Word]] = {
        "hwmond": [TOOLS / "bench_ask", daemon.socket, SNAPSHOT, "\n", 4000, 0],
        "floor": [TOOLS / "bench_ask", floor, SNAPSHOT, "\n", 4000, 0],
        "node_exporter": [*exporter.enter, *peers.SCRAPE, 100, 0],
    }
    rounds = [{name: statistics.quantiles(round_trips(*argv)[0], n=100) for name, argv in clients.items()}
              for _ in range(ROUNDS)]
    for work, percentile in {f"Snapshot of {size:,} bytes, median": 50, "  99th percentile": 99}.items():
        times = {name: statistics.median(each[name][percentile - 1] for each in rounds) for name in clients}
        yield from beside(work, "us", times.pop("hwmond"), times, 1.3 if percentile == 50 else 1.5)


def command(bed: Bed) -> Iterator[Line]:
    """hwmonctl snapshot --json, as a whole process"""
    commands = {"hwmonctl": bed.hwmond().ctl_argv("snapshot", "--json"), "/bin/true": ["/bin/true"]}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, argv in commands.items():
            printed = output(*PINNED, TOOLS / "bench_launch", 50, *argv)
            times[name] += [int(ns) / 1000 for ns in printed.split()]
    yield Line("hwmonctl snapshot --json, whole process", "us", statistics.median(times["hwmonctl"]),
               "/bin/true", statistics.median(times["/bin/true"]), 3)
