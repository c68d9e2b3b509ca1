"""Histories that are too large for one answer."""
import json
import re
import time

import pytest
from client_support import HEADER, T0, StandIn, ctl, encode_lines, output, reply, result
from fake_host import TOTAL_BYTES, constant_host
from harness import BUILD, find, wait_for
from terminal import Terminal

SERIES, STEPS = 700, 800


def value(series, step):
    """Series 3 has a gap across the middle, and the last series begins late."""
    if (series == 3 and 390 <= step < 410) or (series == SERIES - 1 and step < 600):
        return None
    return series + step


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    def sample(step):
        entries = [{"n": str(n), "value": value(n, step)} for n in range(SERIES)
                   if value(n, step) is not None]
        return {"type": "sample", "result": {"time": T0 + step + 1, "interval": 1, "metrics": {"m": entries}}}

    path = tmp_path_factory.mktemp("large") / "recording"
    notes = [{"type": "hello", "result": {}}, {"type": "describe",
                                               "result": {"metrics": {"m": {"labels": ["n"]}}}}]
    path.write_bytes(encode_lines([HEADER, *notes, *map(sample, range(STEPS)), {"type": "end"}]))
    return path


@pytest.mark.release
def test_json_is_the_answer_that_one_request_would_have_had(large):
    whole = json.loads(output(ctl("--replay", large, "history", "--json")))
    assert [entry["values"] for entry in find(whole, "m")] == [
        [value(n, step) for step in range(STEPS)] for n in range(SERIES)]
    few = result(ctl("--replay", large, "history", "--json", f'm{{n=~"3|{SERIES - 1}"}}'))
    assert few == {**whole, "metrics": {"m": find(whole, "m", n="3") + find(whole, "m", n=str(SERIES - 1))}}


@pytest.mark.release
def test_csv_has_one_header_and_every_value(large):
    assert output(ctl("--replay", large, "history", "--csv")).splitlines() == [
        ",".join(["time", *(f"m{{n={n}}}" for n in range(SERIES))]),
        *(",".join([str(T0 + step + 1), *(str(value(n, step)).replace("None", "") for n in range(SERIES))])
          for step in range(STEPS))]


@pytest.mark.release
def test_the_summary_covers_all_pages(large):
    lines = output(ctl("--replay", large, "history", "--summary", "--csv")).splitlines()[1:]
    assert len(lines) == SERIES
    for n, line in enumerate(lines):
        known = [value(n, step) for step in range(STEPS) if value(n, step) is not None]
        assert list(map(float, line.split(",")[4:7])) == [min(known), sum(known) / len(known), max(known)]


@pytest.mark.release
def test_the_daemons_limit_is_not_the_users(start_daemon, tmp_path):
    daemon = start_daemon(("system",), sysroot=constant_host(tmp_path, 160))
    wait_for(lambda: any(entry["values"][-1] for entry in find(daemon.call("history"), "memory_total_bytes")))
    history = json.loads(output(daemon.ctl("history", "--since", "10m", "--json")))
    assert sum(len(entry["values"]) for entries in history["metrics"].values() for entry in entries) > 500000
    assert TOTAL_BYTES in find(history, "memory_total_bytes")[0]["values"]
    assert "cpu=159" in output(daemon.ctl("history", "--since", "10m"))


def narrow_server(request, pause=0.0):
    """Four series whose value is the time. It gives two points at most, so even one step needs parts."""
    params = request["params"] if request["method"] == "history" else {"since": 0, "until": 0}
    since, until = int(params["since"]), int(params["until"])
    names = range(0 if "-" in params.get("metrics", []) else 4)[params.get("part", 0)::params.get("parts", 1)]
    if len(names) * (until - since) > 2:
        return encode_lines([{"id": request["id"], "error": {"code": -32002, "message": "too many"}}])
    time.sleep(pause)
    entries = [{"n": str(n), "values": list(range(since, until)), "gaps": []} for n in names]
    return reply(request, {"start": since, "step": 1, "count": until - since, "metrics": {"m": entries}})


def test_a_step_that_is_too_large_comes_in_parts(tmp_path):
    with StandIn(tmp_path / "s", narrow_server) as server:
        done = server.ctl("history", "--json", "--since", T0, "--until", T0 + 3)
    assert find(result(done), "m") == [
        {"n": str(n), "values": [T0, T0 + 1, T0 + 2], "gaps": []} for n in range(4)]
    assert "%" not in done.stderr


@pytest.mark.parametrize("form", ["--json", "--summary"])
def test_a_terminal_shows_progress_and_is_left_clean(tmp_path_factory, form):
    folder = tmp_path_factory.mktemp("t")
    seen = []
    argv = ["sh", "-c", '"$@" 2>&1 >/dev/null', "sh", BUILD / "hwmonctl", "--socket", folder / "s", "history",
            form,
            "--since", T0, "--until", T0 + 600]
    with StandIn(folder / "s", lambda request: narrow_server(request, 0 if seen else 0.05)):
        with Terminal(folder, argv) as terminal:
            seen.append(terminal.wait(r"hwmonctl: \w+ history: \d+%"))
            assert not re.search("%|history", terminal.wait("status 0"))
