"""The NVML worker against a stand-in library."""
import os
import subprocess

import pytest
from gpu_machine import FIRST, SECOND, Nvidia, left_out, next_samples, values, wait_value
from harness import find, needs_root, wait_for

AMD = "0000:03:00.0"
MIB = 1 << 20
UNSUPPORTED, GPU_LOST, MISMATCH, HANG = 3, 15, 18, -1


@pytest.fixture
def nvidia():
    with Nvidia() as machine:
        yield machine


@pytest.fixture
def start(nvidia, start_daemon):
    return lambda *args, **options: nvidia.start(start_daemon, *args, **options)


def snapshot_when(daemon, condition):
    return wait_for(lambda: condition(now := daemon.call("snapshot")) and now)


def full_snapshot(daemon):
    return snapshot_when(daemon, lambda now: all(values(now, "gpu_pcie_link_lanes", gpu) == 16
                                                 for gpu in (FIRST, SECOND)))


def gpu_rows(daemon, *pids):
    def probe():
        rows = [next(iter(daemon.call("tasks", pid=pid)["tasks"]), {}).get("gpus") for pid in pids]
        return all(rows) and rows
    return wait_for(probe, "the GPU's processes")


@pytest.mark.quick
def test_every_figure_and_one_listing_with_the_drm_card(nvidia, start):
    nvidia.add_card(0, "nvidia", FIRST, "10DE:2330", {"device/current_link_speed": "2.5 GT/s PCIe"})
    nvidia.steer(throttles=0x4 | 0x8 | 0x40)
    daemon = start()
    snapshot = full_snapshot(daemon)
    for metric, expected in {
            "gpu_busy_ratio": 0.7, "gpu_memory_busy_ratio": 0.3, "gpu_frequency_hertz": 1500e6,
            "gpu_frequency_limit_hertz": 2100e6, "gpu_memory_frequency_hertz": 7000e6,
            "gpu_memory_used_bytes": 1000 * MIB, "gpu_memory_total_bytes": 8192 * MIB,
            "gpu_power_watts": 250.5, "gpu_power_limit_watts": 300, "gpu_pcie_link_hertz": 16e9,
            "gpu_suspended_ratio": 0}.items():
        assert [entry["value"] for entry in find(snapshot, metric, gpu=FIRST)] == [pytest.approx(expected)]
    for metric, label, expected in (
            ("gpu_engine_busy_ratio", "engine", {"sm": 0.7, "enc": 0.1, "dec": 0}),
            ("gpu_temperature_celsius", "sensor", {"gpu": 61, "memory": 72}),
            ("gpu_fan_duty_ratio", "fan", {"0": 0.45}),
            ("gpu_throttled_ratio", "cause", {"power": 1, "thermal": 1, "other": 0}),
            ("gpu_pcie_bytes_per_second", "direction", {"tx": 1000 * 1024, "rx": 50000 * 1024})):
        assert values(snapshot, metric, FIRST, label) == pytest.approx(expected, rel=1e-5), metric
    assert all(entry["estimate"] for entry in find(snapshot, "gpu_pcie_bytes_per_second"))
    assert values(snapshot, "gpu_power_watts", SECOND) == 90
    assert values(snapshot, "gpu_temperature_celsius", SECOND, "sensor") == {"gpu": 61}

    assert daemon.state("gpu")["state"] == "running"
    assert sorted(daemon.call("topology")["gpus"], key=lambda gpu: gpu["id"])[0] == {
        "id": FIRST, "driver": "nvidia", "name": "NVIDIA Stand-in A", "vendor_id": "10de",
        "device_id": "2330", "card": "card0", "render": "renderD128", "integrated": False, "index": 0,
        "uuid": "GPU-00000041-aaaa-bbbb-cccc-0123456789ab", "driver_version": "570.86.15"}


@needs_root
def test_processes_join_the_tasks_under_the_policy(nvidia, start):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=61001) as drawing:
        nvidia.steer(compute_pid=os.getpid(), graphics_pid=drawing.pid)
        daemon = start(sources=("gpu", "tasks"), live=True)
        (computing,), (rendering,) = gpu_rows(daemon, os.getpid(), drawing.pid)
        assert (computing["gpu"], computing["memory_bytes"]) == (FIRST, 600 * MIB)
        assert {name: ratio for name, ratio in computing["engines"].items() if ratio is not None} == (
            pytest.approx({"compute": 0.5, "video": 0.1}))
        assert rendering.get("memory_bytes") is None and rendering["engines"]["render"] == 0
        with daemon.public(61001) as owner:
            assert [row["pid"] for row in owner.call("tasks")["tasks"] if "gpus" in row] == [drawing.pid]


