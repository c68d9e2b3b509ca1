"""The source `tasks` with thousands of threads and processes, and at its cap."""
import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, needs_root, wait_for
from sched_support import Workload, needs_tracing, wait_row

DAVE = 61004
METHODS = [pytest.param(("sched", "tasks"), marks=needs_tracing, id="traced"),
           pytest.param(("tasks",), id="polled")]


@contextlib.contextmanager
def crowd(kind, count, wakeups=1):
    with subprocess.Popen([BUILD / "tests/system/tasks_crowd", kind, str(count), str(wakeups)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        yield process


@contextlib.contextmanager
def hog():
    with Workload() as workload:
        workload.do("become", DAVE)
        workload.process.stdin.write("spin 60000\n")
        try:
            yield workload
        finally:
            workload.process.kill()


def reads_in_a_second(daemon):
    """How often the worker calls read() and its kin, which is what its cost follows."""
    def count():
        return int(Path(f"/proc/{worker}/io").read_text().split("syscr:")[1].split()[0])

    worker = daemon.children()["sched"]
    start, before = daemon.call("tasks", limit=0)["time"], count()
    end = wait_for(lambda: (now := daemon.call("tasks", limit=0)["time"]) >= start + 2 and now)
    return (count() - before) / (end - start)


@needs_root
@pytest.mark.parametrize("sources", METHODS)
@pytest.mark.slow
@pytest.mark.release
def test_many_active_threads_take_turns_until_someone_lists_them(start_daemon, sources):
    daemon = start_daemon(sources, {"sched.overhead_budget": "off"})
    with crowd("threads", 2000) as process:
        wait_row(daemon, process.pid, lambda row: row["threads"] == 2001)
        wait_for(lambda: reads_in_a_second(daemon) < 2000, "fewer reads than there are threads")
        row = wait_row(daemon, process.pid, lambda row: 1600 < (row["switches_per_second"] or 0) < 2600
                       and row.get("estimate", False) == ("sched" not in sources))
        assert row["cpu_seconds_per_second"] > 0 and row["wait_seconds_per_second"] > 0

        def all_read_in_one_second():
            result = daemon.call("tasks", pid=process.pid, threads=True)
            return sum(bool(row["cpu_seconds_per_second"]) for row in result["tasks"]) > 1000 and result

        threads = wait_for(all_read_in_one_second)
        assert threads["count"] == 2001 and "left_out" not in threads
        assert {str(row["tid"]) for row in threads["tasks"]} == set(os.listdir(f"/proc/{process.pid}/task"))


@needs_root
@pytest.mark.slow
def test_a_late_hog_is_in_the_history_of_a_crowded_machine(start_daemon):
    daemon = start_daemon(("tasks",))
    with crowd("processes", 4400, 2):
        wait_for(lambda: daemon.call("tasks", limit=0)["count"] > 4400, "the crowd", timeout=120)
        with hog() as workload:
            first = wait_for(lambda: (now := daemon.call("tasks", pid=workload.pid))["tasks"] and now["time"])
            wait_for(lambda: daemon.call("tasks", time=0)["time"] >= first + 4)
            for time in range(first + 2, first + 5):
                past = daemon.call("tasks", time=time)
                assert workload.pid in [row["pid"] for row in past["tasks"]]
                assert past["left_out"][0]["count"] > 4000


@needs_root
@pytest.mark.parametrize("sources", METHODS)
def test_at_the_cap_a_running_process_replaces_an_idle_one_and_answers_say_so(start_daemon, sources):
    with crowd("processes", 300, 0.01):
        daemon = start_daemon(sources, {"tasks.max_tasks": 200})
        with hog() as workload:
            wait_row(daemon, workload.pid, lambda row: row["cpu_seconds_per_second"])
        assert daemon.wait_values("tasks_threads")[0]["value"] <= 200
        snapshot = daemon.call("snapshot", metrics="tasks_*")
        for answer in (daemon.state("tasks"), daemon.call("tasks"), snapshot):
            (cap,) = answer["left_out"]
            assert cap["setting"] == "tasks.max_tasks" and cap["count"] >= 100
