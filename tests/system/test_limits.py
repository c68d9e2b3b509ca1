"""Clients that ask for too much, or behave badly."""
import array
import contextlib
import json
import os
import resource
import socket
import subprocess
import tempfile

import pytest
from fake_host import constant_host, descriptor_count, process_status
from harness import BUILD, Client, needs_root, refusal, request, wait_for

pytestmark = needs_root
LIMIT = -32002
LARGE = request("history", since=-900, metrics="cpu_*")


@pytest.fixture(scope="module")
def container_socket():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield f"{folder}/hwmond.sock"


@pytest.fixture(scope="module")
def daemon(start_shared_daemon, container_socket, tmp_path_factory):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    settings = {"sampling.period": "100ms", "access.container_socket": container_socket}
    return start_shared_daemon(["system"], settings,
                               sysroot=constant_host(tmp_path_factory.mktemp("host"), cpus=64))


@pytest.fixture(autouse=True)
def nothing_is_left_behind(daemon):
    server = daemon.children()["server"]
    wait_for(lambda: daemon.call("status")["daemon"]["connections"] == 1)
    descriptors = descriptor_count(server)
    yield
    wait_for(lambda: descriptor_count(server) <= descriptors, "the descriptors to be closed")
    assert daemon.children()["server"] == server
    seq = daemon.call("snapshot", metrics="none")["seq"]
    wait_for(lambda: daemon.call("snapshot", metrics="none")["seq"] > seq, "sampling to go on")


