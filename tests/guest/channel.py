"""The host's end of the command channel; programs/agent.c is the guest's.

One virtio serial port carries many jobs at once. A frame is three 32-bit numbers (job, kind, size) and
a payload. A job is a shell command or a connection to a Unix socket, and its last frame is END.
"""
import enum
import itertools
import json
import os
import signal
import socket
import struct
import subprocess
import threading

from harness import Client, parse_strictly

HEADER = struct.Struct("<III")
PAYLOAD_MAX = 32768
PATIENCE = 120  # seconds. Emulation on a busy host is slow, and only a failing test waits this long.

Kind = enum.IntEnum("Kind", "RUN CONNECT INPUT INPUT_END SIGNAL CLOSE STARTED OUTPUT ERRORS END", start=0)


class GuestLost(Exception):
    """The machine stopped, or does not answer."""


class Job:
    """What the guest has sent about one job so far."""

    def __init__(self, channel, number, name):
        self.channel, self.number, self.name = channel, number, name
        self.streams = {Kind.OUTPUT: bytearray(), Kind.ERRORS: bytearray()}
        self.started = self.status = None

    def accept(self, kind, payload):
        if kind == Kind.STARTED:
            self.started = int(payload)
        elif kind == Kind.END:
            self.status = int(payload)
        else:
            self.streams[kind] += payload

    def send(self, kind, payload=b""):
        self.channel.send(self.number, kind, payload)

    def write(self, data):
        for offset in range(0, len(data), PAYLOAD_MAX):
            self.send(Kind.INPUT, data[offset:offset + PAYLOAD_MAX])

    def wait(self, condition, timeout=PATIENCE):
        with self.channel.changed:
            self.channel.changed.wait_for(lambda: condition() or not self.channel.alive, timeout)
            if condition():
                return
        if not self.channel.alive:
            raise GuestLost(f"the guest stopped during: {self.name}")
        raise TimeoutError(f"no answer in {timeout} s from: {self.name}\n{self.streams}")

    def read_line(self):
        """The next line of output, or what is left at the end."""
        output = self.streams[Kind.OUTPUT]
        self.wait(lambda: b"\n" in output or self.status is not None)
        with self.channel.changed:
            line = bytes(output[:output.find(b"\n") + 1 or None])
            del output[:len(line)]
        return line


class Channel:
    def __init__(self):
        self.socket, self.far_end = socket.socketpair()
        self.changed = threading.Condition()
        self.alive = True
        self.numbers = itertools.count(1)
        self.boot = Job(self, 0, "the boot")
        self.jobs = {0: self.boot}
        threading.Thread(target=self._receive, daemon=True).start()

    def _receive(self):
        try:
            with self.socket.makefile("rb") as port:
                while len(header := port.read(HEADER.size)) == HEADER.size:
                    number, kind, size = HEADER.unpack(header)
                    payload = port.read(size)
                    with self.changed:
                        self.jobs[number].accept(kind, payload)
                        if kind == Kind.END:
                            del self.jobs[number]
                        self.changed.notify_all()
        except ConnectionError:
            pass
        finally:
            with self.changed:
                self.alive = False
                self.changed.notify_all()

    def send(self, number, kind, payload):
        assert len(payload) <= PAYLOAD_MAX, "the command is too long; put it in a file"
        try:
            self.socket.sendall(HEADER.pack(number, kind, len(payload)) + payload)
        except OSError as error:
            raise GuestLost("the guest has stopped") from error

    def start(self, kind, user, argument):
        job = Job(self, next(self.numbers), argument)
        self.jobs[job.number] = job
        job.send(kind, f"{user}\0{argument}".encode())
        job.wait(lambda: job.started is not None)
        return job


class Process:
    """A shell command in the guest. As a context manager, it is killed at the end of the block."""

    def __init__(self, channel, user, command):
        self.job = channel.start(Kind.RUN, user, command)
        self.pid = self.job.started

    def write(self, data):
        self.job.write(data.encode() if isinstance(data, str) else data)

    def read_line(self):
        return self.job.read_line().decode(errors="replace")

    def signal(self, number):
        """Signals the whole process group."""
        self.job.send(Kind.SIGNAL, b"%d" % number)

    def wait(self, timeout=PATIENCE):
        """Closes the command's input and returns a CompletedProcess with the output not yet read."""
        self.job.send(Kind.INPUT_END)
        self.job.wait(lambda: self.job.status is not None, timeout)
        texts = [stream.decode(errors="replace") for stream in self.job.streams.values()]
        return subprocess.CompletedProcess(self.job.name, self.job.status, *texts)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.job.status is None and self.job.channel.alive:
            self.signal(signal.SIGKILL)
            self.wait()


class Connection(Client):
    """The system tests' client, on a socket that a user of the guest has connected."""

    def __init__(self, channel, user, path):
        self.job = channel.start(Kind.CONNECT, user, path)
        if self.job.started:
            raise OSError(self.job.started, os.strerror(self.job.started), path)
        self.notifications = []
        self.last_id = 0

    def send(self, message):
        self.job.write(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")

    def receive(self):
        line = self.job.read_line()
        return parse_strictly(line) if line else None

    def close(self):
        if self.job.channel.alive:
            self.job.send(Kind.CLOSE)
