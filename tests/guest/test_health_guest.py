"""Transfers, memory errors and OOM kills that the real kernel counts."""
import json

import pytest
from fabric_machine import incidents
from harness import find, wait_for
from system_machine import readings, settle

HOG = "tail /dev/zero"
AT_LIMIT = "at a cgroup's memory limit"


@pytest.fixture(scope="module", autouse=True)
def started(service):
    service.restart(["fabric", "health"])
    service.wait_state("health")


def test_a_kill_names_its_service_although_the_cgroup_is_gone(guest, service):
    guest.run(f"systemd-run --wait --collect -u my-hog -p MemoryMax=16M {HOG}", check=False)
    settle(lambda: incidents(service, kind="oom_kill"), {("oom_kill", "my-hog.service", AT_LIMIT): 1})
    guest.run("test ! -e /sys/fs/cgroup/system.slice/my-hog.service")
    [row] = service.call("incidents", kind="oom_kill")["incidents"]
    assert f"Killed process {row['pid']} ({row['name']})" in guest.output("dmesg") and row["name"] == "tail"
    with service.public() as client:
        [seen] = client.call("incidents", kind="oom_kill")["incidents"]
    assert (seen["workload"], seen["name"], seen["pid"]) == ("my-hog.service", None, None)
    guest.run("systemctl restart hwmond")
    assert service.call("incidents", kind="oom_kill")["incidents"] == [row]


@pytest.mark.slow
def test_a_flood_of_kills_is_counted_exactly(guest, service):
    guest.run(["systemd-run", "--wait", "-u", "loop", "-p", "MemoryMax=4M", "-p", "OOMPolicy=continue",
               "sh", "-c", f"for i in $(seq 25); do choom -n 1000 {HOG}; done; sleep 3"])

    def counts():
        return [row["count"] for row in service.call("incidents", workload="loop.service")["incidents"]]

    settle(lambda: sum(counts()), 25)
    assert len(counts()) <= 2


@pytest.mark.slow
def test_a_transfer_over_soft_roce(guest, service):
    def counted():
        metric = "fabric_packets_per_second"
        entries = find(service.call("snapshot", metrics=[metric], totals=True), metric)
        return {entry["direction"]: entry["total"] for entry in entries}

    service.wait_state("fabric", "absent")
    guest.modprobe("ib_uverbs", "rdma_rxe", "crc32_generic", "dummy")
    guest.run("mkdir -p /etc/libibverbs.d && echo driver rxe >/etc/libibverbs.d/rxe.driver")
    guest.run("""set -e; ip link add d0 type dummy; ip address add 192.0.2.1/24 dev d0; ip link set d0 up
        ip link set lo up; rdma link add rxe0 type rxe netdev d0""")
    service.wait_values("fabric_packets_per_second")
    guest.run("""set -e; pingpong="ibv_rc_pingpong -g 1 -n 100 -s 4096"; $pingpong &
        until ss -Hltn sport = :18515 | grep -q .; do kill -0 $!; sleep 0.2; done
        $pingpong 127.0.0.1; wait""")
    [kernel] = json.loads(guest.output("rdma -j statistic show link rxe0/1"))
    assert kernel["sent_pkts"] >= 1000
    settle(counted, pytest.approx({"transmit": kernel["sent_pkts"], "receive": kernel["rcvd_pkts"]}))
    assert readings(service, "fabric_bytes_per_second", "direction")["transmit"] == "unsupported"
    [port] = service.call("topology")["fabric"]
    assert (port["id"], port["kind"], port["state"], port["interface"]) == ("rxe0/1", "roce", "active", "d0")

    guest.run("ip link set d0 down")
    settle(lambda: incidents(service, kind="link_*"),
           {("link_down", "rxe0/1", "the fabric port went down"): 1})
    guest.run("rdma link delete rxe0 && ip link delete d0")
    service.wait_state("fabric", "absent")
    assert service.call("topology")["fabric"] == []


@pytest.mark.slow
def test_memory_errors_through_the_edac_core(guest, service):
    guest.load("fake_edac")
    service.wait_values("memory_errors")
    guest.run("""set -e; cd /sys/module/fake_edac/parameters
        for i in 1 1 1 -1; do echo $i >corrected; done; echo 0 >uncorrected""")
    settle(lambda: incidents(service, kind="memory_error"), {
        ("memory_error", "mc0/DIMM_A1", "corrected by ECC"): 3,
        ("memory_error", "mc0", "corrected by ECC"): 1,
        ("memory_error", "mc0/DIMM_A0", "ECC could not correct it"): 1})
    guest.unload("fake_edac")
    wait_for(lambda: not find(service.call("snapshot"), "memory_errors"), "the controller to go")
