"""The table of workloads, on a made-up cgroup tree. tests/guest has the kernel's own."""
import contextlib
import csv
import json
import os
import signal
import subprocess
import time

import pytest
from cgroup_machine import CgroupMachine
from harness import BUILD, RpcError, needs_root, wait_for
from pmu_machine import skylake

ALICE, BOB = 61001, 61002
MANAGER = f"/user.slice/user-{ALICE}.slice/user@{ALICE}.service"
SLURM = "/system.slice/slurmstepd.scope"
POD = "0c5d7e2a-91f4-4b6e-8a3d-5f1e2b7c9d40"
DOCKER, PODMAN, ROOTLESS, NAMELESS = (digit * 64 for digit in "abcd")
HOSTILE = "=a\"\\\x1b[2J\udcff"
pytestmark = needs_root


@pytest.fixture
def machine(tmp_path):
    return CgroupMachine(tmp_path / "root")


def rows(client, **params):
    return {row["name"]: row for row in client.call("workloads", **params)["workloads"]}


@contextlib.contextmanager
def at_once(daemon):
    """The kernel changes a cgroup's files and its ancestors' together."""
    worker = daemon.children()["cgroups"]
    time.sleep((0.3 - time.time()) % 1)
    os.kill(worker, signal.SIGSTOP)
    yield
    os.kill(worker, signal.SIGCONT)


def totals(daemon, since, name, client=None):
    """A workload's row over the window, with amounts in place of rates, once it has used a CPU."""
    def probe():
        with contextlib.suppress(RpcError):
            result = (client or daemon).call("workloads", since=since, name=name)
            seconds = result["interval"] * result.get("coverage", 1)
            return [{key.removesuffix("_per_second"): value * seconds
                     if value and key.endswith(("_per_second", "_ratio")) and "cpu_limit" not in key
                     else value for key, value in row.items()}
                    for row in result["workloads"] if row["cpu_seconds_per_second"]]
    [row] = wait_for(probe, f"the use of {name}")
    return row


def near(value):
    """A tick that a busy host delays is longer than the second that it stands for."""
    return pytest.approx(value, rel=0.3)


def test_every_runtime_names_its_workloads(machine, start_daemon):
    process = machine.process
    conmon = process(ALICE, "conmon", ["conmon", "-c", ROOTLESS, "-n", "notebook"])
    machine.make(f"/system.slice/docker-{DOCKER}.scope", process(999))
    machine.put(f"var/lib/docker/containers/{DOCKER}/config.v2.json",
                '{"Config":{"Name":"inner","Env":["A=1"]},"Name":"/web"}')
    machine.make(f"/machine.slice/libpod-{PODMAN}.scope/container", process())
    machine.put("var/lib/containers/storage/overlay-containers/volatile-containers.json",
                json.dumps([{"id": "e" * 64, "names": ["other"]}, {"id": PODMAN, "names": ["cache"]}]))
    machine.make(f"{MANAGER}/user.slice/libpod-{ROOTLESS}.scope/container", process(100000, parent=conmon))
    machine.make(f"{MANAGER}/user.slice/docker-{DOCKER}.scope", process(ALICE))
    machine.make(f"/docker/{NAMELESS}", process())
    machine.make(f"/kubepods/burstable/pod{POD}/{'f' * 64}", process(), process())
    machine.put(f"var/log/pods/shop_cart-5d9_{POD}/cart/0.log", "")
    machine.make("/qemu.slice/100.scope", process())
    machine.put("etc/pve/qemu-server/100.conf", "memory: 2048\nname: mail\n\n[before]\nname: old\n")
    machine.make(f"{SLURM}/sEKNKTV3WPV500/step_0/user/task_0",
                 process(BOB, "slurmstepd", ["slurmstepd: [1.0]"]))
    machine.make(f"{SLURM}/sEKNKTV3WPV500/step_0/slurm", process(0, "slurmstepd", ["slurmstepd: [42.0]"]))
    machine.make("/system.slice/db.service", process(70), process(71))
    machine.make("/system.slice/empty.mount")
    machine.make(f"/user.slice/user-{BOB}.slice/session-3.scope", process())
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    expected = {
        ("container", "web", 0, 1), ("container", "cache", 0, 1), ("container", "notebook", ALICE, 1),
        ("container", DOCKER[:12], ALICE, 1), ("container", NAMELESS[:12], 0, 1),
        ("pod", "shop/cart-5d9", 0, 2),
        ("vm", "mail", 0, 1), ("job", "42", BOB, 2), ("service", "db.service", 70, 2),
        ("session", "session-3.scope", BOB, 1), ("cgroup", "/", 0, 0)}

    def seen():
        return {(row["kind"], row["name"], row["uid"], row["processes"]) for row in rows(daemon).values()}

    wait_for(lambda: "web" in rows(daemon), "the names")
    assert seen() == expected
    assert set(rows(daemon, kind="container", name="[cn]*")) == {"cache", "notebook"}
    with daemon.public(ALICE) as alice, daemon.public(BOB) as bob:
        shared = {"web", "cache", NAMELESS[:12], "shop/cart-5d9", "mail", "db.service", "/"}
        assert set(rows(alice)) == shared | {"notebook", DOCKER[:12]}
        assert set(rows(bob)) == shared | {"42", "session-3.scope"}


