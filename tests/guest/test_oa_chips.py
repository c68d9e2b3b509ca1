"""The generations under the test i915 driver, several at once."""
import pytest
from harness import find, shared_data, wait_for
from oa_bed import CLOCK_HZ, FAST, GPUS, assert_load, assert_switches_are_dated, loaded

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
