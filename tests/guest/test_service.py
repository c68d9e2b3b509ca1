"""The service with its stock settings, on a stock Debian kernel."""
import re

import pytest

from harness import SOURCES, RpcError, find, wait_for
from service import CONTAINER_SOCKET, MONITOR, ORDINARY, OTHER

SWITCHES = "sched_switches_per_second"
GLOBAL_SETTINGS = """cd /proc/sys/kernel && grep . perf_event_paranoid perf_event_mlock_kb kptr_restrict \
    sched_schedstats nmi_watchdog; cd /sys/kernel/tracing && grep '' tracing_on current_tracer set_event \
    trace_clock trace_options; cut -d ' ' -f 1 buffer_size_kb"""
CAP_SYS_ADMIN, CAP_PERFMON = 1 << 21, 1 << 38


@pytest.fixture(scope="module")
def settings_before(guest):
    return guest.output(GLOBAL_SETTINGS)


@pytest.fixture(scope="module", autouse=True)
def started(service, settings_before):
    service.restart()
    service.wait_values(SWITCHES)


def test_status_line_names_running_and_missing_sources(service):
    assert (service.show("ActiveState"), service.show("SubState")) == ("active", "running")

    def agrees():
        states = {name: source["state"] for name, source in service.call("status")["sources"].items()}
        running = [name for name in SOURCES if states[name] == "running"]
        missing = [f"{name} ({states[name]})" for name in SOURCES if name not in running]
        return service.show("StatusText") == f"Running: {', '.join(running)}. Missing: {', '.join(missing)}."
    wait_for(agrees, "the status line")


def test_ordinary_user_gets_switch_rates_that_perf_refuses(guest, service):
    perf = guest.run("perf stat -a -e context-switches true", ORDINARY, check=False)
    assert perf.returncode != 0 and "perf_event_paranoid" in perf.stderr
    assert service.ctl("snapshot", SWITCHES, user=ORDINARY).returncode == 0

    with service.public() as client:
        client.call("subscribe", metrics=[SWITCHES])
        first = client.sample()

        def switched():
            sample = client.sample()
            return any(entry["value"] for entry in find(sample, SWITCHES)) and sample
        later = wait_for(switched, "a switch")
    assert later["tier"] == "public" and later["time"] > first["time"]
    assert {entry["cpu"] for entry in find(later, SWITCHES)} == {"0", "1"}


def test_member_gets_the_monitor_tier(service):
    with service.monitor() as member, service.public() as ordinary:
        assert [client.call("hello")["tier"] for client in (member, ordinary, service)] == \
            ["monitor", "public", "admin"]
        wait_for(lambda: member.call("tasks", pid=1)["tasks"], "a row for systemd")
        assert ordinary.call("tasks", pid=1)["tasks"] == []


@pytest.mark.parametrize("user", ["root", MONITOR])
def test_container_socket_caps_everyone(service, user):
    with service.connect(user, CONTAINER_SOCKET) as client:
        hello = client.call("hello")
        assert (hello["tier"], hello["tasks"]) == ("public", "none")
        assert find(client.call("snapshot"), SWITCHES)
        with pytest.raises(RpcError) as refusal:
            client.call("pause", seconds=1)
        assert refusal.value.code == -32001


def test_each_role_has_its_own_user_capabilities_and_filter(guest, service):
    def status(pid):
        return {key: value.strip() for key, _, value in
                (line.partition(":") for line in guest.read(f"/proc/{pid}/status").splitlines())}

    supervisor = status(service.show("MainPID"))
    roles = {role: status(pid) for role, pid in service.children().items()}
    server_uid, worker_uid = guest.output("id -u hwmond hwmond-worker").split()
    keepers = {"server", "archiver"}
    assert {"server", "system", "sched"} <= set(roles)
    for role, fields in roles.items():
        assert set(fields["Uid"].split()) == {server_uid if role in keepers else worker_uid}, role
        assert int(fields["Seccomp_filters"]) > int(supervisor["Seccomp_filters"]), role
        assert int(fields["CapPrm"], 16) < int(supervisor["CapPrm"], 16), role
    assert int(roles["server"]["CapPrm"], 16) == int(roles["system"]["CapPrm"], 16) == 0
    assert not int(roles["sched"]["CapPrm"], 16) & (CAP_SYS_ADMIN | CAP_PERFMON)


