"""Starting, reloading, restarting and killing the service."""
import contextlib

import pytest

from harness import wait_for
from service import CONTAINER_SOCKET, SETTINGS, SOCKET, Recorded

pytestmark = pytest.mark.slow

SOURCES = ("system", "sched")
SOCKET_UNITS = "hwmond.socket hwmond-public.socket"


@pytest.fixture(scope="module", autouse=True)
def configured(service):
    service.configure(SOURCES)


@pytest.fixture
def running(guest, service):
    guest.run("systemctl start hwmond")
    service.wait_state("sched")


@contextlib.contextmanager
def override(guest, text):
    drop_in = "/etc/systemd/system/hwmond.service.d/override.conf"
    guest.write(drop_in, text)
    guest.run("systemctl daemon-reload")
    try:
        yield
    finally:
        guest.run(f"rm {drop_in}; systemctl daemon-reload")


def test_a_connection_starts_the_service(guest, service):
    guest.run(f"systemctl -q stop hwmond; systemctl start {SOCKET_UNITS}")
    assert service.show("ActiveState") != "active"
    with service.connect(path=CONTAINER_SOCKET) as client:
        assert client.call("hello")["tier"] == "public"
    assert service.call("hello")["tier"] == "admin"


def test_reload_applies_settings_and_keeps_history(service, running):
    recorded, supervisor = Recorded(service), service.show("MainPID")
    service.reload(SOURCES, {"sampling.period": "500ms"})
    wait_for(lambda: service.call("hello")["period"] == 0.5, "the new period")
    assert service.show("MainPID") == supervisor
    recorded.assert_unchanged()


def test_reload_after_an_upgrade_starts_workers_from_the_running_program(guest, service, running):
    program = "/usr/sbin/hwmond"
    guest.run(f"cp {program} {program}.new && mv {program}.new {program}")
    old = guest.output(f"stat -L -c %i /proc/{service.show('MainPID')}/exe")
    assert guest.output(f"stat -c %i {program}") != old
    try:
        service.reload((*SOURCES, "gpu"))
        worker = wait_for(lambda: service.children().get("gpu"), "the new worker")
        assert guest.output(f"stat -L -c %i /proc/{worker}/exe") == old
        service.wait_state("gpu", "absent")
    finally:
        service.reload(SOURCES)


def test_bad_settings_fail_the_reload_and_leave_the_old(guest, service, running):
    before = service.call("hello")
    service.configure(SOURCES, {"sampling.period": "soon"})
    try:
        assert guest.run("systemctl reload hwmond", check=False).returncode != 0
        wait_for(lambda: any(SETTINGS in entry["MESSAGE"] and "soon" in entry["MESSAGE"]
                             for entry in service.journal()), "the complaint")
    finally:
        service.configure(SOURCES)
    assert service.show("ActiveState") == "active"
    assert service.call("hello") == before


def test_restart_tells_clients_and_keeps_history_and_mounts(guest, service, running):
    recorded = Recorded(service)
    guest.run("mkdir -p /tmp/container && mount --bind /run/hwmond-public /tmp/container")
    try:
        with service.public() as client:
            started = client.call("hello")["started"]
            with guest.spawn("systemctl restart hwmond") as restart:
                assert client.receive()["method"] == "shutdown"
                assert client.receive() is None
                with service.connect(path="/tmp/container/hwmond.sock") as again:
                    assert again.call("hello")["started"] > started
                assert restart.wait().returncode == 0
    finally:
        guest.run("umount /tmp/container")
    recorded.assert_unchanged()


def test_sigkill_leaves_no_trace_instance(guest, service, running):
    assert len(service.trace_instances()) == 1
    # Stopping the unit prevents the restart, after which a new daemon would do the cleaning.
    guest.run("systemctl kill -s KILL hwmond; systemctl -q stop hwmond")
    assert service.show("Result") == "signal"
    assert service.trace_instances() == []


def test_watchdog_restarts_a_frozen_server(guest, service):
    with override(guest, "[Service]\nWatchdogSec=5\n"):
        guest.run("systemctl restart hwmond")
        pinged = service.show("WatchdogTimestampMonotonic")
        wait_for(lambda: service.show("WatchdogTimestampMonotonic") != pinged, "a ping")
        frozen, run = service.children()["server"], service.show("InvocationID")
        guest.run(f"kill -STOP {frozen}; while [ -e /proc/{frozen} ]; do sleep 0.5; done")
        service.wait_state("sched")
        assert service.show("InvocationID") != run
        assert "watchdog" in guest.output(f"journalctl -q -o cat INVOCATION_ID={run}").lower()
        assert len(service.trace_instances()) == 1
        service.stop()
    assert service.trace_instances() == []


def test_starts_without_socket_units(guest, service):
    service.stop()
    folders = guest.output("stat -c %i /run/hwmond /run/hwmond-public")
    guest.run(f"systemctl mask {SOCKET_UNITS}")
    try:
        guest.run("systemctl start hwmond")
        for path, tier in (SOCKET, "admin"), (CONTAINER_SOCKET, "public"):
            with service.connect(path=path) as root, service.connect("alice", path) as ordinary:
                assert (root.call("hello")["tier"], ordinary.call("hello")["tier"]) == (tier, "public")
    finally:
        guest.run(f"systemctl stop hwmond; systemctl unmask {SOCKET_UNITS}")
    assert guest.output("stat -c %i /run/hwmond /run/hwmond-public") == folders
