"""The source `tasks`: rows against /proc, with the trace and without it, and who may see them."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, MONITOR_GID, NOBODY, PATIENCE, Daemon, find, needs_root, wait_for
from sched_support import (CPUS, FAST, Workload, after_mounting, needs_namespaces, needs_tracing, row_of,
                           status_of, switches_of, wait_row, wait_totals)

ALICE, BOB, CAROL = 61001, 61002, 61003


@pytest.fixture(scope="module", params=[pytest.param("traced", marks=needs_tracing), "polled"])
def daemon(request):
    traced = request.param == "traced"
    daemon = Daemon(("sched", "tasks") if traced else ("tasks",), {"sched.overhead_budget": "off"})
    try:
        assert ("polling" not in daemon.start().wait_state("tasks")["detail"]) == traced
        yield daemon
    finally:
        daemon.finish()


def run_seconds(tid):
    return int(Path(f"/proc/{tid}/schedstat").read_text().split()[0]) / 1e9


def test_a_row_says_what_proc_says_and_goes_with_its_process(daemon):
    with Workload() as workload:
        workload.do("pin", CPUS[-1])
        os.setpriority(os.PRIO_PROCESS, workload.pid, 19)
        workload.do("spin", 2)
        row, status = wait_totals(daemon, workload.pid), status_of(workload.pid)
        assert (row["name"], row["uid"], row["parent_pid"]) == ("sched_workload", os.getuid(), os.getpid())
        assert (row["state"], row["threads"], row["affinity"]) == ("S", 1, str(CPUS[-1]))
        assert row["rss_bytes"] == pytest.approx(int(status["VmRSS"].split()[0]) * 1024, rel=0.5)
        assert row["cpu_seconds"] == pytest.approx(run_seconds(workload.pid), rel=0.01)
        assert f":{row['cgroup']}\n" in Path(f"/proc/{workload.pid}/cgroup").read_text()
        wait_for(lambda: workload.do("spin") or row_of(daemon, workload.pid)["nice"] == 19, "the nice value")
        wait_for(lambda: workload.do("spin") or row_of(daemon, workload.pid)["cpus"] == str(CPUS[-1]),
                 "its CPU")
    wait_for(lambda: not row_of(daemon, workload.pid), "the row to go")


@needs_root
@pytest.mark.alone
@pytest.mark.release
def test_rates_add_up_to_the_totals(daemon):
    with Workload() as workload:
        workload.prepare_ping_pong()
        workload.do("become", CAROL)  # so that it is among the busiest of its user
        wait_totals(daemon, workload.pid)
        before = wait_row(daemon, workload.pid, lambda row: row["switches_per_second"] == 0)
        since, cpus = daemon.call("tasks", limit=0)["time"], set()
        workload.process.stdin.write("play 1000\nspin 50\n")

        def finished():
            result = daemon.call("tasks", pid=workload.pid)
            row = result["tasks"][0]
            cpus.add(row["cpus"])
            return row["cpu_seconds"] > before["cpu_seconds"] + 0.049 and row["state"] == "S" and result

        last = wait_for(finished, "the work to show")
    # The history has every second, however rarely this test got to ask.
    wait_for(lambda: daemon.call("tasks", time=0)["time"] >= last["time"], "the history")
    after = last["tasks"][0]
    window = daemon.call("tasks", pid=workload.pid, since=since, until=last["time"])
    row, seconds = window["tasks"][0], window["interval"] * window.get("coverage", 1)
    assert row["cpu_seconds_per_second"] * seconds == pytest.approx(
        after["cpu_seconds"] - before["cpu_seconds"], rel=0.3)
    assert row["switches_per_second"] * seconds == pytest.approx(
        sum(after[kind] - before[kind] for kind in ("voluntary_switches", "preempted_switches")), rel=0.3)
    assert row["switches_per_second"] * seconds > 700
    assert row["wait_seconds_per_second"] > 0
    assert cpus <= {"", str(CPUS[-1])}


def test_threads_have_rows_and_leave_their_totals_to_the_process(daemon):
    def threads():
        return {row["tid"]: row for row in daemon.call("tasks", pid=workload.pid, threads=True)["tasks"]}

    with Workload() as workload:
        tid = workload.do("thread", 30)
        helper = wait_for(lambda: (row := threads().get(tid)) and row["state"] == "S" and row, "the thread")
        assert helper["name"] == "helper"
        assert helper["cpu_seconds"] == pytest.approx(run_seconds(tid), rel=0.01)
        assert set(threads()) == {workload.pid, tid}
        wait_row(daemon, workload.pid, lambda row: row["threads"] == 2 and row["voluntary_switches"]
                 == switches_of(workload.pid)[0] + switches_of(tid)[0])

        workload.do("join")
        row = wait_row(daemon, workload.pid, lambda row: row["threads"] == 1)
        assert set(threads()) == {workload.pid}
        assert row["cpu_seconds"] >= 0.029 and row["preempted_switches"] >= helper["preempted_switches"]


@pytest.mark.slow
def test_a_zombie_stays_until_it_is_reaped(daemon):
    with subprocess.Popen(["true"]) as child:
        wait_row(daemon, child.pid, lambda row: row["state"] == "Z")
    wait_for(lambda: not row_of(daemon, child.pid), "the row to go")


@needs_root
def test_setuid_and_undumpable_processes_are_not_their_users(daemon):
    with Workload() as plain, Workload() as setuid, Workload() as secret, daemon.public(ALICE) as alice:
        setuid.do("act_for", ALICE)
        for workload in (plain, secret):
            workload.do("become", ALICE)
            workload.do("thread")
        wait_row(alice, secret.pid)
        secret.do("dumpable", 0)
        wait_row(daemon, setuid.pid, lambda row: row["uid"] == ALICE)
        wait_row(alice, plain.pid)
        wait_for(lambda: not row_of(alice, secret.pid), "the undumpable process to be hidden")
        later = time.time() + 1
        wait_for(lambda: daemon.call("tasks", limit=1)["time"] > later, "the owners to settle")
        for threads in (False, True):
            pids = {row["pid"] for row in alice.call("tasks", threads=threads)["tasks"]}
            assert plain.pid in pids and not pids & {setuid.pid, secret.pid}
        assert row_of(daemon, secret.pid)["uid"] == ALICE


@needs_namespaces
def test_a_reused_pid_starts_afresh(daemon):
    with Workload() as earlier, Workload() as parent, daemon.public(BOB) as bob:
        earlier.do("become", ALICE)
        earlier.do("spin", 50)
        parent.do("child_uid", BOB)
        wait_row(daemon, earlier.pid, lambda row: row["uid"] == ALICE and row["cpu_seconds"] > 0.049)
        earlier.process.stdin.close()
        earlier.process.wait()
        assert parent.do("child", earlier.pid) == earlier.pid
        row = wait_row(bob, earlier.pid)
        assert (row["uid"], row["parent_pid"]) == (BOB, parent.pid)
        assert row["cpu_seconds"] < 0.04


@pytest.mark.slow
def test_the_sweep_finds_changes_to_a_sleeper(start_daemon):
    daemon = start_daemon(("sched", "tasks"), {"tasks.sweep": "2s"})
    with Workload() as workload:
        workload.do("spin")
        wait_totals(daemon, workload.pid)
        os.setpriority(os.PRIO_PROCESS, workload.pid, 19)
        wait_row(daemon, workload.pid, lambda row: row["nice"] == 19)


@needs_namespaces
def test_hidepid_is_honoured_even_if_it_comes_later(start_daemon):
    daemon = start_daemon(("tasks",), prefix=after_mounting("mount -t proc proc /proc"))
    with daemon.monitor() as monitor, daemon.connect(NOBODY, [MONITOR_GID, BOB]) as exempt:
        wait_row(monitor, os.getpid())
        subprocess.run(["nsenter", "-m", "-t", str(daemon.process.pid),
                        "mount", "-o", f"remount,hidepid=2,gid={BOB}", "/proc"], check=True)
        wait_for(lambda: daemon.log.count("tasks is running") == 2, "a worker that can read this /proc")
        wait_row(exempt, os.getpid())
        assert not row_of(monitor, os.getpid())
        with Workload() as workload:
            wait_row(exempt, workload.pid)
            assert not row_of(monitor, workload.pid)


@pytest.fixture
def start_contained(start_daemon):
    """Starts the daemon as process 1 of a new pid namespace, after some shell commands."""
    started = []

    def start(commands=":", **options):
        prefix = after_mounting(commands, then="unshare -pf --kill-child --mount-proc")
        started.append(start_daemon(("sched", "tasks"), prefix=prefix, **options))
        return started[-1]

    yield start
    for daemon in started:  # unshare passes no signal on
        for pid in daemon.children().values():
            os.kill(pid, signal.SIGTERM)
        daemon.process.wait(PATIENCE)


@needs_namespaces
def test_in_a_pid_namespace_its_own_processes_are_polled(start_contained):
    daemon = start_contained()
    assert "polling" in daemon.wait_state("tasks")["detail"]
    assert wait_row(daemon, 1)["name"] == "hwmond"
    assert all(row["name"].startswith("hwmond") for row in daemon.call("tasks")["tasks"])


@needs_tracing
@pytest.mark.slow
def test_from_a_container_the_hosts_processes_are_traced(start_contained, tmp_path):
    tmp_path.chmod(0o755)
    daemon = start_contained(f"for name in proc sys; do mkdir {tmp_path}/$name; "
                             f"mount --rbind /$name {tmp_path}/$name; done", sysroot=tmp_path)
    assert "polling" not in daemon.wait_state("tasks")["detail"]
    with Workload() as workload:
        workload.do("spin", 20)
        row = wait_totals(daemon, workload.pid)
        assert row["cpu_seconds"] == pytest.approx(run_seconds(workload.pid), rel=0.05)


@needs_tracing
@pytest.mark.slow
def test_without_root_tracing_is_denied_and_tasks_are_polled():
    prefix = ["setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups"]
    daemon = Daemon(("sched", "tasks"), prefix=prefix)
    try:
        os.chown(daemon.directory, ALICE, ALICE)
        daemon.argv[len(prefix)] = shutil.copy(BUILD / "hwmond", daemon.directory)
        shutil.copytree(BUILD / "share", daemon.directory / "share")
        assert "root" in daemon.start().wait_state("sched", "denied")["remedy"]
        with Workload() as workload:
            workload.do("spin", 1)
            wait_totals(daemon, workload.pid)
    finally:
        daemon.finish()


@pytest.mark.quick
def test_a_captured_proc_is_served_and_has_no_trace(start_daemon, tmp_path):
    capture = tmp_path / "proc" / str(os.getpid())
    capture.mkdir(parents=True)
    tmp_path.chmod(0o755)
    for name in ("stat", "status"):
        shutil.copyfile(f"/proc/self/{name}", capture / name)
    daemon = start_daemon(("sched", "tasks"), sysroot=tmp_path)
    daemon.wait_state("sched", "absent")
    assert wait_row(daemon, os.getpid())["name"] == status_of(os.getpid())["Name"]
    assert daemon.wait_values("tasks_processes")[0]["value"] == 1


def write_process(folder, switches=5, rss_kib=8, ticks=0, schedstat=None):
    """Rewrites the files in place, since the daemon may keep them open."""
    files = {"stat": f"7 (odd) S 1 7 7 0 -1 0 0 0 0 0 {ticks} 0 0 0 20 0 1 0 1 " + "0 " * 30,
             "status": "Name:\todd\nState:\tS\nTgid:\t7\nPPid:\t1\nUid:\t0 0 0 0\nGid:\t0 0 0 0\n"
                       f"Threads:\t1\nVmRSS:\t{rss_kib} kB\nvoluntary_ctxt_switches:\t{switches}\n"
                       "nonvoluntary_ctxt_switches:\t0\n",
             "io": "rchar: 1\nread_bytes: 0\nwrite_bytes: 0\n",
             "schedstat": schedstat or f"{10**7 * ticks + 1} 0 1\n"}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        fd = os.open(folder / name, os.O_WRONLY | os.O_CREAT, 0o644)
        os.write(fd, text.ljust(256).encode())
        os.close(fd)


@pytest.mark.parametrize("before, after, unknown", [
    ({}, {"rss_kib": 2**64 - 4}, {"rss_bytes", "rss_peak_bytes"}),
    ({}, {"switches": 2**60}, {"switches_per_second"}),
    ({"switches": 2**32 - 3}, {"switches": 2}, set()),
    ({"schedstat": "0 0 0\n"}, {"schedstat": "0 0 0\n"},
     {"wait_seconds_per_second", "longest_wait_seconds", "wait_p99_seconds"}),
], ids=["impossible memory", "impossible step", "32-bit wrap", "placeholder schedstat"])
def test_a_bad_figure_is_null_and_spares_its_neighbours(start_daemon, tmp_path, before, after, unknown):
    tmp_path.chmod(0o755)
    write_process(tmp_path / "proc/7", **before)
    daemon = start_daemon(("tasks",), sysroot=tmp_path)
    wait_row(daemon, 7, lambda row: row["cpu_seconds_per_second"] == 0)
    worker = daemon.children()["sched"]
    wait_for(lambda: 0.4 < time.time() % 1 < 0.7, "a moment between readings")
    os.kill(worker, signal.SIGSTOP)
    write_process(tmp_path / "proc/7", ticks=20, **after)
    os.kill(worker, signal.SIGCONT)
    row = wait_for(lambda: [row for row in daemon.call("tasks", time=0)["tasks"]
                            if row["cpu_seconds_per_second"]],
                   "the second of its work")[0]
    assert {name for name, value in row.items() if value is None} == unknown | {"workload"}


def test_a_sysroot_without_processes_is_absent(start_daemon, tmp_path):
    tmp_path.chmod(0o755)
    start_daemon(("tasks",), sysroot=tmp_path).wait_state("tasks", "absent")


@needs_tracing
@pytest.mark.alone
@pytest.mark.slow
def test_memory_returns_after_20000_short_lived_processes(start_daemon):
    daemon = start_daemon(("sched", "tasks"), {**FAST, "sched.events_size": "128K"})

    def processes():
        return find(daemon.call("snapshot", metrics=["tasks_processes"]), "tasks_processes")[0]["value"] or 0

    def anonymous_kib():
        return int(status_of(worker)["RssAnon"].split()[0])

    usual = daemon.wait_values("tasks_processes")[0]["value"]
    worker = daemon.children()["sched"]
    before = anonymous_kib()
    with Workload() as workload:
        for _ in range(8):
            workload.do("crowd", 2000)
        workload.do("crowd", 4000)
        wait_for(lambda: processes() > usual + 3500, "the crowd")
        assert anonymous_kib() > before + 1000
    wait_for(lambda: processes() < usual + 500, "the crowd to go")
    assert daemon.children()["sched"] == worker
    if BUILD.name != "asan":  # whose allocator holds freed memory back
        wait_for(lambda: anonymous_kib() < before + 600, "the memory to return")
