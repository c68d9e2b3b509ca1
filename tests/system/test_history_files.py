"""History across restarts. Minutes and hours are tested on a simulated clock, in unit/test_archive.c."""
import os
import random
import signal
import time

import pytest
from fake_host import AVAILABLE_BYTES, constant_host, write
from harness import find, needs_root, wait_for


@pytest.fixture
def start(start_daemon, tmp_path):
    def start(cpus=1, **options):
        return start_daemon(["system"], {"history.directory": tmp_path / "state", "sampling.period": "100ms"},
                            sysroot=constant_host(tmp_path / "host", cpus), **options)
    return start


def recorded(client, step=1):
    since = -50 if step < 60 else -600
    history = client.call("history", metrics="memory_available_bytes", since=since, step=step)
    return {round(history["start"] + i * step, 1): value for entry in find(history, "memory_available_bytes")
            for i, value in enumerate(entry["values"]) if value is not None}


def history_status(daemon):
    return daemon.call("status")["daemon"]["history"]


@needs_root
def test_clean_stop_loses_nothing_and_the_policy_applies_to_old_data(start):
    daemon = start()
    seconds, tenths = wait_for(lambda: recorded(daemon)), recorded(daemon, 0.1)
    daemon.stop()
    daemon.start()
    assert seconds.items() <= recorded(daemon).items() and tenths.items() <= recorded(daemon, 0.1).items()
    with daemon.public() as public:
        assert dict.fromkeys(seconds, 12_600_000_000).items() <= recorded(public).items()
    assert history_status(daemon)["state"] == "running"


def test_kill_while_saving_leaves_the_old_file_or_the_new(start):
    daemon, dice = start(cpus=128), random.Random(1)
    first = wait_for(lambda: recorded(daemon))
    daemon.stop()
    for _ in range(5):
        daemon.start()
        assert first.items() <= recorded(daemon).items()
        assert set(recorded(daemon, 0.1).values()) == {AVAILABLE_BYTES}
        victim = daemon.children()[dice.choice(["server", "archiver"])]
        pidfd = os.pidfd_open(victim)
        daemon.process.terminate()
        time.sleep(dice.uniform(0, 0.01))
        try:
            signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        except ProcessLookupError:
            pass
        os.close(pidfd)
        daemon.stop()
    assert first.items() <= recorded(daemon.start()).items() and "set aside" not in daemon.log


def test_damaged_and_newer_files_are_set_aside(start, tmp_path):
    daemon = start()
    wait_for(lambda: recorded(daemon))
    daemon.stop()
    recent = tmp_path / "state/history/recent.hwh"
    whole = recent.read_bytes()
    newer = whole[:8] + b"\x02" + whole[9:]
    (recent.parent / "minutes-0000000060.hwh").write_bytes(newer)
    recent.write_bytes(whole[:-30])
    daemon.start().wait_values("memory_available_bytes")
    assert "2 damaged or newer files" in history_status(daemon)["detail"]
    daemon.stop()
    assert (recent.parent / "recent.hwh.damaged-1").read_bytes() == whole[:-30]
    assert (recent.parent / "minutes-0000000060.hwh.newer-1").read_bytes() == newer


def test_unusable_directory_is_reported_and_sampling_goes_on(start, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "state/history").symlink_to(tmp_path / "elsewhere")
    daemon = start()
    daemon.wait_values("memory_available_bytes")
    assert history_status(daemon)["state"] == "failed"
    assert (tmp_path / "elsewhere").stat().st_uid == os.geteuid()


@needs_root
@pytest.mark.parametrize("trouble", ["mount --bind -o ro $0 $0",
                                     "cp -a $0 $0.old; mount -t tmpfs -o size=256k full $0; "
                                     "cp -a $0.old/. $0; head -c 256k /dev/zero >$0/filler || :"],
                         ids=["read-only", "full"])
def test_a_directory_that_cannot_be_written_still_serves_what_it_holds(start, tmp_path, trouble):
    daemon = start()
    seconds = wait_for(lambda: recorded(daemon))
    daemon.stop()
    daemon = start(prefix=["unshare", "--mount", "sh", "-ec", f'{trouble}; exec "$@"', tmp_path / "state"])
    assert seconds.items() <= recorded(daemon).items()
    assert history_status(daemon)["oldest"] <= min(seconds)
    if "bind" in trouble:
        assert "Read-only file system; what it holds is served" in history_status(daemon)["detail"]


