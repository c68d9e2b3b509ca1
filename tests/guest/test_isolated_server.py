"""A server as they are set up for low latency: an isolated CPU, and an NVMe namespace with two paths."""
import pytest
from harness import SOURCES, find, wait_for
from interrupts import DEAR_EVENTS, STORM, SWITCHES, assert_undisturbed, interrupts_during, wait_for_rests
from sched_support import all_events

ISOLATED = 3
NVME = """-blockdev null-co,node-name=disk,size=67108864,read-zeroes=on -device nvme-subsys,id=both
    -device nvme,serial=one,subsys=both,bus=pcie.0,addr=8.0
    -device nvme,serial=one,subsys=both,bus=pcie.0,addr=9.0 -device nvme-ns,drive=disk,shared=on"""

pytestmark = [pytest.mark.slow,
              pytest.mark.machine(cores=2, append=f"isolcpus={ISOLATED}", qemu=tuple(NVME.split()))]


@pytest.fixture(scope="module", autouse=True)
def counters(guest):
    guest.load("fake_pmu")


def wait_for_all(service):
    for source in ("system", "sched", "tasks", "core", "uncore", "power"):
        service.wait_state(source)
    service.wait_values(SWITCHES, cpu="0")
    service.wait_values("dram_bytes_per_second")


def test_no_source_interrupts_the_isolated_cpu(guest, service):
    def pause_and_resume():
        with service.connect() as client:
            client.call("pause", sources=["system", "sched", "core", "uncore", "power"], seconds=600)
            service.wait_state("sched", "paused")
        wait_for_all(service)

    service.restart(SOURCES, DEAR_EVENTS)
    wait_for_all(service)
    snapshot = service.call("snapshot", metrics=[SWITCHES])
    assert {entry["reason"] for entry in find(snapshot, SWITCHES, cpu=str(ISOLATED))} == {"disabled"}
    assert service.wait_values("cpu_busy_ratio", cpu=str(ISOLATED))
    assert_undisturbed(guest, ISOLATED, pause_and_resume)
    with guest.spawn(STORM):
        assert_undisturbed(guest, ISOLATED, lambda: wait_for_rests(service))


def test_a_task_on_the_isolated_cpu_has_its_row(guest, service):
    service.restart(["sched", "tasks"])
    service.wait_values(SWITCHES, cpu="0")
    with guest.spawn(["taskset", "-c", ISOLATED, "sh", "-c", "while :; do :; done"]) as spinner:
        wait_for(lambda: any((row["cpu_seconds_per_second"] or 0) > 0.1
                             for row in service.call("tasks", pid=spinner.pid)["tasks"]), "its CPU time")


def test_if_the_administrator_has_it_traced_each_rest_interrupts_it_a_few_times(guest, service):
    def storm():
        with guest.spawn(STORM):
            wait_for_rests(service)

    service.restart(["sched"], {**DEAR_EVENTS, "sched.exclude_cpus": "", "sched.events_age": "10m",
                                "sched.method": "ftrace"})
    service.wait_values(SWITCHES, cpu=str(ISOLATED))
    since = float(guest.output("date +%s.%N"))
    interrupts = interrupts_during(guest, ISOLATED, storm)
    rests = sum(event["type"] == "throttled" for event in all_events(service, since))
    print(interrupts, "interrupts in", rests, "rests")
    assert 0 < interrupts <= 32 * (rests + 1)


def test_multipath_traffic_adds_up_to_what_dd_read(guest, service):
    def total():
        snapshot = service.call("snapshot", metrics=["disk_bytes_per_second"], totals=True)
        return sum(entry["total"] for entry in find(snapshot, "disk_bytes_per_second", direction="read"))

    guest.modprobe("nvme")
    wait_for(lambda: guest.output("cat /sys/block/nvme*/hidden | sort | xargs") == "0 1 1", "both paths")
    read = "dd if=$(echo /dev/nvme?n1) iflag=direct of=/dev/null bs=1M count"
    guest.run(f"set -e; udevadm settle; for cpu in 0 2; do taskset -c $cpu {read}=1; done")
    service.restart(["system"])
    service.wait_values("disk_bytes_per_second")
    guest.run(f"{read}=32; sleep 3")
    assert wait_for(total, "traffic") == pytest.approx(32 << 20, rel=0.02)
