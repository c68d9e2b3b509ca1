"""What rows say besides CPU time, what history keeps of them, and how much others and the client show."""
import contextlib
import csv
import os
import subprocess
import tempfile
import time

import pytest

from harness import BUILD, MONITOR_GID, needs_root, wait_for
from sched_support import Workload, after_mounting, needs_namespaces, row_of, status_of, wait_row

pytestmark = needs_root
ALICE, BOB = 66000 + os.getpid() % 1000, 67000 + os.getpid() % 1000
MIB = 1 << 20


@pytest.fixture(scope="module")
def daemon(start_shared_daemon):
    return start_shared_daemon(("sched", "tasks"))


@contextlib.contextmanager
def running(*argv, user=0):
    with subprocess.Popen(argv, user=user, group=user, cwd="/", text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def tell(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def next_seconds(daemon, count=2):
    until = time.time() // 1 + count
    wait_for(lambda: daemon.call("tasks", time=0, limit=0)["time"] >= until, "the history")
    return until


def test_disk_traffic_is_a_processs_own_and_not_its_childrens(daemon):
    script = """import os, subprocess, sys
fd = os.open(sys.argv[1], os.O_RDWR)
for line in sys.stdin:
    os.write(fd, bytes(4 << 20))
    os.fsync(fd)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
    os.pread(fd, 4 << 20, 0)
    subprocess.run(["head", "-c", "8M", "/dev/zero"], stdout=fd)
    print(open("/proc/thread-self/io").read().replace("\\n", " "), flush=True)"""
    with tempfile.NamedTemporaryFile(dir=BUILD) as file, running("python3", "-c", script,
                                                                 file.name) as process:
        wait_row(daemon, process.pid, lambda row: row["cpu_seconds_per_second"] == 0)
        before = dict(line.split(": ") for line in open(f"/proc/{process.pid}/io"))
        since, words = time.time() // 1, tell(process, "go").split()
        own = {name: int(words[words.index(f"{name}_bytes:") + 1]) - int(before[f"{name}_bytes"])
               for name in ("read", "write")}
        assert 4 * MIB <= own["write"] < 8 * MIB, "the build folder must be on a disk"
        window = daemon.call("tasks", since=since, until=next_seconds(daemon), pid=process.pid, sort="write")
        for name, count in own.items():
            assert window["tasks"][0][f"disk_{name}_bytes_per_second"] * window["interval"] == pytest.approx(
                count, rel=0.25)


@pytest.mark.quick
def test_history_has_the_largest_process_although_it_sleeps(daemon):
    with running("python3", "-c", "held = b'x' * (300 << 20); print(flush=True); input()",
                 user=ALICE) as sleeper:
        sleeper.stdout.readline()
        wait_row(daemon, sleeper.pid, lambda row: row["rss_bytes"] > 300 * MIB and row["switches_per_second"]
                 == 0)
        with daemon.connect(ALICE) as alice:
            for client in (alice, daemon):
                rows = client.call("tasks", time=0, sort="rss")["tasks"]
                row, = [row for row in rows if row["pid"] == sleeper.pid]
                assert (row["parent_pid"], row["cpu_seconds_per_second"]) == (os.getpid(), 0)
                assert row["workload"] == row_of(daemon, os.getpid())["workload"] is not None


def test_the_workload_selects_rows(daemon):
    own = wait_row(daemon, os.getpid())["workload"]
    assert {row["workload"] for row in daemon.call("tasks", workload=own)["tasks"]} == {own}
    assert daemon.call("tasks", workload=f"{own}-not")["tasks"] == []
    assert "in the workload nothing*" in daemon.ctl("tasks", "--workload", "nothing*").stderr


def test_all_shows_what_ps_shows_of_others_and_only_now(daemon):
    with running("sh", "-c", "while sleep 0.1; do :; done", "bob's\033[2J", user=BOB) as foreign, \
            daemon.connect(ALICE) as alice:
        whole = wait_row(daemon, foreign.pid)
        assert row_of(alice, foreign.pid) is None
        row, = alice.call("tasks", pid=foreign.pid, all=True)["tasks"]
        assert {name for name, value in row.items() if value is not None} - {"workload"} == {
            "pid", "parent_pid", "uid", "name", "state", "nice", "threads", "cgroup", "rss_bytes",
            "rss_peak_bytes", "cpu_seconds", "cpu_seconds_per_second"}
        assert (row["uid"], row["name"], row["parent_pid"]) == (BOB, "sh", whole["parent_pid"])
        assert row["cpu_seconds"] == round(row["cpu_seconds"], 2)
        assert all(row["pid"] or row["uid"] == ALICE for row in alice.call("tasks", all=True)["tasks"])
        assert alice.call("tasks", pid=foreign.pid, all=True, since=-5)["tasks"] == []
        assert alice.call("tasks", pid=foreign.pid, all=True, step=1)["steps"][-1]["tasks"] == []

        assert "while sleep 0.1; do :; done bob's?[2J" in daemon.ctl("tasks", "-a", "-p", foreign.pid,
                                                                     uid=ALICE).stdout
        assert "adds nothing" in daemon.ctl("tasks", "--all", "--since", "5s", uid=ALICE).stderr
        line, = csv.DictReader(daemon.ctl("tasks", "--csv", "-p", foreign.pid).stdout.splitlines())
        assert line["command_line"].startswith("sh -c while")
        assert "command_line" not in daemon.ctl("tasks", "--json", "-p", foreign.pid).stdout


@needs_namespaces
def test_all_adds_nothing_under_hidepid(start_daemon):
    daemon = start_daemon(("tasks",), prefix=after_mounting("mount -t proc -o hidepid=2 proc /proc"))
    wait_row(daemon, os.getpid())
    with daemon.connect(ALICE) as alice:
        assert {row["uid"] for row in alice.call("tasks", all=True)["tasks"]} <= {ALICE}
    assert "hidepid" in daemon.ctl("tasks", "--all", uid=ALICE).stderr


def test_kept_command_lines_are_for_their_owner_and_root(start_daemon):
    daemon = start_daemon(("tasks",), {"tasks.command_lines": "yes"})
    with running("sh", "-c", "read line", "secret", "x" * 400, user=ALICE) as process:
        row = wait_row(daemon, process.pid, lambda row: row["name"] == "sh")
        assert row["command_line"] == "sh -c read line secret " + "x" * 229 + "..."
        with daemon.connect(BOB) as bob:
            assert "command_line" not in bob.call("tasks", pid=process.pid, all=True)["tasks"][0]
        next_seconds(daemon, 1)
    wait_for(lambda: not row_of(daemon, process.pid), "the row to go")
    with daemon.connect(ALICE) as alice, daemon.connect(BOB, [MONITOR_GID]) as monitor:
        assert [client.call("tasks", pid=process.pid, since=-30)["tasks"][0].get("command_line")
                for client in (daemon, alice, monitor)] == [row["command_line"], row["command_line"], None]
    assert "read line secret" in daemon.ctl("tasks", "--since", "30s", uid=ALICE).stdout


def test_without_inspect_the_worker_has_no_capability(start_daemon):
    daemon = start_daemon(("tasks",), {"tasks.inspect": "no"})
    with Workload() as workload:
        row = wait_row(daemon, workload.pid, lambda row: workload.do("spin", 1)
                       or row["cpu_seconds_per_second"])
        assert row["disk_read_bytes_per_second"] is None
    assert status_of(daemon.children()["sched"])["CapPrm"] == "0" * 16
