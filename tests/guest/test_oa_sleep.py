"""Sleep through systemd. The test i915 driver fails a suspend while its stream is open."""
import contextlib

import pytest
from oa_bed import FAST, GPUS, assert_load, let_pass, loaded, suspend, suspend_rehearsed

GPU = GPUS[0]
ALWAYS = {**FAST, "oa.mode": "always"}
STREAMS = "/sys/module/fake_i915/parameters/streams"
KINDS = ["suspend", "hibernate", "hybrid-sleep", "suspend-then-hibernate"]


@pytest.fixture(scope="module")
def i915(service):
    with suspend_rehearsed(service.guest), loaded(service, "fake_i915", 0x1912) as driver:
        yield driver


@pytest.fixture
def sampling(service, i915):
    service.restart(["oa"], ALWAYS)
    i915.wait_streams(1)


@contextlib.contextmanager
def sleep_replaced_by(guest, script):
    folders = " ".join(f"/run/systemd/system/systemd-{kind}.service.d" for kind in KINDS)
    guest.write("/tmp/sleep.sh", script)
    guest.run(f"""for folder in {folders}; do mkdir $folder
        printf '[Service]\\nExecStart=\\nExecStart=/bin/sh /tmp/sleep.sh\\n' >$folder/test.conf; done
        systemctl daemon-reload""")
    try:
        yield
    finally:
        guest.run(f"rm -rf {folders} /tmp/sleep.sh /tmp/streams /tmp/wake; systemctl daemon-reload; "
                  "systemctl reset-failed")


def test_machine_suspends_and_sampling_resumes(service, i915, sampling):
    processes = service.children()
    suspend(service.guest)
    i915.wait_streams(1)
    service.wait_state("oa")
    assert_load(service, GPU)
    assert service.children() == processes


@pytest.mark.slow
def test_suspend_behind_systemds_back_meets_the_open_stream(guest, sampling):
    assert guest.run("echo mem >/sys/power/state", check=False).returncode != 0


@pytest.mark.slow
def test_every_kind_of_sleep_closes_the_stream_and_its_failure_opens_it(guest, i915, sampling):
    with sleep_replaced_by(guest, f"cat {STREAMS} >>/tmp/streams; exit 1"):
        units = [f"{kind}.target" for kind in KINDS] + ["systemd-suspend.service"]
        for unit in units:
            assert guest.run(f"systemctl start {unit}", check=False).returncode != 0
            i915.wait_streams(1)
        assert guest.read("/tmp/streams").split() == ["0"] * len(units)


@pytest.mark.slow
def test_stream_stays_closed_through_restarts(guest, service, i915, sampling):
    def assert_closed():
        assert "sleep" in service.wait_state("oa", "paused")["detail"]
        let_pass(service, 1)
        assert (i915.streams(), i915.get("opens")) == (0, opens)

    opens = i915.get("opens")
    with sleep_replaced_by(guest, "until [ -e /tmp/wake ]; do sleep 0.5; done"):
        guest.run("systemctl start --no-block suspend.target")
        assert_closed()
        guest.run(f"kill -KILL {service.children()['oa']}")
        assert_closed()
        guest.run("systemctl restart hwmond")
        assert_closed()
        guest.run("touch /tmp/wake")
        assert_load(service, GPU)


@pytest.mark.slow
@pytest.mark.parametrize("role", ["server", "oa"])
def test_hung_daemon_does_not_keep_the_machine_awake(guest, service, sampling, role):
    hung = service.children()[role]
    guest.run(f"kill -STOP {hung}")
    try:
        suspend(guest)
    finally:
        guest.run(f"kill -CONT {hung}", check=False)
    service.wait_state("oa")
    assert_load(service, GPU)


@pytest.mark.slow
def test_sleep_waits_for_a_stream_that_is_being_opened(guest, service, i915):
    i915.set("wait_ms", 1500)
    try:
        service.restart(["oa"], ALWAYS)
        suspend(guest)
    finally:
        i915.set("wait_ms", 0)
    assert_load(service, GPU)


@pytest.mark.slow
def test_sleep_does_not_start_hwmond_and_holds_once_a_socket_has(guest, service, i915):
    service.configure(["oa"], ALWAYS)
    guest.run("systemctl -q stop hwmond; systemctl start hwmond.socket")
    suspend(guest)
    assert service.show("ActiveState") == "inactive"
    assert_load(service, GPU)
    suspend(guest)
