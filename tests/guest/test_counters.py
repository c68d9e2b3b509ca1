"""The counter sources on the test PMUs, posing as Cascade Lake."""
import pytest
from fake_pmus import (PARAMETERS, SOURCES, ZEN, check_multiplexing, check_traffic, pmus,  # noqa: F401
                       core_counters, running_share, wait_close)
from harness import find, wait_for

pytestmark = pytest.mark.usefixtures("pmus")


def readings(service, metric, label):
    return {entry[label]: entry["value"]
            for entry in find(service.call("snapshot", metrics=[metric]), metric)}


def perf_descriptors(guest, service):
    return guest.output(f"ls -l /proc/{service.children()['counters']}/fd").count("perf_event")


def test_cores_links_and_power(service):
    wait_close(lambda: readings(service, "cpu_instructions_per_cycle", "cpu"), {"0": 1.5, "1": 1.5}, 0.01)
    wait_close(lambda: readings(service, "upi_utilization_ratio", "socket"), {"0": 0.2, "1": 0.2}, 0.01)
    wait_close(lambda: readings(service, "power_watts", "socket"), {"0": 2, "1": 4}, 0.01)


@pytest.mark.parametrize("counters", [
    pytest.param({}, id="skylake"),
    pytest.param(ZEN, id="zen", marks=pytest.mark.slow),
    pytest.param({"watchdog": "N"}, id="skylake-no-watchdog", marks=pytest.mark.slow),
    pytest.param({"general": 8}, id="icelake", marks=pytest.mark.slow),
    pytest.param({"general": 8, "watchdog": "N"}, id="icelake-no-watchdog", marks=pytest.mark.slow),
    pytest.param({**ZEN, "watchdog": "N"}, id="zen-no-watchdog", marks=pytest.mark.slow),
])
def test_a_users_group_of_three_counts_beside_the_service(guest, service, counters):
    with core_counters(guest, **counters):
        wait_close(lambda: readings(service, "cpu_branch_misses_per_second", "socket"),
                   {"0": 0xc5 * 1000, "1": 0xc5 * 2000}, 0.05)
        assert running_share(guest, seconds=2) >= 0.8
        assert "few counters" not in service.state("core")["detail"]
        wait_close(lambda: readings(service, "cpu_instructions_per_cycle", "cpu"), {"0": 1.5, "1": 1.5}, 0.01)


def test_topology_and_the_link_of_a_real_root_port(service):
    topology = service.call("topology")
    assert [(link["id"], link["peer_socket"]) for link in topology["links"]] == [("0/0", "1"), ("1/0", "0")]
    assert topology["stacks"][1]["devices"] == ["0000:80:00.0", "0000:81:00.0"]
    devices = {device["id"]: device for device in topology["pcie"]}
    assert (devices["0000:81:00.0"]["parent"], devices["0000:81:00.0"]["node"]) == ("0000:80:00.0", 1)
    assert devices["0000:80:00.0"]["driver"] == "pcieport"
    [lanes] = service.wait_values("pcie_link_lanes", device="0000:80:00.0")
    assert lanes["value"] == int(service.guest.read("/sys/bus/pci/devices/0000:80:00.0/current_link_width"))


def test_ordinary_user_reads_what_is_programmed_and_what_perf_reads(service):
    check_traffic(service, ports=4)


def test_counters_come_back_when_the_pausing_command_is_killed(guest, service):
    service.wait_values("dram_bytes_per_second")
    with guest.spawn(["hwmonctl", "pause", "--", "sh", "-c", "echo $$; exec sleep 600"], "mona") as pause:
        command = int(pause.read_line())
        assert perf_descriptors(guest, service) == 0
        guest.run(f"kill -KILL {pause.pid} {command}")
        wait_for(lambda: perf_descriptors(guest, service) > 0, "the counters to be taken back")
    service.wait_values("dram_bytes_per_second")


