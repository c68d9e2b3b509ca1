"""The `system` source: on the live kernel, on captured machines, and on one that the tests make up."""
import os
import socket
import subprocess

import pytest
from harness import find, needs_root, shared_data, wait_for
from system_machine import FAST, Machine, names, readings, settle, until, value, watch

CAPTURES = {  # sockets, cores and CPUs online, as hwloc counts them
    "128arm-2pa2n8cluster4co.tar.bz2": (2, 128, 128),
    "16em64t-4s2c2t-offlines.tar.bz2": (4, 7, 12),
    "20em64t-hybrid-1p6c2t+2ca4co1t.tar.bz2": (1, 14, 20),
    "2pa-pcidomain32bits.tar.bz2": (2, 2, 2),
    "32intel64-2p8co2t+8ve.tar.bz2": (2, 16, 32),
    "48amd64-4pa2n6c-sparse.tar.bz2": (4, 48, 48),
    "memorysidecaches.tar.bz2": (2, 40, 80),
    "offline-cpu0-node0.tar.bz2": (2, 17, 17),
    "x86_64-64cpu-linux6.2.tar.gz": (1, 4, 8),
    "x86_64-epyc_7451.tar.gz": (2, 48, 96),
}
QUICK_CAPTURES = ("16em64t", "20em64t", "offline-cpu0")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


@pytest.mark.quick
def test_the_live_machine_agrees_with_the_kernel(start_daemon):
    daemon = start_daemon(["system"], FAST)
    with socket.socket(type=socket.SOCK_DGRAM) as loop:
        loop.bind(("127.0.0.1", 0))
        loop.sendto(b"x", loop.getsockname())
        assert len(daemon.wait_values("cpu_busy_ratio")) == os.sysconf("SC_NPROCESSORS_ONLN")
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        assert daemon.wait_values("memory_total_bytes")[0]["value"] == total
        wait_for(lambda: readings(daemon, "load_average", "window") ==
                 pytest.approx(dict(zip(["1m", "5m", "15m"], os.getloadavg())), abs=0.02), "the load")
        lo = {"interface": "lo", "direction": "transmit"}
        daemon.wait_values("network_bytes_per_second", **lo)
        with watch(daemon, "network_bytes_per_second") as client:
            before = find(client.sample(), "network_bytes_per_second", **lo)[0]["total"]
            for _ in range(100):
                loop.sendto(bytes(10000), loop.getsockname())
            until(client, "network_bytes_per_second", lambda entry: entry["total"] >= before + 1e6, **lo)


@pytest.mark.parametrize("capture", [
    pytest.param(name, marks=() if name.startswith(QUICK_CAPTURES) else pytest.mark.slow)
    for name in CAPTURES])
def test_topology_of_a_captured_machine(start_daemon, tmp_path, capture):
    subprocess.run(["tar", "-C", tmp_path, "-xf", shared_data(f"cpu/topology/{capture}")], check=True)
    [root] = tmp_path.iterdir()
    daemon = start_daemon(["system"], FAST, sysroot=root)
    topology = wait_for(lambda: (answer := daemon.call("topology"))["cpus"] and answer)
    cpus = topology["cpus"]
    assert (len(topology["sockets"]), len({cpu["core"] for cpu in cpus}), len(cpus)) == CAPTURES[capture]
    for group, key in (("sockets", "socket"), ("nodes", "node")):
        for entry in topology[group]:
            assert entry["cpus"] == [cpu["id"] for cpu in cpus if cpu.get(key) == entry["id"]]
    types = ["performance"] * 12 + ["efficiency"] * 8 if "hybrid" in capture else [None] * len(cpus)
    assert [cpu.get("type") for cpu in cpus] == types

    if (root / "sys/devices/system/cpu/possible").exists():  # lscpu cannot do without it
        table = subprocess.check_output(["lscpu", "--sysroot", root, "-y", "-p=CPU,SOCKET,NODE"], text=True)
        assert [f"{cpu['id']},{cpu['socket']},{cpu.get('node', '')}" for cpu in cpus] == \
            [line for line in table.splitlines() if line[0] != "#"]


