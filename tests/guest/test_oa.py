"""OA through the test i915 driver: one Skylake, and what users and profilers do around it."""
import json

import pytest
from harness import find, wait_for
from oa_bed import (CLOCK_HZ, FAST, GPUS, TIME_AND_CLOCKS, assert_load, assert_no_spike,
                    assert_switches_are_dated, events_of, loaded, now, share, survive_losses)
from i915_perf_file import definitions

GPU = GPUS[0]
NODE = f"/dev/dri/by-path/pci-{GPU}-render"
RENDER_LOAD = "/sys/module/fake_gpu_pmu/parameters/render_percent"
IN_RENDER_GROUP = ["setpriv", "--reuid=alice", "--regid=alice", "--groups=render"]
RECORDER = "i915-perf-recorder -m RenderBasic -p 0.01 -o /tmp/oa.record"
RECORD_A_LITTLE = f"""rm -f /tmp/oa.record; {RECORDER} &
    until [ -n "$(find /tmp/oa.record -size +8k)" ]; do kill -0 $! || exit; sleep 0.1; done 2>/dev/null
    kill -INT $!; wait $!"""
COUNTING = {"NOA": [(0x9840, 0x80)], "OA": [(0x2714, 1 << 23), (0x2724, 1 << 23)]}
SETS = definitions({
    "RenderBasic": ({**TIME_AND_CLOCKS, "GpuBusy": ("percent", "A 0 READ 100 UMUL $GpuCoreClocks FDIV"),
                     "EuActive": share("A 7"), "EuStall": share("A 8"),
                     "GtiReadThroughput": ("bytes", "C 6 READ 64 UMUL")},
                    {**COUNTING, "FLEX": [(0xe458, 0x5004)]}),
    "TestOa": ({**TIME_AND_CLOCKS, **{f"Counter{n}": ("events", f"B {n} READ") for n in range(8)}},
               {**COUNTING, "OA": [*COUNTING["OA"], (0x2798, 0x100082)]}),
    "Forbidden": (TIME_AND_CLOCKS, {"NOA": [(0x2358, 0)]}),
})


@pytest.fixture(scope="module")
def i915(service):
    guest = service.guest
    guest.load("fake_gpu_pmu")
    guest.write("/tmp/oa-sklgt2.xml", SETS)
    guest.run("mkdir /tmp/mesa; mv /tmp/oa-sklgt2.xml /tmp/mesa; hwmond-install-oa /tmp/mesa")
    with loaded(service, "fake_i915", 0x1912) as driver:
        service.restart(["gpu", "oa"], FAST)
        yield driver
    guest.unload("fake_gpu_pmu")
    guest.run("rm -rf /tmp/mesa /tmp/oa.record /etc/hwmond/oa")


@pytest.fixture
def working(service, i915):
    """The render engine has work, so the stream is open."""
    service.guest.write(RENDER_LOAD, 80)
    service.wait_state("oa")


def probe(guest, prefix=()):
    return dict(map(str.split, guest.output([*prefix, guest.program("oa_probe"), "try", NODE]).splitlines()))


def test_idle_gpu_has_no_stream_until_a_monitor_watches(service, i915):
    service.wait_state("oa", "idle")
    with service.public() as client:
        client.call("subscribe", metrics=["gpu_eu_*"])
        seen = client.call("snapshot")["seq"]
        wait_for(lambda: client.call("snapshot")["seq"] > seen, "a tick to pass")
        assert i915.streams() == 0
    with service.monitor() as client:
        client.call("subscribe", metrics=["gpu_eu_*"], interval=0.1)
        wait_for(lambda: find(client.sample(), "gpu_eu_active_ratio")[0]["value"], "a value")
        assert i915.streams() == 1
        # The stand-in PMU counts no RC6 time, as with a real open stream.
        report = json.loads(service.guest.output("hwmonctl intel-gpu-top -J -n 1"))
        assert report[0]["rc6"]["value"] == 100
    i915.wait_streams(0)


def test_the_driver_checks_what_the_kernel_checks(guest, i915):
    i915.wait_streams(0)
    results = probe(guest)
    assert {results.pop(name) for name in list(results) if name.startswith("bad-")} == {"EINVAL"}
    assert results == {"config": "ok", "config-twice": "EADDRINUSE", "stream": "ok", "stream-twice": "EBUSY"}


def test_stream_held_by_a_profiler_is_busy_then_taken(service, i915):
    guest = service.guest
    with guest.spawn([guest.program("oa_probe"), "hold", NODE]) as profiler:
        assert profiler.read_line().split() == ["stream", "ok"]
        guest.write(RENDER_LOAD, 80)
        assert "another program" in service.wait_state("oa", "busy")["detail"]
        profiler.wait()
    service.wait_state("oa")


