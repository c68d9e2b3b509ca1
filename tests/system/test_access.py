"""The three tiers, through real credentials."""
import os
import re
import signal
import subprocess
import threading
import time

import pytest
from fake_host import AVAILABLE_BYTES, TOTAL_BYTES, EnergyMeter, constant_host, process_status
from harness import (BUILD, MONITOR_GID, NOBODY, ROOT, Client, RpcError, find, needs_root, refusal,
                     wait_for)

pytestmark = needs_root
DENIED = -32001
TIERS = ["closed", "public", "monitor", "admin"]
LOWEST_TIER = {
    "hello": "closed",
    **dict.fromkeys(["status", "describe", "topology", "snapshot", "history", "subscribe", "unsubscribe",
                     "tasks", "workloads", "waits", "incidents"], "public"),
    "pause": "monitor", "resume": "monitor", "events": "admin", "oa_select": "admin",
}


def allowed(client):
    def is_allowed(method):
        try:
            client.call(method)
        except RpcError as error:
            assert error.code != -32601
            return error.code != DENIED
        return True
    with client:
        return {method for method in LOWEST_TIER if is_allowed(method)}


def methods_of(tier):
    return {method for method, lowest in LOWEST_TIER.items() if TIERS.index(lowest) <= TIERS.index(tier)}


def reload_with(daemon, config):
    done = daemon.log.count("are in force")
    daemon.config.write_text(config)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.log.count("are in force") > done, "the reload")


def test_every_method_against_every_tier(start_daemon, tmp_path):
    declarations = "".join(path.read_text() for path in (ROOT / "daemon/server/methods").glob("*.c"))
    tables = re.findall(r"&table_(\w+),", (ROOT / "daemon/common/tables/list.c").read_text())
    assert {*re.findall(r'\{\s+"(\w+)",\s+RIGHT_', declarations), *tables} == set(LOWEST_TIER)
    capped = tmp_path / "public/hwmond.sock"
    daemon = start_daemon(["system"], {"access.container_socket": capped})
    assert allowed(daemon.connect()) == methods_of("admin")
    assert allowed(daemon.monitor()) == methods_of("monitor")
    assert allowed(daemon.connect(MONITOR_GID)) == methods_of("monitor"), "as the primary group"
    assert allowed(daemon.public()) == methods_of("public")
    assert allowed(daemon.connect(NOBODY, [0])) == methods_of("public")
    assert allowed(Client(capped)) == methods_of("public")
    with Client(capped) as root, daemon.public() as user:
        assert "capped" in refusal(root, "pause").message
        assert str(MONITOR_GID) in refusal(user, "pause").message
    assert f"uid {NOBODY} paused core" in daemon.log

    with daemon.public() as subscriber:
        subscriber.call("subscribe")
        reload_with(daemon, "[access]\npublic = no\n")
        assert len(list(iter(subscriber.receive, None))) < 20, "an old subscription ends"
    assert allowed(daemon.public()) == allowed(Client(capped)) == methods_of("closed")
    assert allowed(daemon.monitor()) == methods_of("monitor")


def test_one_callers_noise_does_not_hide_anothers_action(start_daemon):
    daemon = start_daemon([])
    with daemon.monitor() as noisy, daemon.connect() as root:
        for _ in range(30):
            noisy.call("pause")
            noisy.call("resume")
        root.call("pause", sources="gpu")
    assert "uid 0 paused gpu" in daemon.log and daemon.log.count(f"uid {NOBODY} ") < 60


def full_snapshot(client):
    return wait_for(lambda: (now := client.call("snapshot")) and
                    any(entry["value"] for entry in find(now, "memory_total_bytes")) and now)