def test_counting_follows_a_socket_that_goes_and_returns(guest, service):
    try:
        guest.write("/sys/devices/system/cpu/cpu1/online", 0)
        wait_close(lambda: readings(service, "cpu_cycles_per_second", "socket"), {"0": 2e9}, 0.01)
        service.wait_values("dram_bytes_per_second", socket="0")
    finally:
        guest.write("/sys/devices/system/cpu/cpu1/online", 1)
    wait_close(lambda: readings(service, "cpu_cycles_per_second", "socket"), {"0": 2e9, "1": 4e9}, 0.01)
    wait_close(lambda: readings(service, "upi_bytes_per_second", "socket"), {"0": 3.2e9, "1": 6.4e9}, 0.01)


def test_more_events_than_counters(service):
    check_multiplexing(service, ports=4)


def test_ddio_takes_turns_without_the_kernels_rotation(guest, service):
    def adds():
        count, uptime = guest.output(f"cat {PARAMETERS}/cha_adds /proc/uptime").split()[:2]
        return int(count), float(uptime)

    service.reload(SOURCES, {"uncore.ddio": "yes", "uncore.numa": "yes"})
    service.wait_values("numa_remote_ratio")
    before, start = adds()
    share = 0x2435 / (0x1435 + 0x2435)
    wait_close(lambda: readings(service, "ddio_miss_ratio", "direction"),
               {"read": share, "write": share}, 0.01)
    wait_for(lambda: 0.25 < service.wait_values("ddio_miss_ratio")[0]["coverage"] < 0.4, "a third")
    wait_for(lambda: adds()[1] > start + 2)
    after, end = adds()
    assert (after - before) / (end - start) < 40  # Eight events start once a second. Rotation took 1,000.


@pytest.mark.slow
def test_a_users_group_counts_during_fast_sampling_and_top_down(guest, service):
    service.reload(SOURCES, {"sampling.period": "100ms", "core.topdown": "yes"})
    service.wait_values("cpu_topdown_ratio", category="frontend_bound")
    assert running_share(guest, seconds=3) >= 0.8


@pytest.mark.slow
def test_with_few_counters_cycles_and_instructions_take_turns_too(guest, service):
    """AMD's four legacy counters, which some hypervisors offer."""
    with core_counters(guest, fixed="N", watchdog="N"):
        service.reload(SOURCES, {"core.turn_share": "3%"})
        wait_for(lambda: "few counters" in service.state("core").get("detail", ""), "status to say so")
        wait_close(lambda: readings(service, "cpu_instructions_per_cycle", "cpu"), {"0": 1.5, "1": 1.5}, 0.05)
        assert all(entry["coverage"] < 0.2 for entry in service.wait_values("cpu_instructions_per_cycle"))
        assert running_share(guest, seconds=2) >= 0.8


def test_libpfm_events_in_a_group_that_never_runs_are_split(guest, service):
    # Intel's codes for these names; the test PMUs count a thousand times an event's code.
    codes = {"L2_RQSTS:MISS": 0x3f24, "L2_RQSTS:REFERENCES": 0xff24, "MEM_LOAD_RETIRED:L1_HIT": 0x01d1,
             "MEM_LOAD_RETIRED:L2_HIT": 0x02d1, "MEM_LOAD_RETIRED:L3_HIT": 0x04d1}
    box = "skx_unc_imc0::UNC_M_ACT_COUNT:RD"
    listed = service.ctl("describe", "--events", "imc0::unc_m_act_count", user="alice").stdout
    assert f"{box}  (uncore.events)" in listed

    def read():
        entries = find(service.call("snapshot", metrics=["cpu_events_per_second"]), "cpu_events_per_second",
                       cpu="0")
        return {entry["event"]: entry["value"] for entry in entries if entry.get("coverage", 1) < 1}

    with core_counters(guest, fixed="N"):
        service.reload(SOURCES, {"core.events": " ".join(codes), "core.turn_share": "off",
                                 "uncore.events": box})
        wait_close(read, {name: code * 1000 for name, code in codes.items()}, 0.05)
        wait_close(lambda: readings(service, "cpu_instructions_per_cycle", "cpu"), {"0": 1.5, "1": 1.5}, 0.05)
    wait_close(lambda: readings(service, "uncore_events_per_second", "socket"),
               {"0": 0x101 * 1000, "1": 0x101 * 2000}, 0.01)
