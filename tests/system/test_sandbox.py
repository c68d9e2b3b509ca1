"""The daemon's children share no memory with the supervisor."""
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, needs_root, wait_for


def layout(pid):
    """Where the program, the C library and the stack lie."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {next(line for line in lines if name in line).partition("-")[0]
            for name in ("/hwmond", "/libc.so", "[stack]")}


@pytest.fixture
def daemon(start_daemon, tmp_path):
    daemon = start_daemon(["system", "tasks"], {"history.directory": tmp_path})
    daemon.wait_state("system")
    wait_for(lambda: set(daemon.children()) >= {"server", "archiver", "system", "sched"}, "every child")
    return daemon


@needs_root
@pytest.mark.quick
def test_each_process_has_an_address_layout_of_its_own(daemon):
    children = daemon.children()
    pids = [daemon.process.pid, *(children[name] for name in ("server", "archiver", "system", "sched"))]
    assert len(set().union(*map(layout, pids))) == 3 * len(pids)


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
