"""The scheduler and task sources under the unit's sandbox, on Debian's kernels."""
import pytest

from harness import find, wait_for
from interrupts import DEAR_EVENTS, STORM, SWITCHES, assert_undisturbed, wait_for_rests

CPU1 = "/sys/devices/system/cpu/cpu1/online"


@pytest.fixture(scope="module", autouse=True)
def tracing(service):
    service.restart(["sched", "tasks"], {"sampling.period": "100ms"})
    service.wait_values(SWITCHES)


def rows(client, pid):
    return client.call("tasks", pid=pid)["tasks"]


def test_the_sandboxed_worker_traces_with_only_the_capabilities_to_read_proc(guest, service):
    assert "CapPrm:\t0000000000080004" in guest.read(f"/proc/{service.children()['sched']}/status")
    assert "BPF counts" in service.wait_state("sched")["detail"]
    assert "polling" not in service.wait_state("tasks")["detail"]
    wait_for(lambda: service.wait_values("sched_wait_p50_seconds")[0]["value"] > 0, "waits")
    with guest.spawn(["sleep", "600"], "alice") as sleeper, service.connect("alice") as alice:
        wait_for(lambda: [row for row in rows(alice, sleeper.pid) if row["name"] == "sleep"], "alice's row")
        events = service.call("events", since=-3)["events"]
        assert {event["cpu"] for event in events if event["type"] == "switch"} == {0, 1}


def test_real_setuid_and_setgid_programs_are_hidden_from_their_user(guest, service):
    guest.run("cd /usr/bin; install -m 4755 sleep nap-uid; install -m 2755 sleep nap-gid")
    with (guest.spawn(["nap-uid", "600"], "alice") as setuid,
          guest.spawn(["nap-gid", "600"], "alice") as setgid, service.connect("alice") as alice):
        for process in (setuid, setgid):
            wait_for(lambda: any(row["name"].startswith("nap") for row in rows(service, process.pid)))
        seen = service.call("tasks", limit=1)["time"]
        wait_for(lambda: service.call("tasks", limit=1)["time"] > seen + 1, "the owners to settle")
        assert not rows(alice, setuid.pid) and not rows(alice, setgid.pid)
    guest.run("rm /usr/bin/nap-uid /usr/bin/nap-gid")


def test_cpu_hotplug_leaves_a_gap_and_no_spike(guest, service):
    def cpus():
        return {entry["cpu"] for entry in find(service.call("snapshot", metrics=[SWITCHES]), SWITCHES)
                if entry["value"] is not None}

    def kernel_switches():
        return int(guest.read("/proc/stat").split("\nctxt ")[1].split()[0])

    before = kernel_switches()
    since = service.call("snapshot", metrics=[SWITCHES])["time"] + 1
    wait_for(lambda: service.call("snapshot", metrics=[SWITCHES])["time"] > since, "a fresh start")
    guest.write(CPU1, "0")
    try:
        wait_for(lambda: cpus() == {"0"}, "CPU 1 to go")
        offline = service.call("snapshot", metrics=[SWITCHES])["time"]
        wait_for(lambda: service.call("snapshot", metrics=[SWITCHES])["time"] > offline + 0.3, "more ticks")
    finally:
        guest.write(CPU1, "1")
    wait_for(lambda: cpus() == {"0", "1"}, "CPU 1 to return")
    history = service.call("history", metrics=[SWITCHES], since=since, step=0.1)
    during = round((offline - history["start"]) / history["step"])
    assert all(entry["values"][during] is None for entry in find(history, SWITCHES, cpu="1"))
    counted = sum(value or 0 for entry in find(history, SWITCHES) for value in entry["values"])
    assert 0 < counted * history["step"] <= (kernel_switches() - before) * 1.5


def test_the_hosts_hidepid_reaches_into_the_sandbox(guest, service):
    with service.monitor() as monitor:
        wait_for(lambda: rows(monitor, 1), "the monitor to see process 1")
        guest.run("mount -o remount,hidepid=2 /proc")
        try:
            wait_for(lambda: not rows(monitor, 1) and rows(service, 1), "hidepid")
        finally:
            guest.run("mount -o remount,hidepid=0 /proc")
        wait_for(lambda: rows(monitor, 1), "hidepid to end")


def test_a_storm_is_throttled_until_it_ends(guest, service):
    service.reload(["sched", "tasks"], {"sampling.period": "100ms", "sched.method": "ftrace", **DEAR_EVENTS})

    def throttled():
        entries = find(service.call("snapshot", metrics=[SWITCHES]), SWITCHES)
        return entries and any(entry.get("coverage", 1) < 1 for entry in entries)

    with guest.spawn(STORM):
        wait_for(throttled, "throttling")
    wait_for(lambda: service.wait_values(SWITCHES) and not throttled(), "full tracing")


def test_status_has_the_kernels_figure_for_the_buffers(guest, service):
    [name] = service.trace_instances()
    kib = int(guest.read(f"/sys/kernel/tracing/instances/{name}/buffer_total_size_kb"))
    assert f"{kib / 1024:.1f} MiB of trace buffers" in service.wait_state("sched")["detail"]


@pytest.mark.parametrize("method", ["bpf", pytest.param("ftrace", marks=pytest.mark.slow)])
def test_a_cpu_that_is_isolated_later_is_no_longer_interrupted(guest, service, method):
    def reasons():
        snapshot = service.call("snapshot", metrics=[SWITCHES])
        return {entry.get("reason") for entry in find(snapshot, SWITCHES, cpu="1")}

    service.restart(["sched", "tasks"], {**DEAR_EVENTS, "sched.method": method})
    with guest.spawn(STORM):
        wait_for_rests(service)
        guest.run("""set -e; cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir quiet
            echo 1 >quiet/cpuset.cpus; echo isolated >quiet/cpuset.cpus.partition""")
        try:
            wait_for(lambda: reasons() == {"disabled"}, "CPU 1 to be left out")
            assert "leaves out CPUs 1" in service.wait_state("sched")["detail"]
            assert_undisturbed(guest, 1, lambda: wait_for_rests(service))
        finally:
            guest.run("cd /sys/fs/cgroup; echo member >quiet/cpuset.cpus.partition; rmdir quiet")
    wait_for(lambda: reasons() == {None}, "CPU 1 to be traced again")