def test_unit_is_valid_and_well_confined(guest):
    verdict = guest.output("systemd-analyze security --offline=true hwmond.service | tail -1")
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 3.5
    assert guest.output("journalctl -q _PID=1 -g 'hwmond.*(service|socket):[0-9]+:' || true") == ""


def test_amd_uncore_is_asked_for_first_and_need_not_exist(guest, service):
    assert guest.run("test -e /sys/bus/event_source/devices/amd_df", check=False).returncode == 1
    guest.run("test -e /run/modprobe-asked-for-amd_uncore")
    assert "modprobe@amd_uncore.service" in service.show("After").split()
    assert service.show("ActiveState") == "active"
    assert "modprobe" not in guest.output("systemctl --failed --no-legend")


def test_journal_entries_have_fields(service):
    entries = service.journal("HWMOND_SOURCE=gpu")
    assert entries[-1]["HWMOND_STATE"] == service.state("gpu")["state"]
    assert entries[-1]["HWMOND_ROLE"] and entries[-1]["_TRANSPORT"] == "journal"
    assert [entry["MESSAGE"] for entry in service.journal() if int(entry["PRIORITY"]) <= 3] == []


def test_journal_messages_are_rate_limited(service):
    """Each pause is logged with its caller, until there are too many."""
    pauses = 100
    with service.monitor() as client:
        uid = client.call("hello")["uid"]
        for _ in range(pauses):
            client.call("pause", sources=["power"], seconds=5)
        client.call("resume")
    entries = wait_for(lambda: service.journal(f"HWMOND_CALLER_UID={uid}"), "the journal")
    assert len(entries) < pauses


def test_interface_added_at_run_time_appears(guest, service):
    guest.modprobe("dummy")
    guest.run("ip link add late0 up type dummy")
    try:
        entries = service.wait_values("network_bytes_per_second", interface="late0")
    finally:
        guest.run("ip link delete late0")
    assert {entry["direction"] for entry in entries} == {"receive", "transmit"}


def test_monitor_is_subject_to_hidepid(guest, service):
    def sees(client, process):
        return bool(client.call("tasks", pid=process.pid)["tasks"])

    with guest.spawn(["sleep", 1000], OTHER) as foreign, guest.spawn(["sleep", 1000], MONITOR) as own, \
            service.monitor() as member:
        wait_for(lambda: sees(member, foreign) and sees(member, own), "both processes")
        guest.run("mount -o remount,hidepid=invisible /proc")
        try:
            assert guest.run(f"test -e /proc/{foreign.pid}", MONITOR, check=False).returncode == 1
            wait_for(lambda: not sees(member, foreign), "the other user's process to be hidden")
            assert sees(member, own) and sees(service, foreign)
        finally:
            guest.run("mount -o remount,hidepid=off /proc")


@pytest.mark.slow
def test_exporter_unit_serves_metrics(guest):
    def scrape():
        return guest.run("busybox wget -qO- http://127.0.0.1:9947/metrics", check=False).stdout

    guest.run("systemctl start hwmond-prometheus")
    try:
        wait_for(lambda: re.search(r'^hwmond_memory_total_bytes \d', scrape(), re.M), "the exporter")
    finally:
        guest.run("systemctl stop hwmond-prometheus")


def test_no_global_setting_is_changed(guest, settings_before):
    assert "perf_event_paranoid:3" in settings_before
    assert guest.output(GLOBAL_SETTINGS) == settings_before
