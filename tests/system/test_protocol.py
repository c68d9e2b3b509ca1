"""JSON-RPC, and the methods' contracts."""
import json
import socket
import subprocess

import pytest
from fake_host import AVAILABLE_BYTES, constant_host
from harness import NOBODY, SOURCES, find, needs_root, refusal, request, wait_for


@pytest.fixture(scope="module")
def daemon(start_shared_daemon, tmp_path_factory):
    daemon = start_shared_daemon(["system"], sysroot=constant_host(tmp_path_factory.mktemp("host")),
                                 env={"LC_ALL": "de_DE.UTF-8"})
    daemon.wait_values("memory_available_bytes")
    return daemon


@pytest.fixture
def client(daemon):
    with daemon.connect() as client:
        yield client


@needs_root
def test_nobody_gets_live_data_through_socat_and_hwmonctl(start_daemon):
    daemon = start_daemon()
    daemon.wait_values("sched_switches_per_second")
    line = ('echo \'{"jsonrpc":"2.0","id":1,"method":"snapshot"}\' | '
            f"socat -t 30 - UNIX-CONNECT:{daemon.socket} | jq .result")
    piped = subprocess.run(line, shell=True, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/",
                           capture_output=True, check=True)
    for text in (piped.stdout, daemon.ctl("snapshot", "--json", uid=NOBODY).stdout):
        snapshot = json.loads(text)
        assert snapshot["tier"] == "public"
        assert find(snapshot, "memory_total_bytes")[0]["value"] > 0
        assert {entry["kind"] for entry in find(snapshot, "sched_switches_per_second")} == \
            {"voluntary", "preempted", "idle"}
    with daemon.public() as client:
        wait_for(lambda: any(entry["value"] for entry in
                             find(client.call("snapshot"), "sched_switches_per_second")))


def test_hello_status_and_describe(client):
    hello = client.call("hello")
    assert (hello["protocol"], hello["tier"], hello["host"]) == (1, "admin", socket.gethostname())
    assert hello["boot_id"] == open("/proc/sys/kernel/random/boot_id").read().strip()
    sources = client.call("status")["sources"]
    assert {name: source["state"] for name, source in sources.items()} == \
        {name: "running" if name == "system" else "disabled" for name in SOURCES}
    assert "gpu.enabled" in sources["gpu"]["remedy"]
    described = client.call("describe")["metrics"]
    assert set(client.call("snapshot")["metrics"]) < set(described)
    assert described["dram_bytes_per_second"]["labels"] == ["socket", "direction"]
    assert "sched_wait_seconds" not in described


def test_patterns_select_metrics(client):
    assert set(client.call("snapshot", metrics=["memory_[ta]*", "nothing"])["metrics"]) == \
        {"memory_total_bytes", "memory_available_bytes"}
    assert list(client.call("snapshot", metrics="cpu_busy_ratio")["metrics"]) == ["cpu_busy_ratio"]


@pytest.mark.parametrize("line, code, words", [
    (b"{", -32700, "not valid JSON"),
    (b"hello", -32700, "not valid JSON"),
    (b'{"jsonrpc":"2.0","id":NaN,"method":"hello"}', -32700, "not a JSON value"),
    (b"{'jsonrpc':'2.0','id':1,'method':'hello'}", -32700, "not a JSON value"),
    (b'{"jsonrpc":"2.0","id":01,"method":"hello"}', -32700, "not a JSON value"),
    (b'{"jsonrpc":"2.0","id":1,"method":"hello","method":"pause"}', -32700, "twice"),
    (b'{"jsonrpc":"2.0","id":1,"method":"hello\\u0000x"}', -32700, "NUL"),
    (b'{"jsonrpc":"2.0","id":"\xc0\xaf","method":"hello"}', -32700, "UTF-8"),
    (b'{"jsonrpc":"2.0","id":1,"method":"hello"} {}', -32700, "not valid JSON"),
    (b'{"jsonrpc":"2.0","id":1,"method":"hello",}', -32700, "not valid JSON"),
    (b"7", -32600, "object"),
    (b"null", -32600, "object"),
    (b"[]", -32600, "at least one"),
    (b'{"id":1,"method":"hello"}', -32600, "2.0"),
    (b'{"jsonrpc":"2.0","id":99999999999999999999,"method":"hello"}', -32600, "2^53"),
    (request("snapshto"), -32601, '"snapshot"'),
    (request("snapshot", metric="x"), -32602, '"metrics"'),
    (request("snapshot", totals="yes"), -32602, "true or false"),
    (request("tasks", limit="12"), -32602, "whole number"),
    (request("tasks", sort="cpus"), -32602, '"cpu"'),
    (request("history", since=-1, until=-5), -32602, "later"),
    (request("subscribe", interval=0), -32602, "above 0"),
    (request("unsubscribe", subscription=5), -32602, "subscribe returned"),
    (request("pause", sources=["uncor"]), -32602, '"uncore"'),
    (request("events", cursor="1:2"), -32602, "previous page"),
    ({**request("snapshot"), "params": ["x"]}, -32602, "named"),
    (request("tasks"), -32003, "tasks.enabled"),
    (request("oa_select", gpu="0000:00:02.0", set="x"), -32003, "no GPU"),
])
def test_bad_request_gets_its_cause_and_the_connection_lives_on(client, line, code, words):
    client.send(line + b"\n" if isinstance(line, bytes) else line)
    error = client.receive()["error"]
    assert error["code"] == code and words in error["message"], error
    assert client.call("hello")["protocol"] == 1


