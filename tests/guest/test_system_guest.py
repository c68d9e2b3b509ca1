"""Swap, disks, pressure and NUMA memory of a real kernel, which the host's tests may not bring about."""
import pytest
from harness import find, wait_for

pytestmark = pytest.mark.slow

MIB = 1 << 20
PRESSURE = "pressure_stall_ratio"


@pytest.fixture(scope="module", autouse=True)
def started(service):
    service.restart(["system"])
    service.wait_values(PRESSURE)


@pytest.fixture
def swapped(guest):
    """A file of 24 MiB in memory, written from a cgroup that has room for 8."""
    guest.modprobe("zram")
    guest.run("""set -e; echo 64M >/sys/block/zram0/disksize; mkswap /dev/zram0; swapon /dev/zram0
        systemd-run --scope -p MemoryMax=8M dd if=/dev/urandom of=/dev/shm/ballast bs=64K count=384""")
    yield
    guest.run("set -e; rm /dev/shm/ballast; swapoff /dev/zram0; echo 1 >/sys/block/zram0/reset")


def test_memory_and_swap_agree_with_free(guest, service, swapped):
    def agreed():
        memory, swap = [[int(word) for word in line.split()[1:]]
                        for line in guest.output("free -b").splitlines()[1:]]
        expected = {"memory_total_bytes": memory[0],
                    "memory_free_bytes": pytest.approx(memory[2], abs=4 * MIB),
                    "memory_cached_bytes": pytest.approx(memory[4], abs=MIB),
                    "memory_available_bytes": pytest.approx(memory[5], abs=4 * MIB),
                    "swap_total_bytes": swap[0], "swap_used_bytes": swap[1]}
        snapshot = service.call("snapshot", metrics=list(expected))
        served = {metric: find(snapshot, metric)[0]["value"] for metric in expected}
        print(served, expected)
        return served == expected and served
    assert 16 * MIB <= wait_for(agreed, "the figures of free")["swap_used_bytes"] <= 32 * MIB


def test_the_nodes_share_the_machines_memory(service):
    nodes = service.wait_values("numa_memory_total_bytes")
    assert [entry["node"] for entry in nodes] == ["0", "1"]
    assert sum(entry["value"] for entry in nodes) == service.wait_values("memory_total_bytes")[0]["value"]


def test_cpu_pressure_adds_up_to_the_kernels_total(guest, service):
    def mark():
        """The next whole second, and the kernel's seconds of stall so far."""
        time, stalled_us = guest.output(
            "sleep 2; date +%s; sed -n 's/^some.*total=//p' /proc/pressure/cpu; sleep 2").split()
        return int(time) + 1, int(stalled_us) / 1e6

    since, before = mark()
    guest.run("for n in 1 2; do taskset 1 timeout 3 sh -c 'while :; do :; done' & done; wait")
    until, after = mark()
    history = service.call("history", metrics=[PRESSURE], since=since, until=until, step=1)
    [entry] = find(history, PRESSURE, resource="cpu")
    assert after - before > 1
    assert sum(entry["values"]) == pytest.approx(after - before, rel=0.15)


@pytest.fixture(scope="module")
def slow_disk(guest):
    """The name of a SCSI disk that takes 50 ms over each request."""
    guest.modprobe("sd_mod", "scsi_debug")
    name = wait_for(lambda: guest.run("ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block",
                                      check=False).stdout.strip(), "the disk")
    guest.run("set -e; udevadm settle; echo 50000000 >/sys/bus/pseudo/drivers/scsi_debug/ndelay")
    yield name
    guest.run("udevadm settle")
    guest.unload("scsi_debug")


@pytest.mark.parametrize("direction, operands", [("read", "if=/dev/{} iflag=direct of=/dev/null"),
                                                 ("write", "if=/dev/zero of=/dev/{} oflag=direct")])
def test_a_disk_shows_what_dd_did(guest, service, slow_disk, direction, operands):
    labels = {"device": slow_disk, "direction": direction}
    service.wait_values("disk_bytes_per_second", **labels)
    since, until = map(int, guest.output(
        f"udevadm settle; sleep 3; date +%s; sleep 1; dd {operands.format(slow_disk)} bs=64K count=40; "
        "sleep 2; date +%s; sleep 1").split())
    history = service.call("history", metrics=["disk_*"], since=since, until=until, step=1)

    def values(metric):
        return [value for value in find(history, metric, **labels)[0]["values"] if value is not None]

    assert sum(values("disk_bytes_per_second")) == pytest.approx(40 * 65536, rel=0.1)
    assert sum(values("disk_operations_per_second")) == pytest.approx(40, rel=0.1)
    assert 0.045 <= min(values("disk_latency_seconds")) < 0.5


def test_a_sensor_behind_the_idle_smbus_controller_is_read(guest, service):
    """QEMU's chipset has EEPROMs on its SMBus, and Linux's lm75 driver takes one for a sensor."""
    controller = "/sys/bus/pci/devices/0000:00:1f.3"
    guest.modprobe("i2c_i801", "lm75")
    try:
        guest.run(f"cd {controller}/i2c-*; echo lm75 0x51 >new_device")
        wait_for(lambda: guest.read(f"{controller}/power/runtime_status") == "suspended", "the bus to idle")
        service.restart(["system"])
        assert service.wait_values("temperature_celsius", chip="lm75")[0]["device"].endswith("-0051")
    finally:
        guest.run("rmmod lm75 i2c_i801")
