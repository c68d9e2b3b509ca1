"""A job's own figures and causes, on the real daemon and for an ordinary user."""
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from client_support import ctl, of_type, read_recording, result
from harness import BUILD, NOBODY, PATIENCE, needs_root

WORKLOAD = BUILD / "tests/system/job_workload"
CPUS = sorted(os.sched_getaffinity(0))
MIB = 1 << 20
SOURCES = ["system", "sched", "tasks", "workloads"]


def ready(daemon):
    daemon.wait_state("sched"), daemon.wait_state("tasks")
    daemon.workload = shutil.copy(WORKLOAD, daemon.directory)
    return daemon


@pytest.fixture(scope="module")
def daemon(start_shared_daemon):
    return ready(start_shared_daemon(SOURCES))


def stat(daemon, steps, prefix=()):
    """Returns the report, and the wait that the job's threads saw themselves."""
    argv = daemon.ctl_argv("stat", "--json", "--", daemon.workload, *steps.split(), uid=NOBODY)
    done = subprocess.run([*prefix, *argv], capture_output=True, text=True, cwd="/", timeout=PATIENCE)
    report = result(done)
    print(done.stderr, json.dumps({key: report[key] for key in ("job", "processes", "causes", "notes")}))
    return report, float(re.search(r"waited (\S+)", done.stderr)[1])


def kinds(report):
    return [cause["kind"] for cause in report["causes"]]


def check_exact(report, waited):
    job = report["job"]
    assert waited > 1 and job["wait_seconds"] == pytest.approx(waited, rel=0.05)
    assert job["wait_coverage"] > 0.9
    assert sum(process["wait_seconds"] for process in report["processes"]) == pytest.approx(waited, rel=0.05)


@needs_root
@pytest.mark.alone
@pytest.mark.parametrize("way", ["threads", "processes", "orphans"])
@pytest.mark.release
def test_the_wait_of_what_has_ended_is_exact(daemon, way):
    check_exact(*stat(daemon, f"pin {CPUS[0]} {way} 8 20 6"))


@needs_root
@pytest.mark.parametrize("own_proc", [["--mount-proc"], []])
@pytest.mark.alone
@pytest.mark.release
def test_the_wait_is_exact_in_a_pid_namespace(daemon, own_proc):
    steps = f"pin {CPUS[0]} threads 8 20 3 orphans 8 20 3"
    report, waited = stat(daemon, steps, ["unshare", "--pid", "--fork", *own_proc])
    check_exact(report, waited)
    assert 2 in [process["pid"] for process in report["processes"]]


@needs_root
@pytest.mark.alone
@pytest.mark.release
def test_with_ftrace_the_wait_is_right_and_says_that_it_is_an_estimate(start_daemon):
    daemon = ready(start_daemon(SOURCES, {"sched.method": "ftrace", "sched.overhead_budget": "off"}))
    report, waited = stat(daemon, f"pin {CPUS[0]} threads 8 20 16 processes 8 5 6")
    assert report["job"]["wait_seconds"] == pytest.approx(waited, rel=0.05)
    assert "wait_seconds" in report["job"]["estimates"]


@needs_root
def test_coverage_is_honest_where_ended_threads_are_not_seen(start_daemon):
    daemon = start_daemon(["system", "tasks"])
    daemon.wait_state("tasks")
    daemon.workload = shutil.copy(WORKLOAD, daemon.directory)
    report, waited = stat(daemon, f"pin {CPUS[0]} threads 8 20 8")
    assert report["job"]["wait_coverage"] < min(0.5, report["job"]["wait_seconds"] / waited + 0.15)


def test_one_thread_is_exact_without_a_daemon():
    job = result(ctl("stat", "--json", "--", "sh", "-c",
                     "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"))["job"]
    assert job["wait_seconds"] is not None and job["wait_coverage"] > 0.9


