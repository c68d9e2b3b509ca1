"""hwmonctl does what was meant, or says why not."""
import csv
import io
import os
import time

import pytest
from client_support import T0, VERSION_1, StandIn, ctl, output, reply, result, results
from fake_host import constant_host, write
from harness import NOBODY, find, needs_root, wait_for

M = "memory_total_bytes"
FORMS = [(), ("--json",), ("--csv",)]
VERBS = [("snapshot",), ("watch", "-n1", "-i100ms"), ("history",), ("describe",)]


@pytest.fixture(scope="module")
def daemon(start_shared_daemon):
    shared = start_shared_daemon(("system", "tasks"), {"sampling.period": "100ms"})
    wait_for(lambda: sum(value is not None for entry in find(shared.call("history", metrics=M), M)
                         for value in entry["values"]) >= 4, "four seconds of history")
    return shared


def replay(*args, **options):
    return ctl("--replay", VERSION_1, *args, **options)


def rows(done):
    table = list(csv.reader(io.StringIO(output(done)), strict=True))
    assert len({len(row) for row in table}) == 1
    return [dict(zip(table[0], row)) for row in table[1:]]


@pytest.mark.quick
def test_a_name_that_no_metric_has_is_a_usage_error(daemon, tmp_path):
    commands = [(*verb, *form) for verb in VERBS for form in FORMS]
    commands += [("prometheus",), ("prometheus", "--listen=0")]
    commands = [(*command, "memory_totl_bytes", "cpu_busy_ratio") for command in commands]
    commands += [(verb, tmp_path / "f", "-m", f"{M},memory_totl_bytes") for verb in ("trace", "record")]
    for command in commands:
        done = daemon.ctl(*command)
        assert (done.returncode, done.stdout) == (2, ""), command
        assert f"'memory_totl_bytes'; did you mean '{M}'?" in done.stderr
    assert not (tmp_path / "f").exists()
    assert "did you mean 'dram*'" in daemon.ctl("snapshot", "dram").stderr
    assert f"did you mean '{M}'" in daemon.ctl("call", "snapshot", "metrics=memory_totl_bytes").stderr


