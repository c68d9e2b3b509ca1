"""hwmonctl doctor: on made-up machines with the daemon down, on the daemon, and its self-test."""
import json
import subprocess

import pytest

from client_support import StandIn, ctl, encode_lines, reply
from harness import BUILD, MONITOR_GID, NOBODY, needs_root, wait_for

HEALTHY = {
    "proc/stat": "cpu", "proc/filesystems": "nodev\ttracefs", "proc/modules": "",
    "proc/cpuinfo": "vendor_id\t: GenuineIntel\nflags\t\t: fpu", "proc/sys/kernel/osrelease": "6.1.0-amd64",
    "proc/sys/kernel/perf_event_paranoid": "3", "proc/sys/dev/i915/perf_stream_paranoid": "1",
    "sys/bus/event_source/devices/cpu/type": "4", "sys/bus/event_source/devices/uncore_imc_0/type": "9",
    "sys/bus/event_source/devices/power/type": "8", "sys/bus/pci/devices/0000:00:02.0/class": "0x030000",
    "sys/bus/pci/devices/0000:00:02.0/vendor": "0x8086",
    "sys/bus/pci/devices/0000:00:02.0/driver": "-> ../../drivers/i915", "etc/hwmond/oa/gen/oa-tgl.xml": "",
}
NO_UNCORE = {"sys/bus/event_source/devices/uncore_imc_0/type": None}
RATIOS = [0, 1, 1, 1 / 2, 1 / 3, 1 / 3, 1 / 6, 2 / 3]


def examine(root, changes):
    for name, text in {**HEALTHY, **changes}.items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(text[3:]) if text[:2] == "->" else (root / name).write_text(text + "\n")
    done = ctl("doctor", "--json", "--sysroot", root)
    first, *rest = json.loads(done.stdout)["checks"]
    assert (done.returncode, first["name"], first["state"]) == (3, "daemon", "down")
    return [check for check in rest if check["verdict"] != "ok"]


def test_a_healthy_machine_lacks_only_the_daemon(tmp_path):
    assert examine(tmp_path, {}) == []


@pytest.mark.parametrize("changes, name, cause, remedy", [
    (NO_UNCORE, "uncore", "intel_uncore is not loaded", "sudo modprobe intel_uncore"),
    ({**NO_UNCORE, "proc/modules": "intel_uncore 1 0"}, "uncore", "does not know this CPU", "newer kernel"),
    ({**NO_UNCORE, "proc/cpuinfo": "flags : fpu hypervisor"}, "uncore", "hypervisor", ""),
    ({"proc/sys/kernel/osrelease": "5.4.0-100"}, "kernel", "needs 5.10", "5.10 or later"),
    ({"proc/filesystems": "ext4"}, "sched", "no tracefs", "CONFIG_FTRACE"),
    ({"sys/bus/pci/devices/0000:00:02.0/driver": None}, "gpu", "not loaded", "modprobe -a i915 xe"),
    ({"etc/hwmond/oa/gen/oa-tgl.xml": None}, "oa", "not installed", "hwmond-install-oa"),
    ({"proc/77/fd/5": "-> anon_inode:[i915_perf]", "proc/77/comm": "vtune"}, "oa", "vtune (pid 77)",
     "kill 77"),
    ({"proc/sys/kernel/perf_event_paranoid": "-1"}, "sysctl", "is -1", "kernel.perf_event_paranoid=2"),
    ({"proc/sys/dev/i915/perf_stream_paranoid": "0"}, "sysctl", "is 0", "dev.i915.perf_stream_paranoid=1"),
])
def test_each_cause_is_named_with_its_remedy(tmp_path, changes, name, cause, remedy):
    check = examine(tmp_path, changes)[0]
    assert check["name"] == name and cause in check["detail"] and remedy in (check["remedy"] or "")


def test_a_failed_source_fails_and_its_words_stay_text(tmp_path):
    answers = {"hello": {"tier": "admin"}, "status": {"sources": {
        "core": {"state": "failed", "detail": "broke\x1b[2J", "remedy": "mend it"},
        "sched": {"state": "running", "lost": {"sched_lost_events_per_second": 12}}}}}
    with StandIn(tmp_path / "s", lambda request: reply(request, answers[request["method"]])) as daemon:
        done = daemon.ctl("doctor")
    assert done.returncode == 1 and "\x1b" not in done.stdout
    assert all(text in done.stdout for text in ("fail  core", "fix: mend it", "12 since the start"))


