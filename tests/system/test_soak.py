"""Twenty minutes at 100 ms, with 50 pollers and process churn. HWMOND_SOAK_SECONDS changes the length."""
import contextlib
import os
import re
import subprocess
import time

import pytest
from fake_host import process_status
from harness import needs_root

SECONDS = float(os.environ.get("HWMOND_SOAK_SECONDS", 1200))
WARM_UP = 70  # each level of history but the minutes is full after a minute
MINUTE_BYTES = 128 << 10  # for one more minute of all series and tables
EVENT_BUFFER_BYTES = 1 << 20
REQUESTS = [("snapshot", {"totals": True}), ("snapshot", {"metrics": "sched_*"}), ("tasks", {"limit": 20}),
            ("history", {"metrics": "cpu_busy_ratio", "since": -300}), ("status", {})]


def poll_for(clients, seconds):
    deadline, rounds = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        for number, client in enumerate(clients):
            method, params = REQUESTS[(number + rounds) % len(REQUESTS)]
            client.call(method, **params)
        rounds += 1
        time.sleep(0.1 - time.monotonic() % 0.1)
    return rounds


def lasting_descriptors(pid):
    """The tasks source keeps files of whatever runs on the machine. Those of the dead count, as a leak."""
    targets = []
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(f"/proc/{pid}/fd/{name}"))
    return len(targets) - len({path for path in targets
                               if re.match(r"/proc/\d+", path) and os.path.exists(path)})


def measure(daemon):
    return {role: (pid, lasting_descriptors(pid), int(process_status(pid)["RssAnon"].split()[0]) * 1024)
            for role, pid in daemon.children().items()}


@needs_root
@pytest.mark.slow
@pytest.mark.alone
def test_soak(start_daemon, tmp_path):
    daemon = start_daemon(settings={"sampling.period": "100ms", "sched.events_size": "1MiB",
                                    "history.directory": tmp_path, "history.keep_seconds": "1m",
                                    "history.keep_ten_seconds": "1m"})
    clients = [(daemon.public, daemon.monitor)[n % 2](62100 + n % 5) for n in range(50)]
    churn = subprocess.Popen(["sh", "-c", "while sleep 0.02; do /bin/true; done"])
    try:
        poll_for(clients, WARM_UP)
        before, missed = measure(daemon), daemon.call("status")["daemon"]["missed_ticks"]
        rounds = poll_for(clients, SECONDS)
        after, status = measure(daemon), daemon.call("status")["daemon"]
    finally:
        churn.kill()
        churn.wait()

    ring_bytes = SECONDS / 60 * MINUTE_BYTES
    print(f"{rounds * len(clients)} requests, {status}\nbefore {before}\nafter {after}\nring {ring_bytes}")
    assert status["missed_ticks"] == missed and status["worker_restarts"] == 0
    for role, (pid, descriptors, memory) in after.items():
        assert pid == before[role][0]
        # It finds out within a second that a process has ended.
        assert descriptors <= before[role][1] + (32 if role == "sched" else 1), role
        allowed = {"server": ring_bytes, "sched": EVENT_BUFFER_BYTES}.get(role, 0)
        assert memory <= before[role][2] + allowed + 512 * 1024, role
