"""`prometheus --dcgm`. The names, types and labels are those of dcgm-exporter 4.5.3-4.8.2."""
import re
import socket
import subprocess

import pytest
from gpu_machine import Nvidia
from harness import wait_for
from test_prometheus import tool

MIB = 1 << 20
COUNTERS = {"DEV_TOTAL_ENERGY_CONSUMPTION", "DEV_PCIE_REPLAY_COUNTER", "DEV_NVLINK_BANDWIDTH_TOTAL",
            "DEV_UNCORRECTABLE_REMAPPED_ROWS", "DEV_CORRECTABLE_REMAPPED_ROWS"}
# Its etc/default-counters.csv, with what the stand-in reports in those units.
DEFAULTS = {
    "DEV_SM_CLOCK": 1510, "DEV_MEM_CLOCK": 7000, "DEV_MEMORY_TEMP": 72, "DEV_GPU_TEMP": 61,
    "DEV_POWER_USAGE": 250.5, "DEV_PCIE_REPLAY_COUNTER": 3, "DEV_GPU_UTIL": 70, "DEV_MEM_COPY_UTIL": 30,
    "DEV_ENC_UTIL": 10, "DEV_DEC_UTIL": 0, "DEV_XID_ERRORS": 0, "DEV_FB_FREE": 7000, "DEV_FB_USED": 1000,
    "DEV_FB_RESERVED": 192, "DEV_NVLINK_BANDWIDTH_TOTAL": 6144, "DEV_VGPU_LICENSE_STATUS": 0,
    "DEV_UNCORRECTABLE_REMAPPED_ROWS": 0, "DEV_CORRECTABLE_REMAPPED_ROWS": 2, "DEV_ROW_REMAP_FAILURE": 0,
    "PROF_GR_ENGINE_ACTIVE": 0.98, "PROF_PIPE_TENSOR_ACTIVE": 0.4, "PROF_DRAM_ACTIVE": 0.85,
    "PROF_PCIE_TX_BYTES": 10 * MIB, "PROF_PCIE_RX_BYTES": 300 * MIB}


def scrape(daemon, **wanted):
    """The text, and the labels and value of each field for the one GPU or instance that matches."""
    text, found = daemon.ctl("prometheus", "--dcgm", "none", check=True).stdout, {}
    for name, pairs, value in re.findall(r"^DCGM_FI_(\w+)\{(.*)\} (\S+)$", text, re.M):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', pairs))
        if wanted.items() <= labels.items():
            assert name not in found
            found[name] = labels, float(value)
    return "PROF_DRAM_ACTIVE" in found and (text, found)


def test_default_fields_and_then_mig_instances_in_place_of_their_gpu(start_daemon):
    with Nvidia() as nvidia:
        nvidia.steer(gpm=1)
        daemon = nvidia.start(start_daemon)
        wait_for(lambda: scrape(daemon, gpu="0"))
        text, found = scrape(daemon, gpu="0")
        assert {name: found[name][1] for name in DEFAULTS} == pytest.approx(DEFAULTS, rel=1e-5)
        for name in {*DEFAULTS, *COUNTERS}:
            assert f"# TYPE DCGM_FI_{name} {'counter' if name in COUNTERS else 'gauge'}\n" in text
        assert scrape(daemon, gpu="1")[1]["DEV_GPU_TEMP"][0] == {
            "gpu": "1", "UUID": "GPU-000000c1-aaaa-bbbb-cccc-0123456789ab", "pci_bus_id": "00000000:C1:00.0",
            "device": "nvidia1", "modelName": "NVIDIA Stand-in B", "Hostname": socket.gethostname(),
            "DCGM_FI_DRIVER_VERSION": "570.86.15"}
        # It objects to NVIDIA's names with status 3, and to bad syntax with 1.
        checked = subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True)
        assert checked.returncode in (0, 3)

        nvidia.steer(mig=1, xid=79, xids=1)
        _, later = wait_for(lambda: scrape(daemon, GPU_I_ID="1", GPU_I_PROFILE="3g.40gb"))
        assert "DEV_GPU_UTIL" not in later and later["DEV_XID_ERRORS"][0]["err_code"] == "79"
        expected = {"DEV_FB_USED": 300, "DEV_FB_FREE": 2700, "PROF_PIPE_TENSOR_ACTIVE": 0.2,
                    "DEV_GPU_TEMP": 61, "DEV_XID_ERRORS": 79}
        assert {name: later[name][1] for name in expected} == pytest.approx(expected)
        assert later["DEV_TOTAL_ENERGY_CONSUMPTION"][1] > found["DEV_TOTAL_ENERGY_CONSUMPTION"][1] + 100e3
