"""Processes and threads that start and end between two readings, against the kernel's own sums."""
import contextlib
import os
import shutil
import subprocess
import time

import pytest

from harness import BUILD, wait_for
from sched_support import CPUS, Workload, needs_tracing, wait_row

pytestmark = needs_tracing
USER, STRANGER = 63000 + os.getpid() % 1000, 64000


@pytest.fixture(scope="module", params=["bpf", "ftrace"])
def daemon(request, start_shared_daemon):
    """A round that a busy machine held up for a second would lose that second."""
    daemon = start_shared_daemon(("sched", "tasks"),
                                 {"sched.method": request.param, "sched.overhead_budget": "off"},
                                 prefix=["nice", "-n", "-15"])
    daemon.exact = request.param == "bpf"
    shutil.copy(BUILD / "tests/system/tasks_storm", daemon.directory)
    daemon.wait_state("tasks")
    return daemon


def rows_since(daemon, since, **params):
    """The user's rows of every second, up to one that begins after now."""
    until = time.time() // 1 + 2
    wait_for(lambda: daemon.call("tasks", time=0, limit=0)["time"] >= until, "the history")
    with daemon.connect(USER) as user:
        steps = user.call("tasks", since=since, until=until, step=1, **params)["steps"]
    return [row for step in steps for row in step["tasks"]]


@contextlib.contextmanager
def storm(daemon, kind, count):
    """Yields its pid, the user's rows of each second, and the kernel's CPU and wait seconds."""
    with subprocess.Popen(["nice", "-n", "-10", "setpriv", f"--reuid={USER}", f"--regid={USER}",
                           "--clear-groups",
                           "taskset", "-c", str(CPUS[-1]), daemon.directory / "tasks_storm", kind, str(count),
                           "5"],
                          cwd="/", text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        wait_row(daemon, process.pid, lambda row: row["name"] == "tasks_storm"
                 and row["cpu_seconds_per_second"] == 0)
        process.since = time.time() // 1
        print(file=process.stdin, flush=True)
        figures = map(float, process.stdout.readline().split())
        yield process, rows_since(daemon, process.since), *figures


def total(rows, field):
    return sum(row.get(field) or 0 for row in rows)


@pytest.mark.alone
@pytest.mark.release
def test_rows_explain_a_storm_of_5_ms_processes(daemon):
    with storm(daemon, "processes", 240) as (parent, rows, cpu, wait):
        children = [row for row in rows if row["parent_pid"] == parent.pid]
        ended = [row for row in children if "ended" in row]
        print("explained", total(children, "cpu_seconds_per_second") / cpu, "of the CPU time and",
              total(children, "wait_seconds_per_second") / wait, "of the wait")
        assert total(children, "cpu_seconds_per_second") == pytest.approx(cpu, rel=0.05
                                                                          if daemon.exact else 0.1)
        assert total(children, "wait_seconds_per_second") == pytest.approx(wait, rel=0.1)
        assert total(ended, "ended") + len({row["pid"] for row in children} - {None}) == pytest.approx(240,
                                                                                                       abs=8)
        assert {(row["pid"], row["uid"], row["name"]) for row in ended
                if row["ended"]} == {(None, USER, "brief")}
        assert {row.get("estimate", False) for row in ended} == {not daemon.exact}
        assert ("estimated" in daemon.state("tasks")["detail"]) != daemon.exact

        with daemon.connect(USER) as user, daemon.connect(STRANGER) as stranger:
            window = user.call("tasks", since=parent.since)
            row, = [row for row in window["tasks"] if row.get("ended")]
            assert (row["parent_pid"], row["ended"]) == (parent.pid, total(ended, "ended"))
            assert row["workload"] == wait_row(daemon, parent.pid)["workload"]
            assert row["longest_wait_seconds"] >= row["wait_p99_seconds"] > 0
            assert stranger.call("tasks", since=parent.since, all=True)["tasks"] == []
        assert f"{row['ended']} ended, parent {parent.pid})" in daemon.ctl(
            "tasks", "--since", f"@{parent.since:.0f}", uid=USER).stdout


def test_a_short_parent_passes_its_children_on(daemon):
    with storm(daemon, "grandchildren", 60) as (parent, rows, cpu, _):
        assert total([row for row in rows if row["name"] == "brief" and row["parent_pid"] == parent.pid],
                     "ended") >= 45
        descendants = [row for row in rows if row["pid"] != parent.pid]
        assert total(descendants, "cpu_seconds_per_second") == pytest.approx(cpu, rel=0.15)


def test_short_threads_count_towards_their_process_once(daemon):
    with storm(daemon, "threads", 120) as (process, rows, _, wait):
        assert {row["pid"] for row in rows} == {process.pid}
        assert total(rows, "cpu_seconds_per_second") == pytest.approx(120 * 0.005, rel=0.2)
        assert total(rows, "wait_seconds_per_second") == pytest.approx(wait, rel=0.15)


@pytest.mark.alone
@pytest.mark.release
def test_a_process_keeps_its_last_part_of_a_second(daemon):
    with Workload() as workload:
        workload.do("become", USER)
        settled = time.time() + 2
        wait_for(lambda: daemon.call("tasks", limit=0)["time"] > settled, "its owner to settle")
        since = time.time() // 1
        workload.do("spin", 80)
    rows = rows_since(daemon, since, pid=workload.pid)
    assert {row["name"] for row in rows} == {"sched_workload"}
    assert total(rows, "cpu_seconds_per_second") == pytest.approx(0.08, rel=0.2)


def test_a_kernel_thread_that_is_seldom_read_keeps_its_totals(daemon):
    def agrees(row):
        run_ns = int(open(f"/proc/{row['pid']}/schedstat").read().split()[0])
        return 0 <= run_ns / 1e9 - row["cpu_seconds"] + 1e-6 < 0.005

    for _ in range(3):
        second = daemon.call("tasks", limit=0)["time"]
        wait_for(lambda: daemon.call("tasks", limit=0)["time"] > second, "the next second")
        rows = wait_for(lambda: [row for row in daemon.call("tasks")["tasks"] if row["parent_pid"] == 2
                                 and row["name"].startswith("rcu_") and row["switches_per_second"]])
        assert all(row["cpu_seconds_per_second"] > 0 and row["affinity"] and row["state"] for row in rows)
        wait_row(daemon, rows[0]["pid"], agrees)
