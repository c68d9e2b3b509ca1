"""Starts the real daemon on a private socket and talks to it as any user."""
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("HWMOND_BUILD", "build")).resolve()
SOURCES = ("system", "sched", "tasks", "workloads", "core", "uncore", "power", "gpu", "oa", "gpuperf",
           "npu", "fabric", "health")
NOBODY = 65534
MONITOR_GID = 61999
PATIENCE = 40  # seconds. Only a failing test waits this long.

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def shared_data(relative):
    """A path in the captures of real machines, or a skip where they are missing."""
    path = (ROOT / os.environ.get("HWMOND_TEST_DATA", "../shared/data") / relative).resolve()
    if not path.exists():
        pytest.skip(f"{relative} is not in HWMOND_TEST_DATA")
    return path


def wait_for(probe, what="the condition", timeout=PATIENCE):
    """Returns the first true result of probe()."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def parse_strictly(line):
    def refuse(token):
        raise ValueError(f"{token} is not JSON")

    def integer(text):
        assert abs(int(text)) <= 2**53, text
        return int(text)

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    return json.loads(line.decode("utf-8"), parse_constant=refuse, parse_int=integer,
                      object_pairs_hook=unique)


def find(result, metric, **labels):
    """The entries of a snapshot or history whose labels match."""
    return [entry for entry in result["metrics"].get(metric, [])
            if all(entry.get(key) == value for key, value in labels.items())]


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]


def refusal(client, method, **params):
    """The error of a call that must fail."""
    with pytest.raises(RpcError) as caught:
        client.call(method, **params)
    return caught.value


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


class Client:
    """One connection. With uid, the kernel tells the daemon that this user made it."""

    def __init__(self, path, uid=None, groups=()):
        self.socket = socket.socket(socket.AF_UNIX)
        if uid is None:
            self.socket.connect(str(path))
        else:
            self._connect_as(str(path), uid, groups)
        self.socket.settimeout(PATIENCE)
        self.file = self.socket.makefile("rb")
        self.notifications = []
        self.last_id = 0

    def _connect_as(self, path, uid, groups):
        if os.geteuid() != 0:
            pytest.skip("needs root")
        pid = os.fork()
        if pid == 0:
            try:
                os.setgroups(groups)
                os.setresgid(uid, uid, uid)
                os.setresuid(uid, uid, uid)
                self.socket.connect(path)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(pid, 0)[1] == 0, f"uid {uid} cannot connect to {path}"

    def send(self, message):
        self.socket.sendall(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")

    def receive(self):
        """The next message, or None at the end of the connection."""
        line = self.file.readline()
        return parse_strictly(line) if line else None

    def call(self, method, **params):
        self.last_id += 1
        self.send({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        while "method" in (reply := self.receive()):
            self.notifications.append(reply)
        if "error" in reply:
            raise RpcError(reply["error"])
        assert reply["id"] == self.last_id
        return reply["result"]

    def sample(self):
        message = self.notifications.pop(0) if self.notifications else self.receive()
        assert message["method"] == "sample", message
        return message["params"]

    def close(self):
        self.file.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Daemon:
    """hwmond with only the named sources, and settings such as {"sampling.period": "100ms"}."""

    def __init__(self, sources=SOURCES, settings=None, sysroot=None, config="", env=None, prefix=()):
        self.directory = Path(tempfile.mkdtemp(prefix="hwmond-test-"))
        self.directory.chmod(0o755)
        self.socket = self.directory / "hwmond.sock"
        self.config = self.directory / "hwmond.conf"
        self.config.write_text(config)
        self.log_path = self.directory / "log"
        self.env = {**os.environ, **(env or {})}
        self.argv = [*prefix, BUILD / "hwmond", "--socket", self.socket, "--config", self.config]
        self.argv += ["--sysroot", sysroot] if sysroot else []
        disabled = {f"{name}.enabled": "no" for name in SOURCES if name not in sources}
        for key, value in {"access.monitor_group": MONITOR_GID, **disabled, **(settings or {})}.items():
            self.argv += ["--set", f"{key}={value}"]
        self.process = None

    def start(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(self.argv, stdout=log, stderr=log, env=self.env, umask=0o022)
        wait_for(self._answers, "the daemon to answer")
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.call("hello")
        except OSError:
            return None

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)

    def crash(self):
        """Kills every process, so that none of them is left to save anything."""
        self.process.send_signal(signal.SIGSTOP)
        for pid in self.children().values():
            os.kill(pid, signal.SIGKILL)
        self.stop(signal.SIGKILL)

    def finish(self):
        self.stop()
        log = self.log
        print(log)
        shutil.rmtree(self.directory)
        assert "Sanitizer" not in log and "runtime error" not in log, log

    @property
    def log(self):
        return self.log_path.read_text()

    def children(self):
        """Maps roles ("server", "sched") to process ids."""
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                head, _, tail = Path("/proc", pid, "stat").read_text(errors="replace").rpartition(") ")
            except OSError:
                continue
            if tail and int(tail.split()[1]) == self.process.pid and tail[0] != "Z":
                found[head.partition("(hwmond-")[2]] = int(pid)
        return found

    def connect(self, uid=None, groups=()):
        return Client(self.socket, uid, groups)

    def public(self, uid=NOBODY):
        return self.connect(uid)

    def monitor(self, uid=NOBODY):
        return self.connect(uid, [MONITOR_GID])

    def call(self, method, **params):
        with self.connect() as client:
            return client.call(method, **params)

    def state(self, source):
        return self.call("status")["sources"][source]

    def wait_state(self, source, state="running"):
        return wait_for(lambda: (now := self.state(source))["state"] == state and now,
                        f"{source} to be {state}")

    def wait_values(self, metric, **labels):
        """The matching entries of the first snapshot in which they exist and none is null."""
        def probe():
            entries = find(self.call("snapshot", metrics=[metric]), metric, **labels)
            return all(entry["value"] is not None for entry in entries) and entries
        return wait_for(probe, f"values of {metric} {labels}")

    def ctl_argv(self, *args, uid=None, groups=()):
        """The command line of hwmonctl. Other users run a copy, since the checkout may be closed to them."""
        if uid is None:
            return [str(BUILD / "hwmonctl"), "--socket", str(self.socket), *map(str, args)]
        copy = self.directory / "bin"
        if not copy.exists():
            shutil.copytree(BUILD / "share", copy / "share")
            for program in [*BUILD.glob("hwmonctl*"), *BUILD.glob("libhwmond.so*")]:
                shutil.copy(program, copy)
        membership = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", membership,
                str(copy / "hwmonctl"), "--socket", str(self.socket), *map(str, args)]

    def ctl(self, *args, uid=None, groups=(), **options):
        return subprocess.run(self.ctl_argv(*args, uid=uid, groups=groups), capture_output=True, text=True,
                              timeout=PATIENCE, **options)