def test_status_and_history_say_what_the_memory_cap_takes(start_daemon, tmp_path):
    daemon = start_daemon(["system"], {"history.memory": "16MiB"}, sysroot=constant_host(tmp_path, 512))
    status = history_status(daemon)
    minutes = status["levels"][-1]
    assert status["shortened"] and minutes["keeps_seconds"] < minutes["wanted_seconds"] == 86400
    assert f"raise history.memory to {-(-status['wanted_memory_bytes'] // 2**20)}MiB" in status["remedy"]
    assert status["left_out"][0]["count"] == (86400 - minutes["keeps_seconds"]) / 60
    day = daemon.call("history", metrics="memory_available_bytes", since=-86400)
    assert [entry["setting"] for entry in day["left_out"]] == ["history.memory"]
    assert "left_out" not in daemon.call("history", metrics="memory_available_bytes", since=-10)


@pytest.mark.quick
def test_status_says_how_far_back_history_reaches(start):
    started, daemon = time.time(), start()
    first = min(wait_for(lambda: recorded(daemon)))
    status = history_status(daemon)
    assert started - 1 <= status["oldest"] <= first and not status["shortened"]
    assert [(level["step"], level["keeps_seconds"]) for level in status["levels"]] == [
        (1, 900), (10, 10800), (60, 86400)]


def on_full_disk(tmp_path):
    (tmp_path / "state").mkdir()
    return ["unshare", "--mount", "sh", "-c",
            'mount -t tmpfs -o size=8k full "$0" && head -c 8192 /dev/zero >"$0/filler" && exec "$@"',
            tmp_path / "state"]


@needs_root
def test_full_disk_at_a_stop_is_reported(start, tmp_path):
    daemon = start(prefix=on_full_disk(tmp_path))
    wait_for(lambda: recorded(daemon))
    daemon.stop()
    assert daemon.process.returncode == 0 and "could not be saved: No space left" in daemon.log


@needs_root
@pytest.mark.slow
def test_full_disk_shows_in_status_until_there_is_room(start, tmp_path):
    daemon = start(prefix=on_full_disk(tmp_path))
    assert "No space left" in wait_for(lambda: (now := history_status(daemon))["state"] == "failed" and now,
                                       timeout=90)["detail"]
    daemon.wait_values("memory_available_bytes")
    os.unlink(f"/proc/{daemon.process.pid}/root{tmp_path}/state/filler")
    wait_for(lambda: history_status(daemon)["state"] == "running", timeout=90)


@pytest.mark.slow
def test_kill_of_every_process_keeps_the_finished_minutes(start, tmp_path):
    daemon = start()
    minutes = wait_for(lambda: recorded(daemon, 60), timeout=130)
    wait_for(lambda: any(path.stat().st_size > 16 for path in tmp_path.glob("state/history/minutes-*")))
    time.sleep(1)
    daemon.crash()
    assert minutes.items() <= recorded(daemon.start(), 60).items()
    assert not (tmp_path / "state/history/recent.hwh").exists()


@pytest.mark.slow
def test_tasks_are_found_after_a_kill_of_every_process(start_daemon, tmp_path):
    daemon = start_daemon(["tasks"], {"history.directory": tmp_path / "state"})
    end = (time.time() + 5) // 60 * 60 + 60
    wait_for(lambda: daemon.call("tasks", limit=0)["time"] > end + 2, timeout=130)
    before = daemon.call("tasks", since=end - 60, until=end)["tasks"]
    daemon.crash()
    daemon.start()
    for when in ({"time": end - 1}, {"since": end - 3, "until": end}):
        after = daemon.call("tasks", **when)
        assert (after["time"], after["interval"]) == (end, 60)
        assert [row["pid"] for row in after["tasks"]] == [row["pid"] for row in before] != []


@pytest.mark.slow
def test_a_thousand_disks_and_five_thousand_interfaces_fit_the_defaults(start_daemon, tmp_path):
    write(constant_host(tmp_path), {
        "proc/diskstats": "".join(f"259 {n} nvme{n}n1 9 0 9 9 9 0 9 9 0 9 9\n" for n in range(1000)),
        "proc/net/dev": "a\nb\n" + "".join(
            f"vlan{n}: 9 9 0 0 0 0 0 0 9 9 0 0 0 0 0 0\n" for n in range(5000))})
    daemon = start_daemon(["system"], sysroot=tmp_path)
    assert len(daemon.wait_values("disk_bytes_per_second")) == 2000
    assert len(daemon.wait_values("network_bytes_per_second")) == 10000
    status = daemon.call("status")
    assert "left_out" not in status["sources"]["system"] and status["daemon"]["refused_series"] == 0
    assert status["daemon"]["history"]["shortened"]
    assert "history.memory" in status["daemon"]["history"]["remedy"]
