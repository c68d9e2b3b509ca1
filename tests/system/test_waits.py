"""The table `waits` and the choice of method, on the running kernel."""
import contextlib
import csv
import json
import os
import subprocess
import time

import pytest
from harness import BUILD, RpcError, find, wait_for
from sched_support import (CPUS, EXACT, after_mounting, all_events, in_tracefs, instance_of, needs_bpf,
                           wait_row)

pytest.register_assert_rewrite("wait_cases")
from wait_cases import *  # noqa: E402,F401,F403
from wait_cases import Theatre, total  # noqa: E402

pytestmark = [needs_bpf, pytest.mark.alone, pytest.mark.release,
              pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")]


class Host(Theatre):
    users = (62000 + os.getpid() % 1000, 63000)

    def __init__(self, daemon, method):
        super().__init__(daemon, method, BUILD / "tests/system/wait_stage", (CPUS[0], CPUS[-1]))
        self.connect = daemon.connect

    @contextlib.contextmanager
    def spawn(self, argv):
        with subprocess.Popen(list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield process.stdout.readline

    def shell(self, command):
        return subprocess.check_output(["sh", "-ec", command], text=True).strip()


@pytest.fixture(scope="module", params=["bpf", pytest.param("ftrace", marks=pytest.mark.slow)])
def theatre(start_shared_daemon, request):
    """Only without its budget does ftrace see every wait in a storm."""
    settings = {**EXACT, "sampling.period": "1s"} if request.param == "ftrace" else {}
    daemon = start_shared_daemon(("sched", "tasks"), {**settings, "sched.method": request.param})
    daemon.wait_values("sched_wakeups_per_second")
    yield Host(daemon, request.param)
    daemon.stop()


def start_host(start_daemon, settings=None, **options):
    daemon = start_daemon(("sched", "tasks"), settings, **options)
    daemon.wait_values("sched_wakeups_per_second")
    return Host(daemon, "bpf")


def test_the_verb_prints_rows_sums_and_csv(theatre):
    with theatre.play("block") as scene:
        def waits(*args):
            return theatre.daemon.ctl("waits", "--pid", scene.victim, "--since", f"@{scene.window['since']}",
                                      "--until", f"@{scene.window['until']}", *args, check=True).stdout

        first = json.loads(waits("--json"))["waits"][0]
        heading, line, *_ = waits().splitlines()
        print(heading, line, sep="\n")
        assert heading.split() == ["WAITED", "LONGEST", "COUNT", "WHO", "BEHIND"]
        assert line.index(f"victim ({scene.victim}) in ") < line.index(f"hog ({scene.hogs[0]}) in ")
        row = next(csv.DictReader(waits("--csv").splitlines()))
        assert (int(row["by_pid"]), float(row["wait_seconds"])) == (scene.hogs[0], first["wait_seconds"])
        sums = list(csv.DictReader(waits("--by-workload", "--csv").splitlines()))
        assert sum(float(row["wait_seconds"]) for row in sums) == pytest.approx(scene.wait, rel=0.1)
        assert (sums[0]["pid"], sums[0]["by_workload"].lstrip("'")) == ("", first["by_workload"])
    assert "neither" in theatre.daemon.ctl("waits", "--by-workload", "--json").stderr


def test_ftrace_rests_for_as_long_as_a_storm_lasts_and_nothing_is_missed(start_daemon):
    host = start_host(start_daemon, {"sched.event_cost_ns": 1500})
    enabled = f"cat instances/{instance_of(host.daemon)}/set_event"
    with host.start("storm"):
        wait_for(lambda: in_tracefs(enabled).stdout == "", "ftrace to rest")
        since = time.time()
        time.sleep(2.5)
        entries = find(host.daemon.call("snapshot"), "sched_switches_per_second")
        assert sum(entry["value"] for entry in entries) > 10_000
        assert not any("coverage" in entry for entry in entries)
        assert list(all_events(host.daemon, since)) == []
    wait_for(lambda: "sched_switch" in in_tracefs(enabled).stdout, "ftrace to go on")
    assert "resumed" in {event["type"] for event in all_events(host.daemon, since)}


def test_a_full_table_of_threads_is_counted_and_loses_no_task_or_machine_figure(start_daemon):
    host = start_host(start_daemon, {"sched.max_threads": 64, "sched.events_size": 0})
    assert "no single events" in host.daemon.state("sched")["detail"] and not instance_of(host.daemon)
    with host.spawn([BUILD / "tests/system/tasks_crowd", "threads", 200, 5]) as ready:
        ready()
        with host.play("crowd") as scene:
            rows = host.rows(scene)
            for pid in scene.waited:
                wait_row(host.daemon, pid, lambda row: row["cpu_seconds"] > 0.01)
    assert host.daemon.state("sched")["lost"]["sched_overflows_per_second"] > 0
    assert total(rows) >= 0.9 * scene.wait


@pytest.mark.parametrize("prefix, reason", [
    (after_mounting("mount -t tmpfs none /sys/kernel/btf"), "the kernel has no BTF"),
    (after_mounting("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing",
                    "setpriv --bounding-set -bpf,-sys_admin"), "loading a BPF program is not permitted"),
], ids=["absent", "refused"])
def test_without_bpf_auto_falls_back_and_says_why(start_daemon, prefix, reason):
    automatic = start_host(start_daemon, prefix=prefix).daemon
    assert f"ftrace, since {reason}" in automatic.state("sched")["detail"]
    strict = start_daemon(["sched"], {"sched.method": "bpf"}, prefix=prefix)
    state = wait_for(lambda: (now := strict.state("sched"))["state"] in ("absent", "denied") and now)
    assert state["detail"] == reason


@pytest.mark.slow
def test_no_public_request_tells_more_about_waits_than_the_tiers_step(start_daemon):
    """The hog's user shows in the victim's waits: in when they were, how many and how long."""
    host = start_host(start_daemon, {"access.public_step": "10s"})
    time.sleep(10.5 - time.time() % 10)
    start, seen = time.time() // 10 * 10, {}
    with host.connect(host.users[0]) as client, host.start("block", uids=host.users) as answer:
        def ask(number):
            moment = start + number % 25 * 0.43
            for params in ({}, {"time": moment}, {"since": moment, "until": moment + 1 + number % 3}):
                with contextlib.suppress(RpcError):
                    result = client.call("waits", **params)
                    assert result["time"] % 10 == result["interval"] % 10 == 0 and "hog" not in str(result)
                    assert all(value == float(f"{value:.3g}") for value in (result["others"] or {}).values())
                    seen.setdefault((result["time"], result["interval"]), set()).add(str(result["waits"]))

        for number in range(60):
            ask(number)
            time.sleep(0.2)
        [fine] = [row for row in host.daemon.call("waits", since=start, until=start + 5)["waits"]
                  if (row["pid"], row["by_pid"]) == (answer["victims"][0][0], answer["hogs"][0])]
    assert fine["count"] >= 10, "root sees them"
    assert all(len(answers) == 1 for answers in seen.values()), "a step has one answer, whenever it is asked"
    assert "victim" in seen[start + 10, 10].pop()
