"""The tests of `waits` that run with both methods, on this machine and in the guests.

Each takes a fixture `theatre`, which is a Theatre.
"""
import contextlib
import json
import math
import re

import pytest
from harness import wait_for

HOLD = 0.05  # as in wait_stage.c
ROUNDS = 10
DOZE = 0.25


class Scene:
    """What wait_stage played, and the window around it."""

    def __init__(self, answer, since, until):
        self.hogs, self.waited = answer["hogs"], dict(answer["victims"])
        self.victim = next(iter(self.waited))
        self.wait = sum(self.waited.values())
        self.window = {"since": since, "until": until}


def total(rows, **fields):
    return sum(row["wait_seconds"] for row in rows if fields.items() <= row.items())


class Theatre:
    """A daemon, and a machine to stage waits on. Subclasses give spawn(), shell(), connect() and `users`."""

    def __init__(self, daemon, method, program, cpus):
        self.daemon, self.method, self.program, self.cpus = daemon, method, program, cpus

    def now(self):
        return float(self.shell("date +%s.%N"))

    @contextlib.contextmanager
    def start(self, name, cpus=None, uids=None, variables=()):
        """Yields wait_stage's answer, while its processes still exist."""
        uids = uids or [self.users[0]] * 2  # History keeps rows for each user, and root's may be many.
        with self.spawn(["env", *variables, self.program, name, *(cpus or self.cpus), *uids]) as read_line:
            yield json.loads(read_line())

    @contextlib.contextmanager
    def play(self, name, **options):
        since = math.ceil(self.now())  # The last scene's processes had the same names, and have just ended.
        wait_for(lambda: self.now() >= since, "a new second")
        with self.start(name, **options) as answer:
            until = math.ceil(self.now())
            wait_for(lambda: self.daemon.call("snapshot", metrics=["sched_wakeups_*"])["time"] > until + 0.5,
                     "the last second of the scene")
            yield Scene(answer, since, until + 1)

    def rows(self, scene, **params):
        rows = self.daemon.call("waits", **scene.window, **params)["waits"]
        print(*rows[:12], sep="\n")
        return rows

    @contextlib.contextmanager
    def quota(self, microseconds):
        """Yields a new cgroup that has this much of every 100 ms, and a child."""
        legacy = self.shell("test ! -e /sys/fs/cgroup/cpu/cpu.cfs_quota_us || echo yes")
        folder = self.shell(f"mktemp -d -p /sys/fs/cgroup{'/cpu' if legacy else ''} hwmond-test-XXXXXX")
        enable = ":" if legacy else "echo +cpu >/sys/fs/cgroup/cgroup.subtree_control"
        try:
            self.shell(f"""{enable}; chmod 755 {folder}; mkdir {folder}/child
                echo {microseconds} >{folder}/{'cpu.cfs_quota_us' if legacy else 'cpu.max'}""")
            yield folder
        finally:
            wait_for(lambda: not self.shell(f"cat {folder}/child/cgroup.procs"), "the cgroup to empty")
            self.shell(f"rmdir {folder}/child {folder}")


def assert_ten_waits_behind_the_hog(theatre, scene):
    [row] = [row for row in theatre.rows(scene, pid=scene.victim) if row["by_pid"] == scene.hogs[0]]
    assert (row["name"], row["by_name"], row["cause"]) == ("victim", "hog", "cpu")
    assert ROUNDS <= row["count"] <= 2 * ROUNDS + 2  # the hog takes its CPU once more in each round
    assert 0.9 * ROUNDS * HOLD <= row["wait_seconds"] <= 1.1 * scene.wait
    assert 0.9 * HOLD <= row["longest_seconds"] <= row["wait_seconds"] - 0.9 * HOLD * (ROUNDS - 1)
    return row


def test_long_waits_are_blamed_on_the_process_that_had_the_cpu(theatre):
    with theatre.play("block") as scene:
        [task] = theatre.daemon.call("tasks", pid=scene.victim, **scene.window)["tasks"]
        assert 0.9 * HOLD <= task["wait_p99_seconds"] <= task["longest_wait_seconds"] < scene.wait - 8 * HOLD
        row = assert_ten_waits_behind_the_hog(theatre, scene)
        assert row["workload"] and row["workload"] == row["by_workload"]
        assert total(theatre.rows(scene, pid=scene.victim)) == pytest.approx(scene.wait, rel=0.1)
        assert {row["workload"] for row in theatre.rows(scene, workload=row["workload"])} == {row["workload"]}


def test_all_long_waits_are_seen_beside_a_storm(theatre):
    with theatre.start("storm", cpus=theatre.cpus[::-1]), theatre.play("block") as scene:
        assert "estimate" not in assert_ten_waits_behind_the_hog(theatre, scene)


