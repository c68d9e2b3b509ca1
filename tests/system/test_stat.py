"""hwmonctl stat, on recordings whose answers are known and on real jobs."""
import json
import sys

import pytest

from client_support import HEADER, T0, ctl, encode_lines, output, result
from harness import NOBODY, needs_root

TOPOLOGY = {"stacks": [{"id": "0/1", "socket": "0", "stack": "1", "devices": ["port", "card.0", "card.1"]}],
            "pcie": [{"id": "port", "max_speed": 8, "max_width": 16},
                     {"id": "card.0", "parent": "port", "max_speed": 16, "max_width": 8},
                     {"id": "card.1", "parent": "port", "max_speed": 16, "max_width": 8}]}
PCIE_3_X8 = 7.877e9
# Two children share one CPU, and each prints the kernel's own figure for its wait.
CROWD = """
import os, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
end = time.monotonic() + 2.5
for _ in range(2):
    if os.fork() == 0:
        while time.monotonic() < end:
            pass
        time.sleep(2.5)
        os.write(2, f"{open('/proc/self/schedstat').read().split()[1]} {time.process_time()} ".encode())
        os._exit(0)
os.wait(), os.wait()
"""


def record(path, guessed_peak=False):
    """100 s. DRAM is at 80% for 82 s, the GPU sleeps for the first half, and IPC is 1 when busy."""
    lines = [HEADER, {"type": "hello", "result": {"host": "h\x1b[2J", "tier": "monitor", "step": 1,
                                                  "sensitive_step": 1}},
             {"type": "describe", "result": {"metrics": {}}}, {"type": "topology", "result": TOPOLOGY},
             {"type": "status", "result": {"sources": {}}}]
    for second in range(100):
        busy, socket = second < 82, {"socket": "0"}
        metrics = {
            "dram_bytes_per_second": [{**socket, "direction": "read", "value": 60e9 if busy else 10e9},
                                      {**socket, "direction": "write", "value": 20e9 if busy else 0}],
            "dram_utilization_ratio": [{**socket, "value": 0.8 if busy else 0.1, "estimate": guessed_peak}],
            "pcie_bytes_per_second": [{**socket, "stack": "1", "direction": way, "value": 4e9}
                                      for way in ("inbound_read", "inbound_write")],
            "cpu_instructions_per_second": [{**socket, "value": 1e10 if busy else 3e6}],
            "cpu_cycles_per_second": [{**socket, "value": 1e10 if busy else 1e6}],
            "power_watts": [{**socket, "domain": "package", "value": 200 if busy else 100}],
            "gpu_busy_ratio": [{"gpu": "g", "value": 1} if second >= 50
                               else {"gpu": "g", "value": None, "reason": "asleep"}],
        }
        lines.append({"type": "sample",
                      "result": {"time": T0 + second + 1, "interval": 1, "metrics": metrics}})
    path.write_bytes(encode_lines(lines))
    return path


def rows(summary):
    return {row["name"]: row for row in summary["shared"]}


def test_figures_of_a_known_recording(tmp_path):
    summary = result(ctl("stat", "--json", "--replay", record(tmp_path / "r")))
    found = rows(summary)
    assert [found["dram"][key] for key in ("mean", "peak", "near_limit_ratio")] == [67.4e9, 80e9, 0.82]
    assert found["pcie"]["mean"] == 8e9
    assert found["pcie"]["mean_ratio"] == pytest.approx(4e9 / PCIE_3_X8, rel=1e-3)
    assert found["ipc"]["mean"] == pytest.approx(1, rel=1e-3) and found["ipc"]["peak"] == 3
    assert found["power"]["energy_joules"] == 82 * 200 + 18 * 100
    assert (found["gpu"]["mean"], found["gpu"]["coverage"]) == (1, 0.5)
    assert "upi" not in found
    assert len(summary["findings"]) == 2 and "measured part" in summary["findings"][1]


def test_text_labels_shared_figures_and_ends_with_findings(tmp_path):
    text = output(ctl("stat", "--replay", record(tmp_path / "r")))
    assert "shared with all else" in text and "\x1b" not in text
    assert "DRAM of socket 0 above 70% of its peak for 82% of the window" in text.partition("Findings")[2]


