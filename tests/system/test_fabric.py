"""The source `fabric`, on made-up adapters and on Prometheus's captures of real ones."""
import os
import re
import shutil
from pathlib import Path

import pytest
from fabric_machine import add_port, incidents, link, pass_seconds, put
from harness import BUILD, find, wait_for
from system_machine import FAST, left_out, readings, settle

CAPTURES = Path("/usr/share/gocode/src/github.com/prometheus/procfs/testdata/fixtures.ttar")
BYTES, ERRORS = "fabric_bytes_per_second", "fabric_errors_per_second"
UTILIZATION = "fabric_utilization_ratio"


def start(start_daemon, root, settings=FAST, **options):
    root.chmod(0o755)
    daemon = start_daemon(["fabric"], settings, sysroot=root, **options)
    daemon.wait_values("fabric_active_ratio")
    return daemon


def totals(daemon, metric, *labels):
    entries = find(daemon.call("snapshot", metrics=[metric], totals=True), metric)
    return {" ".join(entry[label] for label in labels): round(entry["total"])
            for entry in entries if entry.get("total")}


def ports(daemon):
    return {port.pop("id"): port for port in daemon.call("topology")["fabric"]}


def test_each_kind_of_adapter_has_its_own_files_and_units(start_daemon, tmp_path):
    grown = {
        add_port(tmp_path, "mlx5_0"): "counters/port_rcv_data",
        add_port(tmp_path, "mlx5_1", link_layer="Ethernet", **{"gid_attrs/ndevs/0": "eth1"}):
            "counters/port_xmit_data",
        add_port(tmp_path, "hfi1_0", own=["RxWords", "TxWords", "TxWait"]): "hw_counters/TxWords",
        add_port(tmp_path, "hfi1_1", own=[]): "counters/port_xmit_data",
        add_port(tmp_path, "rdmap0s6", counters=[], own=["rx_bytes", "tx_bytes"], link_layer="Unknown"):
            "hw_counters/rx_bytes",
        add_port(tmp_path, "irdma0", counters=[], own=["ip4InOctets", "ip6InOctets"], link_layer="Ethernet",
                 **{"counters/port_rcv_data": "N/A (no PMA)", "../../node_type": "4: RNIC"}):
            "hw_counters/ip6InOctets",
    }
    card = tmp_path / "sys/devices/pci0000:00/0000:00:06.0"
    put(card, {"numa_node": 1})
    link(card / "driver", tmp_path / "sys/bus/pci/drivers/efa")
    link(tmp_path / "sys/class/infiniband/rdmap0s6/device", card)
    daemon = start(start_daemon, tmp_path)
    daemon.wait_values(BYTES, device="irdma0", direction="receive")
    for port, name in grown.items():
        put(port, {name: 10 + 1000})
    settle(lambda: totals(daemon, BYTES, "device", "direction"),
           {"mlx5_0 receive": 4000, "mlx5_1 transmit": 4000, "hfi1_0 transmit": 4000, "hfi1_1 transmit": 8000,
            "rdmap0s6 receive": 1000, "irdma0 receive": 1000})
    found = ports(daemon)
    assert {name: port["kind"] for name, port in found.items()} == {
        "hfi1_0/1": "omnipath", "hfi1_1/1": "omnipath", "irdma0/1": "iwarp", "mlx5_0/1": "infiniband",
        "mlx5_1/1": "roce", "rdmap0s6/1": "efa"}
    assert found["mlx5_1/1"]["interface"] == "eth1"
    assert found["rdmap0s6/1"] == {
        "device": "rdmap0s6", "port": "1", "kind": "efa", "state": "active", "rate": "100 Gb/sec (4X EDR)",
        "capacity_bytes_per_second": 12.5e9, "pci": "0000:00:06.0", "node": 1}
    assert re.search(r"rdmap0s6/1 +efa +active +100 Gb/sec \(4X EDR\) +0000:00:06.0 +1",
                     daemon.ctl("topology").stdout)


