"""The GPU source under its unit, against a DRM driver with real runtime PM and the real perf core."""
import contextlib
import json
import re
import time

import pytest
from boards import make
from gpu_machine import left_out, values
from harness import BUILD, ROOT, wait_for

GPU = "0000:00:05.0"
DEVICE = f"/sys/bus/pci/devices/{GPU}"
MIB = 1 << 20


class Card:
    def __init__(self, guest):
        self.guest = guest

    def count(self, name, module="fake_gpu"):
        return int(self.guest.read(f"/sys/module/{module}/parameters/{name}"))

    def set(self, name, value, module="fake_gpu"):
        self.guest.write(f"/sys/module/{module}/parameters/{name}", str(value))

    def wait_suspended(self):
        wait_for(lambda: self.guest.read(f"{DEVICE}/power/runtime_status").strip() == "suspended",
                 "the card to suspend")

    @contextlib.contextmanager
    def client(self, user, percent, then=""):
        """A shell with the card open on descriptor 3. It takes further loads on its input."""
        script = (f"exec 3<>/dev/dri/renderD128; echo {percent} >&3; {then} echo $$;"
                  " while read load; do echo $load >&3; done")
        with self.guest.spawn(script, user) as shell:
            shell.client_pid = int(shell.read_line())
            yield shell


@pytest.fixture(scope="module")
def daemon(service):
    """Started without a GPU, so that every card arrives at run time."""
    service.restart(["gpu", "tasks"])
    return service


@pytest.fixture
def plug(guest, daemon):
    with contextlib.ExitStack() as stack:
        def plug(driver, pmu=None, **parameters):
            if pmu is not None:
                guest.load("fake_gpu_pmu", pmu_name=f"{driver}_{GPU.replace(':', '_')}", **pmu)
                stack.callback(guest.unload, "fake_gpu_pmu")
            guest.load("fake_gpu", driver=driver, **parameters)
            stack.callback(unplug)
            guest.run("udevadm settle; chmod 666 /dev/dri/renderD128")
            wait_for(lambda: daemon.call("topology")["gpus"], "the card to be listed")
            return Card(guest)

        def unplug():
            guest.run(f"echo {GPU} >{DEVICE}/driver/unbind", check=False)
            wait_for(lambda: not daemon.call("topology")["gpus"], "the card to leave the topology")
            guest.unload("fake_gpu")
        yield plug


def wait_value(daemon, metric, expected, label=None, user="bob"):
    """Asks as an ordinary user, since root's questions count as watching."""
    def probe():
        snapshot = client.call("snapshot", metrics=["gpu_*"])
        print(metric, values(snapshot, metric, GPU, label))
        return values(snapshot, metric, GPU, label) == expected and snapshot
    with daemon.connect(user) as client:
        return wait_for(probe, f"{metric} to be {expected}")


def near(expected):
    return pytest.approx(expected, abs=0.02)


def gpu_users(client):
    return {row["pid"]: row for row in client.call("tasks", sort="gpu")["tasks"] if "gpus" in row}


def test_i915_agrees_with_intel_gpu_top(guest, daemon, plug):
    card = plug("i915", pmu={"render_percent": 35, "video_percent": 60, "semaphore_percent": 5,
                             "rc6_percent": 20, "actual_mhz": 950})
    snapshot = wait_value(daemon, "gpu_power_watts", pytest.approx(25, rel=0.05), user="root")
    assert values(snapshot, "gpu_memory_total_bytes", GPU) == 6144 * MIB
    assert values(snapshot, "gpu_memory_used_bytes", GPU) == 512 * MIB
    assert values(snapshot, "gpu_temperature_celsius", GPU, "sensor") == {"gpu": 47}
    assert values(snapshot, "gpu_busy_ratio", GPU) == near(0.6)

    # Its first sample covers next to no time.
    with guest.spawn(["intel_gpu_top", "-J", "-s", "1000"]) as tool:
        lines = []
        while sum(line.startswith("}") for line in lines) < 2:
            lines.append(tool.read_line())
    real = json.loads(re.findall(r"^\{.*?^\}", "\n".join(lines), re.M | re.S)[1])
    with card.client("alice", 30) as client, daemon.public("alice") as alice:
        wait_for(lambda: gpu_users(alice).get(client.client_pid, {}).get("gpu_busy_ratio") == near(0.3))
        stand_in = daemon.ctl("intel-gpu-top", "-J", "-n", "1", "--dialect", "1.27", user="alice")
    ours = json.loads(stand_in.stdout)

    assert real["engines"]["Video/0"]["busy"] == pytest.approx(60, abs=2)
    assert list(ours["engines"]) == list(real["engines"])
    for name, engine in real["engines"].items():
        assert ours["engines"][name] == pytest.approx(engine, abs=2), name
    assert ours["rc6"] == pytest.approx(real["rc6"], abs=2)
    for group in ("frequency", "interrupts"):
        assert ours[group] == pytest.approx(real[group], rel=0.02)
    (shown,) = ours["clients"].values()
    assert shown["pid"] == str(client.client_pid)
    assert float(shown["engine-classes"]["Render/3D"]["busy"]) == pytest.approx(30, abs=2)