def test_a_victim_that_is_moved_keeps_its_wait_and_its_culprit(theatre):
    with theatre.play("move") as scene:
        assert_ten_waits_behind_the_hog(theatre, scene)


def test_a_sleep_during_which_a_thread_is_moved_is_no_wait(theatre):
    """Linux 6.12 adds each of these sleeps to the victim's schedstat."""
    with theatre.play("doze") as scene:
        [task] = theatre.daemon.call("tasks", pid=scene.victim, **scene.window)["tasks"]
        rows = theatre.rows(scene, pid=scene.victim)
    print("schedstat:", scene.wait, task)
    assert task["longest_wait_seconds"] < DOZE and total(rows) < 2 * DOZE
    if theatre.method == "bpf":  # else the figure is that of schedstat
        assert task["wait_seconds_per_second"] * (scene.window["until"] - scene.window["since"]) < 2 * DOZE


def test_victims_that_live_for_5_ms_share_a_row(theatre):
    with theatre.play("brief") as scene:
        rows = [row for row in theatre.rows(scene) if row["name"] == "victim"]
    assert 0.9 * 0.005 * len(scene.waited) <= total(rows, by_pid=scene.hogs[0]) <= 1.1 * scene.wait
    assert total(rows, pid=None) > total(rows) / 2
    assert {row["pid"] for row in rows} <= {None, *scene.waited}


def test_rows_explain_the_schedstat_wait_of_a_crowd(theatre):
    with theatre.play("crowd") as scene:
        rows = [row for row in theatre.rows(scene) if row["pid"] in scene.waited]
    assert total(rows) == pytest.approx(scene.wait, rel=0.1)
    assert total(rows) - total(rows, remainder=True) >= 0.9 * scene.wait
    for victim in scene.waited:
        assert {row["by_pid"] for row in rows if row["pid"] == victim} >= set(scene.waited) - {victim}


def test_waits_of_microseconds_are_blamed_too(theatre):
    with theatre.play("rally") as scene:
        rows = theatre.rows(scene, pid=scene.victim)
    assert total(rows) - total(rows, remainder=True) >= 0.9 * scene.wait
    assert max(rows, key=lambda row: row["count"] or 0)["by_pid"] == scene.hogs[0]


def test_a_quota_blames_no_neighbour(theatre):
    with theatre.quota(10_000) as folder:
        with theatre.play("quota", variables=[f"QUOTA_PROCS={folder}/child/cgroup.procs"]) as scene:
            rows = theatre.rows(scene, pid=scene.victim)
    [quota] = [row for row in rows if row["cause"] == "quota"]
    assert (quota["by_pid"], quota["by_name"], quota["by_workload"]) == (None, None, None)
    assert 0.6 * scene.wait <= quota["wait_seconds"] <= 1.05 * scene.wait
    assert total(rows, by_pid=scene.hogs[0]) < 0.1 * scene.wait
    assert total(rows) == pytest.approx(scene.wait, rel=0.1)


def test_another_users_process_is_not_named(theatre):
    victim, hog = theatre.users
    with theatre.play("block", uids=theatre.users) as scene:
        whole = assert_ten_waits_behind_the_hog(theatre, scene)
        with theatre.connect(victim) as own, theatre.connect(hog) as other:
            answer = own.call("waits", **scene.window)
            assert own.call("waits", **scene.window, by_pid=scene.hogs[0])["waits"] == []
            assert other.call("waits", **scene.window, pid=scene.victim)["waits"] == []
            assert "victim" not in str(other.call("waits", **scene.window))
    assert "hog" not in str(answer) and {row["uid"] for row in answer["waits"]} == {victim}
    row = answer["waits"][0]
    assert row["by_another_user"] and not any("by_another_user" in row for row in answer["waits"]
                                              if "remainder" in row)
    assert row["pid"] == scene.victim and row["wait_seconds"] >= whole["wait_seconds"]
    assert [row[f"by_{field}"] for field in ("pid", "name", "uid")] == [None] * 3
    assert row["by_workload"] in (None, row["workload"]), "a system service that both are in may be named"


def test_status_names_the_method_and_a_pause_removes_its_hooks(theatre):
    def links():
        worker = theatre.daemon.children()["sched"]
        return len(re.findall("bpf.link", theatre.shell(f"ls -l /proc/{worker}/fd 2>&1 || :")))

    attached, detail = {"bpf": (2, "BPF counts every switch"),
                        "ftrace": (0, "ftrace, since sched.method says so")}[theatre.method]
    assert detail in theatre.daemon.wait_state("sched")["detail"] and links() == attached
    with theatre.daemon.connect() as client:
        client.call("pause", sources=["sched"], seconds=600)
        theatre.daemon.wait_state("sched", "paused")
        assert links() == 0
    theatre.daemon.wait_state("sched")
    assert links() == attached
    theatre.daemon.wait_values("sched_wait_max_seconds")
