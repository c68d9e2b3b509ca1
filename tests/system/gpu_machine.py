"""Builds the GPU parts of a --sysroot."""
import os
import shutil
import tempfile
from pathlib import Path

from harness import BUILD, find, wait_for

FIRST, SECOND = "0000:41:00.0", "0000:c1:00.0"  # The first GPUs of nvml_stand_in.c.


def put(folder, files):
    """Writes each file in one step, so that the daemon never reads half of it."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_name(".new")
        staged.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        staged.rename(path)


def values(snapshot, metric, gpu, label=None):
    """The GPU's value, or its values by a label. A null is given as its reason."""
    found = {entry.get(label): entry["value"] if entry["value"] is not None else entry["reason"]
             for entry in find(snapshot, metric, gpu=gpu)}
    return found if label else found.get(None)


def wait_value(daemon, metric, gpu, expected, label=None):
    seen = []

    def probe():
        seen[:] = [values(daemon.call("snapshot", metrics=[metric]), metric, gpu, label)]
        return seen[0] == expected
    try:
        wait_for(probe)
    except AssertionError:
        assert seen[0] == expected


def next_samples(daemon, count, interval, *metrics):
    with daemon.connect() as client:
        client.call("subscribe", metrics=metrics, interval=interval)
        return [client.sample() for _ in range(count)]


def left_out(answer):
    return {entry["what"]: entry["count"] for entry in answer.get("left_out", [])}


class Machine:
    """A folder that every user can read, since the workers run as another."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="hwmond-gpu-"))
        self.root.chmod(0o755)
        self.drm = self.root / "sys/class/drm"
        self.drm.mkdir(parents=True)
        (self.root / "proc").mkdir()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.root)

    def add_card(self, number, driver, address, ids, files):
        """Appears all at once, with the render node renderD(128 + number)."""
        staged = self.root / f"card{number}"
        slot = f"\nPCI_ID={ids}\nPCI_SLOT_NAME={address}" if address else ""
        put(staged, {"device/uevent": f"DRIVER={driver}{slot}", f"device/drm/renderD{128 + number}/dev": "",
                     **files})
        return staged.rename(self.drm / staged.name)

    def add_partition(self, number, name):
        """As amdgpu_xcp_drm_dev_alloc() makes them: a platform device with both nodes and no driver."""
        device = self.root / "sys/devices/platform" / name
        put(device, {"uevent": f"MODALIAS=platform:{name}", f"drm/renderD{128 + number}/dev": ""})
        (self.drm / f"card{number}").mkdir()
        (self.drm / f"card{number}/device").symlink_to(device)

    def add_client(self, pid, fd, node, fdinfo, start_ticks=100):
        process = self.root / "proc" / str(pid)
        put(process, {f"fdinfo/{fd}": fdinfo})
        (process / "fd").mkdir(exist_ok=True)
        os.symlink(f"/nowhere/dev/dri/{node}", process / "fd" / str(fd))
        put(process, {"stat": f"{pid} (client) S 1 1 1 0 -1 0 {fd} 0 0 0 0 0 0 0 20 0 1 0 {start_ticks} 0 0"})


class Nvidia(Machine):
    def __init__(self):
        super().__init__()
        self.steering = self.root / "stand-in"
        self.devices = self.root / "sys/bus/pci/drivers/nvidia"
        self.steer(calls=b"")
        (self.steering / "calls").chmod(0o666)
        for address in (FIRST, SECOND):
            put(self.devices / address, {"vendor": "0x10de", "device": "0x2330"})

    def steer(self, **files):
        put(self.steering, files)

    def power(self, address, **files):
        put(self.devices / address / "power", files)

    def calls(self):
        return (self.steering / "calls").read_text().splitlines()

    def start(self, start_daemon, driver="current", sources=("gpu", "gpuperf"), live=False):
        """The daemon finds the library under its usual name."""
        shutil.copy(BUILD / "tests/nvml" / driver / "libnvidia-ml.so.1", self.steering)
        return start_daemon(sources, {"sampling.period": "200ms"}, sysroot=None if live else self.root,
                            env={"LD_LIBRARY_PATH": str(self.steering), "NVML_STAND_IN": str(self.steering)})