@pytest.mark.quick
def test_figures_come_from_the_files_and_are_counted_once(machine, start_daemon):
    machine.make("/system.slice", cpu_max="50000 100000")
    db = machine.make("/system.slice/db.service", machine.process(), memory=123456789012, memory_max=1 << 40)
    machine.use(db, usage=10**12, oom_kill=5)
    bare = machine.make("/system.slice/bare.service", machine.process())
    for name in "io.stat", "memory.current", "memory.events", "io.pressure":
        (machine.mount / bare[1:] / name).unlink()
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    since = daemon.call("workloads")["time"]
    with at_once(daemon):
        machine.use(db, usage=400000, throttled=100000, oom_kill=2, high=3, max=4, pgsteal=1000, rbytes=10**6,
                    wbytes=3 * 10**6, cpu_stall=100000, memory_stall=200000, io_stall=400000)
        machine.use("/system.slice", throttled=200000)
    row = totals(daemon, since, "db.service")
    scale = 0.4 / row["cpu_seconds"]
    assert scale == near(1)
    amounts = {"throttled_seconds": 0.3, "memory_limit_hits": 7,
               "memory_reclaimed_bytes": 1000 * os.sysconf("SC_PAGESIZE"),
               "disk_read_bytes": 1e6, "disk_write_bytes": 3e6, "cpu_stall_ratio": 0.1,
               "memory_stall_ratio": 0.2,
               "io_stall_ratio": 0.4}
    assert {key: row[key] * scale for key in amounts} == pytest.approx(amounts, rel=0.01)
    assert (row["oom_kills"], row["memory_bytes"], row["memory_limit_bytes"], row["cpu_limit_seconds"]) == \
        (2, 123456789012, 1 << 40, 0.5)
    assert not any(other["cpu_seconds_per_second"] for name, other in rows(daemon, since=since).items()
                   if name != "db.service")
    unknown = rows(daemon)["bare.service"]
    for key in ("disk_read_bytes_per_second", "memory_bytes", "oom_kills", "io_stall_ratio",
                "wait_seconds_per_second", "gpu_seconds_per_second", "cpu_power_watts"):
        assert unknown[key] is None, key
    wait_for(lambda: rows(daemon)["db.service"]["cpu_seconds_per_second"] == 0, "the service to rest")


