"""Workloads under real systemd, podman and Slurm, against the kernel's own files."""
import contextlib
import json
import re
import statistics
import time

import pytest
from harness import RpcError, wait_for
from runtimes import podman, slurm  # noqa: F401
from service import CONTAINER_SOCKET

pytestmark = pytest.mark.slow
SOURCES = ["system", "sched", "tasks", "workloads", "core", "uncore", "power", "gpu"]
SPIN = "while :; do :; done"
PIN = "for it in init.scope hwmond agent; do systemctl set-property --runtime $it AllowedCPUs=%s; done"
WORK = f"timeout 12 sh -c '{SPIN}'; touch /tmp/done-$0; exec sleep 1000"


@pytest.fixture(scope="module")
def daemon(service):
    service.restart(SOURCES)
    service.wait_state("workloads")
    return service


def now(daemon):
    """On a busy host, the worker can look stalled for a moment."""
    def probe():
        with contextlib.suppress(RpcError):
            return daemon.call("workloads")["time"]
    return wait_for(probe, "the workloads", 120)


def wait_seconds(daemon, seconds):
    until = now(daemon) + seconds
    while now(daemon) < until:
        time.sleep(0.5)
    return until


def rows(client, **params):
    return {row["name"]: row for row in client.call("workloads", **params)["workloads"]}


