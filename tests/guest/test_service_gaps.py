"""CPU hotplug, suspend and clock steps leave a gap, never a spike, and never harm the past."""
import math

import pytest

from harness import find, wait_for
from service import Recorded

pytestmark = pytest.mark.slow

BUSY, SWITCHES = "cpu_busy_ratio", "sched_switches_per_second"


@pytest.fixture(scope="module", autouse=True)
def started(service):
    service.restart(["system", "sched"], {"sched.overhead_budget": "off"})
    service.wait_values(SWITCHES)


def now(guest):
    return float(guest.output("date +%s.%N"))


def step_clock(guest, seconds):
    guest.run(["date", "-s", f"{seconds:+} seconds"])


def kernel_switches(guest):
    return int(guest.output("grep ^ctxt /proc/stat").split()[1])


class Window:
    """The history from now on, held against the kernel's own count of switches."""

    def __init__(self, service):
        self.service = service
        self.switches = kernel_switches(service.guest)
        self.since = math.ceil(now(service.guest))

    def history(self):
        return self.service.call("history", metrics=[BUSY, SWITCHES], since=self.since, step=1)

    def wait_values(self):
        """Waits until every series has a value from after this moment."""
        moment = max(self.since, math.ceil(now(self.service.guest)))

        def recorded():
            if self.service.call("snapshot", metrics=[BUSY])["time"] <= moment:
                return False
            history = self.history()
            return all(any(value is not None for value in entry["values"][moment - history["start"]:])
                       for metric in (BUSY, SWITCHES) for entry in find(history, metric))
        wait_for(recorded, "new values")

    def assert_gap_and_no_spike(self, cpu, seconds):
        history = self.history()
        for metric in BUSY, SWITCHES:
            entries = find(history, metric, cpu=cpu)
            assert entries, metric
            for entry in entries:
                assert max(gap["until"] - gap["from"] for gap in entry["gaps"]) >= seconds, entry
        assert all(0 <= (value or 0) <= 1 for entry in find(history, BUSY) for value in entry["values"])
        counted = sum((value or 0) * (coverage or 0) for entry in find(history, SWITCHES) for value, coverage
                      in zip(entry["values"], entry.get("coverage", [1] * history["count"])))
        # The margin is for ticks that cover less than their second.
        assert 0 < counted <= 1.25 * (kernel_switches(self.service.guest) - self.switches)


@pytest.fixture
def window(service):
    window = Window(service)
    window.wait_values()
    return window


def test_cpu_offline_and_online(guest, service, window):
    def without_cpu_1():
        snapshot = service.call("snapshot", metrics=[BUSY, SWITCHES])
        return all((entry["value"] is None) == (entry["cpu"] == "1")
                   for metric in (BUSY, SWITCHES) for entry in find(snapshot, metric))

    guest.write("/sys/devices/system/cpu/cpu1/online", 0)
    try:
        guest.run("sleep 3")
        wait_for(without_cpu_1, "values for CPU 0 alone")
        assert [cpu["id"] for cpu in service.call("topology")["cpus"]] == [0]
    finally:
        guest.write("/sys/devices/system/cpu/cpu1/online", 1)
    window.wait_values()
    window.assert_gap_and_no_spike("1", 1)
    wait_for(lambda: any(entry["value"] for entry in service.wait_values(SWITCHES, cpu="1")),
             "switches on CPU 1")


def test_suspend_and_resume(guest, service, window):
    """pm_test=core does all but enter the firmware: tasks freeze, CPUs go down, the monotonic clock stops."""
    recorded, processes = Recorded(service), service.children()
    guest.load("keep_virtio")
    guest.run("""set -e; echo 4 >/sys/module/suspend/parameters/pm_test_delay
        echo core >/sys/power/pm_test; echo mem >/sys/power/state""")
    window.wait_values()
    window.assert_gap_and_no_spike("0", 2)
    recorded.assert_unchanged()
    assert service.children()["server"] == processes["server"]


def test_clock_step_back(guest, service):
    recorded = Recorded(service)
    step_clock(guest, -600)
    try:
        earlier = wait_for(lambda: (time := service.call("snapshot")["time"]) < recorded.since and time,
                           "a snapshot by the new clock")
        wait_for(lambda: service.call("snapshot")["time"] > earlier + 1, "snapshots to go on")
        service.wait_values(BUSY)
    finally:
        step_clock(guest, 600)
    Window(service).wait_values()
    recorded.assert_unchanged()
    repeated = service.call("history", metrics=[BUSY], since=earlier - 5, until=earlier + 30, step=1)
    assert all(value is None for entry in find(repeated, BUSY) for value in entry["values"])


def test_clock_step_forward(guest, service, window):
    """This one is last: setting the clock right again stops the history."""
    recorded = Recorded(service)
    step_clock(guest, 120)
    try:
        window.wait_values()
        window.assert_gap_and_no_spike("0", 118)
        recorded.assert_unchanged()
    finally:
        step_clock(guest, -120)