def test_public_values_are_rounded_whole_seconds_and_capacities_stay_exact(start_daemon, tmp_path):
    daemon = start_daemon(["system"], {"sampling.period": "100ms"}, sysroot=constant_host(tmp_path))
    with daemon.public() as public, daemon.monitor() as monitor:
        coarse, fine = full_snapshot(public), full_snapshot(monitor)
        assert (coarse["interval"], coarse["time"] % 1, fine["interval"]) == (1, 0, 0.1)
        assert find(coarse, "memory_available_bytes")[0]["value"] == 12_600_000_000
        assert find(coarse, "memory_total_bytes")[0]["value"] == TOTAL_BYTES
        assert find(fine, "memory_available_bytes")[0]["value"] == AVAILABLE_BYTES
        assert public.call("subscribe", interval=0.1)["interval"] == 1
        assert public.call("history", since=-3, step=0.1)["step"] == 1
        assert monitor.call("pause", seconds=1e9)["seconds"] == 3600
        assert "connections" not in public.call("status")["daemon"]

        reload_with(daemon, "[access]\npublic_step = 10s\nmonitor_step = 1s\n")
        wait_for(lambda: [client.call("snapshot")["interval"] for client in (public, monitor)] == [10, 1])


def test_tasks_shows_each_caller_their_share(start_daemon, tmp_path):
    capped = tmp_path / "hwmond.sock"
    daemon = start_daemon(["tasks"], {"access.container_socket": capped})
    uid = 62000 + os.getpid() % 1000
    loop = ["sh", "-c", "while sleep 0.2; do :; done"]
    own, foreign = (subprocess.Popen(loop, user=user, group=user, cwd="/") for user in (uid, NOBODY))
    try:
        with daemon.connect(uid) as user, daemon.monitor(uid) as monitor, Client(capped) as container:
            wait_for(lambda: {own.pid, foreign.pid} <= {row["pid"] for row in monitor.call("tasks")["tasks"]})
            listing = wait_for(lambda: (now := user.call("tasks"))["tasks"] and now)
            assert {row["uid"] for row in listing["tasks"]} == {uid}
            assert listing["count"] == len(listing["tasks"])
            assert listing["others"]["processes"] > 3
            assert not [key for key in listing["others"] if key.endswith(("_switches", "cpu_seconds"))]
            assert all(value == float(f"{value:.3g}") for value in listing["others"].values())
            assert user.call("tasks", pid=foreign.pid)["tasks"] == []
            assert {row["uid"] for row in user.call("tasks", threads=True)["tasks"]} == {uid}
            past = wait_for(lambda: user.call("tasks", time=user.call("snapshot")["time"])["tasks"])
            assert {row["uid"] for row in past} == {uid}
            assert container.call("tasks")["tasks"] == container.call("tasks", time=0)["tasks"] == []

            by_size = monitor.call("tasks", sort="rss", limit=3)
            sizes = [row["rss_bytes"] for row in by_size["tasks"]]
            assert sizes == sorted(sizes, reverse=True)
            assert by_size["others"]["processes"] == by_size["count"] - 3
    finally:
        for process in (own, foreign):
            process.kill()
            process.wait()


def test_each_process_has_only_its_own_privileges(start_daemon):
    daemon = start_daemon()
    daemon.call("snapshot")
    children = {role: process_status(pid) for role, pid in daemon.children().items()}
    assert {"server", "system", "sched"} <= set(children)
    server = children.pop("server")
    assert {server[name] for name in ("CapEff", "CapPrm", "CapBnd", "CapAmb")} == {"0" * 16}
    assert children["system"]["CapPrm"] == "0" * 16
    for status in [server, *children.values()]:
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
        assert len(set(status["Uid"].split())) == 1 and int(status["Uid"].split()[0]) not in (0, NOBODY)
    assert server["Uid"] not in {status["Uid"] for status in children.values()}


def test_daemon_without_root_serves_its_user_as_admin(start_daemon):
    daemon = start_daemon(["system"])
    daemon.stop()
    os.chown(daemon.directory, NOBODY, NOBODY)
    copy = daemon.directory / "hwmond"
    subprocess.run(["install", BUILD / "hwmond", copy], check=True)
    daemon.config.chmod(0o644)
    daemon.argv = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", copy,
                   "--socket", daemon.socket, "--config", daemon.config]
    daemon.start()
    with daemon.connect(NOBODY) as owner, daemon.connect(62000) as other:
        assert (owner.call("hello")["tier"], other.call("hello")["tier"]) == ("admin", "public")
        daemon.wait_state("system")
        assert "root" in daemon.wait_state("sched", "denied")["remedy"]


