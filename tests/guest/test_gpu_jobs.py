"""The job timeline against the kernel's real GPU scheduler, AMD's status registers, and resets."""
import contextlib
import json
import time

import pytest
from gpu_machine import values
from harness import wait_for

pytestmark = [pytest.mark.machine(kernel="6.12"), pytest.mark.slow]

GPU = "0000:00:05.0"
PARAMETERS = "/sys/module/fake_amdgpu/parameters"


@pytest.fixture(scope="module")
def daemon(guest, service):
    """The scheduler's module is loaded after the service has started, as it can be at boot."""
    service.restart(["gpu", "gpuperf", "tasks"])
    guest.load("fake_amdgpu")
    guest.run("udevadm settle; chmod 666 /dev/dri/renderD128")
    service.wait_values("gpu_job_trace_losses_per_second")
    yield service
    service.stop()
    assert "hwmond" not in guest.output("ls /sys/kernel/tracing/instances")
    guest.unload("fake_amdgpu")
    guest.run("rmmod gpu_sched")


@contextlib.contextmanager
def client(guest, user):
    """A shell that submits a job for each length in a line of its input."""
    script = "exec 3<>/dev/dri/renderD128; echo $$; while read l; do for n in $l; do echo $n >&3; done; done"
    with guest.spawn(script, user) as shell:
        shell.client_pid = int(shell.read_line())
        yield shell


def test_job_behind_a_long_one_waits_in_its_row_and_in_the_trace(guest, daemon):
    def row(shell):
        return next(iter(daemon.call("tasks", pid=shell.client_pid)["tasks"]), {})

    def events(kind):
        return [event for event in daemon.call("events", since=-60)["events"] if event["type"] == kind]

    with client(guest, "alice") as hog, client(guest, "bob") as victim:
        wait_for(lambda: "gpus" in row(hog) and "gpus" in row(victim))
        hog.write("5000\n")
        wait_for(lambda: events("gpu_job_start"))
        victim.write("100\n")
        wait_for(lambda: row(victim)["gpu_wait_seconds_per_second"] == pytest.approx(1, abs=0.01))
        assert row(hog)["gpu_wait_seconds_per_second"] == 0
        wait_for(lambda: len(events("gpu_job_end")) == 2)
    assert [(event["pid"], event["gpu"], event["queue"]) for event in events("gpu_job_submit")] == [
        (shell.client_pid, GPU, "gfx_0.0.0") for shell in (hog, victim)]

    trace = json.loads(guest.output("hwmonctl trace -q --since -60s -m gpu_jobs_per_second"))["traceEvents"]
    first, second = [event for event in trace if event.get("cat") == "gpu_job"]
    submission = [event for event in trace if event.get("cat") == "gpu_submit"][1]
    assert first["dur"] == pytest.approx(5e6, rel=0.1) and 1e5 <= second["dur"] < 1e6
    assert second["ts"] == pytest.approx(first["ts"] + first["dur"], abs=0.01)
    assert second["bind_id"] == submission["bind_id"]
    assert second["args"]["waited_us"] == pytest.approx(second["ts"] - submission["ts"], abs=0.01)


def test_blocks_are_sampled_only_under_load_and_for_a_watcher(guest, daemon):
    def blocks():
        return values(daemon.call("snapshot", metrics="gpu_block_busy_ratio"), "gpu_block_busy_ratio", GPU,
                      "block")

    def reads():
        return int(guest.read(f"{PARAMETERS}/register_reads"))

    wait_for(lambda: set(blocks().values()) == {"idle"})
    assert reads() == 0
    guest.write(f"{PARAMETERS}/busy_percent", "90")
    wait_for(lambda: (now := blocks())["shader"] == 1 and now["texture"] == pytest.approx(0.5, abs=0.1)
             and (now["color"], now["compute_command"]) == (0, "unsupported"))
    daemon.wait_state("gpuperf", "idle")
    before = reads()
    time.sleep(1.5)
    assert reads() <= before + 1


def test_hang_is_an_incident(guest, daemon):
    guest.write(f"/sys/bus/pci/devices/{GPU}/hang", "1")
    rows = wait_for(lambda: len(now := daemon.call("incidents", kind="gpu_reset")["incidents"]) == 2 and now)
    assert {(row["device"], row["detail"]) for row in rows} == {
        (GPU, "the GPU hung, and its driver left a dump in /sys/class/devcoredump"),
        (GPU, "the GPU is wedged; its driver asks for: rebind")}