@pytest.mark.quick
def test_utilization_is_the_traffic_over_what_the_link_carries(start_daemon, tmp_path):
    port = add_port(tmp_path, "mlx4_0", rate="40 Gb/sec (4X QDR)")
    daemon = start(start_daemon, tmp_path)
    daemon.wait_values(BYTES)
    with daemon.connect() as client:
        client.call("subscribe", metrics=["fabric_*"], interval=0.1)
        put(port, {"counters/port_xmit_data": 10 + 10**7})
        sample = wait_for(lambda: (now := client.sample()) and
                          find(now, BYTES, direction="transmit")[0]["value"] and now)
    [rate], [share] = (find(sample, name, direction="transmit") for name in (BYTES, UTILIZATION))
    assert share["value"] == pytest.approx(rate["value"] / 4e9, rel=1e-4)  # 8b/10b leaves 32 of 40 Gb/s.


def test_a_saturated_reset_or_missing_counter_is_null_with_its_reason(start_daemon, tmp_path):
    port = add_port(tmp_path, "mlx4_0", own=[], **{"rate": "56 Gb/sec (4X FDR)"})
    put(port, {"counters/port_rcv_data": 2**32 - 1, "counters/symbol_error": 65535,
               "counters/link_error_recovery": 255, "counters/port_xmit_data": 2**40})
    daemon = start(start_daemon, tmp_path)
    settle(lambda: readings(daemon, BYTES, "direction"), {"receive": "saturated", "transmit": 0})
    assert readings(daemon, UTILIZATION, "direction") == {"receive": "saturated", "transmit": 0}
    assert readings(daemon, ERRORS, "kind") == {
        "symbol": "saturated", "recovery": "saturated", "receive": 0, "discard": 0,
        "no_buffer": "unsupported", "sequence": "unsupported", "timeout": "unsupported"}
    assert "perfquery" in wait_for(lambda: daemon.state("fabric")["remedy"])
    with daemon.connect() as client:
        client.call("subscribe", metrics=[BYTES], interval=0.1)
        put(port, {"counters/port_xmit_data": 7, "counters/port_rcv_data": 7})
        wait_for(lambda: find(client.sample(), BYTES, direction="transmit")[0].get("reason") == "reset")
    settle(lambda: readings(daemon, BYTES, "direction"), {"receive": 0, "transmit": 0})
    assert totals(daemon, BYTES, "direction") == {} and incidents(daemon) == {}


def test_congestion_errors_and_a_failing_link(start_daemon, tmp_path):
    port = add_port(tmp_path, "mlx5_0")
    add_port(tmp_path, "mlx5_0", 2, state="2: INIT")
    daemon = start(start_daemon, tmp_path)
    daemon.wait_values(ERRORS)
    put(port, {"counters/port_xmit_wait": 510, "hw_counters/np_cnp_sent": 17, "counters/symbol_error": 13,
               "hw_counters/out_of_buffer": 12})
    settle(lambda: totals(daemon, ERRORS, "port", "kind"), {"1 symbol": 3, "1 no_buffer": 2})
    assert totals(daemon, "fabric_transmit_waits_per_second", "port") == {"1": 500}
    assert totals(daemon, "fabric_congestion_notices_per_second", "direction") == {"receive": 7}

    put(port, {"counters/link_downed": 11, "state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"})
    settle(lambda: readings(daemon, UTILIZATION, "port", "direction")["1 receive"], "idle")
    put(port, {"rate": "25 Gb/sec (1X EDR)", "state": "4: ACTIVE"})
    settle(lambda: incidents(daemon), {
        ("fabric_error", "mlx5_0/1", "symbol errors"): 3,
        ("link_down", "mlx5_0/1", "the fabric port went down"): 1,
        ("link_degraded", "mlx5_0/1", "the fabric port runs at 25 Gb/sec (1X EDR), 25% of what it did"): 1})
    assert ports(daemon)["mlx5_0/1"]["capacity_bytes_per_second"] == 25e9 / 8
    assert re.search(r"warn +fabric +init +mlx5_0/2 has a link, but no subnet", daemon.ctl("doctor").stdout)


def test_a_software_adapter_is_asked_for_its_link_only_after_a_fall(start_daemon, tmp_path):
    port = add_port(tmp_path, "rxe0", counters=[], own=["link_downed"], **{"../../parent": "eth0"})
    daemon = start(start_daemon, tmp_path)
    put(port, {"state": "1: DOWN"})
    pass_seconds(daemon, 2)
    assert ports(daemon)["rxe0/1"]["state"] == "active"
    put(port, {"hw_counters/link_downed": 11})
    settle(lambda: ports(daemon)["rxe0/1"]["state"], "down")


