"""What the counter sources read from sysfs: powercap, PCIe links and their errors."""
import itertools
import subprocess

import pytest
from harness import find, shared_data, wait_for
from pmu_machine import Machine, skylake, value, values, wait_reason


def unpack(relative, folder):
    subprocess.run(["tar", "-C", folder, "--no-same-owner", "-xf", shared_data(relative)], check=True)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    [root] = folder.iterdir()
    return root


def test_powercap_stands_in_for_perf(start_daemon, tmp_path):
    machine = Machine(tmp_path, "SKX")
    names = {"intel-rapl:0": "package-1", "intel-rapl:0:0": "dram", "intel-rapl:1": "psys",
             "intel-rapl-mmio:0": "package-0"}
    for zone, name in names.items():
        machine.write_all(f"sys/class/powercap/{zone}",
                          {"name": name, "energy_uj": 99_000_000, "max_energy_range_uj": 100_000_000})
        (tmp_path / "sys/class/powercap" / zone / "energy_uj").chmod(0o600)
    daemon = machine.start(start_daemon, ["power"])
    assert values(daemon, "power_watts", "socket", "domain") == \
        {("1", "package"): 0, ("1", "dram"): 0, ("0", "platform"): 0}
    assert "through powercap" in daemon.state("power")["detail"]

    falling = itertools.count(98_999_999, -1)

    def watts_across_a_wrap():
        machine.write("sys/class/powercap/intel-rapl:0/energy_uj", next(falling))
        return value(daemon, "power_watts", domain="package")
    wait_for(lambda: watts_across_a_wrap() == pytest.approx(1000, rel=0.1), "100 J in a tick of 100 ms")


def zones(machine, names, energy=1):
    for zone, name in names.items():
        machine.write_all(f"sys/class/powercap/{zone}",
                          {"name": name, "energy_uj": energy, "max_energy_range_uj": 262143328850})


def test_powercap_under_its_other_names(start_daemon, tmp_path):
    machine = Machine(tmp_path, "TGL")
    zones(machine, {"intel-rapl-mmio:0": "package-0", "intel-rapl-mmio:1": "psys-1"})
    assert values(machine.start(start_daemon, ["power"]), "power_watts", "socket", "domain").keys() == \
        {("0", "package"), ("0", "platform")}


def test_powercaps_placeholders_and_repeats(start_daemon, tmp_path):
    machine = Machine(tmp_path, "SKX")
    zones(machine, {"intel-rapl:0": "package-0"})
    zones(machine, {"intel-rapl:0:0": "dram", "intel-rapl:2": "package-0"}, energy=0)
    zones(machine, {"intel-rapl:1": "package-1"}, energy=2**64 - 1)
    daemon = machine.start(start_daemon, ["power"])
    wait_reason(daemon, "power_watts", "impossible", domain="dram")
    wait_reason(daemon, "power_watts", "impossible", socket="1")
    assert value(daemon, "power_watts", socket="0", domain="package") == 0


def test_powercap_spares_the_first_cpu_of_a_second_die(start_daemon, tmp_path):
    machine = Machine(tmp_path, "CLX", sockets=1)
    machine.write_all("sys/devices/system/cpu", {"cpu1/topology/die_id": 1, "isolated": 1})
    zones(machine, {"intel-rapl:0": "package-0-die-0", "intel-rapl:1": "package-0-die-1"})
    daemon = machine.start(start_daemon, ["power"])
    wait_reason(daemon, "power_watts", "disabled")
    assert "power.exclude_cpus keeps hwmond from the counters of CPUs 1;" in daemon.state("power")["detail"]