@pytest.mark.parametrize("args, complaint", [
    (("histroy",), "did you mean 'history'"), (("history", "--sinse=1m"), "did you mean --since"),
    (("tasks", "threads"), "did you mean --threads"), (("tasks", "7"), "did you mean --pid"),
    (("status", "json"), "did you mean --json"), (("doctor", "x"), "too many"),
    (("history", "--since", "“yesterday", "03:00”"), "curly quotes"),
    (("snapshot", "‘cpu*’"), "curly quotes"),
    (("snapshot", "cpu_busy_ratio{cpu=“0”}"), "curly quotes"), (("record", "“a", "b”"), "curly quotes"),
    (("history", "–since", "1m"), "long dash"), (("snapshot", "disk_xdevice=sda"), "between quotes"),
    (("history", "--since", "yesterday", "3"), "ambiguous"),
    (("history", "--since", "3:00", "CET"), "ambiguous"),
    (("history", "--since", "yesterday", "25:00"), "does not exist"),
    (("snapshot", "cpu_busy_ratio{cpus=0}"), 'did you mean "cpu"'),
])
def test_a_slip_gets_advice(args, complaint, tmp_path):
    done = replay(*args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


@pytest.mark.parametrize("words, expected", [
    ("--since 2023-11-14 22:13:21", (T0 + 1, 1, 3)), ("--since today 10:13:22 pm", (T0 + 2, 1, 2)),
    ("--since=2 seconds ago", (T0 + 2, 1, 2)), ("--until 2023-11-14 17:13:22 -05:00", (T0, 1, 2)),
    ("--since Nov 14 22:13:23", (T0 + 3, 1, 1)),
    ("--since 10pm --step 2000 ms", (T0, 2, 2)), ("--at 10:13:23 pm --since 1 s", (T0 + 2, 1, 1)),
])
def test_an_unquoted_time_is_read_whole(words, expected):
    history = result(replay("history", "--json", *words.split(), "cpu_busy_ratio"))
    assert (history["start"], history["step"], history["count"]) == expected
    assert list(history["metrics"]) == ["cpu_busy_ratio"]


def test_help_takes_a_verb():
    for verb in "history", "top":
        assert output(ctl("help", verb)) == output(ctl(verb, "--help"))


@pytest.mark.parametrize("form", FORMS)
def test_absent_hardware_is_named_and_the_status_stays(daemon, form):
    for verb in VERBS[:3]:
        alone = daemon.ctl(*verb, *form, "dram_bytes_per_second")
        assert alone.returncode == (0 if "--json" in form else 1)
        beside = daemon.ctl(*verb, *form, "dram_bytes_per_second", M)
        assert M in output(beside)
        for done in alone, beside:
            assert "no data for 'dram_bytes_per_second': the source uncore is disabled" in done.stderr
        assert daemon.ctl(*verb, *form, M).stderr == ""


@pytest.mark.parametrize("form", FORMS)
def test_an_unknown_pid_and_an_empty_window_say_so(daemon, form):
    done = daemon.ctl("tasks", "-p", 2**22 + 1, *form)
    assert done.returncode == 0 and done.stdout and "no such process: 4194305" in done.stderr
    for since, until in ("3d", "2d"), ("10m", "9m"):
        done = daemon.ctl("history", "--since", since, "--until", until, M, *form)
        assert done.returncode == 0 and "no history is kept from" in done.stderr
        assert "it reaches back to" in done.stderr
    assert "reaches back only to" in daemon.ctl("history", "--since", "10m", M, *form).stderr
    assert "no history is kept for" in daemon.ctl("tasks", "--time", "10m", *form).stderr


def test_a_gap_and_a_step_that_was_raised_are_explained():
    done = replay("history", "--csv", "--since", "2s", "--until", "1s", "dram*")
    assert output(done).endswith(",\n") and "no value for 'dram*', for the reason 'paused'" in done.stderr
    assert "the step is 1" in replay("history", "--step", "100ms").stderr


@needs_root
def test_a_hidden_process_is_not_called_missing(daemon):
    assert "you see only your own" in daemon.ctl("tasks", "-p", os.getpid(), uid=NOBODY).stderr


def test_patterns_select_labels_in_every_verb(start_daemon, tmp_path):
    root = constant_host(tmp_path / "root", 4)
    daemon = start_daemon(("system",), {"sampling.period": "100ms"}, sysroot=root)
    wait_for(lambda: any(any(entry["values"]) for entry in find(daemon.call("history"), M)), "a second")
    pattern = 'cpu_busy_ratio{cpu=~"1|2",cpu!="2"}'

    def cpus(answer):
        return [entry["cpu"] for entry in find(answer, "cpu_busy_ratio")]

    for verb in VERBS[:3]:
        assert cpus(result(daemon.ctl(*verb, "--json", pattern))) == ["1"]
    output(daemon.ctl("record", tmp_path / "f", "-i100ms", "-d100ms", "-m", f"{pattern}, {M}"))
    recorded = result(ctl("--replay", tmp_path / "f", "snapshot", "--json"))
    assert cpus(recorded) == ["1"] and M in recorded["metrics"]
    assert len(result(daemon.ctl("snapshot", "--json", f"{pattern},{M}"))["metrics"]) == 2
    assert "select none of the 4 series" in daemon.ctl("snapshot", "cpu_busy_ratio{cpu=9}").stderr
    for verb in ("trace", "-m"), ("prometheus",):
        assert "dram" in output(replay(*verb, "dram*{socket=0,socket!=1}"))
        assert "dram" not in replay(*verb, "dram*{socket=1}").stdout


def test_every_table_has_csv(daemon):
    assert rows(replay("snapshot", "--csv", "--at", "1s", "dram*")) == [{
        "time": str(T0 + 3), "metric": "dram_bytes_per_second", "labels": "socket=0", "value": "",
        "interval": "1",
        "coverage": "", "estimate": "", "reason": "paused", "total": ""}]
    (dram,) = rows(replay("history", "--summary", "--csv", "dram*"))
    assert [float(dram[key]) for key in ("since", "until", "min", "mean", "max")] == pytest.approx(
        [T0, T0 + 4, 1e9, 7e9 / 3, 4e9], abs=1e-3)
    assert {"list": "sockets", "cpus": "'0 1 2 8", "model": "Example"}.items() <= rows(
        replay("topology", "--csv"))[0].items()
    assert "cpus" in {row["list"] for row in rows(daemon.ctl("topology", "--csv", "--cpus"))}
    assert {row["metric"]: row["unit"] for row in rows(daemon.ctl("describe", "--csv", M))} == {M: "bytes"}
    assert "core.events" in {row["setting"] for row in rows(ctl("describe", "--events", "--csv"))}
    assert {"path": "protocol", "value": "1"} in rows(daemon.ctl("call", "hello", "--csv"))
    for verb in "status", "doctor":
        assert {row["name"]: row["state"] for row in rows(daemon.ctl(verb, "--csv"))}["system"] == "running"


def test_a_name_stays_text_in_a_spreadsheet(tmp_path):
    names = {"=1+1": "'=1+1", " @x": "' @x", "-bash": "'-bash", "007": "'007", "1e5": "'1e5", "mar1": "'mar1",
             "TRUE": "'TRUE", 'a,"b";=c': 'a,"b";=c', "\t=x\n": "'?=x?", "kworker/0:1": "kworker/0:1",
             "7z": "'7z"}
    tasks = {"time": T0, "interval": 1, "tasks": [{"pid": 7, "name": name, "nice": -5} for name in names]}
    with StandIn(tmp_path / "s", lambda request: reply(request, tasks)) as server:
        table = rows(server.ctl("tasks", "--csv"))
    assert [row["name"] for row in table] == list(names.values())
    assert {(row["pid"], row["nice"]) for row in table} == {("7", "-5")}


def test_at_reads_the_daemons_history(daemon):
    # On a busy machine, the tasks of a second can come too late for it.
    at = wait_for(lambda: len(steps := daemon.call("tasks", since=-4, step=1, limit=0)["steps"]) >= 4
                  and steps[1]["time"])
    past = daemon.call("history", metrics="cpu_busy_ratio", since=at - 1, until=at + 1, step=1)
    values = find(past, "cpu_busy_ratio")[0]["values"]
    snapshot = result(daemon.ctl("snapshot", "--json", "--at", at))
    assert (snapshot["time"], find(snapshot, "cpu_busy_ratio")[0]["value"]) == (at, values[0])
    played = results(daemon.ctl("watch", "--json", "--at", at))
    assert [(each["time"], find(each, "cpu_busy_ratio")[0]["value"]) for each in played[:2]] == [
        (at, values[0]), (at + 1, values[1])]
    assert result(daemon.ctl("history", "--json", "--at", at, "--since", "1s", M))["start"] == at - 1
    assert result(daemon.ctl("tasks", "--json", "--at", at)) == daemon.call("tasks", time=at)
    assert "present status" in daemon.ctl("status", "--at", at).stderr
    done = daemon.ctl("snapshot", "--at", "1h")
    assert done.returncode == 2 and "outside the daemon's history" in done.stderr


def test_tasks_takes_a_window(daemon):
    until = int(daemon.call("snapshot", metrics=M)["time"]) - 1
    assert result(daemon.ctl("tasks", "--json", "--since", until - 2, "--until", until)) == daemon.call(
        "tasks", since=until - 2, until=until)


def test_a_cap_shows_in_status_doctor_and_beside_the_answer(start_daemon, tmp_path):
    disks = "".join(f"259 {n} nvme{n}n1 9 0 9 9 9 0 9 9 0 9 9\n" for n in range(5))
    root = write(constant_host(tmp_path), {"proc/diskstats": disks})
    daemon = start_daemon(("system",), {"sampling.period": "100ms", "system.max_disks": 2}, sysroot=root)
    message = "3 disks are left out; raise system.max_disks"
    wait_for(lambda: message in daemon.ctl("history", "disk*").stderr, "a second with the cap")
    assert message in output(daemon.ctl("status"))
    assert f"warn system capped {message}" in " ".join(daemon.ctl("doctor").stdout.split())
    for verb in [(*verb, *form) for verb in VERBS for form in FORMS] + [("prometheus",), ("trace", "-m")]:
        assert daemon.ctl(*verb, "disk*").stderr.count(message) == 1, verb
        assert message not in daemon.ctl(*verb, M).stderr


@pytest.mark.quick
def test_status_and_doctor_say_how_far_history_reaches(daemon):
    status = result(daemon.ctl("status", "--json"))
    assert status["sources"]["system"]["state"] == "running"
    oldest = time.strftime("%F %T", time.localtime(status["daemon"]["history"]["levels"][0]["oldest"]))
    assert oldest in output(daemon.ctl("status"))
    assert f"{oldest} in steps of 1" in daemon.ctl("doctor").stdout


def test_shortened_history_names_the_setting(start_daemon, tmp_path):
    daemon = start_daemon(("system",), {"history.memory": "1Mi"}, sysroot=constant_host(tmp_path, 64))
    wait_for(lambda: "by history.memory" in output(daemon.ctl("status")), "history to be cut")
    assert "history.memory" in daemon.ctl("doctor").stdout
    wait_for(lambda: "history.memory" in daemon.ctl("history", "--since", "10m", M).stderr, "the remark")


def test_a_cost_that_is_unknown_is_not_printed_as_a_dash(tmp_path):
    answer = {"version": "1", "host": "h", "daemon": {"series": 5, "cpu_seconds_per_second": None}}
    with StandIn(tmp_path / "s", lambda request: reply(request, answer)) as server:
        for verb in "doctor", "status":
            assert "hwmond 1 on h: 5 series; its cost is not measured yet" in server.ctl(verb).stdout
