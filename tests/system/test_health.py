"""The source `health` on a made-up machine: what is an incident, and what is none."""
import shutil

import pytest
from fabric_machine import add_pci, incidents, pass_seconds, put, set_aer
from harness import find, wait_for
from system_machine import FAST, Machine, readings, settle

AT_LIMIT = "at a cgroup's memory limit"


def start(start_daemon, root, sources=("health",)):
    root.chmod(0o755)
    daemon = start_daemon(sources, FAST, sysroot=root)
    daemon.wait_state("health")
    return daemon


@pytest.mark.quick
def test_memory_errors_name_their_module_and_old_ones_are_no_news(start_daemon, tmp_path):
    controller = tmp_path / "sys/devices/system/edac/mc/mc0"
    put(controller, {"ce_count": 5000, "ue_count": 2, "dimm3/dimm_ce_count": 5000, "dimm3/dimm_ue_count": 2,
                     "dimm3/dimm_label": "CPU0_DIMM_A1"})
    daemon = start(start_daemon, tmp_path)
    put(controller, {"dimm3/dimm_ce_count": 5004, "ce_count": 5007, "ue_count": 3})
    settle(lambda: incidents(daemon), {("memory_error", "mc0/CPU0_DIMM_A1", "corrected by ECC"): 4,
                                       ("memory_error", "mc0", "corrected by ECC"): 3,
                                       ("memory_error", "mc0", "ECC could not correct it"): 1})
    assert list(incidents(daemon, severity="error").values()) == [1]
    assert readings(daemon, "memory_errors", "severity") == {"correctable": 5007, "uncorrectable": 3}
    assert "cannot see OOM kills" in daemon.state("health")["detail"]


def test_a_memory_controller_comes_without_a_device_event(start_daemon, tmp_path):
    put(tmp_path, {"proc/vmstat": "oom_kill 0"})
    daemon = start(start_daemon, tmp_path)
    put(tmp_path / "sys/devices/system/edac/mc/mc0", {"ce_count": 4, "ue_count": 0})
    settle(lambda: readings(daemon, "memory_errors", "severity"), {"correctable": 4, "uncorrectable": 0})
    assert incidents(daemon) == {}


def test_pcie_errors_and_links(start_daemon, tmp_path):
    for slot, lanes in enumerate([16, 4, 16, 16, 16, 16], 1):
        add_pci(tmp_path, f"0000:00:0{slot}.0", lanes, **{"class": "0x060400"})
    add_pci(tmp_path, "0000:00:01.0/0000:01:00.0", 16)  # a switch, with a narrow port and an empty one
    add_pci(tmp_path, "0000:00:01.0/0000:01:00.0/0000:02:00.0", 16, 4)
    add_pci(tmp_path, "0000:00:01.0/0000:01:00.0/0000:02:01.0", 16, 0)
    disk = add_pci(tmp_path, "0000:00:01.0/0000:01:00.0/0000:02:00.0/0000:03:00.0", 4)
    lost = add_pci(tmp_path, "0000:00:02.0/0000:04:00.0", 16, 4)  # all that its slot has
    for function in 0, 1:
        add_pci(tmp_path, f"0000:00:03.0/0000:05:00.{function}", 16, 8)
    radeon = add_pci(tmp_path, "0000:00:04.0/0000:06:00.0", 16, 1, gpu_busy_percent=0)
    add_pci(tmp_path, "0000:00:05.0/0000:07:00.0", 16, 1, **{"power/runtime_status": "suspended"})
    pulled = add_pci(tmp_path, "0000:00:06.0/0000:08:00.0", 16)
    set_aer(disk, "correctable", RxErr=900)
    daemon = start(start_daemon, tmp_path)
    expected = {("link_degraded", "0000:05:00.0", "the PCIe link runs on 8 of 16 lanes"): 1}
    settle(lambda: incidents(daemon), expected)

    set_aer(disk, "correctable", RxErr=901, BadTLP=40)
    set_aer(disk, "fatal", DLP=1)
    put(disk, {"current_link_width": 2})
    put(lost, {"current_link_width": 63})
    put(radeon, {"gpu_busy_percent": 99})
    put(pulled.parent, {"current_link_width": 0})
    shutil.rmtree(pulled)
    expected |= {("pcie_error", "0000:03:00.0", "correctable: BadTLP"): 41,
                 ("pcie_error", "0000:03:00.0", "fatal: DLP"): 1,
                 ("link_degraded", "0000:03:00.0", "the PCIe link runs on 2 of 4 lanes"): 1,
                 ("link_degraded", "0000:06:00.0", "the PCIe link runs on 1 of 16 lanes"): 1,
                 ("link_down", "0000:04:00.0", "the PCIe device does not answer"): 1,
                 ("link_down", "0000:08:00.0", "the PCIe device is gone"): 1}
    settle(lambda: incidents(daemon), expected)
    pass_seconds(daemon, 5)
    assert incidents(daemon) == expected


