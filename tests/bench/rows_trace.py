"""What tracing the scheduler costs the reader, and the tasks that switch."""
import contextlib
import functools
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import ContextManager

import peers
from bed import BUILD, PINNED, TOOLS, Bed, Daemon, Word, output, processes
from cage import Cage
from meter import cpu_seconds, machine_switches, steady_costs
from report import Line, beside

LOOPS = 60000  # of two switches each
SHORT_LOOPS = 10000
ROUNDS, PEER_ROUNDS = 61, 5
FTRACE = {"sched.method": "ftrace"}
UNLIMITED = {**FTRACE, "sched.overhead_budget": "off"}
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
    """Each traced run is set against the untraced ones around it. All follow a run that starts the storm."""
    def seconds() -> float:
        workload_seconds(cage, SHORT_LOOPS)
        return workload_seconds(cage, SHORT_LOOPS)

    ratios: dict[str, list[float]] = {name: [] for name in tracers}
    before = seconds()
    for _ in range(rounds):
        for name, tracing in tracers.items():
            with tracing():
                traced = seconds()
            after = seconds()
            ratios[name].append(2 * traced / (before + after))
            before = after
    return {name: 100 * statistics.median(each) for name, each in ratios.items()}


def slowdown(bed: Bed) -> Iterator[Line]:
    """The slowdown of perf bench sched pipe"""
    cage = Cage(bed)
    default = hwmond_tracing(bed, bed.hwmond(settings={"sched.method": "bpf"}))
    ours = slowdowns(cage, {"default": default}, ROUNDS)
    theirs = slowdowns(cage, {name: functools.partial(peer_tracing, cage, name) for name in PEERS},
                       PEER_ROUNDS)
    yield from beside("Time of perf bench sched pipe, all waits seen", "%", ours["default"],
                      {"untraced": 100, **theirs}, 1.04)
    unlimited = hwmond_tracing(bed, bed.hwmond(settings=UNLIMITED))
    ours = slowdowns(cage, {"unlimited": unlimited, "bare": bare_tracing(bed, cage)}, ROUNDS // 3)
    yield Line("  with ftrace and no budget", "%", ours["unlimited"], "same events, no reader",
               ours["bare"], 1 + 3 / ours["bare"])


def storm(bed: Bed) -> Iterator[Line]:
    """The daemon's own CPU time during that storm"""
    daemons = {"bpf": bed.hwmond(), "ftrace": bed.hwmond(settings=FTRACE)}
    programs = {name: processes(daemon) for name, daemon in daemons.items()}
    calm = steady_costs(programs, 3)
    bed.start(*PINNED, "perf", "bench", "sched", "pipe", "-T", "-l", 10**9)
    stormy = steady_costs(programs, 3)
    yield from beside("The daemon's CPU in that storm", "ms/s", stormy["bpf"].cpu_ms,
                      {"without the storm": calm["bpf"].cpu_ms, "with ftrace": stormy["ftrace"].cpu_ms}, 1.1)


def threads(bed: Bed) -> Iterator[Line]:
    """One process with 4,000 threads that each wake twice a second"""
    crowd = bed.enter_context(subprocess.Popen([BUILD / "tests/system/tasks_crowd", "threads", "4000", "2"],
                                               stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    assert crowd.stdout and crowd.stdout.readline(), "the threads did not start"
    daemon = bed.hwmond()
    time.sleep(3)
    yield Line("One process with 4,000 active threads", "ms/s",
               steady_costs({"hwmond": processes(daemon)}, 3)["hwmond"].cpu_ms, "limit", 20, 1)


def tick(bed: Bed) -> Iterator[Line]:
    """A tick's work on the BPF maps and the waits, up to 384 CPUs"""
    costs = {cpus: float(output(*PINNED, TOOLS / "bench_tick", cpus)) for cpus in (384, 96, 38, 4)}
    yield from beside("A tick's waits at 384 CPUs", "us", costs.pop(384),
                      {f"{cpus} CPUs": costs[cpus] for cpus in (38, 96, 4)}, 384 / 38)


def reader_ns(cage: Cage, pid: int) -> float:
    """The process's CPU time for each switch on the machine."""
    cpu, switches = cpu_seconds([pid]), machine_switches()
    workload_seconds(cage, 6 * LOOPS)
    time.sleep(1.1 - time.time() % 1)  # past the next tick, which reads the rest
    return 1e9 * (cpu_seconds([pid]) - cpu) / (machine_switches() - switches)


def reader(bed: Bed) -> Iterator[Line]:
    """With ftrace, the reader's CPU time for each context switch"""
    cage = Cage(bed)
    daemon = bed.hwmond(settings=UNLIMITED)
    tracing = hwmond_tracing(bed, daemon)
    ours, theirs = [], []
    for _ in range(3):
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
