"""What a GPU server costs."""
import time
from collections.abc import Iterator

from bed import Bed, Daemon, processes
from gpu_machine import Nvidia
from meter import steady_costs
from report import Line

CALL_MICROSECONDS = 2000  # A guess at the slow end for calls that reach the GPU's firmware.


def nvidia(bed: Bed, gpus: int, gpm: int) -> Daemon:
    machine = bed.enter_context(Nvidia())
    machine.steer(gpus=gpus, gpm=gpm, delay_us=CALL_MICROSECONDS)
    daemon: Daemon = machine.start(
        lambda sources, _, sysroot, env: bed.hwmond(sources, sysroot=sysroot, env=env))
    daemon.wait_values("gpu_link_bytes_per_second")
    return daemon


def accelerators(bed: Bed) -> Iterator[Line]:
    """Eight NVIDIA GPUs at 1 Hz, with a stand-in whose calls take 2 ms, and 20 ms for PCIe"""
    def missed(name: str) -> float:
        return float(daemons[name].call("status")["daemon"]["missed_ticks"])

    daemons = {"Hopper": nvidia(bed, 8, 1), "Ampere": nvidia(bed, 8, 0), "two": nvidia(bed, 2, 1)}
    before, start = {name: missed(name) for name in daemons}, time.monotonic()
    costs = steady_costs({name: processes(daemon) for name, daemon in daemons.items()}, 4)
    for name in ("Hopper", "Ampere"):
        yield Line(f"8 {name} GPUs, the stand-in's own work included", "ms/s", costs[name].cpu_ms,
                   "2 Hopper GPUs", costs["two"].cpu_ms, 4)
        yield Line("  ticks missed", "ticks", missed(name) - before[name], "all ticks",
                   round(time.monotonic() - start), 0.001)
