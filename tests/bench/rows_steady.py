"""What it costs to leave a monitor running."""
import os
import re
import signal
import time
from collections.abc import Iterator

import peers
from bed import TOOLS, Bed, Daemon, output, processes, wait_for
from cage import Cage
from meter import steady_costs
from report import Line, beside

SETTLE_SECONDS = 5


def basic(bed: Bed) -> Iterator[Line]:
    """CPU, memory, disk and network at 1 Hz"""
    cage = Cage(bed)
    others = {"pmcd": peers.pmcd(cage), "collectd": peers.collectd(cage), "netdata": peers.netdata(cage),
              "node_exporter": peers.scraped_node_exporter(cage),
              "floor": cage.start(TOOLS / "bench_floor", "tick")}
    alone, watched = bed.basic_hwmond(), bed.basic_hwmond()
    bed.subscribe(watched)
    time.sleep(SETTLE_SECONDS)
    costs = steady_costs({"alone": processes(alone), "watched": processes(watched),
                          **{name: peer.processes for name, peer in others.items()}}, 10)
    yield from beside("CPU, memory, disk, network: sampled and kept", "ms/s", costs["alone"].cpu_ms,
                      {name: costs[name].cpu_ms for name in others}, 0.7)
    yield Line("  and each sample sent to a client", "ms/s", costs["watched"].cpu_ms,
               "pmcd", costs["pmcd"].cpu_ms, 0.7)
    yield from beside("  wake-ups", "/s", costs["alone"].wakeups,
                      {name: costs[name].wakeups for name in others})


def wait_for_tasks(daemon: Daemon, count: int) -> None:
    wait_for(lambda: daemon.call("tasks", limit=1)["count"] >= count, f"{count} tasks", timeout=120)
    time.sleep(SETTLE_SECONDS)


def crowd(bed: Bed) -> Iterator[Line]:
    """Default settings, 2,000 mostly idle processes"""
    cage = Cage(bed)
    cage.add_crowd(sleepers=1990, wakers=10)
    others = {"pmcd with pmdaproc": peers.pmcd(cage, with_processes=True), "htop": peers.htop(cage),
              "atop": peers.atop(cage)}
    # Outside the cage: in a pid namespace the trace's pids are not those of /proc, and hwmond would poll.
    daemon = bed.hwmond()
    wait_for_tasks(daemon, 2000)
    costs = steady_costs({"hwmond": processes(daemon),
                          **{name: peer.processes for name, peer in others.items()}}, 8)
    yield from beside("Default settings, 2,000 processes", "ms/s", costs["hwmond"].cpu_ms,
                      {name: costs[name].cpu_ms for name in others}, 1 / 20)


def memory(bed: Bed) -> Iterator[Line]:
    """Memory and wake-ups of an idle daemon, and the memory of a series"""
    cage = Cage(bed)
    others = {"pmcd with pmdaproc": peers.pmcd(cage, with_processes=True), "netdata": peers.netdata(cage),
              "node_exporter": peers.scraped_node_exporter(cage)}
    daemon = bed.hwmond()
    costs = steady_costs({"hwmond": processes(daemon),
                          **{name: peer.processes for name, peer in others.items()}}, 3)
    yield from beside("Memory (PSS), default settings, empty ring", "MiB", costs["hwmond"].pss_mib,
                      {"limit": 6, **{name: costs[name].pss_mib for name in others}}, 1)
    kernel = {what: float(mib) for mib, what in
              re.findall(r"([\d.]+) MiB of (maps|trace buffers)", daemon.state("sched")["detail"])}
    yield from beside("  the kernel's memory for hwmond", "MiB", sum(kernel.values()),
                      {"BPF maps, also in the PSS": kernel["maps"], "trace buffers": kernel["trace buffers"]})
    series = 320
    full_bytes = int(output(TOOLS / "bench_ring", series).split()[0])
    yield Line("  a series with every level full", "KiB", full_bytes / series / 1024, "limit", 96, 1)
    yield from beside("Wake-ups when idle, default settings", "/s", costs["hwmond"].wakeups,
                      {name: costs[name].wakeups for name in others})


def seconds_to_recover(daemon: Daemon, worker: str, metric: str) -> float:
    """From the kill until a sample arrives that the worker's successor measured."""
    daemon.wait_values(metric)
    with daemon.connect() as client:
        client.call("subscribe", metrics=[metric])
        client.sample()
        os.kill(daemon.children()[worker], signal.SIGKILL)
        killed = time.time()
        while True:
            sample = client.sample()
            entries = sample["metrics"].get(metric)
            if sample["time"] > killed and entries and all(entry["value"] is not None for entry in entries):
                return time.time() - killed


def recovery(bed: Bed) -> Iterator[Line]:
    """The time until data returns after kill -9 of a worker"""
    daemon = bed.hwmond()
    for worker, metric in {"system": "cpu_busy_ratio", "sched": "sched_switches_per_second"}.items():
        yield Line(f"Data returns after kill -9 of {worker}", "s",
                   seconds_to_recover(daemon, worker, metric), "limit", 3, 1)