def test_old_symbol_versions_and_unsupported_calls(nvidia, start):
    nvidia.steer(compute_pid=os.getpid(), nvmlDeviceGetFanSpeed=UNSUPPORTED,
                 nvmlDeviceGetPcieThroughput=UNSUPPORTED)
    daemon = start("old", sources=("gpu", "tasks"), live=True)
    snapshot = full_snapshot(daemon)
    assert values(snapshot, "gpu_memory_used_bytes", FIRST) == 1192 * MIB
    assert not {"gpu_fan_duty_ratio", "gpu_pcie_bytes_per_second"} & set(snapshot["metrics"])
    ((use,),) = gpu_rows(daemon, os.getpid())
    assert use["memory_bytes"] == 600 * MIB and use.get("engines", {}).get("compute") is None

    nvidia.steer(nvmlDeviceGetPowerUsage=GPU_LOST)
    snapshot = snapshot_when(daemon, lambda now: values(now, "gpu_power_watts", FIRST) == "failed")
    assert values(snapshot, "gpu_frequency_hertz", FIRST) == 1500e6


def compute_load(daemon, pid):
    ((use,),) = gpu_rows(daemon, pid)
    return use["engines"].get("compute")


def test_garbage_among_the_samples_leaves_a_processes_load_alone(nvidia, start):
    nvidia.steer(compute_pid=os.getpid())
    daemon = start(sources=("gpu", "tasks"), live=True)
    wait_for(lambda: compute_load(daemon, os.getpid()) == 0.5)
    nvidia.steer(garbage=1)
    enough = nvidia.calls().count("nvmlDeviceGetProcessUtilization 0") + 4
    loads = set()
    wait_for(lambda: loads.add(compute_load(daemon, os.getpid()))
             or nvidia.calls().count("nvmlDeviceGetProcessUtilization 0") >= enough)
    assert loads == {0.5}


def test_wide_entries_of_early_535_drivers_and_a_list_that_is_too_long(nvidia, start):
    nvidia.steer(compute_pid=os.getpid(), wide_entries=1, listed=3)
    daemon = start(sources=("gpu", "tasks"), live=True)
    ((use,),) = gpu_rows(daemon, os.getpid())
    assert use["memory_bytes"] == 600 * MIB
    nvidia.steer(listed=1500)
    wait_for(lambda: left_out(daemon.state("gpu")) == {"GPU clients": 1500})


def test_impossible_readings_are_null_and_recover(nvidia, start):
    nvidia.steer(load=105, power_mw=2**32 - 1)
    daemon = start()
    snapshot = full_snapshot(daemon)
    assert values(snapshot, "gpu_engine_busy_ratio", FIRST, "engine")["sm"] == "impossible"
    assert values(snapshot, "gpu_power_watts", FIRST) == "impossible"
    nvidia.steer(power_mw=100000)
    wait_value(daemon, "gpu_power_watts", FIRST, 100)


@pytest.mark.parametrize("call", ["nvmlDeviceGetPowerUsage", "nvmlDeviceGetHandleByIndex_v2"])
def test_call_that_hangs_costs_only_its_gpu(nvidia, start, call):
    nvidia.add_card(0, "amdgpu", AMD, "1002:744C", {"device/gpu_busy_percent": 40})
    nvidia.steer(**{f"{call}.0": HANG})
    daemon = start()
    wait_value(daemon, "gpu_busy_ratio", FIRST, "stalled")
    nvidia.steer(load=35)
    wait_value(daemon, "gpu_busy_ratio", SECOND, pytest.approx(0.35))
    wait_value(daemon, "gpu_busy_ratio", AMD, pytest.approx(0.4))
    wait_for(lambda: "does not answer" in daemon.state("gpu")["detail"])

    nvidia.steer(**{f"{call}.0": 0})
    wait_value(daemon, "gpu_power_watts", FIRST, 250.5)


@pytest.mark.slow
def test_worker_is_replaced_when_every_gpu_hangs_for_a_minute(nvidia, start):
    daemon = start()
    full_snapshot(daemon)
    worker = daemon.children()["nvml"]
    nvidia.steer(nvmlDeviceGetPowerUsage=HANG)
    daemon.wait_state("gpu", "stalled")
    wait_for(lambda: daemon.children().get("nvml") not in (None, worker), "a new worker", timeout=100)
    nvidia.steer(nvmlDeviceGetPowerUsage=0)
    wait_value(daemon, "gpu_power_watts", FIRST, 250.5)


