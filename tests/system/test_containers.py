"""Callers in real pid and user namespaces, on the socket for containers and on the main one."""
import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from gpu_machine import FIRST, Nvidia
from harness import PATIENCE, Client, request, wait_for
from sched_support import CPUS, needs_namespaces, needs_tracing, status_of, wait_row
from terminal import Terminal

pytestmark = [needs_namespaces, needs_tracing]
ALICE, BOB = 68000 + os.getpid() % 1000, 69000 + os.getpid() % 1000
SPIN = f"taskset -c {CPUS[-1]} sh -c 'printf {{}} >/proc/self/comm; while :; do :; done'"
TICK = "sh -c 'printf {} >/proc/self/comm; while sleep 0.1; do :; done'"


@contextlib.contextmanager
def with_both_sockets(start):
    """start() takes the settings."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        daemon = start({"access.container_socket": f"{folder}/hwmond.sock"})
        daemon.capped = f"{folder}/hwmond.sock"
        daemon.hwmonctl = daemon.ctl_argv(uid=ALICE)[4]
        daemon.wait_state("tasks")
        yield daemon


@pytest.fixture(scope="module")
def daemon(start_shared_daemon):
    with with_both_sockets(lambda settings: start_shared_daemon(("system", "sched", "tasks", "workloads"),
                                                                settings)) as daemon:
        yield daemon


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


class Box:
    """A shell as process 1 of a new pid namespace. With a uid, that user is root of a new user namespace."""

    def __init__(self, daemon, uid=None):
        self.daemon = daemon
        rootless = [*as_user(uid), "unshare", "-Ur"] if uid else ["unshare"]
        self.process = subprocess.Popen([*rootless, "-pf", "--mount-proc", "--kill-child", "sh"], cwd="/",
                                        text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1)
        self.run(":")
        self.init = int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    def run(self, command):
        self.process.stdin.write(f"{command}\necho; echo END\n")
        return "".join(iter(lambda: self.process.stdout.readline() or "END\n", "END\n"))

    def start(self, command):
        return int(self.run(f"{command} & echo $!"))

    def call(self, method, main=False, prefix="", **params):
        path = self.daemon.socket if main else self.daemon.capped
        return json.loads(self.run(f"{prefix} {self.daemon.hwmonctl} --socket {path} "
                                   f"call {method} '{json.dumps(params)}'"))

    def wait_named(self, name, **options):
        return wait_for(lambda: named(self.call("tasks", **options)["tasks"], name), name)[0]

    def __enter__(self):
        return self

    def __exit__(self, *details):
        os.kill(self.init, 9)
        self.process.__exit__(*details)


def named(rows, name):
    return [row for row in rows if row["name"] == name and "ended" not in row]


@pytest.mark.parametrize("uid", [pytest.param(None, marks=pytest.mark.quick), ALICE],
                         ids=["rootful", "rootless"])
def test_a_container_sees_its_own_processes_under_its_own_pids(daemon, uid):
    with Box(daemon, uid) as box, Box(daemon, uid) as neighbour:
        neighbour.start(TICK.format("theirs"))
        pid = box.start(TICK.format("mine"))
        neighbour.wait_named("theirs")
        row = box.wait_named("mine")
        assert (row["pid"], row["parent_pid"], row["uid"]) == (pid, 1, uid or 0)
        assert box.call("tasks", pid=1)["tasks"][0]["parent_pid"] == 0
        assert box.call("tasks", pid=pid, threads=True)["tasks"][0]["tid"] == pid
        assert box.wait_named("mine", since=-30)["pid"] == pid
        for params in ({}, {"all": True}, {"since": -30}, {"time": 0}, {"threads": True}):
            result = box.call("tasks", **params)
            assert {row["name"] for row in result["tasks"]} <= {"sh", "mine", "sleep", "hwmonctl"}
            assert all(row["parent_pid"] in (0, 1, pid) or row["name"] == "hwmonctl"  # the leak checker
                       for row in result["tasks"])
            assert not any(result["others"].values()) and "left_out" not in result
        hello = box.call("hello")
        assert (hello["tier"], hello["tasks"], hello["container"]) == ("public", "own", True)
        assert "while sleep 0.1" in box.run(f"{daemon.hwmonctl} --socket {daemon.capped} tasks")


def test_short_processes_and_waits_stay_within_the_walls(daemon):
    with Box(daemon) as box, Box(daemon) as neighbour:
        pid = box.start(TICK.format("mine"))
        neighbour.start(SPIN.format("hog"))
        victim, rival = box.start(SPIN.format("victim")), box.start(SPIN.format("rival"))
        ended = wait_for(lambda: [row for row in box.call("tasks")["tasks"] if row["name"] == "sleep"
                                  and "ended" in row])
        assert (ended[0]["pid"], ended[0]["parent_pid"]) == (None, pid)
        waits = wait_for(lambda: {row["by_pid"] for row in box.call("waits", pid=victim)["waits"]} >= {rival,
                                                                                                       None}
                         and box.call("waits", since=-3)["waits"], "both culprits")
        assert box.wait_named("victim")["wait_seconds_per_second"] > 0.1
        assert "hog" not in {row["name"] for row in waits} | {row["by_name"] for row in waits}
        assert any(row.get("by_another_user") and row["pid"] == victim for row in waits)


def test_a_container_sees_its_own_use_of_a_gpu(start_daemon):
    def start(settings):
        return nvidia.start(lambda sources, usual, **options: start_daemon(sources, settings, **options),
                            sources=("gpu", "tasks"), live=True)

    with Nvidia() as nvidia, with_both_sockets(start) as daemon, Box(daemon) as box, Box(daemon) as neighbour:
        nvidia.steer(compute_pid=box.init, graphics_pid=neighbour.init)
        wait_for(lambda: [row for row in neighbour.call("tasks")["tasks"] if "gpus" in row],
                 "the neighbour's use")
        row, = wait_for(lambda: [row for row in box.call("tasks", sort="gpu")["tasks"]
                                 if row.get("gpu_busy_ratio")])
        assert (row["pid"], row["gpu_busy_ratio"], row["gpus"][0]["memory_bytes"]) == (1, 0.5, 600 << 20)
        sample, = json.loads(box.run(f"{daemon.hwmonctl} --socket {daemon.capped} intel-gpu-top -J -n 1 "
                                     f"-d sys:/sys/bus/pci/devices/{FIRST}"))
        assert [(client["pid"], client["name"]) for client in sample["clients"].values()] == [("1", "sh")]


def test_a_container_sees_no_workload_but_its_own(daemon):
    own = {wait_row(daemon, os.getpid())["workload"]} - {"/"}
    with Box(daemon) as box:
        box.start(TICK.format("mine"))
        for params in ({}, {"since": -30}):
            wait_for(lambda: {row["name"] for row in box.call("workloads", **params)["workloads"]} == own)
            assert not any(box.call("workloads", **params)["others"].values())
    assert "/" in {row["name"] for row in daemon.call("workloads")["workloads"]}


def test_a_process_that_enters_later_and_an_inner_namespace(daemon):
    with Box(daemon) as box:
        outer = box.start(TICK.format("outer"))
        box.start(f"unshare -pf --kill-child {TICK.format('inner')}")
        assert box.wait_named("inner")["pid"] > outer
        entered = subprocess.run(["nsenter", "-t", str(box.init), "-p", "-m", daemon.hwmonctl, "--socket",
                                  daemon.capped,
                                  "tasks", "--json"], capture_output=True, timeout=PATIENCE)
        assert named(json.loads(entered.stdout)["tasks"], "outer")[0]["pid"] == outer
        deeper = box.call("tasks", prefix="unshare -pf", since=-30)["tasks"]
        assert {row["name"] for row in deeper} <= {"hwmonctl", "unshare"}


def test_a_plain_user_in_a_container_sees_only_their_own(daemon):
    with Box(daemon) as box:
        user = " ".join(as_user(BOB))
        box.start(TICK.format("roots"))
        pid = box.start(f"{user} {TICK.format('bobs')}")
        assert box.wait_named("bobs")["pid"] == box.wait_named("bobs", prefix=user)["pid"] == pid
        assert {row["uid"] for row in box.call("tasks", prefix=user)["tasks"]} == {BOB}
        assert box.wait_named("roots", prefix=user, all=True)["wait_seconds_per_second"] is None


def test_the_next_container_inherits_nothing_with_the_namespaces_number(daemon):
    with Box(daemon) as earlier:
        earlier.start(TICK.format("earlier"))
        earlier.wait_named("earlier", since=-30)
        number = os.readlink(f"/proc/{earlier.init}/ns/pid")
    with contextlib.ExitStack() as stack:
        # The kernel frees the number a little later, and gives out the lowest free one.
        for _ in range(12):
            box = stack.enter_context(Box(daemon))
            assert not named(box.call("tasks", since=-30)["tasks"], "earlier")
            if os.readlink(f"/proc/{box.init}/ns/pid") == number:
                break
            time.sleep(0.05)


def test_on_the_main_socket_the_namespace_chooses_the_pids(daemon):
    with Box(daemon, ALICE) as job, Box(daemon, ALICE) as neighbour, Box(daemon) as roots:
        neighbour.start(TICK.format("theirs"))
        pid, own = job.start(TICK.format("mine")), roots.start(TICK.format("roots"))
        neighbour.wait_named("theirs", main=True)
        assert job.wait_named("mine", main=True)["pid"] == pid
        assert not named(job.call("tasks", main=True)["tasks"], "theirs")
        assert roots.wait_named("roots", main=True)["pid"] == own
        assert roots.wait_named("theirs", main=True)["pid"] is None, "root keeps its rights"
        outside, = named(json.loads(daemon.ctl("tasks", "--json", uid=ALICE).stdout)["tasks"], "mine")
        assert status_of(outside["pid"])["NSpid"].split() == [str(outside["pid"]), str(pid)]


def test_a_caller_in_doubt_sees_nothing(daemon):
    with Box(daemon) as box, socket.socket(socket.AF_UNIX) as connection:
        box.start(TICK.format("mine"))
        box.wait_named("mine")
        connect = f"import socket; socket.socket(fileno={connection.fileno()}).connect('{daemon.capped}')"
        subprocess.run(["nsenter", "-t", str(box.init), "-p", "python3", "-c", connect], check=True,
                       pass_fds=[connection.fileno()])
        connection.sendall(json.dumps([request("hello"), request("tasks", 2)]).encode() + b"\n")
        hello, tasks = (reply["result"] for reply in json.loads(connection.makefile().readline()))
        assert (hello["tasks"], tasks["tasks"], tasks["others"]["processes"]) == ("none", [], 0)
    wait_row(daemon, os.getpid())
    with Client(daemon.capped) as host_root:
        assert host_root.call("tasks", all=True)["tasks"] == host_root.call("waits", since=-9)["waits"] == []


def test_many_callers_are_all_located(daemon):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(daemon.capped)) for _ in range(100)]
        for client in clients:
            client.send(request("hello"))
        for client in clients[::2]:
            client.close()
        assert all(client.receive()["result"]["container"] for client in clients[1::2])
    with Box(daemon) as box:
        assert box.call("hello")["tasks"] == "own"


def test_top_works_in_a_container(daemon, tmp_path):
    with Box(daemon) as box, Box(daemon) as neighbour:
        neighbour.start(TICK.format("theirs"))
        pid = box.start(TICK.format("mine"))
        neighbour.wait_named("theirs")
        terminal = Terminal(tmp_path, ["nsenter", "-t", box.init, "-p", "-m", daemon.hwmonctl, "--socket",
                                       daemon.capped,
                                       "top", "--view", "processes"], (140, 40))
        try:
            assert "theirs" not in terminal.wait(rf"\b{pid} .* mine")
        finally:
            terminal.tmux("kill-server")
