"""A daemon and its recording get the same questions, and must give the same answers and the same errors."""
import json
import subprocess
import time

import pytest
from client_support import ctl, of_type, output, read_recording, result
from fake_host import EnergyMeter, write
from harness import NOBODY, find, needs_root, wait_for

DISKS = "".join(f"259 {n} nvme{n}n1 9 0 9 9 9 0 9 9 0 9 9\n" for n in range(5))


class Pair:
    """The daemon and a recording of some of its seconds, as one user sees them."""

    def __init__(self, daemon, path, uid=None):
        self.daemon, self.path, self.uid = daemon, path, uid
        self.samples = of_type(read_recording(path), "sample")
        self.since, self.until = self.samples[0]["time"] - 1, self.samples[-1]["time"]

    def ask(self, method, params, *replay_options):
        words = ("call", method, json.dumps(params))
        return self.daemon.ctl(*words, uid=self.uid), ctl(*words, "--replay", self.path, *replay_options)

    def results(self, method, **params):
        return map(result, self.ask(method, params))


def keep_changing(root, meter, seconds):
    for step in range(seconds * 10):
        with open(root / "proc/meminfo", "r+") as file:
            file.write(f"MemTotal: 16384123 kB\nMemAvailable: {10_000_000 + step * 7919} kB\n")
        meter.add(3 + step % 7)
        time.sleep(0.1)


def now(daemon):
    return daemon.call("snapshot", metrics="-")["time"]


@pytest.fixture(scope="module")
def machine(start_shared_daemon, tmp_path_factory):
    """It has values, nulls with reasons, a sensitive metric, and a cap that bites."""
    root = tmp_path_factory.mktemp("parity")
    meter = EnergyMeter(root)
    write(root, {"proc/diskstats": DISKS, **{f"sys/block/nvme{n}n1/dev": f"259:{n}\n" for n in range(5)}})
    daemon = start_shared_daemon(["system", "power"], {"system.max_disks": 3}, sysroot=root)
    daemon.wait_values("disk_busy_ratio")
    return daemon, root, meter


@pytest.fixture(scope="module")
def past(machine):
    """Six seconds from the history, which start at an even one."""
    daemon, root, meter = machine
    since = now(daemon) // 2 * 2 + 2
    keep_changing(root, meter, 7)
    wait_for(lambda: now(daemon) >= since + 6)
    output(daemon.ctl("record", "--since", f"@{since}", "--until", f"@{since + 6}", root / "past.zst"))
    return Pair(daemon, root / "past.zst")


@pytest.mark.parametrize("params", [
    {}, {"extremes": True}, {"metrics": "memory_*"}, {"metrics": ["nothing", "power_watts"]},
    {"metrics": 'disk_*{device=~"nvme[01]n1",direction!=write}'}, {"metrics": "cpu_busy_ratio{cpu=7}"},
    {"part": 1, "parts": 3}, {"metrics": "-"}, {"step": 1, "metrics": []},
], ids=json.dumps)
def test_history_is_equal(past, params):
    live, replayed = past.results("history", since=past.since + 0.5, until=past.until - 1.5, **params)
    assert live == replayed and live["count"] == 5


def test_the_data_has_what_the_comparisons_are_about(past):
    live, _ = past.results("history", since=past.since, until=past.until)
    assert len(set(find(live, "memory_available_bytes")[0]["values"])) > 2
    assert find(live, "cpu_busy_ratio")[0]["gaps"]
    assert [(cap["what"], cap["count"]) for cap in live["left_out"]] == [("disks", 2)]


def test_a_longer_step_is_equal_but_for_the_last_digit(past):
    live, replayed = past.results("history", since=past.since, until=past.until, step=2, extremes=True,
                                  metrics=["memory_available_bytes", "disk_*", "cpu_busy_ratio"])
    for entries in live["metrics"].values():
        for entry in entries:
            entry["values"] = pytest.approx(entry["values"], rel=1e-6)
    assert live == replayed and live["count"] == 3


@pytest.mark.parametrize("params", [{}, {"metrics": "disk_*{device=nvme1n1}"}, {"metrics": "nothing"}],
                         ids=json.dumps)
def test_describe_is_equal(past, params):
    live, replayed = past.results("describe", **params)
    assert live == replayed and list(live["metrics"]) == list(replayed["metrics"])