def test_eight_gpus_measure_their_links_side_by_side(nvidia, start):
    """One after another they would take 320 ms of each second, and hold up ticks."""
    nvidia.steer(gpus=8, nvmlDeviceGetPcieThroughput=HANG)
    daemon = start()
    wait_for(lambda: len({call for call in nvidia.calls() if "PcieThroughput" in call}) == 8)
    nvidia.steer(nvmlDeviceGetPcieThroughput=0)
    wait_for(lambda: len(daemon.wait_values("gpu_pcie_bytes_per_second")) == 16)
    daemon.wait_values("gpu_power_watts")
    samples = next_samples(daemon, 15, 0.2, "gpu_power_watts")
    whole = [now for now in samples if all(entry["value"] for entry in find(now, "gpu_power_watts"))]
    assert len(whole) >= 13


@needs_root
def test_library_that_forks_leaves_no_zombie(nvidia, start):
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has NVIDIA's driver")
    nvidia.steer(needs_device=1)
    daemon = start()
    daemon.wait_state("gpu", "failed")
    wait_for(lambda: nvidia.calls().count("nvmlInit_v2 -1") >= 2)
    children = subprocess.run(["pgrep", "-P", str(daemon.children()["nvml"])], capture_output=True, text=True)
    assert children.stdout == ""


def test_failure_to_start_names_cause_and_remedy_and_is_retried(nvidia, start):
    nvidia.steer(nvmlInit_v2=MISMATCH)
    daemon = start()
    state = daemon.wait_state("gpu", "failed")
    assert "version mismatch" in state["detail"] and "reboot" in state["remedy"]
    nvidia.steer(nvmlInit_v2=0)
    full_snapshot(daemon)


def test_library_stays_shut_while_the_gpus_sleep_or_idle(nvidia, start):
    for address in (FIRST, SECOND):
        nvidia.power(address, control="auto", runtime_status="suspended")
    daemon = start()
    snapshot_when(daemon, lambda now: values(now, "gpu_busy_ratio", FIRST) == "asleep")
    nvidia.power(FIRST, runtime_status="active")
    wait_for(lambda: "would wake" in daemon.state("gpu")["detail"])
    assert nvidia.calls() == []

    nvidia.power(SECOND, runtime_status="active")
    full_snapshot(daemon)
    nvidia.steer(load=0)
    wait_for(lambda: nvidia.calls()[-1:] == ["nvmlShutdown -1"], "NVML to be shut down")
    calls = nvidia.calls()
    nvidia.power(FIRST, runtime_status="suspended")
    snapshot_when(daemon, lambda now: values(now, "gpu_busy_ratio", FIRST) == "asleep")
    assert nvidia.calls() == calls


def near(expected):
    return pytest.approx(expected, rel=1e-3)


def incidents(daemon):
    return {(row["kind"], row["severity"], row["detail"]): row["count"]
            for row in daemon.call("incidents", device=FIRST)["incidents"]}


def test_gpm_counters_are_sensitive_and_a_pause_lends_them(nvidia, start):
    nvidia.steer(gpm=1)
    daemon = start()
    wait_value(daemon, "gpu_eu_active_ratio", FIRST, near(0.6))
    now = daemon.call("snapshot")
    expected = {
        "gpu_cores_busy_ratio": {None: 0.98}, "gpu_eu_occupancy_ratio": {None: 0.25},
        "gpu_memory_utilization_ratio": {None: 0.85},
        "gpu_pipe_active_ratio": {"tensor": 0.4, "fp32": 0.15, "integer": 0.05, "fp64": "impossible"},
        "gpu_pcie_bytes_per_second": {"tx": 10 * MIB, "rx": 300 * MIB},
        "gpu_link_bytes_per_second": {"rx": 2000 * MIB, "tx": 4000 * MIB}}
    for metric, wanted in expected.items():
        assert values(now, metric, FIRST, "pipe" if "pipe" in metric else "direction") == near(wanted), metric
        assert daemon.call("describe")["metrics"][metric]["sensitive"]
    assert not any(entry.get("estimate") for entry in find(now, "gpu_pcie_bytes_per_second"))

    with daemon.connect() as profiler:
        assert "gpuperf" in profiler.call("pause")["paused"]
        calls = nvidia.calls()
        assert calls.count("nvmlGpmSampleAlloc -1") == calls.count("nvmlGpmSampleFree -1") == 4
        wait_value(daemon, "gpu_eu_active_ratio", FIRST, "paused")
        wait_for(lambda: nvidia.calls()[len(calls):].count("nvmlDeviceGetFanSpeed 0") >= 2)
        assert not [call for call in nvidia.calls()[len(calls):] if "Gpm" in call or "Throughput" in call]
        wait_value(daemon, "gpu_busy_ratio", FIRST, near(0.7))
    wait_value(daemon, "gpu_eu_active_ratio", FIRST, near(0.6))


