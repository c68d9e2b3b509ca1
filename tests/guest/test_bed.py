"""The guest is the machine that the other tests take it for."""
import signal
import time

import pytest

from boards import SPARE_DEVICES
from machine import KERNEL


def test_stock_kernel_with_systemd_and_two_sockets(guest):
    assert guest.output("uname -r").startswith(KERNEL + ".")
    assert guest.read("/proc/1/comm") == "systemd"
    assert guest.read("/proc/sys/kernel/perf_event_paranoid") == "3"
    assert guest.output("cat /sys/devices/system/cpu/cpu?/topology/physical_package_id") == "0\n1"
    assert guest.read(f"/sys/bus/pci/devices/{SPARE_DEVICES[-1]}/numa_node") == "1"
    guest.run(["ls", *(f"/sys/bus/pci/devices/{address}" for address in SPARE_DEVICES)])


def test_commands_report_user_streams_and_status(guest):
    done = guest.run("id -un; wc -c; echo trouble >&2; exit 3", "alice", check=False, input="x" * 200000)
    assert (done.returncode, done.stdout, done.stderr) == (3, "alice\n200000\n", "trouble\n")
    with guest.spawn("echo ready; exec sleep 1000") as process:
        assert process.read_line() == "ready\n"
        process.signal(signal.SIGTERM)
        assert process.wait().returncode == -signal.SIGTERM
    with pytest.raises(FileNotFoundError):
        guest.connect("/run/nothing")


def test_clock_keeps_pace_with_the_hosts(guest):
    def uptime():
        return time.monotonic(), float(guest.read("/proc/uptime").split()[0]), time.monotonic()

    before = uptime()
    time.sleep(1)
    after = uptime()
    assert after[0] - before[2] - 0.05 <= after[1] - before[1] <= after[2] - before[0] + 0.05
