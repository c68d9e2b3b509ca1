"""The DRM worker on made-up machines: bad files, sleep, and cards that come and go."""
import os
import shutil
import struct
import subprocess
import sys
import time

import pytest
from gpu_machine import Machine, left_out, next_samples, put, values, wait_value
from harness import wait_for

AMD, XE = "0000:03:00.0", "0000:04:00.0"
FAST = {"sampling.period": "100ms"}


@pytest.fixture
def machine():
    with Machine() as machine:
        yield machine


def add_amd(machine, number=0, address=AMD, **files):
    return machine.add_card(number, "amdgpu", address, "1002:744C", {
        "device/gpu_busy_percent": 40, "device/hwmon/hwmon3/temp1_input": 51000,
        **{f"device/{name}": content for name, content in files.items()}})


def listed(daemon):
    return {gpu["id"]: gpu for gpu in daemon.call("topology")["gpus"]}


def test_without_a_gpu_the_source_is_absent(start_daemon, machine):
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    assert "no GPU" in daemon.wait_state("gpu", "absent")["detail"]
    assert daemon.call("topology")["gpus"] == []
    assert "nvml" not in daemon.children()


def test_malformed_files_give_null_and_spare_the_others(start_daemon, machine):
    card = add_amd(machine, gpu_busy_percent=140, mem_info_vram_used="12 apples", mem_info_vram_total=1 << 33,
                   mem_busy_percent="", gpu_metrics=b"\x78\x00\x01\x03cut short", current_link_speed="fast",
                   **{"hwmon/hwmon3/power1_average": -5, "hwmon/hwmon3/temp2_input": 10**30,
                      "hwmon/hwmon3/temp2_label": b'a"\xff\x1b\n'})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_memory_total_bytes", AMD, 1 << 33)
    snapshot = daemon.call("snapshot")
    for metric, reason in (("gpu_busy_ratio", "impossible"), ("gpu_power_watts", "impossible"),
                           ("gpu_memory_used_bytes", "failed"), ("gpu_memory_busy_ratio", "failed")):
        assert values(snapshot, metric, AMD) == reason, metric
    assert set(values(snapshot, "gpu_temperature_celsius", AMD, "sensor").values()) == {51, "failed"}
    assert not {"gpu_throttled_ratio", "gpu_pcie_link_hertz", "gpu_fan_rpm"} & set(snapshot["metrics"])

    put(card, {"device/gpu_busy_percent": 7})
    wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(0.07))
    (card / "device/gpu_busy_percent").unlink()
    wait_value(daemon, "gpu_busy_ratio", AMD, "absent")


def test_placeholders_are_null_and_recover(start_daemon, machine):
    """A card that has fallen off the bus answers with all ones."""
    card = add_amd(machine, mem_info_vram_used=1 << 30, mem_info_vram_total=1 << 33, current_link_width=16,
                   current_link_speed="16.0 GT/s PCIe", **{"hwmon/hwmon3/power1_average": 30 * 10**6,
                                                           "hwmon/hwmon3/freq1_input": 10**9})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_pcie_link_lanes", AMD, 16)
    put(card / "device", {
        "gpu_busy_percent": 101, "mem_info_vram_used": 1 << 34, "current_link_speed": "Unknown",
        "current_link_width": 63, "hwmon/hwmon3/temp1_input": 511000,
        "hwmon/hwmon3/power1_average": 65535 * 10**6, "hwmon/hwmon3/freq1_input": 65535 * 10**6})
    for metric in ("gpu_busy_ratio", "gpu_memory_used_bytes", "gpu_pcie_link_hertz", "gpu_pcie_link_lanes",
                   "gpu_temperature_celsius", "gpu_power_watts", "gpu_frequency_hertz"):
        wait_value(daemon, metric, AMD, "impossible")
    wait_value(daemon, "gpu_memory_total_bytes", AMD, 1 << 33)
    put(card, {"device/hwmon/hwmon3/temp1_input": 45000})
    wait_value(daemon, "gpu_temperature_celsius", AMD, 45)