def test_network_links_of_hardware_only(start_daemon, tmp_path):
    machine, net = Machine(tmp_path), tmp_path / "sys/class/net"
    machine.interfaces(eth0=1000, docker0=1000)
    for name in "eth0", "docker0":
        put(net / name, {"operstate": "up", "carrier_down_count": 7, "speed": 1000, "flags": "0x1003"})
    put(net, {"eth0/device": ""})
    daemon = start(start_daemon, tmp_path, ["health", "system"])
    settle(lambda: readings(daemon, "network_utilization_ratio", "interface", "direction"),
           {"eth0 receive": 0, "eth0 transmit": 0})
    with daemon.connect() as client:
        client.call("subscribe", metrics=["network_*"], interval=0.1)
        machine.interfaces(eth0=1000 + 10**6, docker0=1000)
        sample = wait_for(lambda: (now := client.sample()) and
                          find(now, "network_utilization_ratio", direction="receive")[0]["value"] and now)
    [rate], [share] = (find(sample, f"network_{name}", interface="eth0", direction="receive")
                       for name in ("bytes_per_second", "utilization_ratio"))
    assert share["value"] == pytest.approx(rate["value"] / 125e6, rel=1e-4)
    for name in "eth0", "docker0":
        put(net / name, {"speed": 100, "carrier_down_count": 9})
    settle(lambda: incidents(daemon), {
        ("link_down", "eth0", "the network interface lost its link"): 2,
        ("link_degraded", "eth0", "the network link runs at 100 Mb/s, down from 1000"): 1})


def test_throttling_counts_once_for_a_core_and_once_for_a_package(start_daemon, tmp_path):
    def throttle(cpus, **files):
        for cpu in cpus:
            put(tmp_path / f"sys/devices/system/cpu/cpu{cpu}/thermal_throttle", files)

    Machine(tmp_path)
    throttle([0, 1, 2], core_throttle_count=50, package_throttle_count=70, package_throttle_total_time_ms=900)
    daemon = start(start_daemon, tmp_path)
    throttle([0, 1], core_throttle_count=53)
    throttle([0, 1, 2], package_throttle_total_time_ms=3400, package_throttle_count=72)
    settle(lambda: incidents(daemon), {
        ("thermal_throttle", "socket 0", "a core was slowed because it was too hot"): 3,
        ("thermal_throttle", "socket 0", "the CPU package was slowed because it was too hot"): 2})
    metric = "cpu_thermal_throttled_seconds_per_second"
    [entry] = find(daemon.call("snapshot", metrics=[metric], totals=True), metric)
    assert entry["total"] == pytest.approx(2.5)


def test_oom_kills_are_placed_by_the_log_or_else_by_the_cgroups(start_daemon, tmp_path):
    def count(total, **cgroups):
        put(tmp_path / "sys/fs/cgroup", {f"{path}/memory.events": f"oom 0\noom_kill {kills}\noom_group_kill 0"
                                         for path, kills in cgroups.items()})
        machine.write("proc/vmstat", f"pgfault 1\noom_kill {total}")

    def log(cgroup, name, pid, uid):
        with (tmp_path / "dev/kmsg").open("a") as kmsg:
            kmsg.write(f"6,1,1,-;oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg={cgroup},"
                       f"task_memcg={cgroup},task={name},pid={pid},uid={uid}\n"
                       f"3,2,1,-;Memory cgroup out of memory: Killed process {pid} ({name}) total-vm:9kB, "
                       f"anon-rss:1kB, file-rss:0kB, shmem-rss:0kB, UID:{uid} pgtables:1kB oom_score_adj:0\n")

    machine, session = Machine(tmp_path), "/user.slice/user-1000.slice/session-4.scope"
    put(tmp_path, {"dev/kmsg": ""})
    log("/system.slice/old.service", "old", 1, 0)
    count(40, **{"system.slice": 40, "system.slice/db.service": 30})
    daemon = start(start_daemon, tmp_path)
    log("/system.slice/gone.service", "hog", 70, 0)
    log(session, "secret", 71, 1000)
    count(45, **{"system.slice": 43, "system.slice/db.service": 32, "user.slice": 1})
    public = {("oom_kill", "gone.service", AT_LIMIT): 1, ("oom_kill", "db.service", "cause unknown"): 2,
              ("oom_kill", None, "cause unknown"): 1}
    own = {("oom_kill", "session-4.scope", AT_LIMIT): 1}
    settle(lambda: incidents(daemon), public | own)
    [row] = daemon.call("incidents", workload="gone.*")["incidents"]
    assert (row["name"], row["pid"], row["uid"]) == ("hog", 70, 0)
    with daemon.public(1001) as other, daemon.public(1000) as owner:
        answer = other.call("incidents")
        assert incidents(other) == public and answer["others"]["count"] == 1
        assert not any(word in str(answer) for word in ("hog", "secret", "session"))
        assert incidents(owner) == public | own
        assert owner.call("incidents", workload="session*")["incidents"][0]["name"] == "secret"
