"""The source `sched` on the running kernel."""
import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from fake_host import write
from harness import find, wait_for
from sched_support import (CPUS, EXACT, FAST, FTRACE, Workload, after_mounting, all_events, in_tracefs,
                           instance_of, instances, needs_bpf, needs_tracing, switches_of, wait_totals)

pytestmark = needs_tracing
SWITCHES = "sched_switches_per_second"
PATIENT = {"sampling.period": "1s"}  # a busy machine can miss a 100 ms tick, and with it part of a total
both_methods = pytest.mark.parametrize("method", [pytest.param("bpf", marks=needs_bpf), "ftrace"])


def kernel_switches():
    return int(Path("/proc/stat").read_text().split("\nctxt ")[1].split()[0])


def start_tracing(start_daemon, sources=("sched",), settings=FAST, **options):
    daemon = start_daemon(sources, settings, **options)
    daemon.wait_values(SWITCHES)
    return daemon


def switch_total(daemon):
    snapshot = daemon.call("snapshot", metrics=[SWITCHES], totals=True)
    return sum(entry["total"] for entry in find(snapshot, SWITCHES))


def switches_counted_during(daemon, action):
    """The growth of hwmond's totals and of ctxt, both taken just after a tick."""
    def after_a_tick():
        now = time.time()
        wait_for(lambda: daemon.call("snapshot", metrics=[SWITCHES])["time"] > now, "a tick")
        return switch_total(daemon), kernel_switches()

    before = after_a_tick()
    action()
    after = after_a_tick()
    return after[0] - before[0], after[1] - before[1]


@pytest.mark.alone
@both_methods
def test_without_a_budget_the_counts_are_the_kernels(start_daemon, method):
    daemon = start_tracing(start_daemon, ("sched", "tasks"), {**EXACT, **PATIENT, "sched.method": method})
    with Workload() as workload:
        workload.prepare_ping_pong()
        ours, kernels = switches_counted_during(daemon, lambda: workload.do("play", 100_000))
        row = wait_totals(daemon, workload.pid)
    assert row["voluntary_switches"] + row["preempted_switches"] >= 100_000
    assert ours == pytest.approx(kernels, rel=0.02)
    assert not any(daemon.state("sched")["lost"].values())


@pytest.mark.alone
def test_a_storm_is_throttled_and_still_counted(start_daemon):
    # At this price the workload exceeds the budget even if it gets only a tenth of a CPU.
    daemon = start_tracing(start_daemon, ("sched", "tasks"),
                           {**PATIENT, **FTRACE, "sched.event_cost_ns": 1500})
    since = time.time()
    with Workload() as workload:
        workload.prepare_ping_pong()
        ours, kernels = switches_counted_during(daemon, lambda: workload.do("play", 100_000))
        wait_totals(daemon, workload.pid)
    assert ours == pytest.approx(kernels, rel=0.05)

    history = daemon.call("history", metrics=[SWITCHES], since=since)
    assert min(share for share in find(history, SWITCHES)[0]["coverage"] if share is not None) < 1
    wait_for(lambda: all("coverage" not in entry for entry in daemon.wait_values(SWITCHES)), "full tracing")
    events = list(all_events(daemon, since))
    marks = [event["type"] for event in events if event["type"] in ("throttled", "resumed")]
    assert ("throttled", "resumed") in zip(marks, marks[1:])
    assert all(first != second for first, second in zip(marks, marks[1:]))
    assert sum(event["type"] == "switch" for event in events) < kernels * 0.8


