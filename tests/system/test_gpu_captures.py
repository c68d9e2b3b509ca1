"""The captures of 14 real cards, all in one machine. Expected values are read from the captured files."""
import re
import subprocess

import pytest
from gpu_machine import Machine, put, values
from harness import Daemon, shared_data, wait_for

AMD = ("phoenix", "rx580", "rx6900xt", "rx7600s", "rx7800xt", "rx9070", "strixpoint", "vangogh")
INTEL = ("a380-i915", "a380-xe", "b580", "b580-6.16", "cometlake", "tigerlake")
SENSOR_NAMES = {"edge": "gpu", "pkg": "gpu", "junction": "hotspot", "mem": "memory", "vram": "memory"}
XE_GT = "device/tile0/gt0"


class Capture:
    def __init__(self, folder, address):
        self.folder, self.id = folder, address
        self.snapshot = self.listed = None

    def text(self, pattern):
        paths = list(self.folder.glob(pattern))
        return paths[0].read_text().strip("\0\n") if paths else None

    def number(self, pattern, scale=1):
        text = self.text(pattern)
        return None if text is None else pytest.approx(float(text.split()[0]) * scale, rel=1e-5)

    def value(self, metric, label=None):
        return values(self.snapshot, metric, self.id, label)


def install(source, machine, number):
    """Moves a captured card in, on a bus of its own."""
    folder = next(source.glob("card*")).rename(machine.drm / f"card{number}")
    card = Capture(folder, f"0000:{number:02x}:00.0")
    uevent = re.sub("PCI_SLOT_NAME=.*", f"PCI_SLOT_NAME={card.id}", card.text("device/uevent"))
    put(card.folder, {"device/uevent": uevent})
    return card


@pytest.fixture(scope="module")
def cards():
    archive = shared_data("gpu/sysfs-lact.tar.xz")
    with Machine() as machine:
        subprocess.run(["tar", "-xf", archive, "-C", machine.root], check=True)
        subprocess.run(["chmod", "-R", "u+w,a+rX", machine.root], check=True)
        cards = {source.name: install(source, machine, number)
                 for number, source in enumerate(sorted(machine.root.glob("sysfs-lact/*/*")), 1)}
        daemon = Daemon(["gpu"], sysroot=machine.root)
        try:
            daemon.start().wait_values("gpu_throttled_ratio", gpu=cards["strixpoint"].id)
            snapshot = wait_for(lambda: "pending" not in str(now := daemon.call("snapshot")) and now)
            listed = {gpu["id"]: gpu for gpu in daemon.call("topology")["gpus"]}
        finally:
            daemon.finish()
        for card in cards.values():
            card.snapshot, card.listed = snapshot, listed[card.id]
        yield cards


def check_any(card):
    uevent = dict(line.split("=") for line in card.text("device/uevent").splitlines())
    assert card.listed["driver"] == uevent["DRIVER"]
    assert f"{card.listed['vendor_id']}:{card.listed['device_id']}" == uevent["PCI_ID"].lower()
    assert card.listed["name"].split()[0] in ("Intel", "AMD")

    temperatures = {}
    for path in card.folder.glob("device/hwmon/*/temp*_input"):
        label = card.text(f"device/hwmon/*/{path.name.replace('input', 'label')}") or "edge"
        temperatures[SENSOR_NAMES.get(label, label)] = card.number(f"device/hwmon/*/{path.name}", 1e-3)
    assert card.value("gpu_temperature_celsius", "sensor") == temperatures
    assert card.value("gpu_fan_rpm", "fan") == {
        str(int(path.name[3]) - 1): card.number(f"device/hwmon/*/{path.name}")
        for path in card.folder.glob("device/hwmon/*/fan?_input")}

    has_link = card.text("device/current_link_speed") not in (None, "Unknown")
    for metric, name, scale in (("gpu_pcie_link_hertz", "speed", 1e9), ("gpu_pcie_link_lanes", "width", 1)):
        assert card.value(metric) == (card.number(f"device/current_link_{name}", scale) if has_link else None)


def check_amd(card):
    check_any(card)
    for metric, pattern, scale in (
            ("gpu_busy_ratio", "gpu_busy_percent", 0.01),
            ("gpu_frequency_hertz", "hwmon/*/freq1_input", 1),
            ("gpu_memory_used_bytes", "mem_info_vram_used", 1),
            ("gpu_memory_total_bytes", "mem_info_vram_total", 1),
            ("gpu_system_memory_used_bytes", "mem_info_gtt_used", 1),
            ("gpu_power_watts", "hwmon/*/power1_average", 1e-6),
            ("gpu_power_limit_watts", "hwmon/*/power1_cap", 1e-6)):
        assert card.value(metric) == card.number(f"device/{pattern}", scale), metric
    assert card.value("gpu_fan_duty_ratio", "fan").get("0") == card.number("device/hwmon/*/pwm1", 1 / 255)
    if card.text("device/hwmon/*/freq2_input"):
        assert card.value("gpu_memory_frequency_hertz") == card.number("device/hwmon/*/freq2_input")


