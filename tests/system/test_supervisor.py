"""Starting, stopping, reloading, and processes that die, hang or babble."""
import ctypes
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from fake_host import constant_host
from harness import BUILD, ROOT, find, needs_root, refusal, wait_for


def hwmond(*args):
    return subprocess.run([BUILD / "hwmond", *args], capture_output=True, text=True, timeout=40)


def memory_history(daemon):
    history = daemon.call("history", metrics="memory_total_bytes")
    entry, = find(history, "memory_total_bytes")
    return {history["start"] + i: value for i, value in enumerate(entry["values"]) if value}, entry


def replacement(daemon, role, old_pid):
    return wait_for(lambda: (pid := daemon.children().get(role)) != old_pid and pid, f"a new {role}")


def test_killed_worker_comes_back_and_its_history_stays_with_a_gap(start_daemon):
    daemon = start_daemon(["system"], {"sampling.period": "100ms"})
    before = wait_for(lambda: memory_history(daemon)[0])
    worker = daemon.children()["system"]
    killed = time.time()
    os.kill(worker, signal.SIGKILL)
    replacement(daemon, "system", worker)

    def gap_is_over():
        history = daemon.call("history", metrics="memory_total_bytes", since=killed - 0.1, step=0.1)
        entry, = find(history, "memory_total_bytes")
        return entry["gaps"] and entry["values"][-1] and entry["gaps"]

    assert "failed" in {gap["reason"] for gap in wait_for(gap_is_over, "its data to return")}
    assert before.items() <= memory_history(daemon)[0].items()
    assert daemon.call("status")["daemon"]["worker_restarts"] == 1


def test_worker_that_keeps_dying_is_restarted_with_back_off(start_daemon):
    daemon, worker = start_daemon(["system"]), None
    for _ in range(4):
        worker = replacement(daemon, "system", worker)
        os.kill(worker, signal.SIGKILL)
    replacement(daemon, "system", worker)
    assert re.findall(r"starts again in (\S+) s", daemon.log) == ["0.1", "0.2", "0.4", "0.8"]


def test_stopped_worker_is_stalled_while_the_others_carry_on(start_daemon):
    daemon = start_daemon(["system", "tasks"], {"sampling.period": "200ms"})
    daemon.wait_values("memory_total_bytes")
    worker = daemon.children()["system"]
    os.kill(worker, signal.SIGSTOP)
    assert "system worker" in daemon.wait_state("system", "stalled")["detail"]
    snapshot = daemon.call("snapshot")
    assert find(snapshot, "memory_total_bytes") == [{"value": None, "reason": "stalled"}]
    wait_for(lambda: daemon.call("tasks")["time"] > snapshot["time"], "the other source's next second")
    os.kill(worker, signal.SIGCONT)
    daemon.wait_values("memory_total_bytes")
    assert daemon.children()["system"] == worker
    assert "stalled" in {gap["reason"] for gap in memory_history(daemon)[1]["gaps"]}


@pytest.mark.slow
def test_hung_worker_fails_a_pause_and_is_replaced(start_daemon):
    daemon = start_daemon(["system"])
    daemon.wait_values("memory_total_bytes")
    worker = daemon.children()["system"]
    os.kill(worker, signal.SIGSTOP)
    with daemon.connect() as client:
        assert "not free" in refusal(client, "pause", sources="system").message
    wait_for(lambda: daemon.children().get("system", worker) != worker, timeout=90)
    daemon.wait_values("memory_total_bytes")


def link_of(worker):
    """A copy of the worker's socket to the server."""
    pidfd_getfd, pidfd = 438, os.pidfd_open(worker)
    for path in Path(f"/proc/{worker}/fd").iterdir():
        if os.readlink(path).startswith("socket:"):
            link = socket.socket(fileno=ctypes.CDLL(None).syscall(pidfd_getfd, pidfd, int(path.name), 0))
            if link.type == socket.SOCK_SEQPACKET:
                os.close(pidfd)
                return link
            link.close()


@needs_root
def test_worker_that_sends_garbage_is_cut_off_and_replaced(start_daemon):
    daemon = start_daemon(["system"], {"sampling.period": "200ms"})
    server = daemon.children()["server"]
    for garbage in (b"odd", bytes(8) + b"\xff" * 64, bytes(40000)):
        daemon.wait_values("memory_total_bytes")
        worker = replacement(daemon, "system", None)
        with link_of(worker) as link:
            link.send(garbage)
        replacement(daemon, "system", worker)
    daemon.wait_values("memory_total_bytes")
    assert daemon.log.count("malformed message") == 3 and daemon.children()["server"] == server