def test_the_readers_budget_throttles_without_disabling_the_events(start_daemon):
    # At this price no CPU can exceed its own budget.
    cheap = {"sched.event_cost_ns": 1, "sched.overhead_budget": "90%", "sched.reader_budget": "0.1%"}
    daemon = start_tracing(start_daemon, settings={**PATIENT, **FTRACE, **cheap})
    state = f"cd instances/{instance_of(daemon)}; cat tracing_on events/sched/sched_switch/enable"
    with Workload() as workload:
        workload.prepare_ping_pong()

        def resting():
            workload.do("play", 10_000)
            return in_tracefs(state).stdout.split() == ["0", "1"]
        wait_for(resting, "a rest")
    wait_for(lambda: any(entry.get("coverage", 1) < 1 for entry in find(daemon.call("snapshot"), SWITCHES)),
             "the coverage to say so")


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_a_cpu_that_is_isolated_during_a_pause_is_not_interrupted_by_its_end(start_daemon, tmp_path):
    online = "sys/devices/system/cpu/online"
    root = write(tmp_path, {online: Path("/", online).read_text(), "sys/kernel/tracing/hidden": "",
                            "sys/fs/cgroup/cpuset.cpus.isolated": "\n"})
    isolated = root / "sys/fs/cgroup/cpuset.cpus.isolated"
    daemon = start_tracing(start_daemon, sysroot=root,
                           prefix=after_mounting(f"mount -t tracefs none {root}/sys/kernel/tracing"))
    with daemon.connect() as client:
        client.call("pause", sources=["sched"], seconds=600)
        isolated.write_text(f"{CPUS[-1]}\n")
    assert "restart" in daemon.wait_state("sched", "busy")["remedy"]
    assert in_tracefs(f"cat instances/{instance_of(daemon)}/set_event").stdout == ""
    isolated.write_text("\n")
    daemon.wait_values(SWITCHES, cpu=str(CPUS[-1]))


@pytest.mark.alone
def test_single_events_hold_exactly_a_ping_pong(start_daemon):
    roomy = {"sched.events_size": "256M", "sched.events_age": "10m"}
    daemon = start_tracing(start_daemon, settings={**EXACT, **roomy})
    since = time.time()
    with Workload() as workload:
        partner = workload.prepare_ping_pong()
        workload.do("play", 5000)
        expected = {pid: switches_of(pid) for pid in (workload.pid, partner)}
        events = list(all_events(daemon, since))
    for pid, (voluntary, preempted) in expected.items():
        states = Counter(event["state"] for event in events
                         if event["type"] == "switch" and event["pid"] == pid)
        assert (states.total() - states["R"], states["R"]) == (voluntary, preempted)
    wakeups = [event for event in events
               if event["type"] == "wakeup" and (event["pid"], event["next_pid"]) == (workload.pid, partner)]
    assert len(wakeups) >= expected[partner][0] - 10
    assert {(event["next_name"], event["cpu"]) for event in wakeups} == {("sched_workload", CPUS[-1])}


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
@both_methods
def test_waits_and_migrations_show_what_the_workload_did(start_daemon, method):
    daemon = start_tracing(start_daemon, settings={**EXACT, **PATIENT, "sched.method": method})

    def totals():
        snapshot = daemon.call("snapshot", totals=True)
        return (find(snapshot, "sched_migrations_per_second", cpu=str(CPUS[0]))[0]["total"],
                find(snapshot, "sched_wait_seconds_per_second")[0]["total"])

    migrations, waited = totals()
    since = time.time()
    with Workload() as first, Workload() as second:
        for turn in range(400):
            first.do("pin", CPUS[turn % 2])
        second.do("pin", CPUS[1])
        first.process.stdin.write("spin 100\n")
        second.do("spin", 100)
        first.process.stdout.readline()
        kernels_wait = sum(int(Path(f"/proc/{load.pid}/schedstat").read_text().split()[1])
                           for load in (first, second)) / 1e9
    wait_for(lambda: totals()[0] >= migrations + 199, "the migrations")
    wait_for(lambda: totals()[1] >= waited + 0.9 * kernels_wait, "the waits")
    history = daemon.call("history", metrics=["sched_wait_*_seconds"], since=since)
    median, tail, longest = (max(filter(None, find(history, f"sched_wait_{name}_seconds")[0]["values"]))
                             for name in ("p50", "p99", "max"))
    assert 0 < median <= tail <= longest * 1.5
    assert longest > 0.0005


