"""A crash loses the seconds and keeps the minutes. Each way of looking back must find those unasked."""
import json
import struct
import subprocess
import time
from urllib.parse import quote

import pytest
from client_support import ctl, output, result
from harness import find, parse_strictly, wait_for
from terminal import Terminal
from web_server import serving

METRIC, LOAD = "memory_available_bytes", "cpu_logical_busy_ratio"


def chunk(kind, level, bucket, body):
    plain = struct.pack("HHIq", kind, level, len(body), bucket) + body
    frame = subprocess.run(["zstd", "-c", f"--stream-size={len(plain)}"], input=plain, capture_output=True,
                           check=True).stdout
    return struct.pack("II", len(frame), len(frame) ^ 0xffffffff) + frame


def plant_minutes(directory):
    """What a crash leaves behind, without the wait: two minutes in version 1 of archive/format.h."""
    first, gauge, ratio = int(time.time()) // 60 - 5, 0, 2
    series = [(METRIC, gauge, 6 << 30), ("memory_total_bytes", gauge, 16 << 30),
              ("\0".join([LOAD, "socket", "0"]), ratio, 0.625)]
    names = b"".join(struct.pack("IHBB", column, len(name) + 1, kind, 0) + name.encode() + b"\0"
                     for column, (name, kind, _) in enumerate(series))
    slots = b"".join(struct.pack("dfffHBB", value, value, value, 60, 65535, 1, 1) for *_, value in series)
    directory.mkdir(parents=True)
    (directory / f"minutes-{first:010}.hwh").write_bytes(
        b"hwmond-h" + struct.pack("II", 1, 1) + chunk(1, 0, 0, names)
        + b"".join(chunk(2, 3, first + n, slots.ljust(64 * 24, b"\0")) for n in range(2)))


def known(history):
    """Maps the start of each step that has a value to that value."""
    return {history["start"] + i * history["step"]: value for entry in find(history, METRIC)
            for i, value in enumerate(entry["values"]) if value is not None}


def kill_every_process(daemon, directory):
    wait_for(lambda: known(daemon.call("history", metrics=METRIC, since=-600, step=60)), timeout=130)
    wait_for(lambda: any(path.stat().st_size > 16 for path in directory.glob("minutes-*")))
    time.sleep(1)
    daemon.crash()
    assert not (directory / "recent.hwh").exists()


@pytest.fixture(scope="module", params=["planted", pytest.param("killed", marks=pytest.mark.slow)])
def crashed(request, start_shared_daemon, tmp_path_factory):
    """The restarted daemon, the start of a minute from before the crash, and that minute's value."""
    root = tmp_path_factory.mktemp("crash")
    if request.param == "planted":
        plant_minutes(root / "state/history")
    daemon = start_shared_daemon(["system"], {"history.directory": root / "state"})
    if request.param == "killed":
        kill_every_process(daemon, root / "state/history")
        daemon.start()
    minute, value = min(known(daemon.call("history", metrics=METRIC, since=-600, step=60)).items())
    wait_for(lambda: daemon.call("snapshot", metrics="-")["time"] > daemon.call("hello")["started"] + 3)
    return daemon, minute, value


def assert_has_both(history, minute, value):
    values = known(history)
    assert [values.get(minute + second) for second in range(60)] == [value] * 60
    assert history["start"] + history["count"] - 1 in values
    assert any(part["from"] <= minute and minute + 60 <= part["until"] and part["step"] == 60
               for part in history["coarser"])


def test_history_has_the_minutes_and_the_new_seconds_and_says_which_is_which(crashed):
    daemon, minute, value = crashed
    assert_has_both(result(daemon.ctl("history", "--json", "--since", "10m", METRIC)), minute, value)
    table = daemon.ctl("history", "--csv", "--since", "10m", METRIC)
    assert f"\n{minute + 30},{value}\n" in output(table) and "only steps of" in table.stderr


@pytest.mark.parametrize("since, step", [(-3600, 10), (-5 * 3600, 60)])
def test_a_longer_window_has_the_minutes_and_points_to_the_seconds(crashed, since, step):
    daemon, minute, value = crashed
    history = daemon.call("history", metrics=METRIC, since=since)
    assert (history["step"], known(history)[minute]) == (step, value)
    assert history["finer"][-1]["step"] == 1 and history["finer"][-1]["from"] >= minute + 60


def test_a_recording_has_both_and_answers_as_the_daemon_does(crashed, tmp_path):
    daemon, minute, value = crashed
    until = daemon.call("snapshot", metrics="-")["time"]
    output(daemon.ctl("record", "--since", f"@{minute - 20}", "--until", f"@{until}", tmp_path / "f"))
    question = ("call", "history", f"since={minute - 20}", f"until={until}", f"metrics={METRIC}")
    replayed = result(ctl(*question, "--replay", tmp_path / "f"))
    assert_has_both(replayed, minute, value)
    assert replayed == result(daemon.ctl(*question))


def test_stat_finds_the_minutes(crashed):
    daemon, minute, _ = crashed
    summary = result(daemon.ctl("stat", "--json", "--since", f"@{minute}", "--until", f"@{minute + 60}"))
    history = daemon.call("history", metrics=LOAD, since=minute, until=minute + 60, step=60)
    stored = [entry["values"][0] for entry in find(history, LOAD) if not entry["gaps"]]
    (found,) = (row["mean"] for row in summary["shared"] if row["name"] == "cpu_logical")
    assert found == pytest.approx(sum(stored) / len(stored), rel=1e-3)


def test_top_finds_the_minutes(crashed, tmp_path):
    daemon, minute, _ = crashed
    with Terminal(tmp_path, daemon.ctl_argv("top", "--at", f"@{minute + 30}")) as top:
        top.wait(time.strftime("%H:%M:", time.gmtime(minute)), r"Memory +\d")


def test_the_web_page_finds_the_minutes(crashed):
    daemon, minute, value = crashed
    with serving(daemon.ctl_argv("web")) as server:
        params = quote(json.dumps({"metrics": [METRIC], "since": minute - 30, "step": 1}))
        assert_has_both(parse_strictly(server.request(f"api/history?params={params}").read()), minute, value)