@pytest.mark.parametrize("vendor", ["AuthenticAMD", "HygonGenuine"])
def test_powercaps_one_amd_core_is_not_taken_for_all(start_daemon, tmp_path, vendor):
    machine = Machine(tmp_path, (vendor, 0x18, 1, 1), sockets=1)
    for zone, name in {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core"}.items():
        machine.write_all(f"sys/class/powercap/{zone}", {"name": name, "energy_uj": 1})
    assert values(machine.start(start_daemon, ["power"]), "power_watts", "domain").keys() == {"package"}


@pytest.mark.parametrize("capture, domains", [
    ("Thinkpad_L480_bat_busy",
     {("0", "package"), ("0", "cores"), ("0", "gpu"), ("0", "dram"), ("0", "platform")}),
    ("bigsystem", {("0", "package"), ("0", "cores"), ("1", "package"), ("1", "cores")}),
])
def test_powercap_of_real_machines(start_daemon, tmp_path, capture, domains):
    root = unpack(f"cpu/sysfs/pcp-denki-{capture}.tgz", tmp_path)
    daemon = start_daemon(["power"], {"sampling.period": "100ms"}, sysroot=root)
    assert values(daemon, "power_watts", "socket", "domain").keys() == domains


def link(speed, width, most_speed="16.0 GT/s PCIe", most_width=16):
    return {"current_link_speed": speed, "current_link_width": width, "max_link_speed": most_speed,
            "max_link_width": most_width}


def errors(correctable):
    return {"aer_dev_correctable": f"RxErr 1\nBadTLP 2\nTOTAL_ERR_COR {correctable}",
            "aer_dev_nonfatal": "DLP 0\nTOTAL_ERR_NONFATAL 3", "aer_dev_fatal": "DLP 0\nTOTAL_ERR_FATAL 0"}


def test_pcie_links_need_no_pmu_and_wake_nothing(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", flags="hypervisor")
    port = "pci0000:00/0000:00:01.0"
    machine.add_pci(port, **link("8.0 GT/s PCIe", 4))
    machine.add_pci(f"{port}/0000:01:00.0", **link("8 GT/s", 4, most_width=4), **errors(123456789),
                    numa_node=1)
    machine.add_pci(f"{port}/0000:01:00.1", **link("8 GT/s", 4), physfn="")
    machine.add_pci("pci0000:00/0000:00:02.0", **link("Unknown", 0, "Unknown", 255))
    machine.add_pci("pci0000:00/0000:00:03.0", **link("2.5 GT/s PCIe", 0))
    sleeper = "pci0000:00/0000:00:04.0"
    machine.add_pci(sleeper, **link("8 GT/s", 8), **errors(0), **{"power/runtime_status": "suspended"})
    (tmp_path / f"sys/devices/{port}/0000:01:00.0/driver").symlink_to("../../../../bus/pci/drivers/nvme")
    daemon = machine.start(start_daemon, ["uncore"])

    assert value(daemon, "pcie_link_transfers_per_second", device="0000:01:00.0") == 8e9
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:01:00.0") == 0.5
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:00:01.0") == 0.125
    assert values(daemon, "pcie_errors", "severity", device="0000:01:00.0") == \
        {"correctable": 123456789, "nonfatal": 3, "fatal": 0}
    lanes = find(daemon.call("snapshot"), "pcie_link_lanes")
    assert {entry["device"]: entry.get("reason", entry["value"]) for entry in lanes} == {
        "0000:00:01.0": 4, "0000:01:00.0": 4, "0000:00:03.0": 0, "0000:00:04.0": "asleep"}
    assert "hypervisor hides the counters" in daemon.state("uncore")["detail"]

    tree = {device["id"]: device for device in daemon.call("topology")["pcie"]}
    assert {"parent": "0000:00:01.0", "class": "060400", "driver": "nvme", "node": 1, "max_speed": 16,
            "max_width": 4}.items() <= tree["0000:01:00.0"].items()
    assert not {"max_width", "parent"} & tree["0000:00:04.0"].keys()

    machine.write(f"sys/devices/{sleeper}/power/runtime_status", "active")
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:00:04.0") == 0.25


def test_a_link_that_reads_as_all_ones_is_impossible(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4")
    machine.add_pci("pci0000:00/0000:00:01.0", **link("Unknown", 63))
    machine.add_pci("pci0000:00/0000:00:02.0", **link("16.0 GT/s PCIe", 16, most_width=1))
    daemon = machine.start(start_daemon, ["uncore"])
    wait_reason(daemon, "pcie_link_lanes", "impossible", device="0000:00:01.0")
    wait_reason(daemon, "pcie_link_capacity_ratio", "impossible")


def test_virtual_functions_are_left_out_first(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4")
    machine.add_pci("pci0001:00/0001:00:01.0", **link("8 GT/s", 4))
    devices = tmp_path / "sys/bus/pci/devices"
    for number in range(8200):
        (devices / f"0000:{number >> 8:02x}:{number >> 3 & 31:02x}.{number & 7}/physfn").mkdir(parents=True)
    daemon = machine.start(start_daemon, ["uncore"])
    assert value(daemon, "pcie_link_lanes") == 4
    assert [(cap["what"], cap["count"]) for cap in daemon.state("uncore")["left_out"]] == \
        [("PCI functions", 9)]


@pytest.mark.quick
def test_pcie_load_is_a_share_of_the_slower_end_in_each_direction(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    port, sleeper = "pci0000:17/0000:17:00.0", "pci0000:17/0000:17:01.0"
    machine.add_pci(port, **link("8 GT/s", 16, "8.0 GT/s PCIe"))
    for function in (0, 1):
        machine.add_pci(f"{port}/0000:18:00.{function}", **link("8 GT/s", 16))
    machine.add_pci(sleeper, **link("2.5 GT/s", 0), **{"power/runtime_status": "suspended"})
    capacity = 16e9 * 128 / 130
    for code, share in {0x483: 0.5, 0x1c0: 0.1, 0x183: 0.7, 0x4c0: 0.05}.items():
        machine.count("uncore_iio_1", 0, 0x70f << 36 | code, share * capacity / 4)
    daemon = machine.start(start_daemon, ["uncore"])
    assert values(daemon, "pcie_utilization_ratio", "stack", "direction", socket="0") == \
        pytest.approx({("1", "to_device"): 0.6, ("1", "from_device"): 0.75})
    wait_reason(daemon, "pcie_utilization_ratio", "unsupported", socket="1")


def test_pcie_tree_of_a_real_server(start_daemon, tmp_path):
    root = unpack("cpu/topology/32intel64-2p8co2t+8ve.tar.bz2", tmp_path)
    daemon = start_daemon(["uncore"], {"sampling.period": "100ms"}, sysroot=root)
    tree = {device["id"]: device for device in wait_for(lambda: daemon.call("topology")["pcie"])}
    folders = {path.name: path.resolve() for path in (root / "sys/bus/pci/devices").iterdir()}
    assert {name: device.get("parent") for name, device in tree.items()} == {
        name: None if path.parent.name.startswith("pci") else path.parent.name
        for name, path in folders.items()}
    assert value(daemon, "pcie_link_transfers_per_second", device="0000:1b:00.0") == 8e9
