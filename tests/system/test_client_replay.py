"""Recordings, without a daemon. Every later release must read version-1.jsonl.zst as these tests expect."""
import json
import os
import random
import subprocess

import pytest
from client_support import (HEADER, T0, VERSION_1, ctl, encode_lines, of_type, output, read_recording, result,
                            results)
from harness import BUILD, PATIENCE, ROOT, find, needs_root, parse_strictly

DRAM = "dram_bytes_per_second"


def replay(*args, file=VERSION_1, **options):
    return ctl(*args, "--replay", file, **options)


def compress(data, *flags):
    return subprocess.run(["zstd", "-c", *flags], input=data, capture_output=True, check=True).stdout


def sample(time, value, count=1):
    metrics = {"m": [{"n": str(n), "value": value + n} for n in range(count)]}
    return {"type": "sample", "result": {"time": time, "interval": 1, "metrics": metrics}}


def test_samples_come_back_as_recorded():
    recorded = of_type(read_recording(VERSION_1), "sample")
    for key in ("min", "max"):
        del recorded[1]["metrics"][DRAM][0][key]
    assert results(replay("watch", "--json")) == [{"subscription": 1, **each} for each in recorded]
    assert result(replay("snapshot", "--json")) == recorded[-1]
    assert result(replay("snapshot", "--json", "--at", "22:13:22")) == recorded[1]


