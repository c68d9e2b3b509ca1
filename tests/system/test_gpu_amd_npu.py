"""ROCm, partitions, XGMI, RAS and NPUs, on files in the formats of the kernel's source."""
import struct
import time

import pytest
from gpu_machine import Machine, put, values, wait_value
from harness import find, wait_for

AMD, NPU = "0000:03:00.0", "0000:00:0b.0"
GIB = 1 << 30


@pytest.fixture
def machine():
    with Machine() as made:
        yield made


def gpu_metrics(size, version, *fields):
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, *version)
    for form, offset, *numbers in fields:
        struct.pack_into(form, table, offset, *numbers)
    return bytes(table)


def add_process(machine, pid, files):
    stat = f"{pid} (rocm) S 1 1 1 0 -1 0" + " 0" * 8 + " 20 0 1 0 100 4096 1" + " 0" * 28
    put(machine.root / f"proc/{pid}", {"stat": stat})
    put(machine.root / f"sys/class/kfd/kfd/proc/{pid}", files)


def test_partitions_with_their_memory_and_occupancy(machine, start_daemon):
    machine.add_card(0, "amdgpu", AMD, "1002:74A1", {
        "device/gpu_busy_percent": 80, "device/current_compute_partition": "DPX",
        "device/current_memory_partition": "NPS1"})
    for node, (gpu_id, location) in enumerate([(0, 0), (502, 0x301), (501, 0x300), (600, 0x400)]):
        put(machine.root / f"sys/class/kfd/kfd/topology/nodes/{node}", {
            "gpu_id": gpu_id, "mem_banks/0/properties": f"heap_type 1\nsize_in_bytes {96 * GIB}",
            "properties": f"simd_count 608\nsimd_per_cu 4\nlocation_id {location}\ndomain 0"})
    add_process(machine, 70, {"vram_501": 3 * GIB, "vram_502": 0, "stats_501/cu_occupancy": 114})
    add_process(machine, 71, {"vram_501": 0, "vram_502": GIB, "stats_502/cu_occupancy": 38, "vram_600": GIB})
    daemon = start_daemon(["gpu"], {"sampling.period": "200ms"}, sysroot=machine.root)
    wait_value(daemon, "gpu_instance_eu_occupancy_ratio", AMD, {"0": 0.75, "1": 0.25}, "instance")
    wait_value(daemon, "gpu_eu_occupancy_ratio", AMD, 0.5)
    wait_value(daemon, "gpu_instance_memory_used_bytes", AMD, {"0": 3 * GIB, "1": GIB}, "instance")
    [gpu] = daemon.call("topology")["gpus"]
    assert (gpu["partitioning"], gpu["instances"]) == (
        "DPX/NPS1", [{"id": "0", "compute_units": 152}, {"id": "1", "compute_units": 152}])


def test_xgmi_traffic_and_ras_errors(machine, start_daemon):
    def carry(kib):
        put(device, {"gpu_metrics": gpu_metrics(360, (1, 5), ("<2Q", 176, kib, kib), ("<Q", 240, kib))})

    def rates():
        carry(int(time.monotonic() * 1e6))
        return values(daemon.call("snapshot"), "gpu_link_bytes_per_second", AMD, "direction")

    device = machine.add_card(0, "amdgpu", AMD, "1002:74A1", {
        "device/ras/umc_err_count": "ue: 0\nce: 12\nde: 1", "device/ras/gfx_err_count": "ue: 2\nce: 0",
        "device/ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P",
    }) / "device"
    carry(0)
    daemon = start_daemon(["gpu"], {"sampling.period": "200ms"}, sysroot=machine.root)
    wait_value(daemon, "gpu_retired_pages", AMD, 2)
    assert {(it["block"], it["severity"]): it["value"] for it in daemon.wait_values("gpu_errors")} == {
        ("memory", "uncorrectable"): 0, ("memory", "correctable"): 12, ("memory", "deferred"): 1,
        ("gfx", "uncorrectable"): 2, ("gfx", "correctable"): 0}
    put(device, {"ras/umc_err_count": "ue: 1\nce: 12\nde: 1",
                 "ras/gfx_err_count": "Query currently inaccessible"})
    wait_for(lambda: rates() == pytest.approx({"rx": 2048e6, "tx": 1024e6}, rel=0.1))
    carry(5)
    wait_value(daemon, "gpu_link_bytes_per_second", AMD, {"rx": "reset", "tx": "reset"}, "direction")
    [row] = wait_for(lambda: daemon.call("incidents")["incidents"])
    assert (row["device"], row["detail"], row["count"]) == (AMD, "uncorrectable memory error", 1)
    assert {it["reason"] for it in find(daemon.call("snapshot"), "gpu_errors", block="gfx")} == {"reset"}