@pytest.mark.alone
@pytest.mark.release
def test_what_has_ended_keeps_its_last_second_for_its_owner_alone(machine, start_daemon, tmp_path):
    job = f"{SLURM}/job_7"
    machine.make(f"{SLURM}/system", machine.process())
    machine.make("/system.slice/idle.service", machine.process())
    (tmp_path / "history").mkdir()
    daemon = start_daemon(["workloads"], {"history.directory": tmp_path / "history"}, sysroot=machine.root)
    since = daemon.call("workloads")["time"]
    with at_once(daemon):
        machine.make(f"{job}/step_batch/slurm", machine.process(0, "slurmstepd"))
        machine.make(f"{job}/step_batch/user/task_0", machine.process(0, "slurmstepd"))
        machine.use(job, usage=800000)
        machine.make("/system.slice/blink.service")
        machine.use("/system.slice/blink.service", usage=300000, oom_kill=1)
        machine.remove("/system.slice/blink.service")
    blink = totals(daemon, since, "blink.service")
    assert (blink["cpu_seconds"], blink["oom_kills"], blink["ended"]) == (near(0.3), 1, True)
    time.sleep(2)
    machine.make(f"{job}/step_batch/user/task_0", machine.process(ALICE))
    wait_for(lambda: "7" in rows(daemon), "the job")
    with at_once(daemon):
        machine.use(job, usage=800000, wbytes=10**6, unseen=True)
        machine.remove(job)
    wait_for(lambda: "7" not in rows(daemon), "the job to go")
    daemon.stop()
    daemon.start()
    with daemon.public(ALICE) as alice, daemon.public(BOB) as bob:
        row = totals(daemon, since, "7", alice)
        assert (row["uid"], row["cpu_seconds"], row["disk_write_bytes"]) == (ALICE, near(1.6), near(1e6))
        answer = bob.call("workloads", since=since)
        assert "job_7" not in json.dumps(answer) and answer["others"]["cpu_seconds_per_second"] > 0


@pytest.mark.parametrize("held", [1.6, 3.1], ids=["late", "skipped"])
def test_what_is_used_while_the_worker_is_held_up_counts_in_full(machine, start_daemon, held):
    unit = machine.make("/system.slice/db.service", machine.process())
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    daemon.call("workloads")
    time.sleep((1 - time.time()) % 10 if time.time() % 10 > 3 else 0)
    until = time.time() // 10 * 10 + 10
    with at_once(daemon):
        machine.use(unit, usage=2000000)
        time.sleep(held)
    wait_for(lambda: daemon.call("snapshot")["time"] > until, "the step of 10 s to end")
    answer = daemon.call("workloads", name="db.service", since=until - 10, until=until)
    seconds = answer["interval"] * answer.get("coverage", 1)
    assert answer["workloads"][0]["cpu_seconds_per_second"] * seconds == pytest.approx(2, rel=0.1)


def test_beyond_the_cap_time_counts_towards_the_slice(machine, start_daemon):
    units = [machine.make(f"/a.slice/{number}.service", machine.process()) for number in range(5)]
    daemon = start_daemon(["workloads"], {"workloads.max_cgroups": 4}, sysroot=machine.root)
    since = daemon.call("workloads")["time"]
    with at_once(daemon):
        for unit in units:
            machine.use(unit, usage=100000)
    assert totals(daemon, since, "a.slice")["cpu_seconds"] == near(0.3)
    assert [entry["message"] for entry in daemon.call("workloads")["left_out"]] == \
        ["3 cgroups are left out; raise workloads.max_cgroups"]


def test_a_registry_that_hangs_holds_up_no_figure(machine, start_daemon):
    vm = machine.make("/qemu.slice/100.scope", machine.process())
    (machine.root / "etc/pve/qemu-server").mkdir(parents=True)
    os.mkfifo(machine.root / "etc/pve/qemu-server/100.conf")
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    since = daemon.call("workloads")["time"]
    with at_once(daemon):
        machine.use(vm, usage=500000)
    assert totals(daemon, since, "100")["kind"] == "vm"


