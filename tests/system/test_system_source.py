"""The `system` source: on the live kernel, on captured machines, and on one that the tests make up."""
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import find, needs_root, shared_data, wait_for

FAST = {"sampling.period": "100ms"}
CAPTURES = {  # sockets, cores and CPUs online, as hwloc counts them
    "128arm-2pa2n8cluster4co.tar.bz2": (2, 128, 128),
    "16em64t-4s2c2t-offlines.tar.bz2": (4, 7, 12),
    "20em64t-hybrid-1p6c2t+2ca4co1t.tar.bz2": (1, 14, 20),
    "2pa-pcidomain32bits.tar.bz2": (2, 2, 2),
    "32intel64-2p8co2t+8ve.tar.bz2": (2, 16, 32),
    "48amd64-4pa2n6c-sparse.tar.bz2": (4, 48, 48),
    "memorysidecaches.tar.bz2": (2, 40, 80),
    "offline-cpu0-node0.tar.bz2": (2, 17, 17),
    "x86_64-64cpu-linux6.2.tar.gz": (1, 4, 8),
    "x86_64-epyc_7451.tar.gz": (2, 48, 96),
}
QUICK_CAPTURES = ("16em64t", "20em64t", "offline-cpu0")


class Machine:
    """One socket: a core with CPUs 0 and 1, and one with CPU 2."""

    def __init__(self, root):
        self.root = root
        self.write("sys/devices/system/cpu/online", "0-2")
        for cpu, siblings in enumerate(["0-1", "0-1", "2"]):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", siblings)
        self.cpus(*[(1000, 0, 0, 1000, 100)] * 3)

    def write(self, path, text):
        """In place and in one piece, since the daemon keeps its files open."""
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b", buffering=0) as file:
            file.write(f"{text}\n".encode().ljust(path.stat().st_size, b"\n"))

    def cpus(self, *times):
        """User, nice, system, idle and iowait of each CPU, or None for one that is offline."""
        self.write("proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\n" + "\n".join(
            f"cpu{cpu} {' '.join(map(str, row))} 0 0 0 0 0" for cpu, row in enumerate(times) if row))

    def interfaces(self, **received):
        self.write("proc/net/dev", "Inter-|\n face |\n" + "\n".join(
            f"{name:>6}: {count}" + " 0" * 15 for name, count in received.items()))

    def sensor(self, number, name, device, **files):
        chip = self.root / "sys/devices" / device / f"hwmon/hwmon{number}"
        for file, text in {"name": name, "temp1_input": 41500, **files}.items():
            self.write(chip / file, text)
        (chip / "device").symlink_to(f"../../../{Path(device).name}")
        listing = self.root / "sys/class/hwmon"
        listing.mkdir(parents=True, exist_ok=True)
        (listing / chip.name).symlink_to(os.path.relpath(chip, listing))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def watch(daemon, metrics):
    """A subscription that has had its first sample."""
    client = daemon.connect()
    client.call("subscribe", metrics=metrics, interval=0.1, totals=True)
    client.sample()
    return client


def until(client, metric, test, **labels):
    """The next sample in which the entry passes the test."""
    def probe():
        for _ in range(20):
            sample = client.sample()
            if any(map(test, find(sample, metric, **labels))):
                return sample
    return wait_for(probe, f"{metric} {labels}")


def value(sample, metric, **labels):
    [entry] = find(sample, metric, **labels)
    return entry["value"]


def names(daemon, metric, label):
    return {entry[label] for entry in find(daemon.call("snapshot", metrics=[metric]), metric)}


def test_the_live_machine_agrees_with_the_kernel(start_daemon):
    daemon = start_daemon(["system"], FAST)
    with socket.socket(type=socket.SOCK_DGRAM) as loop:
        loop.bind(("127.0.0.1", 0))
        loop.sendto(b"x", loop.getsockname())
        assert len(daemon.wait_values("cpu_busy_ratio")) == os.sysconf("SC_NPROCESSORS_ONLN")
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        assert daemon.wait_values("memory_total_bytes")[0]["value"] == total
        lo = {"interface": "lo", "direction": "transmit"}
        daemon.wait_values("network_bytes_per_second", **lo)
        with watch(daemon, "network_bytes_per_second") as client:
            before = find(client.sample(), "network_bytes_per_second", **lo)[0]["total"]
            for _ in range(100):
                loop.sendto(bytes(10000), loop.getsockname())
            until(client, "network_bytes_per_second", lambda entry: entry["total"] >= before + 1e6, **lo)


@pytest.mark.parametrize("capture", [
    pytest.param(name, marks=() if name.startswith(QUICK_CAPTURES) else pytest.mark.slow)
    for name in CAPTURES])
def test_topology_of_a_captured_machine(start_daemon, tmp_path, capture):
    subprocess.run(["tar", "-C", tmp_path, "-xf", shared_data(f"cpu/topology/{capture}")], check=True)
    [root] = tmp_path.iterdir()
    daemon = start_daemon(["system"], FAST, sysroot=root)
    topology = wait_for(lambda: (answer := daemon.call("topology"))["cpus"] and answer)
    cpus = topology["cpus"]
    assert (len(topology["sockets"]), len({cpu["core"] for cpu in cpus}), len(cpus)) == CAPTURES[capture]
    for group, key in (("sockets", "socket"), ("nodes", "node")):
        for entry in topology[group]:
            assert entry["cpus"] == [cpu["id"] for cpu in cpus if cpu.get(key) == entry["id"]]
    types = ["performance"] * 12 + ["efficiency"] * 8 if "hybrid" in capture else [None] * len(cpus)
    assert [cpu.get("type") for cpu in cpus] == types

    if (root / "sys/devices/system/cpu/possible").exists():  # lscpu cannot do without it
        table = subprocess.check_output(["lscpu", "--sysroot", root, "-y", "-p=CPU,SOCKET,NODE"], text=True)
        assert [f"{cpu['id']},{cpu['socket']},{cpu.get('node', '')}" for cpu in cpus] == \
            [line for line in table.splitlines() if line[0] != "#"]


