"""What a program costs, with all its threads and descendants."""
import ctypes
import re
import statistics
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

LIBC = ctypes.CDLL(None)
WINDOWS = 3


def descendants(pid: int) -> list[int]:
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            found += [child, *descendants(child)]
    return found


def cpu_seconds(pids: Iterable[int]) -> float:
    """From the processes' CPU clocks, which count nanoseconds and include threads that have ended."""
    total, clock = 0.0, ctypes.c_int()
    for pid in pids:
        if LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
            raise ProcessLookupError(f"process {pid} ended while it was being measured")
        total += time.clock_gettime(clock.value)
    return total


def field(path: Path, name: str) -> int:
    match = re.search(rf"^{name}:?\s+(\d+)", path.read_text(errors="replace"), re.MULTILINE)
    if not match:
        raise LookupError(f"{path} has no {name}")
    return int(match[1])


def wakeups(pids: Iterable[int]) -> int:
    return sum(field(status, "voluntary_ctxt_switches")
               for pid in pids for status in Path(f"/proc/{pid}/task").glob("*/status"))


def pss_mib(pids: Iterable[int]) -> float:
    return sum(field(Path(f"/proc/{pid}/smaps_rollup"), "Pss") for pid in pids) / 1024


def machine_switches() -> int:
    return field(Path("/proc/stat"), "ctxt")


@dataclass(frozen=True)
class Cost:
    cpu_ms: float  # in a second
    wakeups: float  # in a second
    pss_mib: float


def steady_costs(programs: Mapping[str, list[int]], window_seconds: int) -> dict[str, Cost]:
    """Measures the programs at the same time. Each figure is the median of its windows."""
    # Half a second from the instant at which most monitors sample, so that no window cuts a sample in two.
    start = int(time.time()) + 1.5
    readings = []
    for window in range(WINDOWS + 1):
        time.sleep(max(start + window * window_seconds - time.time(), 0))
        readings.append({name: (cpu_seconds(pids), wakeups(pids)) for name, pids in programs.items()})

    def rate(name: str, column: int) -> float:
        return statistics.median(after[name][column] - before[name][column]
                                 for before, after in zip(readings, readings[1:])) / window_seconds

    return {name: Cost(1000 * rate(name, 0), rate(name, 1), pss_mib(pids)) for name, pids in programs.items()}