def test_users_see_their_own_clients_once_and_the_card_can_go_mid_read(guest, daemon, plug):
    card = plug("fake_gpu")
    duplicate_and_fork = "exec 4>&3; sleep 600 >/dev/null &"
    with card.client("alice", 40, duplicate_and_fork) as shared, card.client("bob", 25) as own:
        with daemon.public("alice") as alice, daemon.public("bob") as bob, daemon.connect() as root:
            wait_value(daemon, "gpu_busy_ratio", near(0.65))
            ((child, row),) = wait_for(lambda: gpu_users(alice)).items()
            assert row["parent_pid"] == shared.client_pid
            assert row["gpu_busy_ratio"] == near(0.4)
            assert row["gpu_memory_bytes"] == pytest.approx(16 * MIB, rel=0.01)
            assert list(gpu_users(bob)) == [own.client_pid]
            assert set(gpu_users(root)) == {child, own.client_pid}
        guest.run(f"kill {child}")

        worker = daemon.children()["gpu"]
        card.set("sensor_delay_ms", 700)
        guest.run("until [ $(cat /sys/module/fake_gpu/parameters/sensor_readers) = 1 ]; do sleep 0.1; done;"
                  f" echo {GPU} >{DEVICE}/driver/unbind")
        daemon.wait_state("gpu", "absent")
        assert daemon.children()["gpu"] == worker


def test_xe_is_measured_under_load_and_left_to_sleep_when_idle(guest, daemon, plug):
    card = plug("xe", pmu={"render_percent": 80, "video_percent": 50}, autosuspend_ms=1500)
    with card.client("alice", 50) as client:
        snapshot = wait_value(daemon, "gpu_busy_ratio", near(0.5))
        if guest.kernel.series != "6.1":
            assert values(snapshot, "gpu_memory_used_bytes", GPU) == pytest.approx(512 * MIB, rel=0.01)
        wait_for(lambda: card.count("open_events", "fake_gpu_pmu") == 0, "the PMU to be closed")

        with daemon.monitor() as watcher:
            watcher.call("subscribe", metrics=["gpu_busy_ratio"])
            wait_value(daemon, "gpu_engine_busy_ratio", near({"rcs": 0.8, "bcs": 0, "vcs": 0.25, "vecs": 0}),
                       "engine")
            client.write("0\n")
            for knob in ("render_percent", "video_percent"):
                card.set(knob, 0, "fake_gpu_pmu")
            card.wait_suspended()
            assert card.count("open_events", "fake_gpu_pmu") == 0

            accesses = card.count("accesses")
            start = wait_value(daemon, "gpu_busy_ratio", "asleep")["time"]
            wait_for(lambda: daemon.call("snapshot")["time"] >= start + 2)
            assert daemon.state("gpu")["state"] == "asleep"
            assert card.count("accesses") == accesses

        client.write("70\n")
        wait_value(daemon, "gpu_busy_ratio", near(0.7))


@pytest.mark.slow
def test_long_job_on_xe_is_unknown_until_it_ends(daemon, plug):
    card = plug("xe", counts_late=1)
    with card.client("alice", 100) as client, daemon.public("alice") as alice:
        wait_value(daemon, "gpu_busy_ratio", "busy")
        row = wait_for(lambda: gpu_users(alice).get(client.client_pid))
        assert row.get("gpu_busy_ratio") is None and row["gpu_memory_bytes"] > 0
        client.write("0\n")
        wait_value(daemon, "gpu_busy_ratio", 0)


@pytest.mark.slow
def test_process_with_a_million_descriptors_hides_no_other_client(guest, daemon, plug):
    card = plug("fake_gpu")
    guest.program("hoard_descriptors")
    with guest.spawn("prlimit --nofile=1000000 setpriv --reuid=bob hoard_descriptors") as hoarder:
        assert int(hoarder.read_line()) == 1000000
        wait_for(lambda: left_out(daemon.state("gpu")), "the search to fall behind")
        with card.client("alice", 40) as client, daemon.public("alice") as alice:
            wait_for(lambda: gpu_users(alice).get(client.client_pid, {}).get("gpu_busy_ratio") == near(0.4))
            wait_value(daemon, "gpu_busy_ratio", near(0.4))
        assert left_out(daemon.state("gpu")) and daemon.state("gpu")["state"] == "running"


@pytest.mark.slow
def test_card_that_sleeps_at_the_start_is_never_touched(daemon, plug):
    card = plug("i915", pmu={}, autosuspend_ms=300)
    with card.client("alice", 0):
        card.wait_suspended()
        accesses = card.count("accesses")
        daemon.restart(["gpu", "tasks"], {"sampling.period": "100ms"})
        wait_value(daemon, "gpu_busy_ratio", "asleep")
        time.sleep(6)
        assert card.count("accesses") == accesses


@pytest.mark.slow
def test_nvidias_driver_is_picked_up_when_it_loads_after_the_service(guest, daemon):
    library = BUILD / "tests/nvml/current/libnvidia-ml.so.1"
    make(f"B={BUILD.relative_to(ROOT)}", str(library.relative_to(ROOT)))
    steering = "/run/hwmond/nvml"
    guest.run(f"""set -e; cp {guest.put(library)} /usr/lib
        mkdir -p {steering}; echo 1 >{steering}/needs_device; install -m 666 /dev/null {steering}/calls
        systemctl set-environment NVML_STAND_IN={steering}""")
    try:
        daemon.restart(["gpu"])
        daemon.wait_state("gpu", "absent")
        guest.load("fake_nvidia")
        assert "/dev/nvidia" in daemon.wait_state("gpu", "failed")["remedy"]
        guest.run("mknod -m 666 /dev/nvidiactl c 195 255")
        wait_for(lambda: [entry["value"] for entry in daemon.wait_values("gpu_power_watts")] == [250.5, 90])
    finally:
        daemon.stop()
        guest.run(f"rm -rf {steering} /dev/nvidiactl /usr/lib/{library.name}")
        guest.run("systemctl unset-environment NVML_STAND_IN")
        guest.unload("fake_nvidia")
