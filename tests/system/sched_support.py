"""What the scheduler and task tests share: the workload, and the kernel's own account of things."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, wait_for

FAST = {"sampling.period": "100ms"}
EXACT = {**FAST, "sched.overhead_budget": "off", "sched.buffer_size": "16M"}
FTRACE = {"sched.method": "ftrace"}
CPUS = sorted(os.sched_getaffinity(0))


def in_tracefs(command):
    """Runs a shell command in tracefs, which is mounted for it alone."""
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing"
    return subprocess.run(["unshare", "-m", "sh", "-ec", f"{mount}; cd /sys/kernel/tracing; {command}"],
                          capture_output=True, text=True)


def after_mounting(commands, then=""):
    """A prefix for the daemon that first runs shell commands, in a mount namespace of its own."""
    return ["unshare", "-m", "sh", "-ec", f'{commands}; exec {then} "$@"', "-"]


def _can_trace():
    kthreadd = Path("/proc/2/comm")
    return (os.geteuid() == 0 and kthreadd.exists() and kthreadd.read_text() == "kthreadd\n"
            and in_tracefs("test -w instances -a -e events/sched/sched_switch").returncode == 0)


needs_tracing = pytest.mark.skipif(not _can_trace(), reason="needs root, tracefs and the first pid namespace")
needs_bpf = pytest.mark.skipif(
    not _can_trace() or not Path("/sys/kernel/btf/vmlinux").exists()
    or tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 19),
    reason="needs what tracing does, and Linux 5.19 with BTF")
needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-mpf", "--mount-proc", "true"], capture_output=True).returncode != 0,
    reason="needs root with the right to make namespaces")


def instances():
    return in_tracefs("ls instances").stdout.split()


def instance_of(daemon):
    """The name of the trace instance that the daemon's worker holds open."""
    for fd in Path(f"/proc/{daemon.children()['sched']}/fd").iterdir():
        try:
            if "/instances/" in (target := os.readlink(fd)):
                return target.split("/instances/")[1].split("/")[0]
        except FileNotFoundError:
            continue
    return None


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def switches_of(pid):
    """The voluntary and preempted switches of a thread, once it is asleep and has left its CPU."""
    wait_for(lambda: status_of(pid)["State"][0] == "S" and Path(f"/proc/{pid}/syscall").read_text()[0] != "r",
             f"{pid} to sleep")
    status = status_of(pid)
    return int(status["voluntary_ctxt_switches"]), int(status["nonvoluntary_ctxt_switches"])


def row_of(client, pid):
    rows = client.call("tasks", pid=pid)["tasks"]
    return rows[0] if rows else None


def wait_row(client, pid, condition=lambda row: True):
    return wait_for(lambda: (row := row_of(client, pid)) and condition(row) and row, f"the row of {pid}")


def wait_totals(client, pid):
    """Waits until the row has exactly the totals of /proc/PID/status."""
    return wait_row(client, pid,
                    lambda row: (row["voluntary_switches"], row["preempted_switches"]) == switches_of(pid))


def all_events(daemon, since):
    with daemon.connect() as client:
        page = client.call("events", since=since)
        while True:
            yield from page["events"]
            if page["cursor"] is None:
                return
            page = client.call("events", cursor=page["cursor"])


class Workload:
    """A sched_workload process: workload.do("play", 1000)."""

    def __init__(self):
        self.process = subprocess.Popen([BUILD / "tests/system/sched_workload"], text=True, bufsize=1,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid

    def do(self, command, number=0):
        self.process.stdin.write(f"{command} {number}\n")
        return int(self.process.stdout.readline())

    def prepare_ping_pong(self):
        """On one CPU, where it is cheapest. Returns the partner's pid."""
        self.do("pin", CPUS[-1])
        return self.do("partner")

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.process.__exit__(*details)