def test_an_adapter_that_hangs_costs_only_its_own_port(start_daemon, tmp_path):
    counter = add_port(tmp_path, "mlx5_0") / "counters/port_rcv_data"
    add_port(tmp_path, "mlx5_1")
    daemon = start(start_daemon, tmp_path)
    os.mkfifo(tmp_path / "pipe")
    os.link(tmp_path / "pipe", tmp_path / "name")
    (tmp_path / "name").replace(counter)
    wait_for(lambda: "no answer from mlx5_0/1" in daemon.state("fabric")["detail"], "the status")
    settle(lambda: readings(daemon, "fabric_active_ratio", "device"), {"mlx5_0": "stalled", "mlx5_1": 1})
    put(counter.parent, {counter.name: 10})
    os.close(os.open(tmp_path / "pipe", os.O_WRONLY))
    daemon.wait_values(BYTES)
    shutil.rmtree(tmp_path / "sys/class/infiniband/mlx5_1")
    settle(lambda: list(ports(daemon)), ["mlx5_0/1"])


def test_eight_slow_ports_have_a_value_in_every_second(start_daemon, tmp_path):
    for number in range(8):
        add_port(tmp_path, f"mlx5_{number}")
    daemon = start(start_daemon, tmp_path, {}, env={"LD_PRELOAD": str(BUILD / "tests/system/slow_adapter.so"),
                                                    "ASAN_OPTIONS": "verify_asan_link_order=0"})
    daemon.wait_values(BYTES)
    pass_seconds(daemon, 4)
    history = find(daemon.call("history", metrics=[BYTES], since=-3, step=1), BYTES)
    assert len(history) == 16 and all(set(entry["values"]) == {0} for entry in history)


def test_what_is_left_out(start_daemon, tmp_path):
    for number in range(1, 259):
        add_port(tmp_path, "switch", number, counters=[], own=[])
    add_port(tmp_path, "mlx5_2", **{"../../device/physfn": ""})
    add_port(tmp_path, "rxe0")
    daemon = start(start_daemon, tmp_path, {"fabric.ignore_devices": "rxe*"})
    assert {port["device"] for port in ports(daemon).values()} == {"switch"}
    settle(lambda: left_out(daemon.call("snapshot", metrics=[BYTES])), {("fabric ports", None): 2})


@pytest.mark.quick
def test_without_an_adapter_the_worker_sleeps(start_daemon, tmp_path):
    def wakeups():
        status = Path(f"/proc/{daemon.children()['system']}/status").read_text()
        return re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1]

    def quiet():
        before = wakeups()
        pass_seconds(daemon, 1)
        return wakeups() == before

    tmp_path.chmod(0o755)
    daemon = start_daemon(["fabric"], FAST, sysroot=tmp_path)
    assert "no RDMA adapter" in daemon.wait_state("fabric", "absent")["detail"]
    assert daemon.call("topology")["fabric"] == []
    wait_for(quiet, "a second without a wake-up")


def test_captures_of_real_adapters(start_daemon, tmp_path):
    """Debian's copy of prometheus/procfs has them, in an archive with a line for each path and its text."""
    files = dict(re.findall(r"^Path: fixtures/(sys/class/infiniband/.*)\nLines: 1\n(.*?)(?:EOF)?$",
                            CAPTURES.read_text(errors="replace"), re.M))
    put(tmp_path, files)
    daemon = start(start_daemon, tmp_path)
    found = ports(daemon)
    assert {name: (port["kind"], port["capacity_bytes_per_second"]) for name, port in found.items()} == {
        "hfi1_0/1": ("omnipath", 12.5e9), "mlx4_0/1": ("infiniband", 4e9), "mlx4_0/2": ("infiniband", 4e9)}
    daemon.wait_values(BYTES)
    put(tmp_path, {path: int(text) + 100 for path, text in files.items() if path.endswith("port_xmit_data")})
    settle(lambda: totals(daemon, BYTES, "device", "port", "direction"),
           {"hfi1_0 1 transmit": 800, "mlx4_0 1 transmit": 400, "mlx4_0 2 transmit": 400})
    assert readings(daemon, "fabric_transmit_waits_per_second", "device", "port") == {
        "hfi1_0 1": "unsupported", "mlx4_0 1": 0, "mlx4_0 2": 0}
    assert incidents(daemon) == {}
