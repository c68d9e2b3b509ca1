"""The generations under the test i915 driver, several at once."""
import pytest
from harness import find, shared_data, wait_for
from oa_bed import CLOCK_HZ, FAST, GPUS, assert_load, assert_switches_are_dated, loaded, now

pytestmark = pytest.mark.slow

HASWELL, SKYLAKE, ICE_LAKE, TIGER_LAKE, DG2 = 0x0412, 0x1912, 0x8a52, 0x9a49, 0x56a0
ALWAYS = {**FAST, "oa.mode": "always"}


def test_built_in_set_on_three_generations(service):
    with loaded(service, "fake_i915", ICE_LAKE, TIGER_LAKE, DG2) as driver:
        service.restart(["oa"], ALWAYS)
        driver.wait_streams(0b111)
        for gpu in GPUS:  # Ice Lake would read half, were its subslices switched off
            assert_load(service, gpu)
        assert_load(service, GPUS[1], gpu_eu_occupancy_ratio=0.5)
        for entry in service.wait_values("gpu_oa_value", counter="CsThreads", unit="threads_per_second"):
            assert entry["value"] == pytest.approx(CLOCK_HZ * 4 / 1000, rel=1e-3)
        assert_switches_are_dated(service, GPUS[2])
        assert "hwmond-install-oa" in service.state("oa")["remedy"]


@pytest.mark.parametrize("chips", [(HASWELL, SKYLAKE, ICE_LAKE), (TIGER_LAKE, DG2)], ids=["old", "new"])
def test_intels_sets_are_accepted_and_read(service, chips):
    settings = {**ALWAYS, "oa.definitions": service.guest.put(shared_data("oa-metrics"))}
    with loaded(service, "fake_i915", *chips):
        service.restart(["oa"], settings)
        for gpu, chip in zip(GPUS, chips):
            assert_load(service, gpu)
            assert len(service.wait_values("gpu_memory_bytes_per_second", gpu=gpu)) == 2
            snapshot = service.call("snapshot")
            assert len(find(snapshot, "gpu_oa_value", gpu=gpu, set="RenderBasic")) > 25
            assert bool(find(snapshot, "gpu_context_switches_per_second", gpu=gpu)) == (chip != HASWELL)
        done = service.ctl("doctor", "--self-test")
        assert done.returncode == 0, done


def test_default_hold_is_ten_seconds(service):
    with loaded(service, "fake_i915", SKYLAKE) as driver:
        service.restart(["oa"], {"oa.mode": "on-demand"})
        with service.monitor() as monitor:
            monitor.call("subscribe", metrics=["gpu_eu_*"])
            driver.wait_streams(1)
            left = float(service.guest.read("/proc/uptime").split()[0])
        driver.wait_streams(0)
        assert float(service.guest.read("/proc/uptime").split()[0]) - left >= 10


def test_storm_of_switches_is_drained_between_ticks(service):
    """83,000 reports a second are more than the kernel's buffer holds."""
    with loaded(service, "fake_i915", SKYLAKE) as driver:
        driver.set("switch_period_us", 12)
        service.restart(["oa"], {"oa.mode": "always"})

        def last_seconds():
            history = service.call("history", metrics=["gpu_context_*"], since=-5, step=1)
            rates = find(history, "gpu_context_switches_per_second")[0]["values"][-3:]
            return len(rates) == 3 and all(rates) and rates
        assert wait_for(last_seconds, "three seconds in a row") == pytest.approx([1e6 / 12] * 3, rel=0.02)


def assert_no_gap(service, gpu, since, seconds):
    wait_for(lambda: now(service) > since + seconds + 2, "enough history")
    history = service.call("history", metrics=["gpu_eu_active_ratio"], since=since + 1,
                           until=now(service) - 1, step=1)
    values = find(history, "gpu_eu_active_ratio", gpu=gpu)[0]["values"]
    assert len(values) >= seconds and None not in values, values


def test_slow_reads_of_one_gpu_never_delay_another(service):
    with loaded(service, "fake_i915", SKYLAKE, TIGER_LAKE) as driver:
        service.restart(["oa"], {**FAST, "oa.mode": "always"})
        assert_load(service, GPUS[0])
        assert_load(service, GPUS[1])
        since = now(service)
        driver.set("read_ms", "4000,0")
        wait_for(lambda: "(Skylake GT2): its driver has not answered" in service.state("oa")["detail"],
                 "the slow GPU to be named")
        assert_no_gap(service, GPUS[1], since, 6)
        driver.set("read_ms", "0,0")
        assert_load(service, GPUS[0])
        assert driver.get("opens") == 2


def test_slow_opening_and_closing_of_one_gpu_never_delay_another(service):
    """Opening, then closing, takes the second GPU 4 s. Its removal and return do not disturb the first."""
    with loaded(service, "fake_i915", SKYLAKE, TIGER_LAKE) as driver:
        driver.set("wait_ms", "0,4000")
        service.restart(["oa"], {"oa.mode": "always"})
        assert_load(service, GPUS[0])
        since = now(service)
        wait_for(lambda: "(Tiger Lake GT2): its driver has not answered" in service.state("oa")["detail"],
                 "the slow GPU to be named")
        assert_load(service, GPUS[1])
        service.guest.write("/sys/bus/pci/drivers/i915/unbind", GPUS[1])
        driver.wait_streams(0b01)
        assert not find(service.call("snapshot"), "gpu_eu_active_ratio", gpu=GPUS[1])
        service.guest.write("/sys/bus/pci/drivers/i915/bind", GPUS[1])
        assert_load(service, GPUS[1])
        driver.set("wait_ms", "0,0")
        assert_no_gap(service, GPUS[0], since, 8)
        assert driver.get("opens") == 3