@pytest.mark.parametrize("method, params", [
    ("snapshto", {}), ("hello", {"metrics": "*"}), ("snapshot", {"metric": "*"}),
    ("snapshot", {"metrics": 3}), ("snapshot", {"totals": "yes"}),
    ("snapshot", {"metrics": ["*"] * 65}), ("snapshot", {"metrics": "x" * 201}),
    ("snapshot", {"metrics": "cpu_busy_ratio{cpu"}), ("describe", {"metrics": "disk_*{devise=a}"}),
    ("snapshot", {"metrics": 'disk_*{device=~"("}'}), ("history", {"since": -1, "until": -2}),
    ("history", {"step": -1}), ("history", {"step": "1s"}), ("history", {"part": 2, "parts": 2}),
    ("subscribe", {"interval": 0}), ("subscribe", {"interval": 3601}), ("events", {"cursor": "next"}),
    ("events", {"since": -1, "until": -2}), ("task", {}), ("tasks", {"sort": "memory"}),
    ("tasks", {"limit": -1}), ("tasks", {"pid": "1"}), ("tasks", {"time": -1, "since": -2}),
], ids=lambda value: json.dumps(value)[:40])
def test_errors_are_equal(past, method, params):
    live, replayed = past.ask(method, params)
    assert (live.returncode, live.stdout, live.stderr) == (replayed.returncode, "", replayed.stderr)
    assert live.returncode != 0 and live.stderr


def test_snapshots_and_samples_are_equal(machine, tmp_path):
    daemon, path, patterns = machine[0], tmp_path / "live.zst", ["disk_*{device!=nvme0n1}", "memory_*"]
    with daemon.connect() as client:
        client.call("subscribe", metrics=patterns)
        output(daemon.ctl("record", "--duration", "2s", path))
        recorded = of_type(read_recording(path), "sample")[-1]
        live = wait_for(lambda: (sample := client.sample())["time"] == recorded["time"] and sample)
    assert live["left_out"] and find(live, "disk_busy_ratio")
    assert json.loads(output(ctl("watch", "--json", "--replay", path, *patterns)).splitlines()[-1]) == live
    assert {"subscription": 1, **result(ctl("snapshot", "--json", "--replay", path, *patterns))} == live


@pytest.fixture(scope="module")
def tasks(start_shared_daemon, tmp_path_factory):
    """Three seconds of this machine's processes, from the history."""
    daemon, path = start_shared_daemon(["tasks"]), tmp_path_factory.mktemp("tasks") / "past.zst"
    daemon.wait_state("tasks")
    since = daemon.call("tasks")["time"] + 1
    wait_for(lambda: daemon.call("tasks")["time"] > since + 3)
    output(daemon.ctl("record", "--since", f"@{since}", "--until", f"@{since + 3}", path))
    return Pair(daemon, path)


def last_digit(field):
    return 1e-6 if "seconds" in field else 1 if "bytes" in field else 0.01


def assert_equal_rows(live, replayed):
    """The recording has rounded numbers, so their sums and means can differ in the last digit."""
    def close(row):
        return row and {key: pytest.approx(value, rel=1e-5, abs=live["count"] * last_digit(key))
                        if isinstance(value, float) or key.endswith("second") else value
                        for key, value in row.items()}

    assert replayed == {**live, "tasks": list(map(close, live["tasks"])), "others": close(live["others"])}
    assert live["tasks"]


@pytest.mark.parametrize("params", [
    {"sort": "pid"}, {"sort": "name"}, {"sort": "rss_bytes", "limit": 1}, {"sort": "pid", "limit": 1},
], ids=json.dumps)
def test_rows_are_equal(tasks, params):
    assert_equal_rows(*tasks.results("tasks", time=tasks.since + 1.5, **params))
    assert_equal_rows(*tasks.results("tasks", since=tasks.since + 0.5, until=tasks.until - 0.5, **params))


def test_the_row_of_one_process_is_equal(tasks):
    pid = tasks.daemon.call("tasks", time=tasks.until)["tasks"][0]["pid"]
    live, replayed = tasks.results("tasks", time=tasks.until, pid=pid)
    assert live == replayed and live["count"] == 1


@needs_root
def test_the_public_tiers_coarser_steps_are_equal(machine):
    daemon, root, meter = machine
    with daemon.public() as public:
        def whole_step():
            keep_changing(root, meter, 1)
            (power,) = find(public.call("snapshot", metrics="power_watts"), "power_watts")
            return power["value"] is not None and power.get("time")
        until = wait_for(whole_step)
    done = daemon.ctl_argv("record", "--since", f"@{until - 10}", "--until", f"@{until}", "-", uid=NOBODY)
    with open(root / "public.zst", "wb") as file:
        subprocess.run(done, stdout=file, check=True)
    pair = Pair(daemon, root / "public.zst", NOBODY)
    live, replayed = pair.results("history", since=until - 4, until=until)
    assert live == replayed and find(live, "power_watts")[0]["step"] == 10
