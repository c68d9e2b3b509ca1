"""Disks and network interfaces: wrapping counters, devices under two names, and very many."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import find, needs_root, wait_for
from system_machine import FAST, Machine, left_out, names, settle, until, value, watch

MIB_SECTORS = 2048
WRAP = 1 << 32


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def reading(mib):
    """The row of a disk that has read this much."""
    return mib, mib * MIB_SECTORS, mib, 0, 0, 0, 1 if mib else 0


def totals(daemon, metric, label, **labels):
    snapshot = daemon.call("snapshot", metrics=[metric], totals=True)
    return {entry[label]: round(entry["total"]) for entry in find(snapshot, metric, **labels)}


def bytes_read(daemon):
    return totals(daemon, "disk_bytes_per_second", "device", direction="read")


def resets(daemon, metrics):
    """The series that have had a gap with the reason `reset`."""
    history = daemon.call("history", metrics=[metrics], since=-50, step=0.1)
    return {(name, entry.get("direction")) for name, entries in history["metrics"].items()
            for entry in entries if any(gap["reason"] == "reset" for gap in entry.get("gaps", []))}


def test_disks_count_whole_devices_and_a_reset_leaves_a_gap(start_daemon, machine):
    def disks(reads, sectors, milliseconds):
        machine.write("proc/diskstats", " 8 0 sda" + " 0" * 11 + "".join(
            f"\n 259 {minor} {name} {reads} 0 {sectors} {milliseconds} 1 0 8 1 0 1 1"
            for minor, name in enumerate(["loop0", "nvme0n1", "nvme0n1p1", "nvme0n10"])))

    disks(100, 1000, 100)
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    daemon.wait_values("disk_bytes_per_second")
    assert names(daemon, "disk_bytes_per_second", "device") == {"nvme0n1", "nvme0n10"}
    read = {"device": "nvme0n1", "direction": "read"}
    with watch(daemon, "disk_*") as client:
        disks(110, 3000, 150)
        sample = until(client, "disk_latency_seconds", lambda entry: entry["value"], **read)
        assert value(sample, "disk_latency_seconds", **read) == pytest.approx(0.005)
        disks(1, 8, 1)
        wait_for(lambda: any(gap["reason"] == "reset" for gap in find(
            daemon.call("history", since=-30, step=0.1), "disk_bytes_per_second", **read)[0].get("gaps", [])))
        disks(2, 16, 2)
        sample = until(client, "disk_operations_per_second", lambda entry: entry["total"] > 10.5, **read)
        assert find(sample, "disk_bytes_per_second", **read)[0]["total"] == pytest.approx(2008 * 512)


def test_counters_that_return_from_zero_make_no_spike(start_daemon, machine):
    eth0 = {"interface": "eth0", "direction": "receive"}
    machine.interfaces(eth0=10**12)
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    daemon.wait_values("network_bytes_per_second", **eth0)
    machine.interfaces(eth0=0)
    wait_for(lambda: not names(daemon, "network_bytes_per_second", "interface"), "eth0 to leave")
    machine.interfaces(eth0=10**12)
    assert daemon.wait_values("network_bytes_per_second", **eth0)
    assert find(daemon.call("snapshot", totals=True), "network_bytes_per_second", **eth0)[0]["total"] == 0


def test_interfaces_are_bounded_and_hardware_comes_first(start_daemon, machine):
    machine.interfaces(veth1=1, **{f"tun{n}": 1 for n in range(3000)}, eth0=1)
    machine.write("sys/class/net/eth0/device/uevent", "")
    daemon = start_daemon(["system"], {**FAST, "system.max_interfaces": 3}, sysroot=machine.root)
    daemon.wait_values("network_errors_per_second", interface="eth0")
    assert names(daemon, "network_errors_per_second", "interface") == {"tun0", "tun1", "eth0"}


@pytest.mark.parametrize("head, expected", [(1, {"nvme0n1": 100}), (0, {"nvme0c0n1": 60, "nvme0c1n1": 40})],
                         ids=["from-6.2", "before-6.2"])
def test_nvme_multipath_traffic_is_counted_once(start_daemon, machine, head, expected):
    def rows(turn):
        machine.disks(nvme0c0n1=reading(60 * turn), nvme0c1n1=reading(40 * turn),
                      nvme0n1=reading(100 * turn * head))

    for name, hidden in {"nvme0c0n1": 1, "nvme0c1n1": 1, "nvme0n1": 0}.items():
        machine.write(f"sys/block/{name}/hidden", hidden)
    rows(1)
    daemon = machine.start(start_daemon)
    daemon.wait_values("disk_bytes_per_second")
    rows(2)
    settle(lambda: bytes_read(daemon), {name: mib << 20 for name, mib in expected.items()})


def test_the_kernel_says_which_disks_rest_on_others(start_daemon, machine):
    for name, below in {"bcache0": "sda1", "drbd0": "dm-0", "dm-0": "sdb", "bcache1": "loop0"}.items():
        machine.write(f"sys/block/{name}/slaves/{below}/dev", "")
    machine.write("sys/class/block/sda1/partition", 1)
    machine.write("sys/block/sdb1/size", 8)  # a whole disk, whatever its name suggests
    machine.disks(**dict.fromkeys("loop0 sda sda1 sdb sdb1 dm-0 bcache0 bcache1 drbd0".split(), reading(1)))
    daemon = machine.start(start_daemon)
    settle(lambda: names(daemon, "disk_busy_ratio", "device"), {"sda", "sdb", "sdb1", "bcache1"})


@pytest.mark.quick
def test_disk_times_wrap_without_a_gap(start_daemon, machine):
    machine.disks(sda=(1000, 1000, WRAP - 100, 1000, 1000, WRAP - 6, WRAP - 1))
    daemon = machine.start(start_daemon)
    daemon.wait_values("disk_bytes_per_second")
    with watch(daemon, "disk_*") as client:
        machine.disks(sda=(1100, 1000 + 50 * MIB_SECTORS, 100, 1010, 1080, 44, 1))
        sample = until(client, "disk_latency_seconds", lambda entry: entry["value"], direction="read")
    assert value(sample, "disk_latency_seconds", direction="read") == pytest.approx(0.002)
    assert value(sample, "disk_latency_seconds", direction="write") == pytest.approx(0.005)
    assert value(sample, "disk_busy_ratio") > 0
    assert bytes_read(daemon) == {"sda": 50 << 20}
    assert not resets(daemon, "disk_*")


def test_one_odd_column_spares_its_neighbours(start_daemon, machine):
    machine.disks(sda=(1000, 1000, 90_000, 1, 8, 1, 1))
    daemon = machine.start(start_daemon)
    daemon.wait_values("disk_bytes_per_second")
    machine.disks(sda=(1100, 1000 + MIB_SECTORS, 80_000, 1, 1 << 62, 1, 1))
    settle(lambda: bytes_read(daemon), {"sda": 1 << 20})
    settle(lambda: resets(daemon, "disk_*"),
           {("disk_latency_seconds", "read"), ("disk_bytes_per_second", "write")})


def test_a_32_bit_interface_counter_wraps(start_daemon, machine):
    machine.interfaces(eth0=WRAP - 1000)
    daemon = machine.start(start_daemon)
    daemon.wait_values("network_bytes_per_second")
    machine.interfaces(eth0=500)
    settle(lambda: totals(daemon, "network_bytes_per_second", "interface", direction="receive"),
           {"eth0": 1500})


def test_topology_names_the_interfaces_that_a_total_leaves_out(start_daemon, machine):
    for path in ("eth0/device/uevent", "bond0/lower_eth0", "docker0/bridge/stp_state", "wg0/mtu"):
        machine.write(f"sys/class/net/{path}", 0)
    machine.write("sys/class/net/loop/type", 772)
    machine.interfaces(loop=1, eth0=1, bond0=1, docker0=1, wg0=1)
    daemon = machine.start(start_daemon)
    settle(lambda: daemon.call("topology").get("interfaces"),
           {"loopback": ["loop"], "stacked": ["bond0", "docker0"], "virtual": ["wg0"]})

    # What is left is like a container, where the only way out is virtual.
    machine.interfaces(loop=1, wg0=1)
    settle(lambda: daemon.call("topology")["interfaces"],
           {"loopback": ["loop"], "stacked": [], "virtual": []})


@pytest.mark.release
def test_a_big_machine_is_served_whole_by_default(start_daemon, machine):
    machine.disks(**{f"nvme{n}n1": reading(9) for n in range(1000)})
    machine.interfaces(**{f"vlan{n}": 9 for n in range(5000)})
    daemon = start_daemon(["system"], sysroot=machine.root)
    assert len(daemon.wait_values("disk_busy_ratio")) == 1000
    assert len(daemon.wait_values("network_drops_per_second")) == 5000
    assert not left_out(daemon.state("system"))


def test_new_interfaces_take_the_places_of_those_that_left(start_daemon, machine):
    machine.interfaces(**{f"vlan{n}": 9 for n in range(65)})
    daemon = machine.start(start_daemon, max_interfaces=65)
    daemon.wait_values("network_drops_per_second", interface="vlan64")
    machine.interfaces(**{f"other{n}": 9 for n in range(65)})
    settle(lambda: names(daemon, "network_drops_per_second", "interface"), {f"other{n}" for n in range(65)})
    assert not left_out(daemon.state("system"))


def test_the_cap_keeps_the_busiest_disk_and_says_what_it_left_out(start_daemon, machine):
    def rows(late_mib):
        machine.disks(sda=reading(9000), sdb=reading(8000), sdc=reading(7000), sdd=reading(late_mib))

    rows(1)
    daemon = machine.start(start_daemon, max_disks=2)
    settle(lambda: names(daemon, "disk_busy_ratio", "device"), {"sda", "sdb"})
    rows(500)
    settle(lambda: names(daemon, "disk_busy_ratio", "device"), {"sda", "sdd"})
    missing = {("disks", "system.max_disks"): 2}
    assert left_out(daemon.state("system")) == missing
    assert left_out(daemon.call("snapshot", metrics=["disk_busy_ratio"])) == missing
    assert left_out(daemon.call("history", metrics=["disk_*"], since=-5)) == missing
    assert not left_out(daemon.call("snapshot", metrics=["cpu_busy_ratio"]))

    machine.disks(sda=reading(9000))
    settle(lambda: left_out(daemon.state("system")), {})


@needs_root
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_thousands_of_interfaces_come_and_go(start_daemon):
    daemon = start_daemon(["system"], prefix=["unshare", "--net"])
    daemon.wait_values("cpu_busy_ratio")
    worker = daemon.children()["system"]

    def inside(*command, **options):
        subprocess.run(["nsenter", "-n", "-t", str(worker), *command], check=True, text=True, **options)

    def footprint():
        resident = int(Path(f"/proc/{worker}/statm").read_text().split()[1])
        return len(os.listdir(f"/proc/{worker}/fd")), resident

    def followed():
        return names(daemon, "network_drops_per_second", "interface")

    inside("ip", "link", "set", "lo", "up")
    inside("bash", "-c", "echo >/dev/udp/127.0.0.1/9")
    descriptors, pages = footprint()
    for batch in "abc":  # IPv6 makes each end send a few packets as it comes up
        inside("ip", "-batch", "-", input="".join(
            f"link add {batch}{n} group 7 type veth peer name {batch}p{n}\n"
            f"link set {batch}{n} up\nlink set {batch}p{n} up\n" for n in range(600)))
        wait_for(lambda: len(followed()) == 1201, "every interface")
        daemon.wait_values("network_bytes_per_second", interface="lo")
        inside("ip", "link", "delete", "group", "7")
    wait_for(lambda: followed() == {"lo"}, "the interfaces to leave")
    assert daemon.children()["system"] == worker
    assert footprint()[0] == descriptors and footprint()[1] < pages + 512