def test_a_window_takes_only_whole_steps_inside_it(tmp_path):
    path = record(tmp_path / "r")
    late = result(ctl("stat", "--json", "--replay", path, "--since", T0 + 81.5))
    assert rows(late)["dram"]["peak"] == 10e9
    early = result(ctl("stat", "--json", "--replay", path, "--until", T0 + 40))
    assert (rows(early)["gpu"]["mean"], rows(early)["gpu"]["reason"]) == (None, "asleep")


def test_a_guessed_dram_peak_gives_no_finding(tmp_path):
    summary = result(ctl("stat", "--json", "--replay", record(tmp_path / "r", guessed_peak=True)))
    assert rows(summary)["dram"]["near_limit_ratio"] is None
    assert "DRAM" not in str(summary["findings"]) and "uncore.dram_peak" in str(summary["notes"])


@pytest.mark.parametrize("script, status", [("echo out; exit 7", 7), ("echo out; kill -9 $$", 137)])
def test_the_job_runs_and_keeps_its_status_and_output_without_a_daemon(script, status):
    done = ctl("stat", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (status, "out\n")
    assert f"Exit status {status}" in done.stderr and "No machine-wide figures" in done.stderr


def test_an_orphans_cpu_time_counts():
    orphan = "import time\nwhile time.process_time() < 0.3: pass"
    script = 'pid=$("$0" -c "$1" >/dev/null & echo $!); while [ -e /proc/$pid ]; do sleep 0.1; done'
    summary = result(ctl("stat", "--json", "--", "sh", "-c", script, sys.executable, orphan))
    assert summary["job"]["cpu_seconds"] >= 0.3


def test_wrong_use_is_explained(tmp_path):
    marker = tmp_path / "ran"
    for args, status, message in [
            ([], 2, "needs a command"), (["--since", "1m", "true"], 2, "does not go with"),
            (["--since", "1m"], 3, "is hwmond running"), (["--since", "1m", "--until", "2m"], 2, "is empty"),
            (["--", tmp_path / "missing"], 127, "cannot run"),
            (["-o", tmp_path / "no/file", "touch", marker], 1, "cannot write"),
            (["-o", "/dev/full", "true"], 1, "cannot write")]:
        done = ctl("stat", *args)
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert not marker.exists()


@needs_root
def test_a_users_job_on_the_real_daemon(start_daemon):
    daemon = start_daemon(["system", "tasks"], {"access.sensitive_step": "60s"})
    daemon.wait_state("tasks")
    done = daemon.ctl("stat", "--json", "--", "/usr/bin/python3", "-c", CROWD, uid=NOBODY, cwd="/")
    summary, printed = result(done), list(map(float, done.stderr.split()))
    job, waited = summary["job"], sum(printed[::2]) / 1e9
    assert summary["tier"] == "public" and job["cpu_seconds"] >= sum(printed[1::2]) - 0.01
    # The parent's wait comes on top, and a loaded machine can cost a sample.
    assert 0.4 * waited < job["wait_seconds"] < waited + summary["seconds"] - 5 + 0.2
    assert job["preempted_switches"] > 10 and "waited" in str(summary["findings"])
    assert rows(summary)["cpu_logical"]["peak"] > 0
    assert "shorter than the public tier's step of 60 s" in str(summary["notes"])
    window = result(daemon.ctl("stat", "--json", "--since", "4s", uid=NOBODY))
    assert rows(window)["cpu_logical"]["coverage"] > 0


@needs_root
def test_a_job_shorter_than_the_step_is_told_so(start_daemon):
    daemon = start_daemon(["system"], {"access.public_step": "60s", "access.sensitive_step": "60s"})
    summary = json.loads(output(daemon.ctl("stat", "--json", "true", uid=NOBODY)))
    assert summary["shared"] == [] and "shorter than the public tier's step" in summary["notes"][0]
    assert result(daemon.ctl("stat", "--json", "true"))["step"] == 1
