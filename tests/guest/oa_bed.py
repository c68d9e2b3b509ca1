"""What the tests of both OA drivers share. The figures are those that kmod/fake_oa_unit.h counts."""
import contextlib
import itertools

import pytest
from harness import find, wait_for

GPUS = ["0000:00:02.0", "0000:00:03.0", "0000:00:04.0"]
CLOCK_HZ = 900e6
SWITCH_PERIOD_NS = 20_000_000
LOAD = {"gpu_eu_active_ratio": 0.4, "gpu_eu_stall_ratio": 0.25, "gpu_oa_busy_ratio": 0.8,
        "gpu_oa_clock_hertz": CLOCK_HZ}
FAST = {"sampling.period": "100ms", "oa.hold": "1s"}
TIME_AND_CLOCKS = {"GpuTime": ("ns", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV"),
                   "GpuCoreClocks": ("cycles", "GPU_CLOCK 0 READ")}


def share(raw):
    return "percent", f"{raw} READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"


class Driver:
    def __init__(self, guest, name):
        self.guest, self.name = guest, name

    def get(self, parameter):
        return int(self.guest.read(f"/sys/module/{self.name}/parameters/{parameter}"))

    def streams(self):
        """A bit for each slot whose stream is open."""
        return self.get("streams")

    def wait_streams(self, mask):
        wait_for(lambda: self.streams() == mask, f"the open streams to be {mask:#b}")

    def set(self, parameter, value):
        self.guest.write(f"/sys/module/{self.name}/parameters/{parameter}", value)


@contextlib.contextmanager
def loaded(service, name, *device_ids):
    service.guest.load(name, devices=",".join(map(hex, device_ids)))
    try:
        yield Driver(service.guest, name)
    finally:
        service.guest.run("systemctl -q stop hwmond")
        service.guest.unload(name)


@contextlib.contextmanager
def suspend_rehearsed(guest):
    """A suspend freezes the tasks and suspends the devices, then resumes."""
    guest.load("keep_virtio")
    guest.run("echo 1 >/sys/module/suspend/parameters/pm_test_delay; echo devices >/sys/power/pm_test")
    try:
        yield
    finally:
        guest.write("/sys/power/pm_test", "none")


def suspend(guest, command="systemctl start suspend.target"):
    """The test i915 driver makes it fail if a stream is open."""
    def counts():
        return [int(guest.read(f"/sys/power/suspend_stats/{name}")) for name in ("success", "fail")]

    successes, failures = counts()
    guest.run(command)
    wait_for(lambda: counts() != [successes, failures], "the suspend")
    assert counts() == [successes + 1, failures]
    wait_for(lambda: guest.output("systemctl show -P ActiveState sleep.target") == "inactive", "the resume")


def assert_load(service, gpu, **more):
    for metric, expected in {**LOAD, **more}.items():
        assert service.wait_values(metric, gpu=gpu)[0]["value"] == pytest.approx(expected, rel=1e-3), metric


def now(service):
    return service.call("snapshot", metrics=["gpu_oa_clock_hertz"])["time"]


def let_pass(service, seconds):
    """Of the daemon's ticks, without watching OA."""
    def time():
        with service.public() as client:
            return client.call("snapshot", metrics=["gpu_oa_clock_hertz"])["time"]
    later = time() + seconds
    wait_for(lambda: time() >= later, "the next ticks")


def assert_no_spike(service, gpu, since):
    """Waits for the values to be back, then checks every one since then."""
    later = now(service) + 0.2
    wait_for(lambda: now(service) > later, "the next ticks")
    assert_load(service, gpu)
    history = service.call("history", metrics=list(LOAD), since=since, step=0.1)
    for metric, expected in LOAD.items():
        values = [value for value in find(history, metric, gpu=gpu)[0]["values"] if value is not None]
        assert values and values == pytest.approx([expected] * len(values), rel=1e-3), metric


def survive_losses(service, driver, gpu):
    """Injects each fault once into a running stream."""
    def lost(metric):
        entries = find(service.call("snapshot", metrics=[metric], totals=True), metric, gpu=gpu)
        return entries[0].get("total") or 0

    assert_load(service, gpu)
    since = now(service)
    faults = {"gpu_oa_report_losses_per_second": "lose 3", "gpu_oa_overflows_per_second": "overflow"}
    for metric, fault in faults.items():
        driver.set("inject", fault)
        assert wait_for(lambda: lost(metric), metric) == pytest.approx(1, rel=0.5)
    driver.set("inject", "zero")
    assert_no_spike(service, gpu, since)
    assert set(service.state("oa")["lost"]) == set(faults)


def events_of(service, gpu):
    """The GPU's recent events, with `ns` on CLOCK_MONOTONIC."""
    offset_ns = int(service.guest.output([service.guest.program("oa_probe"), "clocks"]))
    page = service.call("events")
    return [{**event, "ns": int(page["base"]) * 10**9 + event["ns"] - offset_ns}
            for event in page["events"] if event["gpu"] == gpu]


def assert_switches_are_dated(service, gpu):
    """The driver switches at multiples of its period, and the multiple tells to which context."""
    def switches():
        found = [event for event in events_of(service, gpu) if event["type"] == "gpu_switch"]
        return len(found) >= 30 and found

    found = wait_for(switches, "context switches")
    assert all(before["ns"] < after["ns"] for before, after in itertools.pairwise(found))
    exact = [event for event in found
             if abs(event["ns"] - (n := round(event["ns"] / SWITCH_PERIOD_NS)) * SWITCH_PERIOD_NS) < 2_000_000
             and event["context"] == (0x20, 0x40, None)[n % 3]]
    # The rest were dated while the emulator was held up between its two clocks.
    assert len(exact) > len(found) * 0.6, found