def test_peak_memory_adds_processes_up_and_counts_shared_pages_once():
    script = ("import os, time\nshared = b'x' * (120 << 20)\n"
              "for _ in range(3):\n  if os.fork() == 0: own = b'y' * (40 << 20); time.sleep(2); os._exit(0)\n"
              "for _ in range(3): os.wait()")
    job = result(ctl("stat", "--json", "--", sys.executable, "-Sc", script))["job"]
    assert job["max_rss_bytes"] < 190 * MIB and 235 * MIB < job["peak_memory_bytes"] < 290 * MIB


def test_disk_traffic_is_the_kernels():
    path = BUILD / f"disk-{os.getpid()}"
    job = result(ctl("stat", "--json", "--", "sh", "-c", 'dd if=/dev/zero of="$0" bs=1M count=4 conv=fsync &&'
                     ' dd if="$0" of=/dev/null bs=1M count=2 iflag=direct; rm "$0"', path))["job"]
    assert job["disk_write_bytes"] == pytest.approx(4 * MIB, rel=0.1) and job["disk_read_bytes"] >= 2 * MIB


def test_what_the_command_leaves_running_counts_and_is_said(tmp_path):
    orphan = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True); time.sleep(2)"
    report = result(ctl("stat", "--json", "--", "sh", "-c", '("$0" -Sc "$1" 2>&- &) | read _', sys.executable,
                        orphan))
    assert report["job"]["cpu_seconds"] >= 0.18 and "left 1 process running" in str(report["notes"])


def test_threads_and_pinning_are_told_apart_without_a_daemon():
    crowded = result(ctl("stat", "--json", "--", WORKLOAD, "spin", 3 * min(len(CPUS), 64), 1))
    assert kinds(crowded) == ["threads"] and f"on {len(CPUS)}," in crowded["causes"][0]["summary"]
    pinned = result(ctl("stat", "--json", "--", WORKLOAD, "pin", CPUS[-1], "spin", 2, 1))
    assert kinds(pinned) == ["pinned"] and f"pinned to CPU {CPUS[-1]}," in pinned["causes"][0]["summary"]
    assert kinds(result(ctl("stat", "--json", "--", WORKLOAD, "spin", 1, 1))) == []


@needs_root
def test_a_recording_keeps_its_job(daemon, tmp_path):
    done = daemon.ctl("record", "-q", tmp_path / "r", "--", "sh", "-c",
                      f"{WORKLOAD} pin {CPUS[0]} spin 2 2; exit 5")
    assert done.returncode == 5
    assert of_type(read_recording(tmp_path / "r"), "job")
    assert ctl("record", "-q", "--replay", tmp_path / "r", tmp_path / "copy").returncode == 0
    for path in tmp_path / "r", tmp_path / "copy":
        report = result(ctl("stat", "--json", "--replay", path))
        assert (report["job"]["exit_status"], report["job"]["command"][0]) == (5, "sh")
        assert report["job"]["wait_seconds"] == pytest.approx(float(done.stderr.split()[1]), rel=0.1)
        assert "pinned" in kinds(report) and report["processes"][0]["name"] == "job_workload"
    assert "job" not in result(ctl("stat", "--json", "--replay", tmp_path / "r", "--since", "1s"))


@needs_root
def test_a_hosts_tasks_share_one_recording(daemon, tmp_path):
    argv = daemon.ctl_argv("record", "--per-host", tmp_path / "run", "--", "sh", "-c")
    tasks = [subprocess.Popen([*argv, f"{WORKLOAD} threads 1 200 1; sleep {seconds}"]) for seconds in (1, 2,
                                                                                                       1)]
    assert [task.wait(PATIENCE) for task in tasks] == [0, 0, 0]
    assert [path.name for path in (tmp_path / "run").iterdir()] == [f"{os.uname().nodename}.zst"]
    report = result(ctl("report", "--json", tmp_path / "run"))
    assert report["job"]["cpu_seconds"] == pytest.approx(0.6, abs=0.1) and report["seconds"] >= 2


def test_a_host_without_a_daemon_still_runs_its_tasks(tmp_path):
    for folder in tmp_path / "run", "/dev/null/run":
        done = ctl("record", "--per-host", "--mpi", folder, "--", "sh", "-c", "echo out; exit 6")
        assert (done.returncode, done.stdout) == (6, "out\n") and "the command runs without" in done.stderr
