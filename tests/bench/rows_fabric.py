"""What it costs to watch a node's fabric and its hardware's health."""
import time
from collections.abc import Iterator

from bed import TOOLS, Bed, processes
from fabric_machine import add_pci, add_port
from meter import steady_costs
from report import Line

PORTS, CARDS, SECONDS = 8, 24, 5
METRIC = "fabric_bytes_per_second"


def fabric(bed: Bed) -> Iterator[Line]:
    """Eight fabric ports whose counters take 1 ms each to read, and 48 PCIe devices"""
    for number in range(PORTS):
        add_port(bed.folder, f"mlx5_{number}")
    for number in range(1, CARDS + 1):
        add_pci(bed.folder, f"0000:00:{number:02x}.0", 16, **{"class": "0x060400"})
        add_pci(bed.folder, f"0000:00:{number:02x}.0/0000:{number:02x}:00.0", 16)
    slow = ["env", f"LD_PRELOAD={TOOLS.parent / 'system/slow_adapter.so'}"]
    daemons = {"1 s": bed.hwmond(["fabric"], sysroot=bed.folder, prefix=slow),
               "100 ms": bed.hwmond(["fabric"], {"sampling.period": "100ms"}, bed.folder, slow),
               "health": bed.hwmond(["health"], sysroot=bed.folder), "basic": bed.basic_hwmond()}
    time.sleep(2)
    costs = steady_costs({name: processes(daemon) for name, daemon in daemons.items()}, SECONDS)
    basic = "CPU, memory, disk, network", costs["basic"].cpu_ms
    for period, step in {"1 s": 1, "100 ms": 0.1}.items():
        history = daemons[period].call("history", metrics=[METRIC], since=-2 * SECONDS, step=step)
        values = [value for entry in history["metrics"][METRIC] for value in entry["values"]]
        yield Line(f"Eight slow fabric ports, every {period}", "ms/s", costs[period].cpu_ms, *basic)
        yield Line("  values missed", "", values.count(None), "values due", len(values))
    yield Line("Errors and links of 48 PCIe devices", "ms/s", costs["health"].cpu_ms, *basic)
