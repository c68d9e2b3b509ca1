"""What the source oa says where it cannot sample, and the installer. The guest tests cover sampling."""
import subprocess
import tarfile

import pytest
from harness import PATIENCE, ROOT, find, wait_for
from i915_perf_file import definitions

GPU = "0000:00:02.0"
SETS = definitions({name: ({"GpuCoreClocks": ("cycles", "GPU_CLOCK 0 READ")}, {"FLEX": [(0xe458, 0)]})
                    for name in ("Other", "ComputeBasic")})


def machine(folder, device_id, driver="i915", power="suspended"):
    """A sysroot with one Intel GPU and no device node."""
    device = folder / "root/sys/devices/pci0000:00" / GPU
    for name in ("drm/card0/metrics", "drm/renderD128", "power"):
        (device / name).mkdir(parents=True)
    for name, text in (("vendor", "0x8086"), ("device", f"{device_id:#06x}"), ("power/runtime_status", power),
                       ("uevent", f"DRIVER={driver}\nPCI_ID=8086:{device_id:04X}\nPCI_SLOT_NAME={GPU}")):
        (device / name).write_text(text + "\n")
    (device / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    (device / "subsystem").symlink_to("../../../bus/pci")
    (folder / "root/sys/class/drm").mkdir(parents=True)
    for node in ("card0", "renderD128"):
        (device / "drm" / node / "device").symlink_to(f"../../../{GPU}")
        (folder / "root/sys/class/drm" / node).symlink_to(f"../../devices/pci0000:00/{GPU}/drm/{node}")
    return folder / "root"


def start(start_daemon, folder, root, **settings):
    settings = {f"oa.{key}": value for key, value in {"definitions": folder, **settings}.items()}
    return start_daemon(["oa"], {"sampling.period": "100ms", **settings}, sysroot=root)


def sets_of(daemon):
    return wait_for(lambda: daemon.call("topology")["gpus"], "the GPU")[0]["oa"]


def test_no_intel_gpu_is_absent(start_daemon, tmp_path):
    daemon = start(start_daemon, tmp_path, machine(tmp_path, 0x1912, driver="vfio-pci"))
    assert "no Intel GPU" in daemon.wait_state("oa", "absent")["detail"]


def test_sleeping_gpu_is_left_alone_and_status_tells_what_the_files_add(start_daemon, tmp_path):
    daemon = start(start_daemon, tmp_path, machine(tmp_path, 0x1912))
    state = daemon.wait_state("oa", "idle")  # opening the missing node would have failed
    assert "oa-sklgt2.xml would add" in state["detail"] and "hwmond-install-oa" in state["remedy"]
    assert sets_of(daemon) == {"set": "Builtin", "sets": ["Builtin"]}

    def reason():
        with daemon.public() as client:  # which does not count as watching
            return [entry["reason"] for entry in find(client.call("snapshot"), "gpu_eu_active_ratio")]
    wait_for(lambda: reason() == ["asleep"], "the reason")


def test_installed_sets_are_listed_and_the_best_is_chosen(start_daemon, tmp_path):
    (tmp_path / "oa-sklgt2.xml").write_text(SETS)
    (tmp_path / "oa-sklgt2.xml").chmod(0o600)
    daemon = start(start_daemon, tmp_path, machine(tmp_path, 0x1912), set="Misspelt")
    assert "cannot run a set named Misspelt" in daemon.wait_state("oa", "idle")["detail"]
    assert sets_of(daemon) == {"set": "ComputeBasic", "sets": ["Other", "ComputeBasic", "Builtin"]}
    daemon.call("oa_select", gpu=GPU, set="Other")
    wait_for(lambda: sets_of(daemon)["set"] == "Other", "the chosen set")


def test_broken_file_is_named_and_the_built_in_set_remains(start_daemon, tmp_path):
    (tmp_path / "oa-sklgt2.xml").write_text(SETS.replace("</metrics>", "</set>"))
    daemon = start(start_daemon, tmp_path, machine(tmp_path, 0x1912))
    assert "refused oa-sklgt2.xml, line 14" in daemon.wait_state("oa", "idle")["detail"]
    assert sets_of(daemon)["sets"] == ["Builtin"]


@pytest.mark.parametrize("device_id, driver, state, detail", [
    (0x0162, "i915", "unsupported", "older than Haswell"),
    (0x0412, "i915", "unsupported", "need Intel's oa-hsw.xml"),
    (0x1912, "i915", "failed", "cannot open its render node"),
])
def test_gpu_that_cannot_be_sampled_says_why(start_daemon, tmp_path, device_id, driver, state, detail):
    daemon = start(start_daemon, tmp_path, machine(tmp_path, device_id, driver, power="active"))
    assert detail in daemon.wait_state("oa", state)["detail"]


def install(*arguments):
    return subprocess.run([ROOT / "daemon/sources/oa/hwmond-install-oa", *arguments], capture_output=True,
                          text=True, timeout=PATIENCE, umask=0o077)


@pytest.mark.parametrize("packed", [False, True])
def test_installer_takes_the_fullest_file_of_each_name(tmp_path, packed):
    source = tmp_path / "source tree"
    for name, text in (("i915/oa-adl.xml", SETS), ("xe/oa-adl.xml", "<metrics/>"), ("xe/oa-lnl.xml", SETS),
                       ("xe/oa-notes.xml", "<notes/>"), ("xe/guids.xml", SETS)):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    (source / "oa-link.xml").symlink_to(source / "xe/guids.xml")
    if packed:
        with tarfile.open(tmp_path / "source.tar.xz", "w:xz") as tar:
            tar.add(source, "mesa-1.0")
        source = tmp_path / "source.tar.xz"

    done = install(source, tmp_path / "oa")
    assert done.returncode == 0 and "Installed 2 files" in done.stdout, done.stderr
    installed = {path.name: (path.read_text(), path.stat().st_mode & 0o777)
                 for path in (tmp_path / "oa").iterdir()}
    assert installed == {"oa-adl.xml": (SETS, 0o644), "oa-lnl.xml": (SETS, 0o644)}


def test_installer_changes_nothing_for_a_wrong_source(tmp_path):
    (tmp_path / "text").write_text("no tarball")
    for source, complaint in (("missing", "does not exist"), ("text", "cannot take"),
                              (".", "no OA definitions")):
        done = install(tmp_path / source, tmp_path / "oa")
        assert done.returncode == 1 and complaint in done.stderr and not (tmp_path / "oa").exists()
    assert install().returncode == 2