def test_cpu_shares_resets_and_hotplug(start_daemon, machine):
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    daemon.wait_state("system")
    with watch(daemon, "cpu_*") as client:
        # CPU 1's iowait steps back, as the kernel's does, and that is no reset.
        machine.cpus((1040, 20, 15, 1020, 105), (1050, 0, 0, 1060, 90), (1010, 0, 0, 1090, 100))
        sample = until(client, "cpu_busy_ratio", lambda entry: entry["value"], cpu="0")
        assert [entry["value"] for entry in find(sample, "cpu_busy_ratio")] == pytest.approx([0.75, 0.5, 0.1])
        assert {entry["mode"]: entry["value"] for entry in find(sample, "cpu_mode_ratio", cpu="0")} == \
            pytest.approx({"user": 0.6, "system": 0.15, "iowait": 0.05, "irq": 0, "softirq": 0, "steal": 0})
        assert value(sample, "cpu_logical_busy_ratio") == pytest.approx(0.45)
        assert value(sample, "cpu_physical_busy_ratio") == pytest.approx(0.55)
        assert find(sample, "cpu_physical_busy_ratio")[0]["estimate"]

        machine.cpus((5, 0, 0, 5, 0), (1150, 0, 0, 1060, 90), (1010, 0, 0, 1190, 100))
        sample = until(client, "cpu_busy_ratio", lambda entry: entry["value"] == 1, cpu="1")
        assert value(sample, "cpu_busy_ratio", cpu="0") is value(sample, "cpu_logical_busy_ratio") is None

    machine.write("sys/devices/system/cpu/online", "0,2")
    machine.cpus((5, 0, 0, 5, 0), None, (1010, 0, 0, 1190, 100))
    wait_for(lambda: names(daemon, "cpu_busy_ratio", "cpu") == {"0", "2"}, "CPU 1 to leave")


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


def test_sensors_of_gpus_drives_and_sleepers_are_not_read(start_daemon, machine):
    machine.sensor(0, "coretemp", "platform/coretemp.0", temp1_label="Core",
                   temp2_input=-2000, temp2_label="Core")
    machine.sensor(1, "amdgpu", "pci0000:00/0000:00:01.0")
    machine.sensor(2, "lm90", "pci0000:00/0000:00:02.0/i2c-3/3-004c")
    machine.write("sys/devices/pci0000:00/0000:00:02.0/class", "0x030000")
    machine.sensor(3, "drivetemp", "pci0000:00/0000:00:03.0/ata1/0:0:0:0")
    machine.sensor(4, "nic", "pci0000:00/0000:00:04.0/phy0")
    machine.write("sys/devices/pci0000:00/0000:00:04.0/phy0/power/runtime_status", "unsupported")
    machine.write("sys/devices/pci0000:00/0000:00:04.0/power/runtime_status", "suspended")
    machine.write("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", 2400000)
    machine.write("sys/devices/system/node/node33/meminfo", "\nNode 33 MemTotal: 2048 kB")
    daemon = start_daemon(["system"], {**FAST, "system.temperature_interval": "1s"}, sysroot=machine.root)

    assert {(entry["device"], entry["sensor"]): entry["value"]
            for entry in daemon.wait_values("temperature_celsius", chip="coretemp")} == \
        {("coretemp.0", "Core"): 41.5, ("coretemp.0", "temp2"): -2}
    assert names(daemon, "temperature_celsius", "chip") == {"coretemp", "nic"}
    wait_for(lambda: find(daemon.call("snapshot"), "temperature_celsius", chip="nic", reason="asleep"))
    machine.write("sys/devices/pci0000:00/0000:00:04.0/power/runtime_status", "active")
    assert daemon.wait_values("temperature_celsius", chip="nic")[0]["value"] == 41.5
    assert daemon.wait_values("cpu_frequency_hertz", cpu="2")[0]["value"] == 2.4e9
    assert daemon.wait_values("numa_memory_total_bytes", node="33")[0]["value"] == 2 << 20


@needs_root
def test_a_closed_sysroot_is_denied_but_has_its_topology(start_daemon, machine):
    machine.root.chmod(0o700)
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    assert "chmod" in daemon.wait_state("system", "denied")["remedy"]
    assert [cpu["core"] for cpu in wait_for(lambda: daemon.call("topology")["cpus"])] == [0, 0, 2]


def test_an_empty_sysroot_is_absent(start_daemon, tmp_path):
    tmp_path.chmod(0o755)
    daemon = start_daemon(["system"], sysroot=tmp_path)
    assert "nothing to read" in daemon.wait_state("system", "absent")["detail"]


@needs_root
@pytest.mark.slow
def test_thousands_of_interfaces_come_and_go(start_daemon):
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    daemon = start_daemon(["system"], FAST, prefix=["unshare", "--net"])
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
        if batch == "a":
            wait_for(lambda: len(followed()) == 64, "a full table")
        daemon.wait_values("network_bytes_per_second", interface="lo")
        inside("ip", "link", "delete", "group", "7")
    wait_for(lambda: followed() == {"lo"}, "the interfaces to leave")
    ever = daemon.call("history", metrics="network_drops_per_second", since=-600)
    assert len(find(ever, "network_drops_per_second")) < 70
    assert daemon.children()["system"] == worker
    assert footprint()[0] == descriptors and footprint()[1] < pages + 512
