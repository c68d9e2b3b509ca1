"""The table `incidents` from a sampler to each place where users meet it."""
import csv
import json
import re
import subprocess

import pytest
from fabric_machine import incidents, pass_seconds, put
from harness import BUILD, ROOT, wait_for
from system_machine import settle

LABEL = '=A1 "x",\x1b[2J'
MODULE = 'mc0/=A1 "x",?[2J'
FLOOD = {("memory_error", MODULE, "corrected by ECC"): 3000,
         ("memory_error", "mc0", "ECC could not correct it"): 1}


def replay(path, *args):
    return subprocess.run([BUILD / "hwmonctl", "--replay", path, *args], capture_output=True, text=True)


@pytest.fixture(scope="module")
def flooded(start_shared_daemon, tmp_path_factory):
    """A daemon that has seen three seconds of errors, and a recording that was made meanwhile."""
    root, history = tmp_path_factory.mktemp("machine"), tmp_path_factory.mktemp("history")
    root.chmod(0o755)
    controller, recording = root / "sys/devices/system/edac/mc/mc0", root / "live.hwm"
    put(controller, {"ce_count": 0, "ue_count": 0, "dimm0/dimm_ce_count": 0, "dimm0/dimm_label": LABEL})
    daemon = start_shared_daemon(["health"], {"history.directory": history}, sysroot=root)
    daemon.wait_values("memory_errors")
    daemon.empty = daemon.ctl("incidents")
    with subprocess.Popen(daemon.ctl_argv("record", "--tasks", 0, recording)) as recorder:
        wait_for(recording.exists, "the recorder")
        pass_seconds(daemon, 1)
        for count in 1000, 2000, 3000:
            put(controller, {"dimm0/dimm_ce_count": count, "ce_count": count, "ue_count": count // 3000})
            wait_for(lambda: sum(incidents(daemon).values()) >= count, "the errors")
        settle(lambda: incidents(daemon), FLOOD)
        pass_seconds(daemon, 1)
        recorder.terminate()
    return daemon, recording


def test_a_flood_is_one_row_and_windows_divide_it(flooded):
    daemon, _ = flooded
    [row] = daemon.call("incidents", device="mc0/*")["incidents"]
    assert row["last_time"] >= row["time"] + 2 and row["workload"] is None
    halves = {"until": row["time"]}, {"since": row["time"]}
    assert [sum(incidents(daemon, device="mc0/*", **half).values()) for half in halves] == [1000, 2000]


def test_the_verb(flooded):
    daemon, _ = flooded
    assert (daemon.empty.returncode, daemon.empty.stdout) == (0, "")
    assert "no incidents from" in daemon.empty.stderr and "cannot see OOM kills" in daemon.empty.stderr
    assert re.search(r"memory_error +warning +mc0/=A1 .* 3000 +corrected by ECC \(over \d",
                     daemon.ctl("incidents").stdout)
    assert json.loads(daemon.ctl("incidents", "--json").stdout)["incidents"] == \
        daemon.call("incidents")["incidents"]
    rows = list(csv.DictReader(daemon.ctl("incidents", "--csv", "--sort", "count").stdout.splitlines()))
    assert [(row["device"], row["count"]) for row in rows] == [(MODULE, "3000"), ("mc0", "1")]
    assert len(daemon.ctl("incidents", "--errors", "--kind", "memory_*").stdout.splitlines()) == 2
    assert "1 more" in daemon.ctl("incidents", "--limit", 1).stderr
    wrong = daemon.ctl("incidents", "--kind", "oom")
    assert wrong.returncode == 2 and "did you mean oom_kill" in wrong.stderr


def test_doctor_and_prometheus(flooded):
    daemon, _ = flooded
    checks = [(check["verdict"], check["detail"])
              for check in json.loads(daemon.ctl("doctor", "-j").stdout)["checks"]]
    assert ("warn", "mc0 has counted 1 uncorrectable memory errors since boot") in checks
    assert any(verdict == "warn" and detail.startswith("3001 memory_error in") for verdict, detail in checks)
    text = daemon.ctl("prometheus").stdout
    assert 'hwmond_recent_incidents{kind="memory_error",severity="error",device="mc0"} 1\n' in text
    assert r'severity="warning",device="mc0/=A1 \"x\",?[2J"} 3000' in text


def test_recordings_carry_each_incident_once(flooded, tmp_path):
    daemon, live = flooded
    past, copy = tmp_path / "past.hwm", tmp_path / "copy.hwm"
    daemon.ctl("record", "--since", "-2m", past, check=True)
    assert replay(live, "record", "--since", "-2m", copy).returncode == 0
    for path in live, past, copy:
        assert json.loads(replay(path, "incidents", "--json").stdout)["incidents"] == \
            daemon.call("incidents")["incidents"], path


def test_an_older_recording_does_not_pass_for_a_healthy_one():
    answer = replay(ROOT / "tests/system/recordings/version-1.jsonl.zst", "incidents")
    assert answer.returncode == 1 and "made without incidents" in answer.stderr


def test_a_restart_keeps_them_and_adds_none(flooded):
    daemon, _ = flooded
    before = daemon.call("incidents")["incidents"]
    daemon.stop()
    daemon.start().wait_values("memory_errors")
    pass_seconds(daemon, 2)
    assert daemon.call("incidents")["incidents"] == before