def test_killed_server_comes_back_on_the_same_socket(start_daemon):
    daemon = start_daemon(["system"])
    server = daemon.children()["server"]
    with daemon.connect() as client:
        client.call("pause", sources="system")
        os.kill(server, signal.SIGKILL)
        assert client.receive() is None
    daemon.wait_values("memory_total_bytes")
    assert daemon.children()["server"] != server


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_stop_tells_the_clients_and_a_kill_leaves_no_process(start_daemon):
    daemon = start_daemon(["system"])
    with daemon.connect() as client:
        client.call("hello")
        daemon.stop()
        assert client.receive()["method"] == "shutdown" and client.receive() is None
    assert daemon.process.returncode == 0 and not daemon.socket.exists()

    daemon.start().wait_state("system")
    children = daemon.children().values()
    daemon.stop(signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, children)))
    assert daemon.socket.exists()
    daemon.start()


def test_socket_in_use_or_a_file_in_its_place_is_left_alone(start_daemon):
    daemon = start_daemon([])
    second = hwmond("--socket", daemon.socket)
    assert second.returncode == 1 and "another daemon" in second.stderr
    assert "not a socket" in hwmond("--socket", daemon.config).stderr
    assert daemon.config.exists() and daemon.call("hello")


def test_reload_restarts_only_what_changed_and_refuses_bad_settings(start_daemon):
    daemon = start_daemon(["system", "tasks"])
    before = wait_for(lambda: memory_history(daemon)[0])
    children = daemon.children()
    daemon.config.write_text("sampling.period = 500ms\ntasks.enabled = no\nhistory.keep_seconds = 2m\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.call("snapshot")["interval"] == 0.5 and "sched" not in daemon.children())
    assert daemon.state("tasks")["state"] == "disabled"
    assert all(daemon.children()[role] == children[role] for role in ("server", "system"))
    assert before.items() <= memory_history(daemon)[0].items()

    daemon.config.write_text("[sampling]\nperiod = 1s\nperoid = 1s\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: f"old settings stay in force: {daemon.config}:3" in daemon.log)
    assert daemon.call("hello")["period"] == 0.5

    daemon.config.write_text("[system]\nenabled = no\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "memory_total_bytes" not in daemon.call("snapshot")["metrics"])
    daemon.wait_state("tasks")
    assert daemon.call("status")["daemon"]["worker_restarts"] == 0


def test_empty_sysroot_makes_every_source_absent(start_daemon, tmp_path):
    tmp_path.chmod(0o755)
    daemon = start_daemon(sysroot=tmp_path)
    wait_for(lambda: {source["state"] for source in daemon.call("status")["sources"].values()} == {"absent"})
    assert set(daemon.call("snapshot")["metrics"]) == {"daemon_cpu_seconds_per_second"}


def test_settings_come_from_the_file_then_its_drop_ins_then_the_flags(start_daemon, tmp_path):
    daemon = start_daemon([], {"access.sensitive_step": "1m"}, sysroot=constant_host(tmp_path),
                          config="[sampling]\nperiod = 500ms\n")
    drop_ins = Path(f"{daemon.config}.d")
    drop_ins.mkdir()
    (drop_ins / "b.conf").write_text("[sampling]\nperiod = 200ms\n[access]\nmonitor_group = wheel\n")
    (drop_ins / "a.conf").write_text("[sampling]\nperiod = 100ms\n")
    (drop_ins / "c.conf~").write_text("nonsense")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.call("hello")["period"] == 0.2)
    assert daemon.call("hello")["monitor_group"] != "wheel"


def test_shipped_settings_file_is_valid_with_every_line_uncommented(tmp_path):
    text, count = re.subn(r"^#(\w+ =)", r"\1", (ROOT / "conf/hwmond.conf").read_text(), flags=re.M)
    (tmp_path / "all.conf").write_text(text)
    assert count > 20 and hwmond("--config", tmp_path / "all.conf", "--check-config").returncode == 0


@pytest.mark.parametrize("args, status, words", [
    (["--version"], 0, "hwmond 0."),
    (["--help"], 0, "--sysroot"),
    (["--nonsense"], 2, "--help"),
    (["stray"], 2, "stray"),
    (["--config", "/nonexistent.conf"], 1, "/nonexistent.conf: cannot read"),
    (["--config", "/"], 1, "Is a directory"),
    (["--set", "period=1s"], 1, "SECTION.KEY=VALUE"),
    (["--set", "sampling.period=2s", "--check-config"], 1, 'did you mean "1s"'),
    (["--sysroot", "/nonexistent"], 1, "/nonexistent"),
])
def test_command_line(args, status, words):
    done = hwmond(*args)
    assert done.returncode == status and words in done.stdout + done.stderr