def test_counters_and_switches_are_as_programmed(service, working):
    assert_load(service, GPU, gpu_memory_bytes_per_second=CLOCK_HZ / 10 * 64)
    assert service.wait_values("gpu_oa_value", set="RenderBasic", counter="GtiReadThroughput")[0]["unit"] == \
        "bytes_per_second"
    assert_switches_are_dated(service, GPU)
    rates = find(service.call("history", metrics=["gpu_context_*"], since=-3, step=1),
                 "gpu_context_switches_per_second")[0]["values"]
    assert [rate for rate in rates if rate][-1] == pytest.approx(50, rel=0.2)


def test_losses_are_counted_and_cause_no_spike(service, i915, working):
    survive_losses(service, i915, GPU)
    assert "gpu_lost" in [event["type"] for event in events_of(service, GPU)]


def test_recorder_is_locked_out_except_under_pause(service, working):
    refused = service.guest.run(RECORDER, check=False)
    assert refused.returncode != 0 and "busy" in refused.stderr, refused
    lent = service.ctl("pause", "--", "sh", "-c", RECORD_A_LITTLE)
    assert lent.returncode == 0, lent
    service.wait_state("oa")

    # A real recorder's file, through the live decoder.
    lines = service.guest.output("hwmond --decode-oa /tmp/oa.record | grep -o '\"EuActive\":[0-9.]*'").split()
    assert lines and [float(line.split(":")[1]) for line in lines] == pytest.approx([40] * len(lines), abs=1)


def test_built_in_set_stands_in_for_one_that_the_kernel_refuses(service, working):
    service.call("oa_select", gpu=GPU, set="Forbidden")
    try:
        wait_for(lambda: "sampling the set Builtin, since the kernel refused the registers of Forbidden"
                 in service.state("oa")["detail"], "the fallback")
        assert service.call("topology")["gpus"][0]["oa"]["set"] == "Builtin"
        busy = service.wait_values("gpu_oa_value", set="Builtin", counter="GpuBusy")[0]["value"]
        assert busy == pytest.approx(0.8, rel=1e-3)
        assert_load(service, GPU)
    finally:
        service.call("oa_select", gpu=GPU, set=None)
    service.wait_values("gpu_oa_value", set="RenderBasic", counter="GpuBusy")


def test_self_test_passes(service, working):
    done = service.ctl("doctor", "--self-test")
    assert done.returncode == 0 and "TestOa" in done.stdout, done
    wait_for(lambda: service.call("topology")["gpus"][0]["oa"]["set"] == "RenderBasic", "the set to be back")


@pytest.mark.slow
def test_reset_is_survived(service, i915, working):
    assert_load(service, GPU)
    since = now(service)
    i915.set("inject", "stop")
    wait_for(lambda: "fell silent" in service.log, "the silence to be noticed")
    assert_no_spike(service, GPU, since)


def test_user_is_refused_the_stream_but_reads_eu_activity(service, working):
    results = probe(service.guest, IN_RENDER_GROUP)
    assert (results["config"], results["stream"]) == ("EACCES", "EACCES")
    assert service.guest.read("/proc/sys/dev/i915/perf_stream_paranoid") == "1"

    with service.public() as client:
        def entry():
            found = find(client.call("snapshot"), "gpu_eu_active_ratio", gpu=GPU)[0]
            return found["value"] and found
        found = wait_for(entry, "a whole step")
    assert (found["value"], found["interval"]) == (0.4, 10)


def test_removal_is_survived(service, i915, working):
    worker = service.children()["oa"]
    service.guest.write("/sys/bus/pci/drivers/i915/unbind", GPU)
    service.wait_state("oa", "absent")
    assert i915.streams() == 0
    service.guest.write("/sys/bus/pci/drivers/i915/bind", GPU)
    assert_load(service, GPU)
    assert service.children()["oa"] == worker


def test_battery_keeps_the_stream_for_those_who_watch(service, i915, working):
    service.guest.load("fake_battery")
    try:
        assert "has a battery" in service.wait_state("oa", "idle")["detail"]
        i915.wait_streams(0)
        with service.monitor() as client:
            client.call("subscribe", metrics=["gpu_eu_*"], interval=0.1)
            wait_for(lambda: find(client.sample(), "gpu_eu_active_ratio")[0]["value"], "a value")
        i915.wait_streams(0)
    finally:
        service.guest.unload("fake_battery")
    i915.wait_streams(1)


@pytest.mark.slow
def test_stream_closes_when_the_work_ends(service, i915, working):
    service.guest.write(RENDER_LOAD, 0)
    i915.wait_streams(0)