@contextlib.contextmanager
def acting_as(uid):
    """Many connections of one user, without a fork for each."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def connect_many(stack, daemon, uid, count, path=None):
    with acting_as(uid):
        return [stack.enter_context(Client(path or daemon.socket)) for _ in range(count)]


@pytest.mark.parametrize("message, words", [
    (b"[" * 10 + b"]" * 10 + b"\n", "8 levels"),
    ([request("hello")] * 33, "32 requests"),
    ([request("hello"), [{}] * 10000], "128 objects"),
    ([request("hello"), [0] * 10000], "1,024 values"),
    (request("snapshot", metrics=["x"] * 65), "at most 64"),
    (request("history", since=-900, extremes=True), "points"),
])
def test_past_a_limit_comes_a_clear_refusal(daemon, message, words):
    with daemon.public() as client:
        client.send(message)
        error = client.receive()["error"]
        assert error["code"] == LIMIT and words in error["message"]
        client.send([request("hello")] * 32)
        assert len(client.receive()) == 32


def test_request_size_has_a_limit(daemon):
    with daemon.public() as client:
        client.send(json.dumps(request("hello")).ljust(65536).encode() + b"\n")
        assert "result" in client.receive()
        client.send(b" " * 65537)
        assert "64 KiB" in client.receive()["error"]["message"]
        assert client.receive() is None


def test_subscriptions_have_limits(daemon):
    with contextlib.ExitStack() as stack:
        *full, last = connect_many(stack, daemon, 62001, 65)
        for client in full:
            client.send([request("subscribe", interval=3600)] * 16)
            assert all("result" in reply for reply in client.receive())
        assert refusal(full[0], "subscribe").code == refusal(last, "subscribe").code == LIMIT
        full[0].call("unsubscribe", subscription=1)
        last.call("subscribe")


def is_served(client):
    with contextlib.suppress(BrokenPipeError):
        client.send(request("hello"))
    reply = client.receive()
    assert "result" in reply or reply["error"]["code"] == LIMIT
    return "result" in reply


def test_one_user_gets_only_a_share_of_1000_connections(daemon):
    with contextlib.ExitStack() as stack:
        assert sum(map(is_served, connect_many(stack, daemon, 62002, 1000))) == 512
        assert all(map(is_served, connect_many(stack, daemon, 62003, 500)))
    assert daemon.log.count("was refused") <= 60, "the log is rate-limited"


def test_container_with_many_uids_cannot_take_the_hosts_connections(daemon, container_socket):
    with contextlib.ExitStack() as stack:
        crowd = [client for uid in range(63000, 63009)
                 for client in connect_many(stack, daemon, uid, 512, container_socket)]
        served = sum(map(is_served, crowd))
        assert all(map(is_served, connect_many(stack, daemon, 1000, 20)))
        assert served == 1024


def test_container_with_many_uids_cannot_take_the_hosts_memory(daemon, container_socket):
    with contextlib.ExitStack() as stack:
        for uid in range(63100, 63400):
            [hoarder] = connect_many(stack, daemon, uid, 1, container_socket)
            hoarder.send(LARGE)
            if b"too much output" in hoarder.socket.recv(200, socket.MSG_PEEK):
                break
        with daemon.public() as user:
            assert user.call("history", **LARGE["params"])["count"] >= 899


def test_room_is_kept_for_root(start_daemon):
    daemon = start_daemon([], prefix=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        clients = [client for uid in range(62010, 62014) for client in connect_many(stack, daemon, uid, 40)]
        assert 60 < sum(map(is_served, clients)) < 128
        assert daemon.call("hello")["tier"] == "admin"


def test_without_descriptors_clients_are_told_so(daemon):
    server = daemon.children()["server"]
    uid, gid = (int(process_status(server)[name].split()[0]) for name in ("Uid", "Gid"))
    old = resource.getrlimit(resource.RLIMIT_NOFILE)[1]

    def set_limit(soft):
        subprocess.run(["prlimit", f"--pid={server}", f"--nofile={soft}:{old}"],
                       user=uid, group=gid, check=True)

    set_limit(descriptor_count(server) + 3)
    try:
        with contextlib.ExitStack() as stack:
            served = list(map(is_served, connect_many(stack, daemon, 62004, 30)))
            assert served[0] and not served[-1]
    finally:
        set_limit(old)
    assert "out of descriptors" in daemon.log


def test_client_that_never_reads_is_bounded_and_told(daemon):
    server = daemon.children()["server"]
    before_kib = int(process_status(server)["RssAnon"].split()[0])
    with contextlib.ExitStack() as stack:
        hoarders = connect_many(stack, daemon, 62005, 24)
        for client in hoarders:
            client.send(LARGE)
            client.socket.recv(1, socket.MSG_PEEK)
        heads = [client.socket.recv(200, socket.MSG_PEEK) for client in hoarders]
        assert b'"result"' in heads[0] and b"too much output" in heads[-1]
        with daemon.public() as other:
            assert other.call("history", **LARGE["params"])["count"] >= 899
        assert "result" in hoarders[0].receive()
    if BUILD.name != "asan":  # which keeps freed memory on purpose
        wait_for(lambda: int(process_status(server)["RssAnon"].split()[0]) < before_kib + 6000,
                 "the memory to come back")


def test_slow_subscriber_gets_a_counted_gap(daemon):
    before = daemon.call("status")["daemon"]["dropped_samples"]
    with daemon.monitor() as client:
        client.call("subscribe", interval=0.1)
        wait_for(lambda: daemon.call("status")["daemon"]["dropped_samples"] >= before + 3)
        previous = client.sample()
        while "dropped" not in (sample := client.sample()):
            previous = sample
        assert abs(sample["seq"] - previous["seq"] - 1 - sample["dropped"]) <= 1


def test_flood_of_large_queries_does_not_starve_another_user(daemon):
    """Counted in turns, not in time: the other user is served while nearly all of the flood still waits."""
    query = request("history", since=-900, step=299, metrics="cpu_*")
    with contextlib.ExitStack() as stack, daemon.public() as other:
        flood = connect_many(stack, daemon, 62006, 200)
        other.call("hello")
        for client in flood:
            client.send(query)
        other.call("snapshot")
        answered = 0
        for client in flood:
            client.socket.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                answered += bool(client.socket.recv(1))
        assert answered < 150


def test_trickling_vanishing_and_descriptor_passing_clients_harm_nobody(daemon):
    with daemon.public() as trickler:
        for byte in json.dumps(request("hello")).encode() + b"\n":
            trickler.send(bytes([byte]))
            daemon.call("hello")
        assert trickler.receive()["result"]["tier"] == "public"

    for _ in range(3):
        with daemon.public() as vanishing:
            vanishing.send(LARGE)
            vanishing.socket.recv(100)

    read_end, write_end = os.pipe()
    with daemon.public() as passer:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [write_end] * 200))
        passer.socket.sendmsg([json.dumps(request("hello")).encode() + b"\n"], [rights])
        os.close(write_end)
        assert "result" in passer.receive()
        assert os.read(read_end, 1) == b"", "the server kept no copy"
    os.close(read_end)


def test_batch_cannot_gather_more_than_a_reply_may_have(daemon):
    with daemon.public() as client:
        client.send([LARGE] * 32)
        assert "24 MiB" in client.receive()["error"]["message"]
