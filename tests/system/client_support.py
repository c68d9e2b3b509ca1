"""Runs hwmonctl without a daemon, or against a stand-in that says what a test tells it to."""
import json
import os
import socket
import subprocess
import threading

from harness import BUILD, PATIENCE, ROOT, parse_strictly

VERSION_1 = ROOT / "tests/system/recordings/version-1.jsonl.zst"
T0 = 1700000000  # when that recording starts
HEADER = {"type": "header", "format": "hwmond-recording", "version": 1}


def ctl(*args, env=None, **options):
    """Never falls back on the machine's own daemon."""
    env = {**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8", "HWMOND_SOCKET": "/dev/null/none", **(env or {})}
    done = subprocess.run([BUILD / "hwmonctl", *map(str, args)], capture_output=True, text=True, env=env,
                          timeout=PATIENCE, **options)
    assert done.returncode >= 0, done
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def results(done):
    return [parse_strictly(line.encode()) for line in output(done).splitlines()]


def result(done):
    (only,) = results(done)
    return only


def encode_lines(lines):
    return b"".join(json.dumps(line).encode() + b"\n" for line in lines)


def read_recording(path):
    """As zstd(1) reads it."""
    text = subprocess.run(["zstdcat", path], capture_output=True, check=True).stdout
    return [parse_strictly(line) for line in text.splitlines()]


def of_type(lines, kind):
    return [line["result"] for line in lines if line["type"] == kind]


def reply(request, value):
    return encode_lines([{"jsonrpc": "2.0", "id": request["id"], "result": value}])


class StandIn:
    """Sends what answer(request) returns, and hangs up after a text that lacks its newline."""

    def __init__(self, path, answer, uid=None):
        self.path, self.answer, self.requests = str(path), answer, []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(self.path)
        if uid is None:
            self.listener.listen()
        else:
            self._listen_as(uid)
        self.thread = threading.Thread(target=self._serve, daemon=True)

    def _listen_as(self, uid):
        pid = os.fork()
        if pid == 0:
            try:
                os.setresuid(uid, uid, uid)
                self.listener.listen()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)

    def _serve(self):
        while True:
            try:
                connection, _ = self.listener.accept()
            except OSError:
                return
            with connection, connection.makefile("rb") as lines:
                try:
                    self._converse(connection, lines)
                except ConnectionError:
                    pass

    def _converse(self, connection, lines):
        for line in lines:
            self.requests.append(parse_strictly(line))
            text = self.answer(self.requests[-1])
            connection.sendall(text)
            if not text.endswith(b"\n"):
                return

    def ctl(self, *args, **options):
        return ctl("--socket", self.path, *args, **options)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join(PATIENCE)
        self.listener.close()
