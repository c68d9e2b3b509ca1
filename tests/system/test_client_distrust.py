"""hwmonctl and libhwmond against a server that is broken, or not the daemon at all."""
import json
import random
import subprocess

import pytest
from client_support import VERSION_1, StandIn, ctl, encode_lines, output, read_recording, reply, result
from harness import BUILD, NOBODY, PATIENCE, needs_root


def notification(**params):
    return encode_lines([{"jsonrpc": "2.0", "method": "sample", "params": params}])


def refusal(request, code, message):
    return encode_lines([{"id": request["id"], "error": {"code": code, "message": message}}])


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "socket"


def test_no_daemon_is_status_3(path):
    done = ctl("snapshot", env={"HWMOND_SOCKET": str(path)})
    assert done.returncode == 3 and str(path) in done.stderr and "is hwmond running" in done.stderr


@pytest.mark.parametrize("args, complaint", [
    ((), "Verbs:"), (("snapshoot",), "no verb"), (("snapshot", "--jsno"), "--jsno is unknown"),
    (("watch", "-n"), "-n needs a value"), (("watch", "-n", "0"), "from 1"), (("tasks", "7"), "too many"),
    (("history", "--since", "10"), "ambiguous"), (("history", "--since", "1m", "--until", "2m"), "not after"),
    (("record",), "name the file"),
    (("record", "f", "--when", "x >"), "expected a number"), (("record", "f", "--after", "1"), "need --when"),
    (("call", "hello", "x"), "NAME=VALUE"), (("pause", "-d", "1", "true"), "not both"),
])
def test_wrong_usage_is_status_2(args, complaint):
    done = ctl(*args)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


@needs_root
@pytest.mark.parametrize("uid", [4242, NOBODY])
def test_a_stranger_at_the_other_end_is_told_nothing(path, uid):
    with StandIn(path, lambda request: reply(request, {}), uid=uid) as server:
        done = server.ctl("call", "hello")
        assert done.returncode == 3 and f"uid {uid}" in done.stderr and server.requests == []
        assert result(server.ctl("call", "hello", env={"HWMOND_TRUST_UID": str(uid)})) == {}


@needs_root
def test_an_unmapped_owner_is_trusted_in_a_user_namespace(path):
    if subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    # Only the caller's uid is mapped there, so the listener looks as the host's root does in a container.
    with StandIn(path, lambda request: reply(request, {}), uid=4242):
        done = subprocess.run(["unshare", "--user", "--map-root-user", BUILD / "hwmonctl", "--socket", path,
                               "call", "hello"], capture_output=True, text=True, timeout=PATIENCE)
    assert result(done) == {}