def feed_bursts(meter, stop):
    """100 J in every 10 s, all in one instant that moves about. The mean is 10 W."""
    bucket = time.time() // 10 + 1
    while not stop.wait(bucket * 10 + 3 + bucket * 1.7 % 4 - time.time()):
        meter.add(100)
        bucket += 1


def probe(client, number):
    """All the numbers about power that one round of requests yields, as (start, step, value)."""
    snapshot = client.call("snapshot", metrics="power_watts", totals=True)
    for entry in find(snapshot, "power_watts"):
        assert "total" not in entry and entry.get("coverage", 1) >= 0.8
        yield entry["time"] - entry["interval"], entry["interval"], entry["value"]
    history = client.call("history", metrics="power_watts", since=-25 - number * 0.13, until=-number * 0.07,
                          step=[0.1, 1, 3, 10, 11][number % 5], extremes=True)
    for entry in find(history, "power_watts"):
        start, step = entry.get("start", history["start"]), entry.get("step", history["step"])
        assert all(gap["from"] % 10 == gap["until"] % 10 == 0 for gap in entry["gaps"])
        for values in (entry["values"], entry["min"], entry["max"]):
            yield from ((start + i * step, step, value) for i, value in enumerate(values))
    for sample in client.notifications:
        for entry in find(sample["params"], "power_watts"):
            yield entry["time"] - entry["interval"], entry["interval"], entry["value"]
    client.notifications.clear()


@pytest.mark.release
def test_no_public_request_tells_more_than_the_ten_second_means(start_daemon, tmp_path):
    meter, stop = EnergyMeter(tmp_path), threading.Event()
    daemon = start_daemon(["power"], sysroot=tmp_path)
    monitor, clients = daemon.monitor(), [daemon.public() for _ in range(50)]
    monitor.call("subscribe", metrics="power_watts", interval=0.1)
    for client in clients[:5]:
        client.call("subscribe", metrics="power_watts", interval=0.1)
    first_bucket = (time.time() // 10 + 1) * 10
    feeder = threading.Thread(target=feed_bursts, args=(meter, stop))
    feeder.start()
    seen, statuses, exports = set(), {}, set()

    def two_buckets_were_seen():
        for number, client in enumerate(clients):
            seen.update(point for point in probe(client, number) if point[2] is not None)
            before, status, after = time.time(), client.call("status"), time.time()
            if before % 10 > 2 and before // 10 == after // 10:
                statuses.setdefault(before // 10, set()).add(str(status))
            monitor.call("hello")
            time.sleep(0.04)
        exposition = daemon.ctl("prometheus", uid=NOBODY).stdout
        exports.update(re.findall(r"^hwmond_power_watts\S* (\S+)", exposition, re.M))
        return len({start for start, step, _ in seen if step == 10 and start >= first_bucket}) >= 2

    try:
        wait_for(two_buckets_were_seen, timeout=90)
    finally:
        stop.set()
        feeder.join()

    fine = [entry["value"] or 0 for sample in monitor.notifications
            for entry in find(sample["params"], "power_watts")]
    assert max(fine) > 80 and sorted(fine)[len(fine) * 9 // 10] == 0, "the monitor sees the bursts"
    assert all(start % 10 == 0 and step % 10 == 0 for start, step, _ in seen)
    assert all(value == float(f"{value:.3g}") for _, _, value in seen)
    means = {(start, value) for start, step, value in seen if step == 10}
    assert len(means) == len(dict(means)), "a bucket has one value, whoever asks and whenever"
    assert all(value == pytest.approx(10, rel=0.15) for start, value in means if start >= first_bucket)
    assert max(value for _, _, value in seen) <= max(dict(means).values())
    assert exports and {float(value) for value in exports} <= set(dict(means).values())
    assert all(len(texts) == 1 for texts in statuses.values()), "status changes only with the bucket"
