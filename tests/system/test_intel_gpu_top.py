"""hwmonctl intel-gpu-top, read the way that its consumers read intel_gpu_top."""
import csv
import json
import os
import signal
import subprocess

import pytest
from gpu_machine import Machine
from harness import BUILD, NOBODY, PATIENCE, Daemon, needs_root, shared_data

INTEGRATED, DISCRETE, ASLEEP, AMD = "0000:00:02.0", "0000:03:00.0", "0000:05:00.0", "0000:07:00.0"
XE_GT = "device/tile0/gt0"


@pytest.fixture(scope="module")
def daemon():
    with Machine() as machine:
        machine.add_card(0, "i915", INTEGRATED, "8086:9A49", {"gt_act_freq_mhz": 350, "gt_cur_freq_mhz": 400})
        machine.add_card(1, "xe", DISCRETE, "8086:E20B", {
            f"{XE_GT}/freq0/act_freq": 1200, f"{XE_GT}/freq0/cur_freq": 1300,
            f"{XE_GT}/gtidle/idle_residency_ms": 5, "device/hwmon/hwmon1/power1_input": 31000000,
            **{f"{XE_GT}/engines/{name}/job_timeout_ms": 5000 for name in ("rcs", "bcs", "vcs", "vecs")}})
        machine.add_card(2, "xe", ASLEEP, "8086:E20B", {"device/power/runtime_status": "suspended"})
        machine.add_card(3, "amdgpu", AMD, "1002:744C", {"device/gpu_busy_percent": 40,
                                                         "device/hwmon/hwmon2/freq1_input": 2100000000})
        daemon = Daemon(["gpu"], {"access.container_socket": machine.root / "public.sock"},
                        sysroot=machine.root)
        daemon.container_socket = machine.root / "public.sock"
        try:
            daemon.start().wait_values("gpu_idle_residency_ratio", gpu=DISCRETE)
            yield daemon
        finally:
            daemon.finish()


def output(daemon, *args, **options):
    result = daemon.ctl("intel-gpu-top", *args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def sample(daemon, *args, **options):
    (only,) = json.loads(output(daemon, "-J", "-n", 1, *args, **options))
    return only


def shape(line):
    return line.partition(":")[0].rstrip(",")


def check_link_prints_at_once_and_runs_on(daemon):
    """As Frigate runs it in a container: ended long before the second sample, and put in brackets."""
    with subprocess.Popen([BUILD / "intel_gpu_top", "-J", "-o", "-", "-s", "600000"], stdout=subprocess.PIPE,
                          env={**os.environ, "HWMOND_SOCKET": str(daemon.container_socket)}) as process:
        text = b""
        while not text.endswith(b"\n}"):
            text += (more := os.read(process.stdout.fileno(), 65536))
            assert more, "it ended early"
        assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        text += process.stdout.read()
        assert process.wait(PATIENCE) == 0
    (only,) = json.loads(f"[{text.decode('ascii')}]")
    assert list(only["engines"]) == ["Render/3D/0", "Blitter/0", "Video/0", "VideoEnhance/0"]
    assert only["frequency"] == {"requested": 1300, "actual": 1200, "unit": "MHz"}


def check_dialects(daemon):
    samples = json.loads(output(daemon, "-J", "-n", 3, "-s", 20))
    classes = ["Render/3D", "Blitter", "Video", "VideoEnhance"]
    assert [list(each["engines"]) for each in samples] == [classes] * 3
    assert samples[1]["engines"]["Render/3D"] == {"busy": 0, "unit": "%"}
    assert "interrupts" not in samples[0], "xe does not count them"
    assert "Video/0" in sample(daemon, "-p")["engines"]
    old = output(daemon, "-J", "-n", 2, "-s", 20, env={"HWMOND_GPU_TOP_DIALECT": "1.27"})
    assert [line for line in old.splitlines() if not line.startswith("\t") and line] == ["{", "},", "{", "}"]


def check_tables(daemon, path):
    groups, columns, *rows = output(daemon, "-l", "-n", 2, "-s", 20).splitlines()
    assert groups.split() == ["Freq", "MHz", "RC6", "Power", "W", "RCS", "BCS", "VCS", "VECS"]
    assert columns.split() == ["req", "act", "%", "gpu"] + ["%", "se", "wa"] * 4
    assert [row.split() for row in rows] == [["1300", "1200", "100", "31.00"] + ["0.00", "-", "-"] * 4] * 2

    assert output(daemon, "-c", "-n", 2, "-s", 20, "-o", path) == ""
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["Freq MHz act"], row["RCS %"], row["RCS se"]) for row in rows] == [
        ("1200.000000", "0.000000", "")] * 2


def check_devices(daemon):
    listing = [line.split() for line in output(daemon, "-L").splitlines()]
    assert [(line[0], line[-1]) for line in listing[2:6]] == [
        ("card1", "pci:vendor=8086,device=E20B,card=0"), ("└─renderD129", "└─renderD129"),
        ("card2", "pci:vendor=8086,device=E20B,card=1"), ("└─renderD130", "└─renderD130")]
    for device, mhz in {
            "drm:/dev/dri/renderD128": 350, "drm:/dev/dri/card1": 1200, "sriov": 350,
            f"sys:/sys/devices/pci0000:00/0000:00:01.0/{DISCRETE}": 1200, f"pci:slot={INTEGRATED}": 350,
            "pci:vendor=intel,device=e20b": 1200, "pci:vendor=8086,device=E20B,card=1": 0,
            "pci:vendor=amd": 2100}.items():
        assert sample(daemon, "-d", device)["frequency"]["actual"] == mhz, device


def check_errors(daemon):
    for args, status, message in (
            (["-d", "drm:/dev/dri/card9"], 1, "no GPU matches"), (["-d", "pci:colour=blue"], 2, "malformed"),
            (["-s", "0"], 2, "-s"), (["--dialect", "2"], 2, "1.27 or 1.28"),
            (["-o", "/dev/full"], 1, "cannot write"), (["-o", "/nowhere/file"], 1, "cannot create")):
        result = daemon.ctl("intel-gpu-top", *args)
        assert (result.returncode, result.stdout) == (status, "") and message in result.stderr, result


def test_formats_devices_and_errors(daemon, tmp_path):
    check_link_prints_at_once_and_runs_on(daemon)
    check_dialects(daemon)
    check_tables(daemon, tmp_path / "out.csv")
    check_devices(daemon)
    check_errors(daemon)


def test_idle_gpu_never_looks_busy(daemon):
    held_awake = sample(daemon, "-d", DISCRETE)
    assert held_awake["rc6"]["value"] == 100
    asleep = sample(daemon, "-d", ASLEEP)
    assert (asleep["rc6"]["value"], asleep["engines"]["Video"]["busy"]) == (100, 0)


@needs_root
def test_ordinary_user_gets_the_lines_of_the_real_tool(daemon):
    real = shared_data("gpu/intel_gpu_top/igt-v1.17.txt").read_text().splitlines()
    ours = output(daemon, "-J", "-n", 1, "--dialect", "1.27", "-d", ASLEEP, uid=NOBODY).splitlines()
    remaining = iter(map(shape, real))
    assert len(ours) > 40 and all(shape(line) in remaining for line in ours)
