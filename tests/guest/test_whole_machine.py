"""The service with its default settings, as an ordinary user meets it on a machine that sleeps."""
import pytest
from fake_pmus import programmed_traffic, running_share, traffic, wait_close
from harness import find, wait_for
from oa_bed import GPUS, LOAD, Driver, loaded, suspend

pytestmark = pytest.mark.slow


@pytest.fixture
def alarm(guest):
    """A suspend goes all the way to idle. Deeper sleep would reset the device of the guest's /usr."""
    guest.load("keep_virtio")
    guest.load("fake_alarm")
    guest.write("/sys/power/mem_sleep", "s2idle")
    yield Driver(guest, "fake_alarm")
    guest.run("echo deep >/sys/power/mem_sleep; systemctl stop systemd-logind dbus.service")
    guest.unload("fake_alarm")


@pytest.fixture
def i915(guest, service):
    """The GPU's driver loads after the service has started, and its render engine has work."""
    guest.load("fake_pmu")
    service.restart()
    service.wait_state("oa", "absent")
    guest.load("fake_gpu_pmu")
    guest.write("/sys/module/fake_gpu_pmu/parameters/render_percent", 80)
    with loaded(service, "fake_i915", 0x1912) as driver:
        yield driver
    guest.unload("fake_gpu_pmu")
    guest.unload("fake_pmu")


def assert_served_while_perf_counts(guest, service):
    since = float(guest.output("date +%s"))
    assert running_share(guest, 5) >= 0.8
    with service.public() as client:
        def fresh(metric):
            history = client.call("history", metrics=[metric], since=since)
            return [value for entry in find(history, metric)
                    for index, value in enumerate(entry["values"])
                    if value is not None and history["start"] + index * history["step"] >= since]

        for metric in "gpu_eu_active_ratio", "gpu_eu_stall_ratio":
            assert wait_for(lambda: fresh(metric), metric)[-1] == LOAD[metric]
        for metric in "sched_switches_per_second", "dram_bytes_per_second":
            wait_for(lambda: any(fresh(metric)), metric)
        wait_close(lambda: traffic(client), programmed_traffic(ports=4), 0.01)
        assert [gpu["id"] for gpu in client.call("topology")["gpus"]] == GPUS[:1]


def test_ordinary_user_is_served_before_and_after_a_suspend(guest, service, i915, alarm):
    processes = service.children()
    assert_served_while_perf_counts(guest, service)
    assert i915.streams() == 1

    suspend(guest, "systemctl suspend")
    assert "The system will suspend now" in guest.output("journalctl -q -u systemd-logind")
    assert alarm.get("rings") == 1
    assert_served_while_perf_counts(guest, service)
    assert service.children() == processes