def test_sensors_in_the_older_place_and_power_in_the_second_file(start_daemon, machine):
    card = machine.add_card(0, "radeon", XE, "1002:6779", {"device/name": "radeon",
                                                           "device/temp1_input": 48000})
    (card / "device/hwmon/hwmon0").mkdir(parents=True)
    (card / "device/hwmon/hwmon0/device").symlink_to("../..")
    add_amd(machine, 1, **{"hwmon/hwmon3/power1_average": "", "hwmon/hwmon3/power1_input": 12 * 10**6})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_temperature_celsius", XE, {"gpu": 48}, "sensor")
    wait_value(daemon, "gpu_power_watts", AMD, 12)


def test_pmu_on_an_isolated_cpu_stays_closed(start_daemon, machine):
    put(machine.root / "sys", {"devices/system/cpu/isolated": 1, "devices/system/cpu/online": "0-1"})
    put(machine.root / "sys/bus/event_source/devices/i915", {
        "type": 4000, "cpumask": 1, "events/rcs0-busy": "config=0x0", "format/i915_eventid": "config:0-20"})
    machine.add_card(0, "i915", "0000:00:02.0", "8086:9A49", {"gt_act_freq_mhz": 300})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_frequency_hertz", "0000:00:02.0", 300e6)
    wait_for(lambda: "gpu.exclude_cpus" in (daemon.state("gpu").get("remedy") or ""))


def test_energy_that_falls_or_leaps_makes_no_spike(start_daemon, machine):
    energy = "device/hwmon/hwmon1/energy1_input"
    card = machine.add_card(0, "i915", XE, "8086:56A5", {energy: 5 * 10**12})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_power_watts", XE, 0)
    with daemon.connect() as client:
        client.call("subscribe", metrics=["gpu_power_watts"], interval=0.1)
        seen = set()

        def saw(reason):
            seen.add(values(client.sample(), "gpu_power_watts", XE))
            return reason in seen
        for microjoules, reason in ((1000, "reset"), (9 * 10**12, "impossible"), (0, "impossible")):
            put(card, {energy: microjoules})
            wait_for(lambda: saw(reason))
    assert {value for value in seen if not isinstance(value, str)} <= {0}


def test_throttle_counts_of_an_mi300(start_daemon, machine):
    def table(power_count):
        fields = bytearray(b"\xff" * 2208)
        struct.pack_into("<HBB", fields, 0, len(fields), 1, 7)
        struct.pack_into("<5I", fields, 44, 0, power_count % 2**32, 7, 0, 0)
        return bytes(fields)

    def throttled():
        put(card, {"device/gpu_metrics": table(2**32 - 1500 + int((time.monotonic() - start) * 1000))})
        return values(daemon.call("snapshot"), "gpu_throttled_ratio", AMD, "cause")
    card, start = add_amd(machine, gpu_metrics=table(2**32 - 1500)), time.monotonic()
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_for(lambda: throttled() == {"power": 1, "thermal": 0})
    wait_value(daemon, "gpu_throttled_ratio", AMD, {"power": 0, "thermal": 0}, "cause")


@pytest.mark.parametrize("release, during_the_job", [("6.12.9-amd64", "busy"), ("6.15.0", 0)])
def test_long_job_on_xe_is_unknown_and_not_idle(start_daemon, machine, release, during_the_job):
    """Before Linux 6.15 a job's cycles show only when it ends. The GPU never enters its idle state."""
    residency, start = "device/tile0/gt0/gtidle/idle_residency_ms", time.monotonic()

    def fdinfo(cycles):
        return (f"drm-client-id:\t1\ndrm-cycles-rcs:\t{cycles}\n"
                f"drm-total-cycles-rcs:\t{int((time.monotonic() - start) * 19.2e6)}")

    def load(cycles, idling=False):
        put(machine.root, {"proc/50/fdinfo/4": fdinfo(cycles)})
        if idling:
            put(card, {residency: int((time.monotonic() - start) * 500)})
        seen.add(now := values(daemon.call("snapshot"), "gpu_busy_ratio", XE))
        return now
    put(machine.root, {"proc/sys/kernel/osrelease": release})
    card, seen = machine.add_card(0, "xe", XE, "8086:E20B", {residency: 0}), set()
    machine.add_client(50, 4, "renderD128", fdinfo(0))
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_for(lambda: load(0) == during_the_job)
    assert not {0, "busy"} - {during_the_job} & seen
    wait_for(lambda: load(60 * 19200000) == "impossible")
    wait_for(lambda: load(60 * 19200000, idling=True) == 0)
    assert 1 not in seen