def test_pipelined_requests_are_answered_in_order_after_a_half_close(client):
    ids = [0, -7, 1.5, 'a"\u00e9', None, *range(100, 300)]
    lines = [json.dumps(request("hello", id)) for id in ids]
    client.send("\r\n\n".join(lines).encode())
    client.socket.shutdown(socket.SHUT_WR)
    assert [reply["id"] for reply in iter(client.receive, None)] == ids


def test_batch_answers_all_but_its_notifications(client):
    notification = {"jsonrpc": "2.0", "method": "hello"}
    client.send([notification])
    client.send([request("hello", 1), notification, 5, request("events", 2), request("nope", 3)])
    replies = client.receive()
    assert [(reply["id"], "result" in reply) for reply in replies] == \
        [(1, True), (None, False), (2, True), (3, False)]


def test_history_is_aligned_and_explains_its_gaps(client):
    snapshot = client.call("snapshot")
    history = client.call("history", metrics="memory_available_bytes", since=-600, until=snapshot["time"],
                          extremes=True)
    entry, = find(history, "memory_available_bytes")
    assert history["step"] == 1 and history["start"] + len(entry["values"]) == snapshot["time"]
    assert set(entry["values"]) == {None, AVAILABLE_BYTES} and entry["min"] == entry["max"] == entry["values"]
    assert (entry["gaps"][0]["from"], entry["gaps"][0]["reason"]) == (history["start"], "absent")
    assert sum(gap["until"] - gap["from"] for gap in entry["gaps"]) == entry["values"].count(None)


@pytest.mark.parametrize("since, step, granted", [
    (-60, 7, 7), (-60, 2.5, 3), (-900, 1, 1), (-1000, 1, 10), (-1000, 15, 20), (-20000, 1, 60), (1, 1, 60)])
def test_history_step_suits_the_level_that_reaches_back(client, since, step, granted):
    history = client.call("history", metrics="memory_total_bytes", since=since, step=step)
    assert history["step"] == granted and history["start"] % granted == 0
    assert len(find(history, "memory_total_bytes")[0]["values"]) == history["count"] <= 1440


def test_fast_subscription_speeds_sampling_up_while_it_lasts(start_daemon):
    daemon = start_daemon(["system"])
    with daemon.connect() as client:
        granted = client.call("subscribe", metrics="memory_total_bytes", interval=0.15)
        assert granted["interval"] == 0.1
        sample = wait_for(lambda: (now := client.sample())["interval"] == 0.1 and now["time"] % 1 and now)
        assert sample["subscription"] == granted["subscription"] and len(sample["metrics"]) == 1
        assert client.call("history", since=-2, step=0.1)["step"] == 0.1
        assert "uid 0 sped sampling up" in daemon.log or daemon.call("hello")["uid"] != 0
        client.call("unsubscribe", subscription=granted["subscription"])
        wait_for(lambda: client.call("snapshot")["interval"] == 1, "the usual period")
        client.call("subscribe", interval=0.2)
        wait_for(lambda: daemon.call("snapshot")["interval"] == 0.2)
    wait_for(lambda: daemon.call("snapshot")["interval"] == 1, "the lease to end with the connection")


def test_long_interval_is_the_mean_over_all_of_it(start_daemon):
    with start_daemon(["system"]).connect() as client:
        client.call("subscribe", metrics="daemon_cpu_*", interval=2, totals=True)
        sample = wait_for(lambda: (now := client.sample()) and
                          set(find(now, "daemon_cpu_seconds_per_second", process="server")[0]) ==
                          {"process", "value", "total"} and now)
        assert sample["interval"] == 2 and sample["time"] % 2 == 0
        history = client.call("history", metrics="daemon_cpu_*", since=sample["time"] - 2,
                              until=sample["time"])
        low, high = sorted(find(history, "daemon_cpu_seconds_per_second", process="server")[0]["values"])
        assert low <= find(sample, "daemon_cpu_seconds_per_second", process="server")[0]["value"] <= high


def test_pause_is_a_lease(start_daemon):
    daemon = start_daemon(["system"], {"sampling.period": "200ms"})
    with daemon.connect() as first, daemon.connect() as second:
        assert first.call("pause")["paused"] == ["core", "uncore", "power", "oa", "gpuperf"]
        first.call("pause", sources=["system"])
        assert daemon.state("system")["state"] == "paused"
        wait_for(lambda: find(first.call("snapshot"), "memory_total_bytes")[0].get("reason") == "paused")
        second.call("pause", sources="system")
        assert "system" in first.call("resume")["resumed"]
        assert daemon.state("system")["state"] == "paused"
    daemon.wait_values("memory_total_bytes")
    with daemon.connect() as client:
        assert client.call("pause", sources=["system"], seconds=0.5)["seconds"] == 0.5
        daemon.wait_state("system", "running")
        assert "above 0" in refusal(client, "pause", seconds=-1).message
