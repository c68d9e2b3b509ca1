"""OA through the test xe driver, and hwmond's copy of xe's interface against the kernel's own header."""
import re
import subprocess

import pytest
from harness import ROOT, shared_data
from oa_bed import (CLOCK_HZ, FAST, GPUS, TIME_AND_CLOCKS, assert_load, assert_switches_are_dated, let_pass,
                    loaded, share, survive_losses)
from i915_perf_file import definitions

pytestmark = [pytest.mark.machine(kernel="6.12"), pytest.mark.slow]

LUNAR_LAKE, PANTHER_LAKE, DG2, PONTE_VECCHIO = 0x64a0, 0xb080, 0x56a0, 0x0bd5
ALWAYS = {**FAST, "oa.mode": "always"}
XE2 = {"gpu_eu_occupancy_ratio": 0.5}
SETS = definitions({"RenderBasic": ({
    **TIME_AND_CLOCKS,
    "GPU_BUSY": ("percent", "PEC 32 READ 100 UMUL $GpuCoreClocks FDIV"),
    "XVE_ACTIVE": share("PEC 24"),
    "XVE_STALL": share("PEC 20"),
    "XVE_THREADS_OCCUPANCY_ALL": ("percent", share("PEC 14")[1] + " 8 FMUL $VectorEngineThreadsCount FDIV"),
    "GPU_MEMORY_BYTE_READ": ("bytes", "PEC 57 READ 2 UMUL"),
    "Shape": ("number", "$SkuRevisionId 100 UMUL "
                        "$ComputeEngineTotalCount 10 UMUL UADD $L3BankTotalCount UADD"),
}, {"OA": [(0x13070, 0x604), (0x130a0, 0x606), (0x130c0, 0x605),
           *((copy + offset, event) for copy in (0x13300, 0x13500, 0x13700)
             for offset, event in ((0, 0x5a00), (0xc8, 0x5e0a)))],
    "FLEX": [(0xe458, 0)]})})


def layout_checks(header):
    """A C assertion for each structure, field and constant that the header declares."""
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    checks = [f"{name} == DRM_{name}" for name in re.findall(r"^\t(XE_\w+) =", header, re.M)]
    checks += [f"XE_IOCTL_{name} == DRM_IOCTL_XE_{name}"
               for name in re.findall(r"#define XE_IOCTL_(\w+)", header)]
    checks += [f"XE_OA_FORMAT({arguments}) == DRM_XE_OA_FORMAT_MASK_{mask}" for arguments, mask in
               (("255, 0, 0", "FMT_TYPE"), ("0, 255, 0", "COUNTER_SEL"), ("0, 0, 255", "COUNTER_SIZE"))]
    for name, body in re.findall(r"^struct (\w+) {(.*?)}", header, re.M | re.S):
        ours, theirs = f"struct {name}", f"struct drm_{name}"
        checks.append(f"sizeof({ours}) == sizeof({theirs})")
        for field, length in re.findall(r"(\w+)(\[\d*\])?;", body):
            if field == "rest":
                continue
            checks.append(f"offsetof({ours}, {field}) == offsetof({theirs}, {field})")
            member = field + "[0]" * (length == "[]")
            checks.append(f"sizeof((({ours} *)0)->{member}) == sizeof((({theirs} *)0)->{member})")
    return checks


def test_declarations_match_the_kernels_header(guest, tmp_path):
    ours = ROOT / "daemon/sources/oa/xe_uapi.h"
    # Copied, so that its "drm.h" is libdrm's, as for hwmond.
    theirs = next(guest.kernel.folder.glob("usr/src/*/include/uapi/drm/xe_drm.h"))
    (tmp_path / "xe_drm.h").write_bytes(theirs.read_bytes())
    checks = layout_checks(ours.read_text())
    assert len(checks) > 150
    (tmp_path / "check.c").write_text(f'#include <stddef.h>\n#include "xe_drm.h"\n#include "{ours}"\n'
                                      + "".join(f'_Static_assert({check}, "{check}");\n' for check in checks))
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdrm"], text=True).split()
    done = subprocess.run(["cc", "-fsyntax-only", "-w", *flags, tmp_path / "check.c"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_three_generations_side_by_side(service, tmp_path):
    (tmp_path / "oa-lnl.xml").write_text(SETS)
    with loaded(service, "fake_xe", LUNAR_LAKE, DG2, PANTHER_LAKE) as driver:
        service.restart(["oa"], {**ALWAYS, "oa.definitions": service.guest.put(tmp_path)})
        assert_load(service, GPUS[0], gpu_memory_bytes_per_second=CLOCK_HZ * 6, **XE2)
        assert service.wait_values("gpu_oa_value", counter="Shape")[0]["value"] == pytest.approx(418)
        assert_load(service, GPUS[1])
        assert_load(service, GPUS[2], gpu_memory_bytes_per_second=CLOCK_HZ * 6, **XE2)
        for gpu in GPUS[:2]:
            assert_switches_are_dated(service, gpu)
        survive_losses(service, driver, GPUS[0])
        assert service.guest.read("/proc/sys/dev/xe/observation_paranoid") == "1"
        with service.connect() as client:
            client.call("pause")
            assert driver.streams() == 0
        driver.wait_streams(0b111)


def test_intels_sets_are_accepted_and_read(service):
    settings = {**ALWAYS, "oa.definitions": service.guest.put(shared_data("oa-metrics"))}
    with loaded(service, "fake_xe", LUNAR_LAKE, DG2, PONTE_VECCHIO):
        service.restart(["oa"], settings)
        for gpu in GPUS[:2]:
            assert_load(service, gpu, **XE2)
            assert len(service.wait_values("gpu_memory_bytes_per_second", gpu=gpu)) == 2
        assert_load(service, GPUS[2])


def test_built_in_sets_of_xe2_xe3_and_ponte_vecchio(service):
    with loaded(service, "fake_xe", LUNAR_LAKE, PANTHER_LAKE, PONTE_VECCHIO):
        service.restart(["oa"], ALWAYS)
        for gpu in GPUS[:2]:
            assert_load(service, gpu, **XE2)
            traffic = {entry["direction"]: entry["value"]
                       for entry in service.wait_values("gpu_memory_bytes_per_second", gpu=gpu)}
            assert traffic == pytest.approx({"read": CLOCK_HZ * 6, "write": CLOCK_HZ * 2}, rel=1e-3)
        assert_load(service, GPUS[2])


def test_stream_follows_a_long_job_that_fdinfo_hides(service):
    def set_job(running):
        for parameter, value in {"busy_percent": 80, "active_percent": 40, "long_job": 1}.items():
            driver.set(parameter, value * running)

    holder = f"exec sleep 600 </dev/dri/by-path/pci-{GPUS[0]}-render"
    with loaded(service, "fake_xe", LUNAR_LAKE) as driver:
        service.guest.run("udevadm settle")
        with service.guest.spawn(holder, "root"):
            service.restart(["gpu", "oa"], {"oa.hold": "1s"})
            let_pass(service, 3)
            assert driver.get("opens") == 0
            for job in 1, 2:
                set_job(running=True)
                driver.wait_streams(1)
                let_pass(service, 4)
                assert (driver.streams(), driver.get("opens")) == (1, job)
                set_job(running=False)
                driver.wait_streams(0)
                let_pass(service, 4)
                assert (driver.streams(), driver.get("opens")) == (0, job)