def test_cpu_shares_resets_and_hotplug(start_daemon, machine):
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    daemon.wait_state("system")
    with watch(daemon, "cpu_*") as client:
        # CPU 1's iowait steps back, as the kernel's does, and that is no reset.
        machine.cpus((1040, 20, 15, 1020, 105), (1050, 0, 0, 1060, 90), (1010, 0, 0, 1090, 100))
        sample = until(client, "cpu_busy_ratio", lambda entry: entry["value"], cpu="0")
        assert [entry["value"] for entry in find(sample, "cpu_busy_ratio")] == pytest.approx([0.75, 0.5, 0.1])
        assert {entry["mode"]: entry["value"] for entry in find(sample, "cpu_mode_ratio", cpu="0")} == \
            pytest.approx({"user": 0.6, "system": 0.15, "iowait": 0.05, "irq": 0, "softirq": 0, "steal": 0})
        assert value(sample, "cpu_logical_busy_ratio") == pytest.approx(0.45)
        assert value(sample, "cpu_physical_busy_ratio") == pytest.approx(0.55)
        assert find(sample, "cpu_physical_busy_ratio")[0]["estimate"]

        machine.cpus((5, 0, 0, 5, 0), (1150, 0, 0, 1060, 90), (1010, 0, 0, 1190, 100))
        sample = until(client, "cpu_busy_ratio", lambda entry: entry["value"] == 1, cpu="1")
        assert value(sample, "cpu_busy_ratio", cpu="0") is value(sample, "cpu_logical_busy_ratio") is None

    machine.write("sys/devices/system/cpu/online", "0,2")
    machine.cpus((5, 0, 0, 5, 0), None, (1010, 0, 0, 1190, 100))
    wait_for(lambda: names(daemon, "cpu_busy_ratio", "cpu") == {"0", "2"}, "CPU 1 to leave")


@pytest.mark.parametrize("online, labels", [([1, 4, 5, 6], "1456"), (range(8), "0123")],
                         ids=["renumbered", "fewer"])
def test_a_container_whose_proc_stat_has_its_own_numbers(start_daemon, machine, online, labels):
    machine.cores(online)
    machine.cpus(*[(0, 0, 0, 0, 0)] * 4)
    daemon = machine.start(start_daemon)
    with watch(daemon, "cpu_*") as client:
        machine.cpus(*[(busy, 0, 0, 100 - busy, 0) for busy in (10, 30, 50, 90)])
        sample = until(client, "cpu_busy_ratio", lambda entry: entry["value"])
    assert {entry["cpu"]: entry["value"] for entry in find(sample, "cpu_busy_ratio")} == \
        pytest.approx(dict(zip(labels, [0.1, 0.3, 0.5, 0.9])))
    assert value(sample, "cpu_logical_busy_ratio") == pytest.approx(0.45)
    assert ("different CPUs" in daemon.state("system")["detail"]) == (len(online) != 4)


def test_memory_that_cannot_be_true_is_null(start_daemon, machine):
    fields = {"MemTotal": 4096, "MemFree": 1024, "MemAvailable": (1 << 54) - 8, "Cached": 5000,
              "SwapTotal": 1024, "SwapFree": 2048}
    machine.write("proc/meminfo", "\n".join(f"{name}: {kib} kB" for name, kib in fields.items()))
    daemon = machine.start(start_daemon)
    expected = {"memory_total_bytes": 4 << 20, "memory_free_bytes": 1 << 20, "swap_used_bytes": "impossible",
                "memory_available_bytes": "impossible", "memory_cached_bytes": "impossible",
                "memory_dirty_bytes": "unsupported"}
    settle(lambda: {metric: readings(daemon, metric).get("") for metric in expected}, expected)


def test_a_pressure_total_that_falls_or_leaps_makes_no_spike(start_daemon, machine):
    def stall(total_us):
        machine.write("proc/pressure/cpu", f"some avg10=0.00 avg60=0.00 avg300=0.00 total={total_us}")

    def history():
        [entry] = find(daemon.call("history", since=-50, step=0.1), "pressure_stall_ratio")
        return {gap["reason"] for gap in entry.get("gaps", [])}, set(entry["values"])

    stall(5_000_000)
    daemon = machine.start(start_daemon)
    daemon.wait_values("pressure_stall_ratio")
    for total_us, reason in ((1000, "reset"), (1 << 32, "impossible")):
        stall(total_us)
        wait_for(lambda: reason in history()[0], reason)
    assert history()[1] == {0, None}