def test_intel_throttles_and_the_link_of_the_cards_own_switch(start_daemon, machine):
    port = machine.root / "sys/devices/pci0000:00/0000:00:01.0"
    device = port / "0000:02:00.0/0000:03:01.0" / XE
    put(port, {"vendor": "0x1022"})
    put(device.parents[1], {"vendor": "0x8086", "current_link_speed": "16.0 GT/s PCIe",
                            "current_link_width": 8})
    put(device.parent, {"vendor": "0x8086"})
    put(device, {"uevent": f"DRIVER=xe\nPCI_ID=8086:E20B\nPCI_SLOT_NAME={XE}",
                 "current_link_speed": "2.5 GT/s PCIe", "current_link_width": 1,
                 **{f"tile0/gt0/freq0/throttle/{name}": 1
                    for name in ("status", "reason_pl2", "reason_ratl")}})
    (machine.drm / "card0").mkdir()
    (machine.drm / "card0/device").symlink_to(device)

    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_throttled_ratio", XE, {"power": 1, "current": 0, "thermal": 1, "other": 0},
               "cause")
    snapshot = daemon.call("snapshot")
    assert values(snapshot, "gpu_pcie_link_hertz", XE) == 16e9
    assert values(snapshot, "gpu_pcie_link_lanes", XE) == 8


def test_unknown_driver_is_listed_with_what_works(start_daemon, machine):
    card = machine.add_card(0, "panfrost", None, None, {"device/devfreq/fb000000.gpu/cur_freq": 800000000})
    (card / "device").rename(machine.root / "fb000000.gpu")
    (card / "device").symlink_to(machine.root / "fb000000.gpu")
    machine.add_card(1, "ast", "0000:09:00.0", "1A03:2000", {})
    machine.add_client(50, 4, "renderD128", "drm-client-id:\t14\ndrm-engine-fragment:\t0 ns")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_engine_busy_ratio", "fb000000.gpu", {"fragment": 0}, "engine")

    assert listed(daemon)["fb000000.gpu"] == {"id": "fb000000.gpu", "driver": "panfrost", "name": "panfrost",
                                              "card": "card0", "render": "renderD128", "integrated": True}
    assert listed(daemon)["0000:09:00.0"]["driver"] == "ast"
    snapshot = daemon.call("snapshot")
    assert values(snapshot, "gpu_frequency_hertz", "fb000000.gpu") == 800e6
    assert values(snapshot, "gpu_busy_ratio", "0000:09:00.0") is None


def add_instinct_node(machine):
    """A BMC, and eight GPUs that each have seven partitions. Returns the GPUs' addresses."""
    machine.add_card(0, "ast", "0000:02:00.0", "1A03:2000", {})
    addresses = [f"0000:{0x10 * gpu + 0x15:02x}:00.0" for gpu in range(8)]
    for gpu, address in enumerate(addresses):
        add_amd(machine, 1 + 8 * gpu, address, gpu_busy_percent=10 * gpu, mem_info_vram_used=gpu << 30)
        for partition in range(7):
            machine.add_partition(2 + 8 * gpu + partition, f"amdgpu_xcp{'._'[gpu % 2]}{7 * gpu + partition}")
    return addresses


@pytest.mark.quick
def test_partition_nodes_are_no_gpus(start_daemon, machine):
    addresses = add_instinct_node(machine)
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    for gpu, address in enumerate(addresses):
        wait_value(daemon, "gpu_busy_ratio", address, pytest.approx(gpu / 10))
        wait_value(daemon, "gpu_memory_used_bytes", address, gpu << 30)
    assert set(listed(daemon)) == {"0000:02:00.0", *addresses}
    assert "left_out" not in daemon.state("gpu")