def check_intel(card):
    check_any(card)
    for metric, name in (("gpu_frequency_hertz", "act"), ("gpu_requested_frequency_hertz", "cur"),
                         ("gpu_frequency_limit_hertz", "max")):
        path = f"gt_{name}_freq_mhz" if card.listed["driver"] == "i915" else f"{XE_GT}/freq0/{name}_freq"
        assert card.text(path) and card.value(metric) == card.number(path, 1e6), metric
    # Counters in a capture stand still.
    assert card.value("gpu_power_watts") == (0 if card.text("device/hwmon/*/energy?_input") else None)
    has_residency = card.text("gt/gt0/rc6_residency_ms") or card.text(f"{XE_GT}/gtidle/idle_residency_ms")
    assert card.value("gpu_idle_residency_ratio") == (0 if has_residency else None)


def test_every_captured_card_gives_what_its_files_hold(cards):
    assert set(cards) == {*AMD, *INTEL}
    for name, card in cards.items():
        print(name)
        (check_amd if name in AMD else check_intel)(card)

    assert {name for name in AMD if cards[name].listed["integrated"]} == {"phoenix", "strixpoint", "vangogh"}
    assert cards["a380-i915"].value("gpu_power_limit_watts") == 55
    assert cards["a380-xe"].value("gpu_power_limit_watts") == 55
    assert cards["b580"].value("gpu_power_limit_watts") == 190

    # These exist only in gpu_metrics.
    calm = {"power": 0, "current": 0, "thermal": 0, "other": 0}
    assert cards["rx9070"].value("gpu_throttled_ratio", "cause") == calm
    assert cards["rx7600s"].value("gpu_throttled_ratio", "cause") == calm
    assert cards["phoenix"].value("gpu_throttled_ratio", "cause") == {}
    assert cards["phoenix"].value("gpu_memory_frequency_hertz") is None
    assert cards["strixpoint"].value("gpu_memory_frequency_hertz") == 836e6


def test_hotspot_throttles_only_near_its_limit(start_daemon):
    """The captured RX 7600S has the hotspot's throttle bit set at 54 °C, with a limit of 100 °C."""
    archive = shared_data("gpu/sysfs-lact.tar.xz")
    with Machine() as machine:
        subprocess.run(["tar", "-xf", archive, "-C", machine.root, "--wildcards", "*/rx7600s/*"], check=True)
        subprocess.run(["chmod", "-R", "u+w,a+rX", machine.root], check=True)
        card = install(machine.root / "sysfs-lact/amd/rx7600s", machine, 1)
        table = (card.folder / "device/gpu_metrics").read_bytes()
        put(card.folder, {"device/gpu_metrics": table[:6] + bytes([99, 0]) + table[8:]})
        daemon = start_daemon(["gpu"], sysroot=machine.root)
        assert daemon.wait_values("gpu_throttled_ratio", cause="thermal")[0]["value"] == 1


def test_gpu_metrics_alone_agrees_with_the_text_files(start_daemon):
    """The two were captured moments apart, so only what changes slowly is compared."""
    archive = shared_data("gpu/sysfs-lact.tar.xz")
    with Machine() as machine:
        subprocess.run(["tar", "-xf", archive, "-C", machine.root, "--wildcards", "*/amd/*"], check=True)
        tables = sorted(machine.root.glob("sysfs-lact/amd/*/card*/device/gpu_metrics"))
        assert len(tables) == 6
        for number, table in enumerate(tables):
            machine.add_card(number, "amdgpu", f"0000:0{number}:00.0", "1002:0000",
                             {"device/gpu_metrics": table.read_bytes()})
        daemon = start_daemon(["gpu"], sysroot=machine.root)
        daemon.wait_values("gpu_power_watts")
        snapshot = daemon.call("snapshot")
        for number, table in enumerate(tables):
            card = Capture(table.parent, f"0000:0{number}:00.0")
            card.snapshot = snapshot
            assert card.value("gpu_temperature_celsius", "sensor")["gpu"] == pytest.approx(
                int(card.text("hwmon/*/temp1_input")) / 1e3, abs=0.5)
            assert card.value("gpu_power_watts") == pytest.approx(
                int(card.text("hwmon/*/power1_average")) / 1e6, abs=1)
            # One's table has no current clock, and the other's graphics block was switched off.
            if table.parents[2].name not in ("phoenix", "rx7600s"):
                assert card.value("gpu_frequency_hertz") == pytest.approx(
                    int(card.text("hwmon/*/freq1_input")), rel=0.01)