@both_methods
def test_an_overrun_is_counted_and_marked_and_tasks_stay_exact(start_daemon, method):
    daemon = start_tracing(start_daemon, ("sched", "tasks"),
                           {**EXACT, **PATIENT, "sched.buffer_size": "64K", "sched.method": method})
    worker, since = daemon.children()["sched"], time.time()
    with Workload() as early, Workload() as workload:
        workload.prepare_ping_pong()
        early.do("pin", CPUS[-1])
        wait_totals(daemon, early.pid)
        os.kill(worker, signal.SIGSTOP)
        try:
            early.do("spin", 1)  # the trace of this is overwritten
            workload.do("play", 5000)
        finally:
            os.kill(worker, signal.SIGCONT)
        wait_totals(daemon, early.pid)
        wait_totals(daemon, workload.pid)
    wait_for(lambda: daemon.state("sched")["lost"]["sched_lost_events_per_second"] > 5000, "the loss")
    assert sum(event["count"] or 0 for event in all_events(daemon, since)
               if event["type"] == "lost" and event["cpu"] == CPUS[-1]) > 5000
    daemon.wait_values(SWITCHES)


@pytest.mark.slow
def test_a_pause_disables_the_events_and_tasks_go_on(start_daemon):
    daemon = start_tracing(start_daemon, ("sched", "tasks"))
    enabled = f"cat instances/{instance_of(daemon)}/set_event"
    with daemon.connect() as client, Workload() as workload:
        client.call("pause", sources=["sched"], seconds=600)
        assert in_tracefs(enabled).stdout == ""
        wait_totals(daemon, workload.pid)
        assert "polling" in daemon.state("tasks")["detail"]
    daemon.wait_values(SWITCHES)
    assert "sched:sched_wakeup_new" in in_tracefs(enabled).stdout
    wait_for(lambda: "polling" not in daemon.state("tasks")["detail"], "tasks to use the trace again")


def test_neighbours_keep_their_instances_and_leave_none_behind(start_daemon):
    first = start_tracing(start_daemon)
    with first.connect() as client:
        client.call("pause", sources=["sched"], seconds=600)
        second = start_tracing(start_daemon, prefix=after_mounting("umount -l /sys/kernel/tracing || :"))
        assert "/sys/kernel/tracing " not in Path(f"/proc/{second.process.pid}/mounts").read_text()
        kept, removed = instance_of(first), instance_of(second)
        assert kept != removed and {kept, removed} <= set(instances())
        second.stop()
        assert kept in instances() and removed not in instances()
    first.wait_values(SWITCHES)

    os.kill(first.children()["sched"], signal.SIGKILL)
    wait_for(lambda: kept not in instances(), "the dead worker's instance to go")
    wait_for(lambda: "sched" in first.children() and instance_of(first), "a new instance")


@pytest.mark.alone
def test_the_instance_of_a_killed_daemon_is_removed_at_the_next_start(start_daemon):
    daemon = start_tracing(start_daemon)
    left, worker, foreign = instance_of(daemon), daemon.children()["sched"], f"not-hwmond-{os.getpid()}"
    daemon.stop(signal.SIGKILL)
    wait_for(lambda: not any(Path(f"/proc/{worker}/fd").glob("*")), "the worker to end")
    in_tracefs(f"mkdir instances/{foreign}").check_returncode()
    try:
        start_tracing(start_daemon)
        wait_for(lambda: left not in instances(), "the old instance to go")
        assert foreign in instances()
    finally:
        in_tracefs(f"rmdir instances/{foreign}")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/ns/time").exists(), reason="needs time namespaces")
def test_a_time_namespace_does_not_hold_events_back(start_daemon):
    behind = int(time.monotonic() / 2)
    daemon = start_tracing(start_daemon, prefix=["unshare", "--time", f"--monotonic=-{behind}"])
    since = time.time()
    with Workload() as workload:
        workload.do("spin", 1)
        wait_for(lambda: any(event.get("next_pid") == workload.pid for event in all_events(daemon, since)),
                 "the workload's events")


@pytest.mark.slow
def test_a_read_only_tracefs_is_denied_with_a_remedy(start_daemon):
    mount = "mount -t tracefs none /sys/kernel/tracing || :; mount -o remount,bind,ro /sys/kernel/tracing"
    daemon = start_daemon(("sched", "tasks"), {**FAST, **FTRACE}, prefix=after_mounting(mount))
    assert "writable" in daemon.wait_state("sched", "denied")["remedy"]
    assert "polling" in daemon.wait_state("tasks")["detail"]