def test_client_of_a_partition_counts_for_its_gpu(start_daemon, machine):
    addresses = add_instinct_node(machine)
    machine.add_client(50, 4, f"renderD{128 + 8 * 5 + 3}",
                       f"drm-client-id:\t9\ndrm-pdev:\t{addresses[5]}\ndrm-engine-dec:\t1000 ns")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    assert [entry["gpu"] for entry in daemon.wait_values("gpu_engine_busy_ratio", engine="dec")] == [
        addresses[5]]


def test_too_many_cards_lose_the_least_important_and_say_so(start_daemon, machine):
    displays = [f"0000:00:{slot:02x}.0" for slot in range(3)]
    for number, address in enumerate(displays):
        shutil.rmtree(machine.add_card(number, "udl", address, "17E9:0001", {}) / "device/drm")
    add_amd(machine, 3, "0000:01:00.1", **{"physfn/vendor": "0x1002"})
    real = {f"0000:{bus:02x}:00.0" for bus in range(2, 130)}
    for number, address in enumerate(real, 4):
        add_amd(machine, number, address)
    daemon = start_daemon(["gpu"], sysroot=machine.root)
    wait_for(lambda: len(daemon.wait_values("gpu_busy_ratio")) == len(real))
    assert set(listed(daemon)) == real
    assert left_out(daemon.state("gpu")) == {"GPUs": 4}
    assert left_out(daemon.call("snapshot", metrics=["gpu_busy_ratio"])) == {"GPUs": 4}


def test_device_with_two_cards_is_one_gpu(start_daemon, machine):
    card = add_amd(machine)
    (machine.drm / "card1").mkdir()
    (machine.drm / "card1/device").symlink_to(card / "device")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    assert [entry["gpu"] for entry in daemon.wait_values("gpu_busy_ratio")] == [AMD]
    assert listed(daemon)[AMD]["card"] == "card0"


def test_sleeping_card_is_not_read_until_it_wakes(start_daemon, machine):
    """Opening a FIFO that nobody writes would stall the card for good."""
    card = add_amd(machine, **{"power/runtime_status": "suspended"})
    add_amd(machine, 1, XE)
    machine.add_client(50, 4, "renderD128", "")
    traps = [card / "device/gpu_busy_percent", card / "device/hwmon/hwmon3/temp1_input",
             machine.root / "proc/50/fdinfo/4"]
    for trap in traps:
        trap.unlink()
        os.mkfifo(trap)
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_busy_ratio", XE, pytest.approx(0.4))
    wait_value(daemon, "gpu_busy_ratio", AMD, "asleep")
    wait_value(daemon, "gpu_suspended_ratio", AMD, 1)

    for trap in traps:
        put(trap.parent, {trap.name: 25})
    put(card, {"device/power/runtime_status": "active"})
    wait_value(daemon, "gpu_busy_ratio", AMD, 0.25)
    for awake in machine.drm.iterdir():
        put(awake, {"device/power/runtime_status": "suspended"})
    daemon.wait_state("gpu", "asleep")
    wait_value(daemon, "gpu_temperature_celsius", AMD, {"gpu": "asleep"}, "sensor")


def test_idle_card_rests_unless_it_drives_a_display_or_gets_a_client(start_daemon, machine):
    idle = {"gpu_busy_percent": 0, "power/control": "auto", "power/autosuspend_delay_ms": 600000}
    resting = add_amd(machine, **idle)
    lit = add_amd(machine, 1, XE, **idle,
                  **{"drm/card1/card1-DP-1/enabled": "enabled", "drm/card1/card1-DP-1/dpms": "On"})
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    for celsius in (31, 32):
        put(lit, {"device/hwmon/hwmon3/temp1_input": celsius * 1000})
        wait_value(daemon, "gpu_temperature_celsius", XE, {"gpu": celsius}, "sensor")
    for card in (resting, lit):
        put(card, {"device/hwmon/hwmon3/temp1_input": 33000})
    wait_value(daemon, "gpu_temperature_celsius", XE, {"gpu": 33}, "sensor")
    assert values(daemon.call("snapshot"), "gpu_temperature_celsius", AMD, "sensor")["gpu"] in (51, "idle")

    machine.add_client(50, 4, "renderD128", "drm-client-id:\t1")
    wait_value(daemon, "gpu_temperature_celsius", AMD, {"gpu": 33}, "sensor")