@pytest.mark.parametrize("text, status, complaint", [
    (b'{"id":1,"result":{"a":NaN}}\n', 1, "malformed JSON"),
    (b'{"id":1,"result":"\xff"}\n', 1, "malformed JSON"),
    (b'{"id":1,"result":' + b"[" * 100000 + b"\n", 1, "malformed JSON"),
    (b"[]\n", 1, "other than JSON-RPC"),
    (b'{"id":2,"result":{}}\n', 1, "was not made"),
    (b'{"id":1,"result":7}\n', 1, "not a JSON object"),
    (b'{"id":1,"result":{"metr', 3, "closed the connection"),
    (b'{"id":null,"error":{"code":-32002,"message":"too many"}}\n', 1, "too many"),
    (b'{"id":1,"error":7}\n', 1, "without saying why"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_reply_is_refused(path, text, status, complaint):
    with StandIn(path, lambda request: text) as server:
        done = server.ctl("snapshot")
    assert (done.returncode, done.stdout) == (status, "") and complaint in done.stderr


@pytest.mark.parametrize("flood", [lambda: b" " * (65 << 20), lambda: notification(a="x" * (1 << 20)) * 65])
@pytest.mark.release
def test_a_flood_ends_at_the_limit(path, flood):
    with StandIn(path, lambda request: flood()) as server:
        done = server.ctl("snapshot")
    assert done.returncode == 1 and "64 MiB" in done.stderr


@pytest.mark.parametrize("code, status", [(-32001, 4), (-32002, 1), (-32003, 1), (-32602, 2)])
def test_refusals_become_statuses_and_stay_text(path, code, status):
    with StandIn(path, lambda request: refusal(request, code, 'no "x"\x1b]0;title\x07')) as server:
        done = server.ctl("pause", "--", "echo", "ran")
    assert (done.returncode, done.stdout, done.stderr) == (status, "", 'hwmonctl: no "x"?]0;title?\n')


def test_json_is_passed_on_unchanged(path):
    text = '{"b":1.10,"a":[1e3,"é\\/"],"future":null}'
    with StandIn(path, lambda request: b'{"id":1,"result":%s}\n' % text.encode()) as server:
        assert output(server.ctl("snapshot", "--json", "a*", "b")) == text + "\n"
    assert server.requests[0]["params"] == {"metrics": ["a*", "b"]}


def mangle(value, rng):
    if rng.random() < 0.12:
        return rng.choice([None, -1, 1e308, 0, "\x1b[2J\x9b\u202e", [], {}, [None], [[1]], True, 2**53])
    if isinstance(value, dict):
        return {key + "\x1b" * (rng.random() < 0.03): mangle(item, rng) for key, item in value.items()}
    return [mangle(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("verb", ["snapshot", "history", "history --summary", "history --csv", "tasks",
                                  "topology --cpus", "describe", "describe *", "call status --table",
                                  "trace"])
def test_replies_of_any_shape_neither_crash_nor_reach_the_terminal(path, verb):
    rng = random.Random(verb)
    answers = {line["type"]: line.get("result") for line in read_recording(VERSION_1)}
    answers["snapshot"] = answers["sample"]
    answers["history"] = result(ctl("--replay", VERSION_1, "history", "--json"))
    printed = 0
    with StandIn(path, lambda request: reply(request, mangle(answers[request["method"]], rng))) as server:
        for _ in range(6):
            done = server.ctl(*verb.split())
            assert done.returncode in (0, 1) and not set(done.stdout + done.stderr) & set("\x1b\x9b\u202e")
            printed += bool(done.stdout)
    assert printed


def test_pause_renews_its_lease(path, tmp_path):
    def answer(request):
        if len(server.requests) == 3:
            (tmp_path / "renewed").touch()
        return reply(request, {"paused": ["oa"], "seconds": 0.3})

    with StandIn(path, answer) as server:
        wait = f"until [ -e {tmp_path}/renewed ]; do sleep 0.05; done; exit 7"
        assert server.ctl("pause", "-s", "oa", "sh", "-c", wait).returncode == 7
    assert server.requests[2]["params"]["sources"] == ["oa"]


def test_the_library_keeps_notifications_that_come_during_a_call(path):
    def answer(request):
        return notification(seq=1) + reply(request, request["params"]) + notification(seq=2)

    with StandIn(path, answer):
        done = subprocess.run([BUILD / "tests/system/libhwmond_example", path], capture_output=True,
                              text=True, timeout=PATIENCE)
    assert [json.loads(line) for line in output(done).splitlines()] == [
        {"metrics": "cpu_busy_ratio"}, {"seq": 1}, {"seq": 2}]


def test_the_library_exports_only_its_interface():
    def dump(*command):
        return subprocess.run([*command, BUILD / "libhwmond.so"], capture_output=True, text=True).stdout

    functions = [line.split()[2] for line in dump("nm", "-D", "--defined-only").splitlines() if " T " in line]
    assert len(functions) == 10 and all(name.startswith("hwmond_") for name in functions)
    assert "soname: [libhwmond.so.1]" in dump("readelf", "-d")


def test_hwmonctl_starts_without_the_heavy_libraries():
    needed = subprocess.run(["readelf", "-d", BUILD / "hwmonctl"], capture_output=True, text=True).stdout
    assert "libjson-c" in needed
    assert not [name for name in ("ncurses", "microhttpd", "zstd", "pfm") if name in needed]