def add_npu(machine, driver, ids, files):
    device = machine.root / "sys/class/accel/accel0/device"
    put(device, {"uevent": f"DRIVER={driver}\nPCI_ID={ids}\nPCI_SLOT_NAME={NPU}", **files})
    return device


def npu_figures(daemon):
    return {name: entry.get("reason", entry["value"])
            for name, [entry] in daemon.call("snapshot", metrics="npu_*")["metrics"].items()}


@pytest.mark.quick
def test_intel_npu_has_a_load_but_no_clock_while_it_sleeps(machine, start_daemon):
    def figures():
        put(device, {"npu_busy_time_us": int(time.monotonic() * 0.4e6)})
        return npu_figures(daemon)

    device = add_npu(machine, "intel_vpu", "8086:7D1D", {
        "npu_busy_time_us": 0, "npu_memory_utilization": GIB, "npu_current_frequency_mhz": 950,
        "npu_max_frequency_mhz": 1400, "power/runtime_status": "suspended"})
    daemon = start_daemon(["npu"], {"sampling.period": "200ms"}, sysroot=machine.root)
    wait_for(lambda: figures() == {
        "npu_busy_ratio": pytest.approx(0.4, abs=0.05), "npu_memory_used_bytes": GIB,
        "npu_frequency_hertz": "asleep", "npu_frequency_limit_hertz": 1400e6, "npu_suspended_ratio": 1})
    put(device, {"power/runtime_status": "active", "npu_busy_time_us": 1})
    wait_for(lambda: npu_figures(daemon)["npu_busy_ratio"] == "reset")
    wait_for(lambda: npu_figures(daemon)["npu_frequency_hertz"] == 950e6)
    assert [(npu["id"], npu["driver"]) for npu in daemon.call("topology")["npus"]] == [(NPU, "intel_vpu")]
    assert "intel_vpu" in daemon.ctl("topology").stdout


def test_amd_npu_is_read_through_the_integrated_gpu(machine, start_daemon):
    machine.add_card(0, "amdgpu", AMD, "1002:150E", {
        "device/hwmon/hwmon0/in1_input": 900,
        "device/gpu_metrics": gpu_metrics(264, (3, 0), ("<4H", 46, 10, 75, 0, 0), ("<H", 180, 1800))})
    add_npu(machine, "amdxdna", "1022:17F0", {})
    daemon = start_daemon(["npu"], sysroot=machine.root)
    wait_for(lambda: npu_figures(daemon) == {"npu_busy_ratio": 0.75, "npu_frequency_hertz": 1800e6,
                                             "npu_suspended_ratio": 0})


def test_absent_hardware_costs_no_wake_up(machine, start_daemon):
    def wake_ups():
        with open(f"/proc/{daemon.children()['gpu']}/status") as status:
            return [line for line in status if line.startswith("voluntary")]

    def quiet():
        before = wake_ups()
        time.sleep(1.5)
        return wake_ups() == before

    daemon = start_daemon(["gpu", "gpuperf", "npu"], {"sampling.period": "100ms"}, sysroot=machine.root)
    for source in ("gpu", "gpuperf", "npu"):
        daemon.wait_state(source, "absent")
    wait_for(quiet, "the worker to rest")
