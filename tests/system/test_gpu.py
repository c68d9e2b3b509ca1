"""The DRM worker on made-up machines: bad files, sleep, and cards that come and go."""
import os
import shutil

import pytest
from gpu_machine import Machine, put, values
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


def wait_value(daemon, metric, gpu, expected, label=None):
    seen = []

    def probe():
        seen[:] = [values(daemon.call("snapshot", metrics=[metric]), metric, gpu, label)]
        return seen[0] == expected
    try:
        wait_for(probe)
    except AssertionError:
        assert seen[0] == expected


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
    for metric in ("gpu_busy_ratio", "gpu_memory_used_bytes", "gpu_memory_busy_ratio", "gpu_power_watts"):
        assert values(snapshot, metric, AMD) == "failed", metric
    assert set(values(snapshot, "gpu_temperature_celsius", AMD, "sensor").values()) == {51, "failed"}
    assert not {"gpu_throttled_ratio", "gpu_pcie_link_hertz", "gpu_fan_rpm"} & set(snapshot["metrics"])

    put(card, {"device/gpu_busy_percent": 7})
    wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(0.07))
    (card / "device/gpu_busy_percent").unlink()
    wait_value(daemon, "gpu_busy_ratio", AMD, "absent")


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


def test_device_with_two_cards_is_one_gpu(start_daemon, machine):
    card = add_amd(machine)
    (machine.drm / "card1").mkdir()
    (machine.drm / "card1/device").symlink_to(card / "device")
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    assert [entry["gpu"] for entry in daemon.wait_values("gpu_busy_ratio")] == [AMD]
    assert listed(daemon)[AMD]["card"] == "card0"


def test_sleeping_card_is_not_read_until_it_wakes(start_daemon, machine):
    """Opening a FIFO that nobody writes would stop the worker, and the other card's figures with it."""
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


def test_card_removed_in_the_middle_of_a_reading_and_another_added(start_daemon, machine):
    """The worker waits in the first file, a FIFO, while the card's other files go away."""
    card = add_amd(machine)
    add_amd(machine, 1, XE)
    daemon = start_daemon(["gpu"], FAST, sysroot=machine.root)
    wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(0.4))
    worker = daemon.children()["gpu"]

    fifo = machine.root / "fifo"
    os.mkfifo(fifo)
    os.link(fifo, card / "device/staged")
    (card / "device/staged").rename(card / "device/gpu_busy_percent")

    wait_value(daemon, "gpu_busy_ratio", XE, "stalled")
    shutil.rmtree(card)
    os.close(os.open(fifo, os.O_RDWR))

    wait_for(lambda: set(listed(daemon)) == {XE}, "the card to leave the topology")
    wait_value(daemon, "gpu_busy_ratio", AMD, None)
    add_amd(machine, 2, "0000:05:00.0")
    wait_value(daemon, "gpu_busy_ratio", "0000:05:00.0", pytest.approx(0.4))
    wait_value(daemon, "gpu_busy_ratio", XE, pytest.approx(0.4))
    assert daemon.children()["gpu"] == worker
