"""What the source oa says where it cannot sample, and the installer. The guest tests cover sampling."""
import contextlib
import os
import socket
import subprocess
import tarfile

import pytest
from harness import BUILD, PATIENCE, ROOT, find, wait_for
from i915_perf_file import definitions

GPU = "0000:00:02.0"
SETS = definitions({name: ({"GpuCoreClocks": ("cycles", "GPU_CLOCK 0 READ")}, {"FLEX": [(0xe458, 0)]})
                    for name in ("Other", "ComputeBasic")})


def machine(folder, device_id, driver="i915", power="suspended", gpu=GPU, number=0):
    """Adds an Intel GPU without a device node to a sysroot."""
    device, nodes = folder / "root/sys/devices/pci0000:00" / gpu, (f"card{number}", f"renderD{128 + number}")
    for name in (f"drm/{nodes[0]}/metrics", f"drm/{nodes[1]}", "power"):
        (device / name).mkdir(parents=True)
    for name, text in (("vendor", "0x8086"), ("device", f"{device_id:#06x}"), ("power/runtime_status", power),
                       ("uevent", f"DRIVER={driver}\nPCI_ID=8086:{device_id:04X}\nPCI_SLOT_NAME={gpu}")):
        (device / name).write_text(text + "\n")
    (device / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    (device / "subsystem").symlink_to("../../../bus/pci")
    (folder / "root/sys/class/drm").mkdir(parents=True, exist_ok=True)
    for node in nodes:
        (device / "drm" / node / "device").symlink_to(f"../../../{gpu}")
        (folder / "root/sys/class/drm" / node).symlink_to(f"../../devices/pci0000:00/{gpu}/drm/{node}")
    return folder / "root"


def start(start_daemon, folder, root, **settings):
    settings = {f"oa.{key}": value for key, value in {"definitions": folder, **settings}.items()}
    return start_daemon(["oa"], {"sampling.period": "100ms", **settings}, sysroot=root)


def sets_of(daemon):
    return wait_for(lambda: daemon.call("topology")["gpus"], "the GPU")[0]["oa"]


def test_no_intel_gpu_is_absent(start_daemon, tmp_path):
    daemon = start(start_daemon, tmp_path, machine(tmp_path, 0x1912, driver="vfio-pci"))
    assert "no Intel GPU" in daemon.wait_state("oa", "absent")["detail"]


@pytest.mark.quick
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


@pytest.mark.parametrize("device_id", [0x64a0, 0xe20b, 0xb080], ids=["lnl", "bmg", "ptl"])
def test_xe2_and_xe3_need_no_files(start_daemon, tmp_path, device_id):
    daemon = start(start_daemon, tmp_path, machine(tmp_path, device_id, "xe"))
    assert "with the set Builtin" in daemon.wait_state("oa", "idle")["detail"]


def test_virtual_function_is_no_second_gpu(start_daemon, tmp_path):
    machine(tmp_path, 0x56c0)
    root = machine(tmp_path, 0x56c0, gpu="0000:00:02.1", number=1)
    (root / "sys/devices/pci0000:00/0000:00:02.1/physfn").symlink_to(f"../{GPU}")
    daemon = start(start_daemon, tmp_path, root)
    assert "02.1" not in daemon.wait_state("oa", "idle")["detail"]
    assert [gpu["id"] for gpu in daemon.call("topology")["gpus"]] == [GPU]


def test_gpus_beyond_the_cap_are_counted(start_daemon, tmp_path):
    for number in range(130):
        root = machine(tmp_path, 0x56c0, gpu=f"0000:{number:02x}:00.0", number=number)
    daemon = start(start_daemon, tmp_path, root)
    [left_out] = wait_for(lambda: daemon.state("oa").get("left_out"), "the cap to be named")
    assert (left_out["what"], left_out["count"]) == ("Intel GPUs", 2)


@pytest.mark.parametrize("supply, counts", [
    ({"type": "Battery", "present": "1", "status": "Full"}, True),
    ({"type": "Battery", "scope": "System"}, True),
    ({"type": "Battery", "scope": "Device"}, False),
    ({"type": "Battery", "present": "0"}, False),
    ({"type": "Mains", "online": "1"}, False),
    ({"type": "UPS"}, False),
], ids=["laptop", "tablet", "mouse", "empty bay", "mains", "ups"])
def test_only_the_machines_own_battery_holds_auto_back(start_daemon, tmp_path, supply, counts):
    root = machine(tmp_path, 0x1912)
    (root / "sys/class/power_supply/supply0").mkdir(parents=True)
    for name, text in supply.items():
        (root / "sys/class/power_supply/supply0" / name).write_text(text + "\n")
    detail = start(start_daemon, tmp_path, root).wait_state("oa", "idle")["detail"]
    assert ("has a battery" in detail, "waiting for GPU load" in detail) == (counts, not counts), detail


@contextlib.contextmanager
def sleep_guard(root):
    """Yields the socket on which the guard tells systemd that the machine may sleep."""
    (root / "run").mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(PATIENCE)
        address = "@" + systemd.getsockname()[1:].decode()
        guard = subprocess.Popen([BUILD / "hwmond", "--guard-sleep", "--sysroot", root],
                                 env={**os.environ, "NOTIFY_SOCKET": address})
        try:
            yield systemd
        finally:
            guard.terminate()
            guard.wait()


def test_no_stream_is_tried_while_the_guard_runs(start_daemon, tmp_path):
    root = machine(tmp_path, 0x1912)
    with sleep_guard(root) as systemd:
        assert systemd.recv(100) == b"READY=1"
        daemon = start(start_daemon, tmp_path, root, mode="always")
        assert "while the machine sleeps" in daemon.wait_state("oa", "paused")["detail"]
    assert "cannot open its render node" in daemon.wait_state("oa", "failed")["detail"]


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
