"""A recording is untrusted: whatever its shape, it is refused with the cause, or read in bounded memory."""
import json
import os
import subprocess
import sys

import pytest
from client_support import HEADER, T0, ctl, encode_lines, result
from harness import BUILD, PATIENCE, find

MIB = 1 << 20
MEMORY_MAX = 512 * MIB
# A small process in between, since the peak of a child starts at that of its parent.
MEASURE = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""
END = encode_lines([{"type": "end"}])


def compress(data, *flags):
    return subprocess.run(["zstd", "-c", "-1", *flags], input=data, capture_output=True, check=True).stdout


def line(kind, members):
    return b'{"type":"%s","result":{%s}}\n' % (kind.encode(), members)


def sample(second, metrics=b'"m":[{"value":1}]', more=b""):
    return line("sample", b'"time":%d,"interval":1,%s"metrics":{%s}' % (T0 + second, more, metrics))


def many(item, count):
    return b",".join([item] * count)


def recording(*lines):
    start = encode_lines([HEADER]) + line("hello", b"") + line("describe", b'"metrics":{"m":{}}') + sample(1)
    return compress(start) + b"".join(lines) + compress(END)


def run_measured(tmp_path, content, *args):
    """Returns the exit status, standard error and the peak of resident memory, in 1.5 GB of address space."""
    (tmp_path / "f").write_bytes(content)
    argv = [sys.executable, "-c", MEASURE, "timeout", str(PATIENCE), "prlimit", "--as=1500000000",
            BUILD / "hwmonctl", "--replay", tmp_path / "f", *args]
    done = subprocess.run(argv, capture_output=True, text=True)
    return done.returncode, done.stderr, int(done.stdout) * 1024


TIMES = b'"time":%d,"interval":1,' % (T0 + 1)
LISTS = {  # For each kind of line: what comes before a list in it, and a verb that reads it.
    "hello": (b'"host":', "call hello --table"), "describe": (b'"metrics":', "describe"),
    "topology": (b'"pcie":', "topology"), "status": (b'"sources":', "call status --table"),
    "tasks": (TIMES + b'"tasks":', "tasks"), "events": (b'"base":%d,"events":' % T0, "trace"),
    "sample": (TIMES + b'"left_out":', "snapshot"),
}
SHAPES = {"objects": b"{}", "numbers": b"0", "deep lists": b"[" * 25 + b"]" * 25}


@pytest.mark.release
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", LISTS)
def test_a_line_whose_tree_would_take_gigabytes_is_refused(tmp_path, kind, shape):
    before, verb = LISTS[kind]
    bomb = line(kind, before + b"[%s]" % many(SHAPES[shape], 4 * MIB // (len(SHAPES[shape]) + 1)))
    status, errors, peak = run_measured(tmp_path, recording(compress(bomb)), *verb.split())
    assert status == 1 and "more in it than any daemon sends" in errors and "line 5" in errors
    assert peak < 64 * MIB


def long_texts():
    """Each line is within the limits, and the padding keeps the file within its expansion."""
    text = compress(line("topology", b'"model":"%s"' % (b"x" * 15 * MIB)))
    return recording(compress(line("padding", b'"x":"%s"' % os.urandom(1500000).hex().encode())), text * 40)


def new_series_in_each_sample():
    return recording(*(compress(sample(2 + n, b'"m":[%s]' % b",".join(
        b'{"a":"%d","b":"%d"}' % (n, k) for k in range(50000)))) for n in range(16)))


def nested_rows():
    row = b'{"pid":1,"gpus":[%s]}' % many(b"{}", 100000)
    return recording(compress(line("tasks", TIMES + b'"tasks":[%s]' % row)))


def far_apart():
    metrics = b'"m":[%s]' % b",".join(b'{"n":"%d","value":1}' % n for n in range(2000))
    return recording(compress(sample(2, metrics) + sample(400000, metrics)))


@pytest.mark.release
@pytest.mark.parametrize("make, verb, status, complaint", [
    pytest.param(long_texts, "topology", 0, "", marks=pytest.mark.slow),
    (new_series_in_each_sample, "snapshot", 0, "limit of 160 MiB"),
    (nested_rows, "tasks", 0, ""),
    pytest.param(far_apart, "history --json", 1, "ask for fewer", marks=pytest.mark.slow),
    (lambda: recording(compress(sample(2) * 10000) * 400), "snapshot", 1, "500 times"),
    (lambda: recording(compress(sample(2, b",".join(b'"m%d":[]' % n for n in range(5000))))), "snapshot", 0,
     "4,096 metrics"),
    (lambda: recording(compress(line("status", b'"x":' + b"[" * MIB + b"]" * MIB))), "snapshot", 1,
     "more in it"),
    (lambda: compress(encode_lines([HEADER]) + sample(1) + END, "--long=31"), "snapshot", 1, "zstd window"),
], ids=["long texts", "many series", "nested rows", "far apart", "many lines", "many metrics", "deep",
        "huge window"])
def test_other_shapes_stay_in_bounded_memory(tmp_path, make, verb, status, complaint):
    done = run_measured(tmp_path, make(), *verb.split())
    assert done[0] == status and complaint in done[1] and done[2] < MEMORY_MAX, done


@pytest.mark.release
def test_the_largest_lines_that_a_daemon_sends_open_whole(tmp_path):
    series = [{"device": f"vlan{n}", "direction": "receive", "value": n, "min": 0, "max": n + 1,
               "coverage": 0.5, "interval": 10, "time": T0 + 10} for n in range(65536)]
    gpus = [{"gpu": "0000:03:00.0", "memory_bytes": 4096, "engines": {"render": 0.5, "copy": 0}}]
    rows = [{"pid": n, "tid": n, "uid": 0, "name": "worker", "rss_bytes": 1, "cpu_seconds_per_second": 0,
             "wait_seconds_per_second": 0, "switches_per_second": 0, "preempted_per_second": 0,
             "gpu_busy_ratio": 0.5, "gpu_memory_bytes": 4096, "parent_pid": 1, "state": "S", "nice": 0,
             "threads": 1, "cgroup": "/system.slice/a.service", "affinity": "0-3", "cpus": "", "gpus": gpus,
             "cpu_seconds": 1, "voluntary_switches": 1, "preempted_switches": 1} for n in range(20000)]
    cpus = [{"id": n, "socket": n // 256, "node": n // 64, "core": n} for n in range(8192)]
    pcie = [{"id": f"{n:04x}:00:00.0", "parent": "0000:00:01.0", "name": "Function", "class": "020000",
             "driver": "iavf", "node": 0, "max_speed": 16, "max_width": 16} for n in range(16384)]
    clock = {"time": T0 + 10, "interval": 1}
    (tmp_path / "f").write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in [
        HEADER, {"type": "topology", "result": {"cpus": cpus, "pcie": pcie}},
        {"type": "sample", "result": {**clock, "metrics": {"m": series}}},
        {"type": "tasks", "result": {**clock, "count": 20000, "tasks": rows}}, {"type": "end"}]))
    done = ctl("call", "snapshot", 'metrics=m{device=~"vlan6553."}', "--replay", tmp_path / "f")
    assert [entry["value"] for entry in find(result(done), "m")] == list(range(65530, 65536))
    assert done.stderr == ""
    assert result(ctl("call", "tasks", "pid=19999", "--replay", tmp_path / "f"))["tasks"][0]["gpus"] == gpus