@pytest.mark.quick
def test_the_verb_keeps_names_as_text(machine, start_daemon):
    machine.make(f"/{HOSTILE}", machine.process(), memory=3 << 20)
    machine.make("/.hidden", machine.process())
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    assert HOSTILE.replace("\udcff", "\ufffd") in rows(daemon)
    text = daemon.ctl("workloads", check=True).stdout
    assert "\x1b" not in text and "3.00 MiB" in text and ".hidden" in text
    table = list(csv.DictReader(daemon.ctl("workloads", "--csv", "=*", check=True).stdout.splitlines()))
    assert [(row["name"][:3], row["memory_bytes"], row["user"]) for row in table] == \
        [("'=a", str(3 << 20), "root")]
    assert json.loads(daemon.ctl("workloads", "--json", "-n", 1).stdout)["others"]["workloads"] == 2
    assert "--since finds" in daemon.ctl("workloads", "nothing").stderr
    wrong = daemon.ctl("workloads", "--kind", "docker")
    assert wrong.returncode == 2 and "container" in wrong.stderr


def test_a_recording_carries_workloads(machine, start_daemon, tmp_path):
    machine.make("/system.slice/db.service", machine.process(), memory=5 << 20)
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    daemon.ctl("record", "--duration", "2s", tmp_path / "saved.zst", check=True)
    done = subprocess.run([BUILD / "hwmonctl", "--replay", tmp_path / "saved.zst", "workloads", "--json",
                           "db*"],
                          capture_output=True, check=True)
    assert json.loads(done.stdout)["workloads"] == [rows(daemon)["db.service"]]


def test_a_recording_of_the_past_keeps_every_second_around_a_gap(machine, start_daemon, tmp_path):
    machine.make("/system.slice/db.service", machine.process())
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    daemon.call("workloads")
    with at_once(daemon):
        time.sleep(2)
    until = (time.time() + 2) // 10 * 10 + 10
    wait_for(lambda: daemon.call("snapshot")["time"] > until, "the step of 10 s to end")
    window, path = {"since": until - 20, "until": until}, tmp_path / "gap.zst"
    daemon.ctl("record", "--since", f"@{until - 20}", "--until", f"@{until}", path, check=True)
    lines = map(json.loads, subprocess.check_output(["zstd", "-dc", path]).splitlines())
    saved = [(line["result"]["time"], line["result"]["interval"])
             for line in lines if line["type"] == "workloads"]
    assert saved == [(step["time"], 1) for step in daemon.call("workloads", step=1, **window)["steps"]]


def test_shares_add_up_to_the_machine_and_are_sensitive(machine, start_daemon):
    mine = machine.make(f"{MANAGER}/app.slice/solver.service", machine.process(ALICE))
    system = machine.make("/system.slice/db.service", machine.process())
    daemon = skylake(machine.root).start(start_daemon, ["workloads", "core", "uncore"])
    metrics = {"instructions_per_second": "cpu_instructions_per_second",
               "cycles_per_second": "cpu_cycles_per_second",
               "dram_bytes_per_second": "dram_bytes_per_second"}
    totals = {key: sum(entry["value"] for entry in daemon.wait_values(metric)) for key,
              metric in metrics.items()}

    def busy_second():
        with at_once(daemon):
            machine.use(mine, usage=3000000)
            machine.use(system, usage=1000000)
        time.sleep((0.25 - time.time()) % 1)
        answer = daemon.call("workloads")
        return all(row["cycles_per_second"] for row in answer["workloads"] if row["name"] != "/") and answer

    answer = wait_for(busy_second, "shares")
    found = {row["name"]: row for row in answer["workloads"]}
    for key, total in totals.items():
        assert sum(row[key] for row in found.values()) == pytest.approx(total, rel=0.05)
        assert found["solver.service"][key] == pytest.approx(3 * found["db.service"][key], rel=0.001)
    assert found["solver.service"]["estimate"] and found["solver.service"]["socket_estimate"]
    with daemon.public(ALICE) as alice:
        seen = rows(alice, time=answer["time"])
    assert seen["solver.service"]["cpu_seconds_per_second"] > 1
    for key in metrics:
        assert seen["db.service"][key] is None
        assert seen["solver.service"][key] != pytest.approx(found["solver.service"][key], rel=0.01)