@needs_root
def test_sources_and_access_on_the_real_daemon(tmp_path, start_daemon):
    daemon = start_daemon(["system"])
    daemon.wait_state("system")

    def checks(argv):
        done = subprocess.run(argv, capture_output=True, text=True, check=True)
        return {check["name"]: check for check in json.loads(done.stdout)["checks"]}

    as_root = checks(daemon.ctl_argv("doctor", "--json"))
    states = [as_root[name]["state"] for name in ("system", "gpu", "access")]
    assert states == ["running", "disabled", "admin"]
    assert daemon.ctl("doctor", "--self-test", uid=NOBODY).returncode == 4
    untested = daemon.ctl("doctor", "--self-test")
    assert untested.returncode == 1 and "nothing was tested" in untested.stdout

    # The user database changes only in a mount namespace of this test's own.
    def access(members, groups=()):
        (tmp_path / "group").write_text(f"watchers:x:{MONITOR_GID}:{members}\n")
        doctor = daemon.ctl_argv("doctor", "--json", uid=NOBODY, groups=groups)
        return checks(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/group && exec "$@"',
                       tmp_path / "group", *doctor])["access"]

    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("needs a mount namespace")
    assert "usermod -aG watchers nobody" in access("")["remedy"]
    assert access("nobody")["remedy"] == "log in again, or run: newgrp watchers"
    assert access("nobody", [MONITOR_GID])["state"] == "monitor"


def gpu_daemon(path, ratios, sets=("RenderBasic", "TestOa"), samples=4):
    """Stands in for a daemon with one GPU, whose TestOa counters advance by `ratios` of the clock."""
    values = {"GpuCoreClocks": 1.2e9, **{f"Counter{n}": 1.2e9 * ratio for n, ratio in enumerate(ratios)}}
    sample = {"subscription": 1, "metrics": {"gpu_oa_value": [
        {"gpu": "g", "set": "TestOa", "counter": name, "value": value} for name, value in values.items()]}}
    answers = {"hello": {"tier": "admin", "host": "secret-host"},
               "subscribe": {"subscription": 1, "interval": 1},
               "topology": {"gpus": [{"id": "g", "oa": {"set": "RenderBasic", "sets": sets}}, {"id": "b"}]}}

    def answer(request):
        stream = [{"jsonrpc": "2.0", "method": "sample", "params": sample}] * samples
        return reply(request, answers.get(request["method"], {})) + encode_lines(
            stream if request["method"] == "subscribe" else [])
    return StandIn(path, answer)


def selected(daemon):
    return [request["params"]["set"] for request in daemon.requests if request["method"] == "oa_select"]


@pytest.mark.parametrize("ratios, status, text", [
    (RATIOS, 0, "pass: all ratios"),
    (RATIOS[:6] + [0.17, 2 / 3], 1, "Counter6   0.16667   0.17000  WRONG"),
    ([0.001] + RATIOS[1:], 1, "fail"),
    ([], 1, "no known ratios"),
])
def test_self_test_judges_the_ratios_and_puts_the_set_back(tmp_path, ratios, status, text):
    with gpu_daemon(tmp_path / "s", ratios) as daemon:
        done = daemon.ctl("doctor", "--self-test")
    assert (done.returncode, text in done.stdout, "secret-host" in done.stdout) == (status, True, False), done
    assert selected(daemon) == ["TestOa", "RenderBasic"]


def test_self_test_without_definitions_changes_nothing(tmp_path):
    with gpu_daemon(tmp_path / "s", RATIOS, sets=["RenderBasic"]) as daemon:
        assert "hwmond-install-oa" in daemon.ctl("doctor", "--self-test").stdout
    assert selected(daemon) == []


def test_an_interrupted_self_test_puts_the_set_back(tmp_path):
    with gpu_daemon(tmp_path / "s", RATIOS, samples=0) as daemon:
        argv = [BUILD / "hwmonctl", "--socket", daemon.path, "doctor", "--self-test"]
        with subprocess.Popen(argv) as doctor:
            wait_for(lambda: selected(daemon), "the test set")
            doctor.terminate()
    assert (doctor.returncode, selected(daemon)) == (1, ["TestOa", "RenderBasic"])
