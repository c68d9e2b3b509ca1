"""How the supervisor starts its children: afresh, from its own program, and away from isolated CPUs."""
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from gpu_machine import put
from harness import BUILD, needs_root, wait_for

CHILDREN = ("server", "archiver", "system", "sched")


def layout(pid):
    """Where the program, the C library and the stack lie."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {next(line for line in lines if name in line).partition("-")[0]
            for name in ("/hwmond", "/libc.so", "[stack]")}


def stack_and_heap(pid):
    areas = re.findall(r"^(\w+)-(\w+) .*\[(?:stack|heap)\]$", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return b"".join(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                        for start, end in areas)


@pytest.fixture
def daemon(start_daemon, tmp_path):
    daemon = start_daemon(["system", "tasks"], {"history.directory": tmp_path})
    daemon.wait_state("system")
    wait_for(lambda: set(daemon.children()) >= set(CHILDREN), "every child")
    return daemon


@needs_root
@pytest.mark.quick
def test_each_process_has_an_address_layout_of_its_own(daemon):
    children = daemon.children()
    pids = [daemon.process.pid, *(children[name] for name in CHILDREN)]
    assert len(set().union(*map(layout, pids))) == 3 * len(pids)


@needs_root
def test_no_child_has_a_copy_of_the_supervisors_memory(daemon):
    secret = bytes(daemon.config)
    assert secret in stack_and_heap(daemon.process.pid)
    children = daemon.children()
    assert [name for name in CHILDREN if secret in stack_and_heap(children[name])] == []


@needs_root
def test_worker_holds_none_of_the_servers_files(daemon):
    files = [os.readlink(path) for path in Path(f"/proc/{daemon.children()['system']}/fd").iterdir()]
    listening = [line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()
                 if line.endswith(str(daemon.socket))]
    assert listening and not {f"socket:[{inode}]" for inode in listening} & set(files)
    assert not [name for name in files if name.endswith(("/history", "/hwmond"))]


def test_children_run_the_same_program_after_an_upgrade(start_daemon):
    daemon = start_daemon(["system"])
    daemon.stop()
    installed = daemon.argv[0] = Path(shutil.copy(BUILD / "hwmond", daemon.directory))
    daemon.start().wait_state("system")
    installed.unlink()
    shutil.copy("/bin/false", installed)
    for name in "system", "server":
        old = wait_for(lambda: daemon.children().get(name), name)
        os.kill(old, signal.SIGKILL)
        wait_for(lambda: daemon.children().get(name, old) != old, f"a new {name}")
    daemon.wait_values("memory_total_bytes")

    old = daemon.children()["system"]
    daemon.config.write_text("[system]\nignore_disks = none*\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.children().get("system", old) != old, "the reload to replace the worker")
    daemon.wait_values("memory_total_bytes")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("listed_in", ["isolated", "nohz_full"])
@pytest.mark.parametrize("pinned", [False, True])
def test_processes_keep_off_an_isolated_cpu_unless_pinned_to_it(start_daemon, tmp_path, listed_in, pinned):
    *others, isolated = sorted(os.sched_getaffinity(0))
    put(tmp_path, {f"sys/devices/system/cpu/{listed_in}": isolated})
    daemon = start_daemon(["system"], sysroot=tmp_path, prefix=["taskset", "-c", str(isolated)] * pinned)
    for name in "supervisor", "server", "system":
        pid = wait_for(lambda: {"supervisor": daemon.process.pid, **daemon.children()}.get(name), name)
        assert os.sched_getaffinity(pid) == ({isolated} if pinned else set(others)), name


@pytest.mark.parametrize("message", [None, b"", b"server", bytes(100000)],
                         ids=["none", "empty", "short", "long"])
def test_child_started_by_hand_does_nothing(message):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        if message is not None:
            ours.send(message)
        for number in theirs.fileno(), 0, 999, "x":
            done = subprocess.run([BUILD / "hwmond", "--child", str(number)], pass_fds=[theirs.fileno()],
                                  stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=40)
            assert done.returncode == 2 and "only for the processes that hwmond starts" in done.stderr