@pytest.mark.quick
@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/formats/recording-*/*")), ids=lambda path: path.name)
def test_what_a_release_recorded_opens_whole(file):
    lines = read_recording(file)
    samples, played = of_type(lines, "sample"), replay("watch", "--json", file=file)
    for entry in (entry for each in samples for entries in each["metrics"].values() for entry in entries):
        entry.pop("min", None), entry.pop("max", None)
    assert [(each["time"], each["metrics"]) for each in results(played)] == [
        (each["time"], each["metrics"]) for each in samples]
    assert played.stderr == ""
    for line in lines[1:-1]:
        if line["type"] == "tasks":
            threads, time = json.dumps(line.get("threads", False)), line["result"]["time"]
            assert result(replay("call", "tasks", f"threads={threads}", f"time={time}",
                                 file=file)) == line["result"]
        elif line["type"] != "sample":
            assert result(replay("call", line["type"], file=file)) == line["result"]


def test_history_keeps_gaps_coverage_extremes_and_coarser_steps():
    history = result(replay("history", "--json", "--extremes"))
    assert (history["start"], history["step"], history["count"]) == (T0, 1, 4)
    assert find(history, DRAM) == [{
        "socket": "0", "values": [1e9, 2e9, None, 4e9], "min": [1e9, 1e9, None, 4e9],
        "max": [1e9, 5e9, None, 4e9], "coverage": [1, 0.5, None, 1],
        "gaps": [{"from": T0 + 2, "until": T0 + 3, "reason": "paused"}]}]
    (power,) = find(history, "power_watts")
    assert (power["start"], power["step"], power["values"]) == (T0, 2, [101, 102])


def test_a_longer_step_weighs_by_coverage_and_owns_up_to_estimates():
    history = result(replay("history", "--json", "--step", "2s"))
    assert find(history, DRAM)[0]["values"] == pytest.approx([(1e9 + 2e9 * 0.5) / 1.5, 4e9])
    assert find(history, DRAM)[0]["coverage"] == [0.75, 0.5]
    (quantile,) = find(history, "sched_wait_p99_seconds")
    assert quantile["values"] == [0.002, 0.004] and quantile["estimate"]


def ask_lines(lines, *args):
    return result(replay(*args, file="-", input=encode_lines([HEADER, *lines, {"type": "end"}]).decode()))


def test_a_recording_with_two_steps_gives_what_it_has_for_each_part():
    start = T0 + 40
    minute = {"type": "sample", "result": {**sample(start + 60, 7)["result"], "interval": 60}}
    lines = [minute, *(sample(start + 61 + n, n) for n in range(60))]
    fine = ask_lines(lines, "call", "history", f"since={start + 58}", f"until={start + 62}", "step=1")
    assert find(fine, "m")[0]["values"] == [7, 7, 0, 1]
    assert fine["coarser"] == [{"from": start + 58, "until": start + 60, "step": 60}]
    whole = ask_lines(lines, "call", "history", f"since={start}")
    assert find(whole, "m")[0]["values"] == [7, 29.5]
    assert whole["finer"] == [{"from": start + 60, "until": start + 120, "step": 1}]


def test_pcie_load_is_worked_out_for_a_daemon_that_lacked_it():
    """A Gen4 x16 card in a Gen3 x16 slot: 16 lanes of 8 GT/s, of which 128 bits in 130 are data."""
    capacity = 16 * 8e9 / 8 * 128 / 130
    topology = {"type": "topology", "result": {
        "stacks": [{"socket": "0", "stack": "1", "devices": ["0000:15:01.0", "0000:16:00.0"]}],
        "pcie": [{"id": "0000:15:01.0", "max_speed": 8, "max_width": 16},
                 {"id": "0000:16:00.0", "parent": "0000:15:01.0", "max_speed": 16, "max_width": 16}]}}

    def traffic(time, inbound_write):
        flows = {"inbound_read": {"value": 7e9}, "outbound_write": {"value": 1e9, "coverage": 0.5},
                 "inbound_write": inbound_write, "outbound_read": {"value": 0, "estimate": True}}
        return {"type": "sample", "result": {"time": time, "interval": 1, "metrics": {
            "pcie_bytes_per_second": [{"socket": "0", "stack": stack, "direction": direction, **flow}
                                      for stack in "12" for direction, flow in flows.items()]}}}

    lines = [topology, traffic(T0 + 1, {"value": 2e9}), traffic(T0 + 2, {"value": None, "reason": "paused"})]
    history = ask_lines(lines, "call", "history", "metrics=pcie_utilization_ratio")
    to_device, from_device = find(history, "pcie_utilization_ratio", stack="1")
    assert (to_device["direction"], to_device["coverage"]) == ("to_device", [0.5, 0.5])
    assert to_device["values"] == pytest.approx([8e9 / capacity] * 2)
    assert from_device["values"] == [pytest.approx(2e9 / capacity), None]
    assert from_device["gaps"][0]["reason"] == "paused" and from_device["estimate"]
    without_links = find(history, "pcie_utilization_ratio", stack="2")
    assert [entry["values"] for entry in without_links] == [[None, None]] * 2
    assert ask_lines(lines, "call", "describe")["metrics"]["pcie_utilization_ratio"]["series"] == 4
    newer = {"type": "describe", "result": {"metrics": {"pcie_utilization_ratio": {}}}}
    assert not find(ask_lines([newer, *lines], "call", "snapshot"), "pcie_utilization_ratio")


def test_rows_over_a_window_say_what_the_recording_lacks():
    def step(time, count):
        rows = [{"pid": 7, "uid": 0, "name": "a", "cpu_seconds_per_second": time - T0}]
        return {"type": "tasks", "result": {"time": time, "interval": 1, "count": count, "tasks": rows}}

    lines = [sample(T0 + 1, 1), step(T0 + 1, 9), sample(T0 + 2, 1), step(T0 + 2, 4)]
    tasks = ask_lines(lines, "call", "tasks", "since=-2")
    assert [row["cpu_seconds_per_second"] for row in tasks["tasks"]] == [1.5]
    assert [cap["message"] for cap in tasks["left_out"]] == [
        "8 processes are left out; raise --tasks of hwmonctl record"]


def test_tasks_and_status_follow_the_clock():
    assert result(replay("tasks", "--json", "--at", "2s"))["tasks"][0]["cpu_seconds_per_second"] == 0.25
    tasks = result(replay("tasks", "--json", "--sort", "rss", "--limit", "1"))
    assert [row["pid"] for row in tasks["tasks"]] == [8]
    assert tasks["others"] == {"processes": 4, "cpu_seconds_per_second": 1, "rss_bytes": 5120}
    assert result(replay("call", "status", "--at", "3s"))["sources"]["uncore"]["state"] == "running"
    assert result(replay("call", "status"))["sources"]["uncore"]["state"] == "paused"


def test_tables_and_csv():
    def rows(*args):
        return [line.split() for line in output(replay(*args)).splitlines()]

    assert [DRAM, "socket=0", "-", "paused"] in rows("snapshot", "--at", "1s")
    assert ["2023-11-14", "22:13:22", "25.0%", "50.0%"] in rows("history", "cpu*")
    assert [DRAM, "socket=0", "1.00", "GB/s", "2.33", "GB/s", "4.00", "GB/s", "▃▅", "█"] in rows(
        "history", "--summary")
    assert ["8", "root", "12.5%", "-", "-", "8.00", "KiB", "?[2Jpong"] in rows("tasks")
    assert ["0", "0-2,8", "Example"] in rows("topology")
    assert "\n  0000:03:00.0" in output(replay("topology"))
    assert ["Memory", "traffic."] in rows("describe", "dram*")
    csv = (f"time,{DRAM}{{socket=0}}\n"
           f"{T0 + 1},1000000000\n{T0 + 2},2000000000\n{T0 + 3},\n{T0 + 4},4000000000\n")
    assert output(replay("history", "--csv", DRAM)) == output(replay("watch", "--csv", DRAM)) == csv
    assert "simulated" in replay("snapshot").stderr


@pytest.mark.parametrize("args, status, complaint", [
    (("snapshot", "nope*"), 2, "no metric matches"), (("tasks", "--threads"), 1, "--threads"),
    (("pause",), 1, "cannot answer"), (("snapshot", "--at", "1h"), 2, "outside the recording"),
    (("history", "--since", "2h", "--until", "1h"), 1, "no history"),
    (("call", "snapshot", "metric=a"), 2, "no parameter"),
    (("record", "-", "--when", "power_wats > 1"), 2, "no metric 'power_wats'"),
    (("record", "-", "--when", "power_watts{cpu=0} > 1"), 2, "no label 'cpu'"),
])
def test_what_a_recording_cannot_do_is_explained(args, status, complaint):
    done = replay(*args)
    assert done.returncode == status and complaint in done.stderr


def test_the_trace_has_slices_arrows_marks_and_counters():
    trace = parse_strictly(output(replay("trace")).encode())
    names = {event["tid"]: event["args"]["name"] for event in trace["traceEvents"] if event["ph"] == "M"}

    def events(category, *keys):
        return [(names[event["tid"]], *(event[key] for key in keys))
                for event in trace["traceEvents"] if event.get("cat") == category]

    assert trace["otherData"]["origin"] == T0
    assert events("switch", "name", "ts", "dur") == [
        ("CPU 0", "ping", 1000001, 2.5), ("CPU 0", "pong", 1000003.5, 999996.5),
        ("CPU 0", "pong", 2000002, 0)]
    assert events("wakeup", "name", "bind_id") == [("CPU 0", "wake pong", "0x1")]
    assert [event["args"]["waited_us"] for event in trace["traceEvents"] if event.get("flow_in")] == [1.5]
    assert events("gpu_switch", "name", "dur") == [("0000:03:00.0", "context 0x10", 999996.5)]
    assert events("lost", "name") == [("CPU 0", "events lost"), ("0000:03:00.0", "reports lost")]
    assert events("throttle", "name") == [("CPUs", "tracing throttled"), ("CPUs", "tracing resumed")]
    assert events("gap", "name", "ts") == [("gaps", "paused", 2e6)]
    assert len(set(events("metric", "name"))) == 5
    dram = [(ts, args["value"]) for group, ts, args in events("metric", "ts", "args") if group == "uncore"]
    assert dram == [(0, 1e9), (1e6, 2e9), (3e6, 4e9), (4e6, 4e9)]


def test_a_missing_switch_is_marked_and_not_drawn_over():
    def switch(ns, pid, next_pid):
        return {"type": "switch", "cpu": 3, "ns": ns, "pid": pid, "state": "S", "next_pid": next_pid}

    page = {"base": T0, "events": [switch(1000, 0, 5), switch(9000, 6, 0)]}
    lines = [HEADER, *({"type": kind, "result": {}} for kind in ("hello", "describe")), sample(T0 + 1, 1),
             {"type": "events", "result": page}, {"type": "end"}]
    trace = parse_strictly(output(replay("trace", file="-", input=encode_lines(lines).decode())).encode())
    assert [(event["cat"], event["ts"], event.get("dur")) for event in trace["traceEvents"]
            if event["ph"] in "Xi"] == [("unfinished", 1, 0), ("lost", 9, None), ("switch", 9, 0)]


def test_jobs_of_many_gpus_each_get_a_track_and_an_arrow():
    steps = [{"type": f"gpu_job_{step}", "ns": ns + job, "job": job, "cpu": 0, "pid": 7, "name": "game",
              "gpu": f"0000:{job:02x}:00.0", "queue": "gfx"}
             for step, ns in (("submit", 1000), ("start", 3000), ("end", 8000)) for job in range(200)]
    lines = [HEADER, *({"type": kind, "result": {}} for kind in ("hello", "describe")), sample(T0 + 1, 1),
             {"type": "events", "result": {"base": T0, "events": steps}}, {"type": "end"}]
    trace = parse_strictly(output(replay("trace", file="-", input=encode_lines(lines).decode())).encode())
    jobs, submissions = ([event for event in trace["traceEvents"] if event.get("cat") == category]
                         for category in ("gpu_job", "gpu_submit"))
    assert len({job["tid"] for job in jobs}) == 200
    assert {(job["name"], job["dur"], job["args"]["waited_us"]) for job in jobs} == {("game", 5, 2)}
    assert [job["bind_id"] for job in jobs] == [submission["bind_id"] for submission in submissions]


def test_a_copy_through_record_has_the_same_history_and_trace(tmp_path):
    copy = tmp_path / "copy"
    assert "4 samples" in replay("record", copy, "--events").stderr
    assert copy.stat().st_mode & 0o077 == 0
    for args in (["history", "--json", "--extremes"], ["trace"], ["tasks"]):
        assert output(replay(*args, file=copy)) == output(replay(*args))


def test_a_trigger_cuts_the_time_around_it(tmp_path):
    when = "sched_wait_p99_seconds > 2.5ms"
    output(replay("record", "--when", when, "--before", "2s", "--after", "0", tmp_path / "cut"))
    lines = read_recording(tmp_path / "cut")
    assert lines[0]["trigger"] == {"when": when, "cause": "sched_wait_p99_seconds is 3.00 ms", "time": T0 + 3}
    assert [each["time"] for each in of_type(lines, "sample")] == [T0 + 2, T0 + 3]
    done = replay("record", "--when", "power_watts > 1kW", tmp_path / "never")
    assert done.returncode == 1 and not (tmp_path / "never").exists()


@pytest.mark.parametrize("verb", ["record", "trace"])
def test_a_file_is_replaced_only_by_force(tmp_path, verb):
    (tmp_path / "f").write_text("precious" * 10000)
    assert "--force" in replay(verb, tmp_path / "f").stderr
    assert (tmp_path / "f").read_text() == "precious" * 10000
    output(replay(verb, tmp_path / "f", "--force"))
    assert b"precious" not in (tmp_path / "f").read_bytes()


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """300 samples of 20 series, whose values are the number of the sample plus that of the series."""
    path = tmp_path_factory.mktemp("long") / "plain"
    describe = {"type": "describe", "result": {"metrics": {"m": {}}}}
    hello = {"type": "hello", "result": {}}
    samples = [sample(T0 + n + 1, n, 20) for n in range(300)]
    path.write_bytes(encode_lines([HEADER, hello, describe, *samples, {"type": "end"}]))
    return path


def count_right_samples(done):
    history = result(done)
    assert [entry["values"] for entry in find(history, "m")] == [
        list(range(n, n + history["count"])) for n in range(20)]
    return history["count"]


@pytest.mark.parametrize("frames", ["one for each line", "one for all"])
def test_a_cut_or_damaged_file_gives_no_wrong_value(tmp_path, long_file, frames):
    path, rng, opened = tmp_path / "f", random.Random(1), 0
    output(replay("record", path, file=long_file))
    whole = path.read_bytes() if frames == "one for each line" else compress(long_file.read_bytes())
    path.write_bytes(whole)
    assert count_right_samples(replay("history", "--json", file=path)) == 300
    for attempt in range(16):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + (bytes([whole[at] ^ 4]) + whole[at + 1:] if attempt % 2 else b""))
        done = replay("history", "--json", file=path)
        if done.returncode == 0:
            assert count_right_samples(done) == 300 or "using its" in done.stderr
            opened += 1
        else:
            assert done.returncode == 1 and str(path) in done.stderr
    assert opened


@pytest.mark.parametrize("make, complaint", [
    (lambda: b"", "not a recording"),
    (lambda: b"\x7fELF" * 100, "not a recording"),
    (lambda: encode_lines([{**HEADER, "version": 2}, sample(T0, 1)]), "newer release"),
    (lambda: encode_lines([HEADER, {"type": "end"}]), "no samples"),
    (lambda: encode_lines([HEADER, sample(1e300, 1)]), "malformed at line 2"),
    (lambda: encode_lines([HEADER, sample(T0, 1, 100001)]), "100,000 series"),
    (lambda: compress(encode_lines([HEADER])) + compress(b" " * (1 << 20)) * 17, "16 MiB"),
    (lambda: compress(encode_lines([HEADER, sample(T0, 1)])) + compress(b"x" * (1 << 20) + b"\n") * 200,
     "500 times"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_beyond_the_limits_is_refused(tmp_path, make, complaint):
    (tmp_path / "f").write_bytes(make())
    done = replay("snapshot", file=tmp_path / "f")
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


def test_samples_after_a_step_back_do_not_reorder_history():
    lines = [HEADER, sample(T0 + 2, 1), sample(T0 + 1, 9), {"type": "future"}, sample(T0 + 3, 2),
             {"type": "end"}]
    done = replay("history", "--json", file="-", input=encode_lines(lines).decode())
    assert find(result(done), "m")[0]["values"] == [1, 2] and "1 samples out of order" in done.stderr


@needs_root
def test_a_full_disk_is_reported_and_keeps_what_fitted(tmp_path, long_file):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("no mount namespaces")
    os.mkdir(tmp_path / "small")
    script = """mount -t tmpfs -o size=16k none small || exit 99
        "$0" --replay "$1" trace small/trace; echo $?; ls small
        "$0" --replay "$1" record small/f; echo $?; cp small/f ."""
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script, BUILD / "hwmonctl", long_file],
                          cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout == "1\n1\n" and done.stderr.count("No space left on device") == 2, done
    kept = count_right_samples(replay("history", "--json", file=tmp_path / "f"))
    assert 10 < kept < 300 and f"it holds {kept} samples" in done.stderr
    assert len(of_type(read_recording(tmp_path / "f"), "sample")) == kept


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([BUILD / "hwmonctl", "--replay", VERSION_1, "watch", "--json"], stdout=full,
                              stderr=subprocess.PIPE, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "cannot write" in done.stderr
