"""What tracing the scheduler costs the reader, and the tasks that switch."""
import contextlib
import functools
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from typing import ContextManager

import peers
from bed import PINNED, Bed, Daemon, Word, output
from cage import Cage
from meter import cpu_seconds, machine_switches
from report import Line, beside

LOOPS = 60000  # of two switches each
ROUNDS, PEER_ROUNDS = 15, 3
UNLIMITED = {"sched.overhead_budget": "off"}
EVENTS = ("sched_switch", "sched_waking", "sched_wakeup_new")

# Each with what it prints once it traces.
PEERS: dict[str, tuple[str, list[Word]]] = {
    "bpftrace": ("tracing", ["bpftrace", "-B", "line", "-e", "tracepoint:sched:sched_switch "
                             '{ @[args->prev_pid] = count(); } interval:s:1 { printf("tracing\\n"); }']),
    "runqlat": ("Tracing", ["stdbuf", "-oL", "/usr/sbin/runqlat"]),
    "perf sched record": ("tracing", ["perf", "sched", "record", "-N", "-B", "--no-bpf-event",
                                      "-o", "/run/perf.data", "sh", "-c", "echo tracing; exec sleep 3600"]),
}

Tracing = Callable[[], ContextManager[object]]


def workload_seconds(cage: Cage, loops: int = LOOPS) -> float:
    printed = output(*cage.enter, *PINNED, "perf", "bench", "sched", "pipe", "-l", loops)
    return float(re.findall(r"([\d.]+) usecs/op", printed)[0]) * loops / 1e6


@contextlib.contextmanager
def peer_tracing(cage: Cage, name: str) -> Iterator[int]:
    ready, argv = PEERS[name]
    peer = peers.tracer(cage, ready, *argv)
    yield peer.processes[0]
    peers.interrupt(peer)


def hwmond_tracing(bed: Bed, daemon: Daemon) -> Tracing:
    """Pauses the daemon's tracing, except within the context."""
    client = bed.enter_context(daemon.connect())
    client.call("pause", sources=["sched", "tasks"])

    @contextlib.contextmanager
    def tracing() -> Iterator[None]:
        client.call("resume", sources=["sched", "tasks"])
        daemon.wait_state("sched")
        daemon.wait_state("tasks")
        yield
        client.call("pause", sources=["sched", "tasks"])

    return tracing


def bare_tracing(bed: Bed, cage: Cage) -> Tracing:
    """hwmond's events, clock and buffer size, in an instance that nobody reads."""
    instance = cage.root / f"sys/kernel/tracing/instances/bench-{os.getpid()}"
    instance.mkdir()
    bed.callback(instance.rmdir)
    (instance / "trace_clock").write_text("mono")
    (instance / "buffer_size_kb").write_text("8192")

    @contextlib.contextmanager
    def tracing() -> Iterator[None]:
        for event in EVENTS:
            (instance / f"events/sched/{event}/enable").write_text("1")
        yield
        for event in EVENTS:
            (instance / f"events/sched/{event}/enable").write_text("0")

    return tracing


def slowdowns(cage: Cage, tracers: dict[str, Tracing], rounds: int) -> dict[str, float]:
    """Each traced run is set against the untraced ones just before and after it."""
    ratios: dict[str, list[float]] = {name: [] for name in tracers}
    before = workload_seconds(cage)
    for _ in range(rounds):
        for name, tracing in tracers.items():
            with tracing():
                traced = workload_seconds(cage)
            after = workload_seconds(cage)
            ratios[name].append(2 * traced / (before + after))
            before = after
    return {name: 100 * statistics.median(each) for name, each in ratios.items()}


def slowdown(bed: Bed) -> Iterator[Line]:
    """The slowdown of perf bench sched pipe"""
    cage = Cage(bed)
    default = hwmond_tracing(bed, bed.hwmond())
    unlimited = hwmond_tracing(bed, bed.hwmond(settings=UNLIMITED))
    bare = bare_tracing(bed, cage)
    ours = slowdowns(cage, {"default": default, "unlimited": unlimited, "bare": bare}, ROUNDS)
    theirs = slowdowns(cage, {name: functools.partial(peer_tracing, cage, name) for name in PEERS},
                       PEER_ROUNDS)
    yield from beside("Time of perf bench sched pipe, default", "%", ours["default"],
                      {"untraced": 100, **theirs}, 1.05)
    yield Line("  with sched.overhead_budget=off", "%", ours["unlimited"], "same events, no reader",
               ours["bare"], 1 + 3 / ours["bare"])


def reader_ns(cage: Cage, pid: int) -> float:
    """The process's CPU time for each switch on the machine."""
    cpu, switches = cpu_seconds([pid]), machine_switches()
    workload_seconds(cage, 6 * LOOPS)
    time.sleep(1.1 - time.time() % 1)  # past the next tick, which reads the rest
    return 1e9 * (cpu_seconds([pid]) - cpu) / (machine_switches() - switches)


def reader(bed: Bed) -> Iterator[Line]:
    """The reader's CPU time for each context switch"""
    cage = Cage(bed)
    daemon = bed.hwmond(settings=UNLIMITED)
    tracing = hwmond_tracing(bed, daemon)
    ours, theirs = [], []
    for _ in range(PEER_ROUNDS):
        with tracing():
            ours.append(reader_ns(cage, daemon.children()["sched"]))
        with peer_tracing(cage, "perf sched record") as pid:
            theirs.append(reader_ns(cage, pid))
    yield Line("Reader's CPU for a switch and its wake-up", "ns", statistics.median(ours),
               "perf sched record", statistics.median(theirs), 1 / 3)
    with tracing():
        reader_ns(cage, daemon.children()["sched"])
        yield Line("  lost, with sched.overhead_budget=off", "events",
                   daemon.state("sched")["lost"]["sched_lost_events_per_second"], "limit", 0, 1)
