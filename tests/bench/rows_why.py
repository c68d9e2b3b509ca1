"""How fast hwmonctl why reads a day."""
import json
import subprocess
import time
from collections.abc import Iterator

from bed import BUILD, TOOLS, Bed, output
from report import Line

TRIALS = 3


def why(bed: Bed) -> Iterator[Line]:
    """hwmonctl why over a troubled day"""
    socket = bed.folder / "day.sock"
    server = subprocess.Popen([TOOLS / "bench_day", socket], stdout=subprocess.PIPE)
    bed.callback(server.wait)
    bed.callback(server.terminate)
    assert server.stdout and server.stdout.readline(), "bench_day has ended"

    def measure(*args: str) -> tuple[float, set[str]]:
        times = []
        for _ in range(TRIALS):
            start = time.monotonic()
            report = json.loads(output(BUILD / "hwmonctl", "--socket", socket, "why", "--json", *args))
            times.append(1000 * (time.monotonic() - start))
        return min(times), {finding["cause"] for finding in report["findings"]}

    day, causes = measure("--since", "24h")
    assert causes == {"cpu", "disk", "quota", "dram"}, causes
    yield Line("why: a day of 128 CPUs, 72 incidents", "ms", day, "one second", 1000, 1)
    yield Line("  for one workload", "ms", measure("--since", "24h", "--workload", "unit-0")[0], "one second",
               1000, 1)
    yield Line("  the last minute", "ms", measure()[0], "the day", day)