def test_card_that_hangs_spares_the_other_and_can_be_removed(start_daemon, machine):
    """The reading waits in the first file, a FIFO, while the card's other files go away."""
    card = add_amd(machine)
    other = add_amd(machine, 1, XE)
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(0.4))
    worker = daemon.children()["gpu"]

    fifo = machine.root / "fifo"
    os.mkfifo(fifo)
    os.link(fifo, card / "device/staged")
    (card / "device/staged").rename(card / "device/gpu_busy_percent")

    wait_value(daemon, "gpu_busy_ratio", AMD, "stalled")
    for percent in (55, 40):
        put(other, {"device/gpu_busy_percent": percent})
        wait_value(daemon, "gpu_busy_ratio", XE, pytest.approx(percent / 100))
    wait_for(lambda: "does not answer" in daemon.state("gpu")["detail"])
    shutil.rmtree(card)
    os.close(os.open(fifo, os.O_RDWR))

    wait_for(lambda: set(listed(daemon)) == {XE}, "the card to leave the topology")
    wait_value(daemon, "gpu_busy_ratio", AMD, None)
    add_amd(machine, 2, "0000:05:00.0")
    wait_value(daemon, "gpu_busy_ratio", "0000:05:00.0", pytest.approx(0.4))
    wait_value(daemon, "gpu_busy_ratio", XE, pytest.approx(0.4))
    assert daemon.children()["gpu"] == worker


def test_process_that_blocks_the_search_delays_no_sample(start_daemon, machine):
    """The kernel holds a reader of proc/PID/stat up while that process executes a program."""
    card = add_amd(machine)
    machine.add_card(1, "xe", XE, "8086:E20B", {})
    machine.add_client(50, 4, "renderD128", "")
    (machine.root / "proc/50/stat").unlink()
    os.mkfifo(machine.root / "proc/50/stat")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    for percent in (55, 65):
        put(card, {"device/gpu_busy_percent": percent})
        wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(percent / 100))
    wait_value(daemon, "gpu_busy_ratio", XE, "stalled")


def test_flood_of_descriptors_pushes_out_no_other_client(start_daemon, machine):
    add_amd(machine)
    for fd in range(300):
        machine.add_client(40, fd, "renderD128", f"drm-client-id:\t{fd + 10}")
    machine.add_client(50, 4, "renderD128", "drm-client-id:\t1\ndrm-engine-dec:\t1000 ns")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    daemon.wait_values("gpu_engine_busy_ratio", engine="dec")
    wait_for(lambda: left_out(daemon.state("gpu")) == {"GPU clients": 300 - 256})


HOARDER = """
import os, resource, sys
limit = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 10**6)
resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
for fd in range(3, limit):
    os.dup2(0, fd)
children = [os.fork() or os._exit(len(sys.stdin.read())) for _ in range(10**6 // limit - 1)]
print(flush=True)
sys.stdin.read()
for child in children:
    os.waitpid(child, 0)
"""


def test_million_descriptors_cost_no_sample_and_the_search_says_that_it_lags(start_daemon, machine):
    """They are spread over as few processes as the limit on descriptors allows."""
    add_amd(machine)
    (machine.root / "proc").rmdir()
    (machine.root / "proc").symlink_to("/proc")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    daemon.wait_values("gpu_busy_ratio")
    with subprocess.Popen([sys.executable, "-c", HOARDER], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as hoarder:
        hoarder.stdout.readline()
        samples = next_samples(daemon, 30, 0.1, "gpu_busy_ratio")
        assert sum(values(now, "gpu_busy_ratio", AMD) == pytest.approx(0.4) for now in samples) >= 26
        wait_for(lambda: "processes still to be searched for GPU clients" in left_out(daemon.state("gpu")))