def test_link_counters_before_hopper_leave_a_gap_when_reset_or_saturated(nvidia, start):
    nvidia.steer(link_offset=2**50)
    daemon = start()
    rates = pytest.approx({"tx": 2e6 * 1024, "rx": 1e6 * 1024}, rel=0.05)
    wait_value(daemon, "gpu_link_bytes_per_second", FIRST, rates, "direction")
    wait_for(lambda: "Hopper" in daemon.state("gpuperf")["detail"])
    assert not find(daemon.call("snapshot"), "gpu_eu_active_ratio")
    for offset, reason in ((0, "reset"), (-1, "saturated")):
        nvidia.steer(link_offset=offset)
        wait_value(daemon, "gpu_link_bytes_per_second", FIRST, {"rx": reason, "tx": reason}, "direction")


def test_mig_instances_with_their_processes_follow_a_new_division(nvidia, start):
    nvidia.steer(gpm=1, mig=1, compute_pid=os.getpid())
    daemon = start(sources=("gpu", "gpuperf", "tasks", "workloads"), live=True)
    wait_value(daemon, "gpu_instance_eu_active_ratio", FIRST, near({"1": 0.3, "13": 0}), "instance")
    wait_value(daemon, "gpu_instance_memory_used_bytes", FIRST, {"1": 300 * MIB, "13": 100 * MIB}, "instance")
    wait_value(daemon, "gpu_busy_ratio", FIRST, near(0.49 * 3 / 7))
    [listed] = [gpu for gpu in daemon.call("topology")["gpus"] if gpu["id"] == FIRST]
    assert listed["instances"] == [{"id": "1", "profile": "3g.40gb", "compute_units": 48},
                                   {"id": "13", "profile": "1g.10gb", "compute_units": 16}]
    wait_for(lambda: compute_load(daemon, os.getpid()) == near(0.49 * 3 / 7))
    ((use,),) = gpu_rows(daemon, os.getpid())
    assert (use["instance"], use["memory_bytes"], use["estimate"]) == ("1", 600 * MIB, True)
    [task] = daemon.call("tasks", pid=os.getpid())["tasks"]
    wait_for(lambda: [row for row in daemon.call("workloads", name=task["workload"])["workloads"]
                      if FIRST in (row["gpus"] or "") and row["gpu_seconds_per_second"] > 0.2], "its row")
    nvidia.steer(mig=2)
    wait_value(daemon, "gpu_instance_busy_ratio", FIRST, {"0": 0}, "instance")
    wait_value(daemon, "gpu_instance_memory_total_bytes", FIRST, {"0": 7000 * MIB}, "instance")


def test_only_new_errors_are_incidents_and_a_flood_is_one_row(nvidia, start):
    nvidia.steer(ecc_corrected=500, xids=7)
    daemon = start()
    wait_value(daemon, "gpu_remapped_rows", FIRST, {"correctable": 2, "uncorrectable": 0}, "severity")
    wait_for(lambda: nvidia.calls().count("nvmlEventSetWait_v2 0") >= 3)
    assert values(daemon.call("snapshot"), "gpu_last_xid", FIRST) == 0 and incidents(daemon) == {}
    nvidia.steer(ecc_corrected=503, ecc_uncorrected=1, rows=1, xid=48, xids=57, throttles=0x20)
    heat = ("thermal_throttle", "warning", "GPU slowed by heat, counted in seconds")
    found = wait_for(lambda: len(now := incidents(daemon)) >= 6 and now)
    assert found.pop(heat) >= 1 and found == {
        ("gpu_xid", "error", "XID 48: uncorrectable ECC error"): 50,
        ("gpu_error", "warning", "correctable memory error"): 3,
        ("gpu_error", "error", "uncorrectable memory error"): 1,
        ("gpu_error", "warning", "row of memory remapped after uncorrectable errors"): 1,
        ("gpu_error", "warning", "repair of memory pending"): 1}
    assert values(daemon.call("snapshot"), "gpu_xid_errors", FIRST, "xid") == {"48": 50}
    report = daemon.ctl("doctor").stdout
    assert "XID 48" in report and "nvidia-smi --gpu-reset" in report
    nvidia.steer(nvmlDeviceGetUtilizationRates=GPU_LOST)
    wait_for(lambda: any(kind == "gpu_reset" for kind, _, _ in incidents(daemon)))