def test_the_load_average(start_daemon, machine):
    machine.write("proc/loadavg", "0.52 12.00 384.25 2/913 4711")
    daemon = machine.start(start_daemon)
    settle(lambda: readings(daemon, "load_average", "window"), {"1m": 0.52, "5m": 12, "15m": 384.25})
    machine.write("proc/loadavg", "4294967295.00 1.00 1.00 2/913 4711")  # the kernel's count has underflowed
    settle(lambda: readings(daemon, "load_average", "window"), {"1m": "impossible", "5m": 1, "15m": 1})


def layout(start_daemon, root, files):
    """The topology of a machine with just these files. Relative names are below /sys/devices/system."""
    for name, text in files.items():
        path = root / (name[1:] if name[0] == "/" else f"sys/devices/system/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    daemon = start_daemon(["system"], sysroot=root)
    return wait_for(lambda: (answer := daemon.call("topology"))["cpus"] and answer)


def test_topology_from_masks_with_sparse_ids_and_an_offline_cpu(start_daemon, tmp_path):
    files = {"cpu/cpu0/online": 0, "node/node2/cpumap": "00000000,00000007", "node/node33/cpumap": "18",
             "node/node40/cpumap": "0"}
    for cpu, (socket_id, siblings) in enumerate([(-1, "3"), (-1, "3"), (-1, "4"), (36, "18"), (36, "18")]):
        files |= {f"cpu/cpu{cpu}/topology/physical_package_id": socket_id,
                  f"cpu/cpu{cpu}/topology/thread_siblings": siblings}
    topology = layout(start_daemon, tmp_path / "old", files)
    assert [(cpu["id"], cpu["socket"], cpu["core"], cpu["node"]) for cpu in topology["cpus"]] == \
        [(1, 0, 1, 2), (2, 0, 2, 2), (3, 36, 3, 33), (4, 36, 3, 33)]
    assert {node["id"]: node["cpus"] for node in topology["nodes"]} == {2: [1, 2], 33: [3, 4], 40: []}


INTEL = {"/proc/cpuinfo": "vendor_id\t: GenuineIntel"}
BASE_FREQUENCIES = {f"cpu/cpu{cpu}/{name}": text for cpu, khz in enumerate([2300000, 1700000, 1700000])
                    for name, text in {"cpufreq/base_frequency": khz, "topology/thread_siblings_list": cpu,
                                       "topology/cluster_cpus_list": cpu}.items()}
HYBRID = ["performance", "efficiency", "efficiency"]


@pytest.mark.parametrize("files, types", [
    ({"/sys/bus/event_source/devices/cpu_core/cpus": 0}, HYBRID),
    ({f"cpu/cpu{cpu}/cpu_capacity": size for cpu, size in enumerate([1024, 446, 446])}, HYBRID),
    (INTEL | BASE_FREQUENCIES | {f"cpu/cpu{n}/topology/cluster_cpus_list": "1-2" for n in (1, 2)}, HYBRID),
    (INTEL | BASE_FREQUENCIES, [None] * 3),
], ids=["pmu", "capacity", "base-frequency", "speed-select"])
def test_efficiency_cores(start_daemon, tmp_path, files, types):
    topology = layout(start_daemon, tmp_path / "root", {"cpu/online": "0-2", **files})
    assert [cpu.get("type") for cpu in topology["cpus"]] == types


@needs_root
def test_a_closed_sysroot_is_denied_but_has_its_topology(start_daemon, machine):
    machine.root.chmod(0o700)
    daemon = start_daemon(["system"], FAST, sysroot=machine.root)
    assert "chmod" in daemon.wait_state("system", "denied")["remedy"]
    assert [cpu["core"] for cpu in wait_for(lambda: daemon.call("topology")["cpus"])] == [0, 0, 2]


def test_an_empty_sysroot_is_absent(start_daemon, tmp_path):
    tmp_path.chmod(0o755)
    daemon = start_daemon(["system"], sysroot=tmp_path)
    assert "nothing to read" in daemon.wait_state("system", "absent")["detail"]