def amounts(client, name, since):
    """The workload's row over the steps of 10 s since that time, with amounts in place of rates."""
    until = client.call("snapshot", metrics=["memory_total_bytes"])["time"] // 10 * 10 + 10
    wait_for(lambda: client.call("snapshot", metrics=["memory_total_bytes"])["time"] >= until, "its end")
    answer = client.call("workloads", name=name, since=since // 10 * 10, until=until)
    [row] = answer["workloads"]
    seconds = answer["interval"] * answer.get("coverage", 1)
    return row | {re.sub("_per_second$|_ratio$", "", key): (value or 0) * seconds
                  for key, value in row.items() if key.endswith(("_second", "_ratio"))}


def kernels(guest, cgroup):
    text = guest.output(f"cd '/sys/fs/cgroup{cgroup}'; cat cpu.stat cpu.pressure io.stat 2>/dev/null; "
                        "echo current $(cat memory.current)")
    patterns = {"cpu_seconds": ("usage_usec ", 1e6), "throttled_seconds": ("throttled_usec ", 1e6),
                "cpu_stall": ("some .* total=", 1e6), "memory_bytes": ("current ", 1),
                "disk_read_bytes": ("rbytes=", 1), "disk_write_bytes": ("wbytes=", 1)}
    return {key: int(match[1]) / unit for key, (start, unit) in patterns.items()
            if (match := re.search(rf"{start}(\d+)", text))}


def assert_agrees(row, expected, *keys):
    print(row["name"], {key: f"{row[key] / expected[key] - 1:+.2%}" for key in keys})
    assert {key: row[key] for key in keys} == pytest.approx({key: expected[key] for key in keys}, rel=0.03)


def wait_for_file(guest, path):
    guest.run(f"until test -e {path}; do sleep 1; done", timeout=300)


@contextlib.contextmanager
def unit(guest, name, script, *properties):
    guest.run(["systemd-run", "-qG", "-u", name, *(f"-p{it}" for it in properties), "sh", "-c",
               script.replace("$", "$$"), name])
    try:
        yield f"/system.slice/{name}.service"
    finally:
        guest.run(f"systemctl stop {name}", check=False)


def test_a_service_agrees_with_its_files(guest, daemon):
    guest.modprobe("brd")
    since = now(daemon)
    disk = ("for i in $(seq 12); do dd if=/dev/zero of=/dev/ram0 bs=1M count=2 oflag=direct; "
            "dd if=/dev/ram0 of=/dev/null bs=1M count=1 iflag=direct; sleep 0.5; done 2>/dev/null & ")
    with unit(guest, "db", disk + WORK.replace("; touch", "; wait; touch"), "CPUQuota=30%", "MemoryMax=200M",
              "IOAccounting=yes") as cgroup:
        wait_for_file(guest, "/tmp/done-db")
        wait_seconds(daemon, 3)
        with daemon.public() as alice:
            row = amounts(alice, "db.service", since)
        assert_agrees(row, kernels(guest, cgroup), "cpu_seconds", "throttled_seconds", "cpu_stall",
                      "memory_bytes", "disk_read_bytes", "disk_write_bytes")
    assert (row["kind"], row["cpu_limit_seconds_per_second"], row["memory_limit_bytes"]) == \
        ("service", pytest.approx(0.3), 200 << 20)


def test_a_service_that_the_oom_killer_ends_keeps_the_kill(guest, daemon):
    since = now(daemon)
    with unit(guest, "leak", "sleep 2; exec tail /dev/zero", "MemoryMax=20M"):
        guest.run("while test -d /sys/fs/cgroup/system.slice/leak.service; do sleep 1; done")
    wait_seconds(daemon, 2)
    row = amounts(daemon, "leak.service", since)
    assert (row["oom_kills"], row["ended"]) == (1, True)


def test_containers_agree_with_their_files_and_keep_to_themselves(guest, daemon, podman):  # noqa: F811
    since = now(daemon)
    with podman.container("web", WORK, "-m", "100m") as web, \
            podman.container("notebook", WORK, user="alice") as notebook:
        wait_for_file(guest, "/srv/box/root/tmp/done-sh -a -e /srv/box/alice/tmp/done-sh")
        wait_seconds(daemon, 3)
        with daemon.public("alice") as alice, daemon.public("bob") as bob:
            for name, id, uid in ("web", web, 0), ("notebook", notebook, 1000):
                row = amounts(alice, name, since)
                assert (row["kind"], row["uid"], row["cgroup"]) == ("container", uid, podman.cgroup(id))
                assert_agrees(row, kernels(guest, row["cgroup"]), "cpu_seconds", "memory_bytes")
                assert daemon.call("tasks", workload=name)["count"] == 1
            for params in {}, {"since": since}:
                answer = json.dumps(bob.call("workloads", **params))
                assert '"web"' in answer and "notebook" not in answer and "user-1000" not in answer
        for window in [], ["--since", f"{since:.0f}"]:
            inside = podman.call("exec", "web", "hwmonctl", "--socket", CONTAINER_SOCKET, "workloads",
                                 "--json",
                                 *window)
            assert [row["name"] for row in json.loads(inside.stdout)["workloads"]] == ["web"]


def test_a_jobs_owner_reads_it_after_its_end_and_a_restart(guest, daemon, slurm):  # noqa: F811
    since = now(daemon)
    guest.run("mkfifo -m 666 /tmp/go")
    job = slurm.submit(f"timeout 15 sh -c '{SPIN}'; touch /tmp/done-job; read go </tmp/go")
    cgroup = slurm.cgroup(job)
    wait_for_file(guest, "/tmp/done-job")
    wait_seconds(daemon, 3)
    expected = kernels(guest, cgroup)
    with daemon.public("alice") as alice:
        live = amounts(alice, job, since)
    assert_agrees(live, expected, "cpu_seconds", "memory_bytes")
    guest.run("echo >/tmp/go")
    assert slurm.wait(job) == "COMPLETED"
    wait_for(lambda: job not in rows(daemon), "the job to go")
    guest.run("systemctl restart hwmond")

    done = daemon.ctl("workloads", "--json", "--since", f"{since:.0f}", job, user="alice")
    [row] = json.loads(done.stdout)["workloads"]
    assert (row["kind"], row["uid"], row["memory_limit_bytes"]) == ("job", 1000, 200 << 20)
    with daemon.public("alice") as alice:
        assert -0.3 < amounts(alice, job, since)["cpu_seconds"] - live["cpu_seconds"] < 2
    print(daemon.ctl("workloads", "--since", f"{since:.0f}", job, user="alice").stdout)
    others = daemon.ctl("workloads", "--json", "--since", f"{since:.0f}", user="bob").stdout
    assert "hwmond.service" in others and f"job_{job}" not in others


@pytest.fixture
def counters(guest, daemon):
    """CPU 0 retires 3e9 instructions a second on a socket of 2 W, and CPU 1 has twice that of everything."""
    guest.load("fake_pmu")
    daemon.restart(SOURCES)
    daemon.wait_values("cpu_instructions_per_second")
    yield
    guest.run(PIN % "")
    daemon.stop()
    guest.unload("fake_pmu")
    daemon.restart(SOURCES)


def test_shares_of_the_hardware(guest, daemon, counters):
    def machine(metric, **window):
        entries = daemon.call("history", metrics=[metric], step=1, **window)["metrics"][metric]
        return sum(sum(values) / len(values) for entry in entries
                   for values in [[value for value in entry["values"] if value is not None]])

    guest.run(PIN % "0")
    with unit(guest, "solver", SPIN, "AllowedCPUs=1", "User=alice"):
        since = wait_seconds(daemon, 3)
        window = {"since": since, "until": wait_seconds(daemon, 21)}
        answer = daemon.call("workloads", **window)
        print(daemon.ctl("workloads", "-n", 3).stdout)
        steps = daemon.call("workloads", name="solver.service", step=1, **window)["steps"]
        with daemon.public("alice") as alice, daemon.public("bob") as bob:
            own, foreign = (rows(client, **window)["solver.service"] for client in (alice, bob))
            ten = since // 10 * 10 + 10
            seconds = [rows(alice, time=ten + second)["solver.service"] for second in range(2, 9)]
    [solver] = (row for row in answer["workloads"] if row["name"] == "solver.service")
    expected = {"instructions_per_second": 6e9, "cycles_per_second": 4e9, "cpu_power_watts": 4,
                "dram_bytes_per_second": 2 * 2 * 140e6 * 64}
    exact = [row for step in steps for row in step["workloads"]
             if row["cycles_per_second"] and not {"estimate", "socket_estimate"} & set(row)]
    print(f"exact in {len(exact)} of {len(steps)} seconds; the mean is {solver['cycles_per_second']}")
    assert len(exact) >= 3
    assert_agrees({"name": "solver",
                   **{key: statistics.median(row[key] for row in exact) for key in expected}},
                  expected, *expected)
    for mean in solver, own:
        assert {key: mean[key] for key in expected} == pytest.approx(expected, rel=0.1)
    assert foreign["cpu_seconds_per_second"] > 0.9 and {foreign[key] for key in expected} == {None}
    assert len({row["cycles_per_second"] for row in seconds}) == 1  # The owner sees nothing finer than 10 s.
    for key, metric in zip(expected, ("cpu_instructions_per_second", "cpu_cycles_per_second", "power_watts",
                                      "dram_bytes_per_second")):
        parts = sum(row[key] or 0 for row in [*answer["workloads"], answer["others"]])
        assert parts == pytest.approx(machine(metric, **window), rel=0.02), key


def test_the_error_of_estimates(guest, daemon, counters):
    """perf counts each workload's instructions exactly. One of three is free to use either CPU."""
    with unit(guest, "a", SPIN, "AllowedCPUs=0"), unit(guest, "b", SPIN, "AllowedCPUs=1", "CPUWeight=300"), \
            unit(guest, "c", SPIN):
        groups = ",".join(f"system.slice/{name}.service" for name in "abc")
        text = guest.run(f"perf stat -a -x';' -e instructions --for-each-cgroup {groups} "
                         "sh -c 'date +%s.%N; sleep 20; date +%s.%N'")
        since, until = map(float, text.stdout.split())
        wait_seconds(daemon, 1)
        found = rows(daemon, since=since, until=until)
    for line in text.stderr.splitlines():
        count, _, _, cgroup = line.split(";")[:4]
        row = found[cgroup.rpartition("/")[2]]
        error = row["instructions_per_second"] * (until - since) / float(count) - 1
        print(f"{cgroup}: {error:+.1%}")
        assert row["estimate"] and abs(error) < 0.15
    assert len(text.stderr.splitlines()) == 3


def test_gpu_time_and_power(guest, daemon):
    guest.load("fake_gpu_pmu", pmu_name="i915_0000_00_05.0", render_percent=80)
    guest.load("fake_gpu", driver="i915")
    client = "exec 3<>/dev/dri/renderD128; echo %d >&3; exec sleep 1000"
    try:
        with unit(guest, "train", client % 60), unit(guest, "infer", client % 20):
            def figures():
                found = rows(daemon)
                return [found.get(f"{name}.service", {}).get(key) or 0 for name in ("train", "infer")
                        for key in ("gpu_seconds_per_second", "gpu_power_watts")]

            wait_for(lambda: figures() == pytest.approx([0.6, 18.75, 0.2, 6.25], rel=0.05), "the shares", 120)
            row = rows(daemon)["train.service"]
            [task] = daemon.call("tasks", workload="train.service")["tasks"]
            assert (row["gpus"], row["gpu_estimate"]) == ("0000:00:05.0", True)
            assert row["gpu_memory_bytes"] == task["gpu_memory_bytes"] > 0
            with daemon.public() as alice:
                assert rows(alice)["train.service"]["gpu_seconds_per_second"] is None
    finally:
        daemon.stop()
        guest.run("echo 0000:00:05.0 >/sys/bus/pci/devices/0000:00:05.0/driver/unbind", check=False)
        guest.unload("fake_gpu")
        guest.unload("fake_gpu_pmu")
