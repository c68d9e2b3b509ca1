"""The sources core, uncore and power on made-up machines, and on this one."""
import errno
import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, find, needs_root, shared_data, wait_for
from pmu_machine import INTEL_FORMAT, SECOND, Machine, cpu_list, value, values, wait_coverage

UNKNOWN_XEON = ("GenuineIntel", 6, 0xfe, 0)
IIO_FORMAT = {**INTEL_FORMAT, "ch_mask": "config:36-43", "fc_mask": "config:44-46"}
CAS_ALIASES = {"cas_count_read": "event=0x77,umask=1", "cas_count_read.scale": "6.103515625e-5",
               "cas_count_write": "event=0x77,umask=2", "cas_count_write.scale": "6.103515625e-5"}
CORE_ALIASES = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "branch-misses": "event=0xc5",
                "cache-references": "event=0x2e,umask=0x4f", "cache-misses": "event=0x2e,umask=0x41"}
MSR_ALIASES = {"tsc": "event=0", "aperf": "event=1", "mperf": "event=2"}
RAPL_ALIASES = {"energy-pkg": "event=2", "energy-pkg.scale": 2**-32, "energy-psys": "event=5",
                "energy-psys.scale": 2**-32}
READS, WRITES = 0x304, 0xc04


def skylake(root, model="SKX", **shape):
    machine = Machine(root, model, **shape)
    for name in ("uncore_imc_0", "uncore_imc_1"):
        machine.add_box(name)
    machine.add_box("uncore_upi_0", die0="upi_1,die_1")
    machine.add_box("uncore_upi_1", die1="upi_0,die_0")
    machine.add_box("uncore_iio_1", IIO_FORMAT, die0="0000:17")
    machine.add_pmu("cpu", {**INTEL_FORMAT, "any": "config:21"}, CORE_ALIASES)
    machine.add_pmu("msr", {"event": "config:0-63"}, MSR_ALIASES)
    return machine


def wait_reason(daemon, metric, reason, **labels):
    def probe():
        entries = find(daemon.call("snapshot", metrics=[metric]), metric, **labels)
        return entries and all(entry.get("reason") == reason for entry in entries)
    wait_for(probe, f"{metric} {labels} to be {reason}")


def test_memory_and_links_follow_their_formulas(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.count("uncore_imc_0", 2, READS, 100e6)
    machine.count("uncore_imc_1", 2, READS, 25e6, running=SECOND / 2, enabled=SECOND)
    for config, count in {0xf02: 900e6, 0x9702: 400e6, 0x1: 1300e6, 0x21: 130e6}.items():
        machine.count("uncore_upi_0", 0, config, count)
    daemon = machine.start(start_daemon, ["uncore"], {"uncore.dram_peak": "19.584"})

    entry = wait_coverage(daemon, 0.75, "dram_bytes_per_second", socket="1", direction="read")
    assert entry["value"] == pytest.approx(9.6e9)
    assert values(daemon, "dram_channel_bytes_per_second", "channel", socket="1", direction="read") == \
        pytest.approx({"0": 6.4e9, "1": 3.2e9})
    [share] = daemon.wait_values("dram_utilization_ratio", socket="1")
    assert share["value"] == pytest.approx(0.5) and "estimate" not in share

    link = {"socket": "0", "link": "0"}
    assert value(daemon, "upi_bytes_per_second", **link) == pytest.approx(6.4e9)
    assert value(daemon, "upi_utilization_ratio", **link) == pytest.approx(0.4)
    assert value(daemon, "upi_asleep_ratio", **link) == pytest.approx(0.1)


def test_the_busiest_second_is_the_limit_and_outlives_a_pause(start_daemon, tmp_path):
    daemon = skylake(tmp_path).start(start_daemon, ["uncore"])
    [peak] = daemon.wait_values("dram_peak_bytes_per_second", socket="0")
    assert peak["value"] == pytest.approx(256e6) and peak["estimate"]
    with daemon.connect() as client:
        client.call("pause")
        wait_reason(daemon, "dram_bytes_per_second", "paused")

    def first_after_the_pause():
        snapshot = daemon.call("snapshot")
        return any(entry["value"] for entry in find(snapshot, "dram_bytes_per_second")) and snapshot
    [share] = find(wait_for(first_after_the_pause), "dram_utilization_ratio", socket="0")
    assert share["value"] == pytest.approx(1) and share["estimate"]


@pytest.mark.parametrize("speed, expected", [(0, 0.4), (16, 0.26)])
def test_link_load_is_an_estimate_until_the_speed_is_set(start_daemon, tmp_path, speed, expected):
    machine = skylake(tmp_path, "SPR")
    for config, count in {0xf02: 900e6, 0x9702: 400e6, 0x1: 1300e6}.items():
        machine.count("uncore_upi_0", 0, config, count)
    daemon = machine.start(start_daemon, ["uncore"], {"uncore.link_speed": speed})
    [entry] = daemon.wait_values("upi_utilization_ratio", socket="0", link="0")
    assert entry["value"] == pytest.approx(expected) and entry.get("estimate", False) == (speed == 0)
    assert not any("estimate" in entry for entry in daemon.wait_values("upi_bytes_per_second"))
    assert "Sapphire" in daemon.call("describe")["metrics"]["upi_utilization_ratio"]["estimate"]


def test_topology_names_far_ends_and_the_devices_behind_stacks(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    for path in ("pci0000:17/0000:17:02.0", "pci0000:17/0000:17:02.0/0000:18:00.0",
                 "pci0000:3a/0000:3a:00.0"):
        machine.add_pci(path)
    daemon = machine.start(start_daemon, ["uncore"])
    topology = wait_for(lambda: (now := daemon.call("topology"))["links"] and now)
    assert [channel["id"] for channel in topology["channels"]] == ["0/0", "0/1", "1/0", "1/1"]
    peers = {link["id"]: (link.get("peer_socket"), link.get("peer_link")) for link in topology["links"]}
    assert peers == {"0/0": ("1", "1"), "1/1": ("0", "0"), "0/1": (None, None), "1/0": (None, None)}
    assert {link["kind"] for link in topology["links"]} == {"upi"}
    named, unnamed = topology["stacks"]
    assert (named["root_bus"], named["devices"]) == ("0000:17", ["0000:17:02.0", "0000:18:00.0"])
    assert [port["devices"] for port in named["ports"]] == [[], [], named["devices"], []]
    assert unnamed == {"id": "1/1", "socket": "1", "stack": "1"}


def test_dies_of_one_package_keep_their_own_boxes(start_daemon, tmp_path):
    machine = Machine(tmp_path, "CLX", sockets=1)
    machine.add_pmu("uncore_imc_0", cpumask="0-1")
    machine.add_pmu("power", events=RAPL_ALIASES, cpumask="0-1")
    machine.add_pmu("cstate_die", events={"c6-residency": "event=2"}, cpumask="0-1")
    machine.add_pmu("msr", events=MSR_ALIASES)
    machine.count("cstate_die", 1, 2, 0.5e6)
    for cpu in machine.cpus:
        machine.count("power", cpu, 2, 100 * 2**32)
        machine.count("power", cpu, 5, 300 * 2**32)
    daemon = machine.start(start_daemon)
    assert values(daemon, "dram_channel_bytes_per_second", "channel", direction="read").keys() == \
        {"0.0", "1.0"}
    assert values(daemon, "power_watts", "domain") == pytest.approx({"package": 200, "platform": 300})
    assert value(daemon, "cpu_package_cstate_ratio") == pytest.approx(0.75)


def test_an_amd_package_repeated_on_each_die_counts_once(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", sockets=1)
    machine.add_pmu("power", events=RAPL_ALIASES, cpumask="0-1")
    for cpu in machine.cpus:
        machine.count("power", cpu, 2, 100 * 2**32)
    assert value(machine.start(start_daemon, ["power"]), "power_watts") == pytest.approx(100)


def test_c_states_are_shares_of_the_tsc(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.add_pmu("cstate_core", events={"c6-residency": "event=2"}, cpumask=cpu_list(machine.cpus))
    machine.add_box("cstate_pkg", events={"c2-residency": "event=0"})
    machine.count("msr", 0, 0, 2e9)
    machine.count("cstate_core", 2, 2, 2e9)
    machine.count("cstate_core", 3, 2, 1e9)
    machine.count("cstate_pkg", 2, 0, 0.5e9)
    daemon = machine.start(start_daemon, ["power"])
    assert values(daemon, "cpu_core_cstate_ratio", "state", socket="1") == pytest.approx({"c6": 0.75})
    assert values(daemon, "cpu_package_cstate_ratio", "state", socket="1") == pytest.approx({"c2": 0.25})


def test_skylake_top_down_adds_both_threads_before_dividing(start_daemon, tmp_path):
    machine = skylake(tmp_path, sockets=1, cores=1, threads=2)
    for config, counts in {0x20003c: (1000, 1000), 0x20010d: (50, 50), 0x19c: (700, 100), 0x10e: (1500, 500),
                           0x2c2: (1200, 400)}.items():
        for cpu, count in enumerate(counts):
            machine.count("cpu", cpu, config, count)
    daemon = machine.start(start_daemon, ["core"], {"core.topdown": "yes"})
    assert values(daemon, "cpu_topdown_ratio", "category") == pytest.approx(
        {"retiring": 0.4, "frontend_bound": 0.2, "bad_speculation": 0.15, "backend_bound": 0.25})


def test_arm_gives_instructions_per_cycle(start_daemon, tmp_path):
    machine = Machine(tmp_path, "SKX", sockets=1)
    machine.write("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c")
    machine.add_pmu("armv8_pmuv3_0", {"event": "config:0-15"},
                    {"cpu_cycles": "event=0x0011", "inst_retired": "event=0x0008"}, cpus="0-1")
    machine.count("armv8_pmuv3_0", 1, 0x8, 2.5e6)
    daemon = machine.start(start_daemon, ["core"])
    assert values(daemon, "cpu_instructions_per_cycle", "cpu") == pytest.approx({"0": 1, "1": 2.5})


def test_an_unknown_model_gets_aliases_and_no_raw_code(start_daemon, tmp_path):
    machine = Machine(tmp_path, UNKNOWN_XEON)
    machine.add_box("uncore_imc_0", events=CAS_ALIASES)
    machine.add_box("uncore_imc_free_running_0", events=CAS_ALIASES)
    machine.add_box("uncore_upi_0")
    machine.add_box("uncore_iio_0", IIO_FORMAT)
    daemon = machine.start(start_daemon, ["uncore"], {"uncore.pcie_ports": "yes", "uncore.optane": "yes"})
    assert all(entry["estimate"] and entry["value"] == pytest.approx(64e6)
               for entry in daemon.wait_values("dram_bytes_per_second"))
    assert {(event.pmu, event.config) for event in machine.opened(daemon)} == \
        {("uncore_imc_0", 0x177), ("uncore_imc_0", 0x277)}
    assert "model 0xfe is not in the event tables" in daemon.state("uncore")["detail"]


def test_a_fault_costs_only_its_own_series(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    for cpu in machine.first_cpus:
        machine.refuse("uncore_upi_0", cpu, 0x21, errno.EINVAL)
    for config in (READS, WRITES):
        machine.refuse("uncore_imc_1", 0, config, errno.EINVAL)  # The box does not exist on this socket.
    machine.refuse("uncore_imc_1", 2, WRITES, errno.ENOMEM)
    machine.count("uncore_imc_0", 0, WRITES, 1.9e13)
    daemon = machine.start(start_daemon, ["uncore"])
    assert values(daemon, "dram_bytes_per_second", "socket", direction="read") == \
        pytest.approx({"0": 64e6, "1": 128e6})
    wait_reason(daemon, "dram_bytes_per_second", "reset", socket="0", direction="write")
    wait_reason(daemon, "dram_bytes_per_second", "failed", socket="1", direction="write")
    assert len(daemon.wait_values("upi_utilization_ratio")) == 4
    assert {entry["link"] for entry in daemon.wait_values("upi_asleep_ratio")} == {"1"}


@pytest.mark.parametrize("flags, pmu, error, state, words", [
    ("hypervisor", None, 0, "absent", "hypervisor hides the counters"),
    ("", None, 0, "absent", "modprobe intel_uncore"),
    ("", "uncore_type_6_0", 0, "unsupported", "newer kernel"),
    ("", "uncore_imc_0", errno.EACCES, "denied", "CAP_PERFMON"),
])
def test_status_says_why_nothing_is_counted(start_daemon, tmp_path, flags, pmu, error, state, words):
    machine = Machine(tmp_path, "SKX", sockets=1, flags=flags)
    if pmu:
        machine.add_box(pmu)
        for config in (READS, WRITES):
            machine.refuse(pmu, 0, config, error)
    daemon = machine.start(start_daemon, ["uncore"])
    assert words in json.dumps(daemon.wait_state("uncore", state))
    assert "dram_bytes_per_second" not in daemon.call("snapshot")["metrics"]


def test_isolated_cpus_are_left_alone(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.write_all("sys/devices/system/cpu", {"isolated": "1", "nohz_full": "2"})
    daemon = machine.start(start_daemon, settings={"uncore.exclude_cpus": "2"})
    assert values(daemon, "cpu_instructions_per_second", "socket") == pytest.approx({"0": 1e6, "1": 1e6})
    wait_reason(daemon, "cpu_instructions_per_cycle", "disabled", cpu="1")
    wait_reason(daemon, "dram_bytes_per_second", "disabled", socket="1")
    assert {event.cpu for event in machine.opened(daemon)} == {0, 3}
    assert "uncore.exclude_cpus" in daemon.state("uncore")["detail"]


def first_cpu_isolated(root, model):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the CPUs 0 and 1")
    machine = Machine(root, model, sockets=1)
    machine.write("sys/devices/system/cpu/isolated", "0")
    machine.add_box("power", events=RAPL_ALIASES)
    machine.count("power", 0, 2, 100 * 2**32)
    return machine


def test_an_isolated_cpus_boxes_are_read_from_its_neighbour(start_daemon, tmp_path):
    machine = first_cpu_isolated(tmp_path, "CLX")
    for name in ("uncore_imc_0", "uncore_cha_0", "uncore_cha_1"):
        machine.add_box(name)
    machine.count("uncore_cha_1", 0, 0x150, 1e6, running=SECOND / 2, enabled=SECOND)
    daemon = machine.start(start_daemon, ["uncore", "power"], {"uncore.numa": "yes"})
    assert value(daemon, "dram_bytes_per_second", direction="read") == pytest.approx(64e6)
    assert value(daemon, "power_watts", domain="package") == pytest.approx(100)
    wait_reason(daemon, "numa_bytes_per_second", "busy")
    assert {event.pmu for event in machine.opened(daemon)} == {"uncore_imc_0", "uncore_cha_0", "power"}
    assert set(re.findall("perf_read (.*)", daemon.log)) == {"of CPU 0 from 1 CPUs, without it"}
    wait_for(lambda: os.sched_getaffinity(daemon.children()["counters"]) == os.sched_getaffinity(0),
             "the worker to get its CPUs back")


@pytest.mark.parametrize("model, box, options, kept", [
    ("ZEN4", "amd_umc_0", {}, {"power"}),
    ("CLX", "uncore_imc_0", {"prefix": ["taskset", "-c", "0"]}, set()),
    ("CLX", "uncore_imc_0", {"settings": {"uncore.exclude_cpus": "0"}}, {"power"}),
])
def test_boxes_that_no_neighbour_may_read_stay_closed(start_daemon, tmp_path, model, box, options, kept):
    machine = first_cpu_isolated(tmp_path, model)
    machine.add_box(box, {**INTEL_FORMAT, "rdwrmask": "config:8-9"})
    daemon = machine.start(start_daemon, ["uncore", "power"], **options)
    daemon.wait_state("uncore", "disabled")
    daemon.wait_state("power", "running" if kept else "disabled")
    assert {event.pmu for event in machine.opened(daemon)} == kept


def test_a_cpu_that_comes_online_is_counted(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.write("sys/devices/system/cpu/online", "0-2")
    daemon = machine.start(start_daemon, ["core"])
    assert len(daemon.wait_values("cpu_instructions_per_cycle")) == 3
    machine.write("sys/devices/system/cpu/online", "0-3")
    daemon.wait_values("cpu_instructions_per_cycle", cpu="3")


def test_three_thousand_descriptors_and_too_few(start_daemon, tmp_path):
    machine = skylake(tmp_path, cores=60, threads=2)
    settings = {"core.topdown": "yes", "sampling.period": "500ms"}
    daemon = machine.start(start_daemon, settings=settings, prefix=["prlimit", "--nofile=1024:4096"])
    assert len(daemon.wait_values("cpu_effective_frequency_hertz")) == 240
    daemon.wait_values("cpu_topdown_ratio")
    assert len(machine.opened(daemon)) > 3000

    daemon = machine.start(start_daemon, settings=settings, prefix=["prlimit", "--nofile=1024:1024"])
    daemon.wait_values("dram_bytes_per_second")
    daemon.wait_values("cpu_instructions_per_cycle", cpu="0")
    wait_reason(daemon, "cpu_instructions_per_cycle", "failed", cpu="239")
    assert "LimitNOFILE" in daemon.state("core")["remedy"]


def test_named_events_that_cannot_be_counted_are_explained(start_daemon, tmp_path):
    names = "uncore_imc/event=2/ uncore_imc/event=0x100/ uncore_imc/colour=1/ missing/event=1/ NO_SUCH_EVENT"
    daemon = skylake(tmp_path).start(start_daemon, ["uncore"], {"uncore.events": names})
    assert values(daemon, "uncore_events_per_second", "event", socket="0") == \
        pytest.approx({"uncore_imc/event=2/": 2e6})
    detail = daemon.state("uncore")["detail"]
    for words in ("event=0x100/: a value does not fit", "colour=1/: its PMU has no such alias or term",
                  "missing/event=1/: the kernel has no PMU", "NO_SUCH_EVENT: event not found"):
        assert words in detail


@pytest.mark.parametrize("setting, words", [
    ("core.events=cycles,instructions", "separate events with spaces"),
    ("core.events=cpu/event=1", "PMU/TERMS/"),
    ("uncore.events=" + " a" * 65, "more than 64 events"),
    ("power.exclude_cpus=3-1", "CPU list"),
])
def test_bad_settings_are_refused(setting, words):
    done = subprocess.run([BUILD / "hwmond", "--check-config", "--config", "/dev/null", "--set", setting],
                          capture_output=True, text=True)
    assert done.returncode != 0 and words in done.stderr


def test_a_broken_table_names_its_line(tmp_path, start_daemon, monkeypatch):
    shutil.copy(BUILD / "hwmond", tmp_path)
    shutil.copytree(BUILD / "share/events", tmp_path / "share/events")
    (tmp_path / "share/events/core.conf").write_text("[define any]\ncycles = event=0x3c\n")
    monkeypatch.setattr("harness.BUILD", tmp_path)
    state = start_daemon(["core"]).wait_state("core", "failed")
    assert "events/core.conf:2: a raw code needs" in state["detail"]


@needs_root
def test_libpfm_and_real_groups_on_this_machine(start_daemon):
    """The kernel's clock event counts nanoseconds, whatever the hardware."""
    def maps_libpfm(daemon):
        return "libpfm" in Path(f"/proc/{daemon.children()['counters']}/maps").read_text()

    listed = subprocess.run([BUILD / "hwmonctl", "describe", "--events", "--json", "sw_cpu*CLOCK"],
                            capture_output=True, check=True)
    name = json.loads(listed.stdout)["events"][0]["name"]
    daemon = start_daemon(["core"],
                          {"sampling.period": "100ms", "core.events": name, "core.exclude_cpus": ""})
    if wait_for(lambda: (state := daemon.state("core")["state"]) != "pending" and state) == "denied":
        pytest.skip("perf_event_open is not allowed here")
    wait_for(lambda: all(entry["value"] == pytest.approx(1e9, rel=0.01)
                         for entry in daemon.wait_values("cpu_events_per_second", event=name)))
    assert maps_libpfm(daemon)
    plain = start_daemon(["core"])
    wait_for(lambda: plain.state("core")["state"] != "pending")
    assert not maps_libpfm(plain)


def unpack(relative, folder):
    subprocess.run(["tar", "-C", folder, "--no-same-owner", "-xf", shared_data(relative)], check=True)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    [root] = folder.iterdir()
    return root


def test_powercap_stands_in_for_perf(start_daemon, tmp_path):
    machine = Machine(tmp_path, "SKX")
    zones = {"intel-rapl:0": "package-1", "intel-rapl:0:0": "dram", "intel-rapl:1": "psys",
             "intel-rapl-mmio:0": "package-0"}
    for zone, name in zones.items():
        machine.write_all(f"sys/class/powercap/{zone}",
                          {"name": name, "energy_uj": 99_000_000, "max_energy_range_uj": 100_000_000})
        (tmp_path / "sys/class/powercap" / zone / "energy_uj").chmod(0o600)
    daemon = machine.start(start_daemon, ["power"])
    assert values(daemon, "power_watts", "socket", "domain") == \
        {("1", "package"): 0, ("1", "dram"): 0, ("0", "platform"): 0}
    assert "through powercap" in daemon.state("power")["detail"]

    falling = itertools.count(98_999_999, -1)

    def watts_across_a_wrap():
        machine.write("sys/class/powercap/intel-rapl:0/energy_uj", next(falling))
        return value(daemon, "power_watts", domain="package")
    wait_for(lambda: watts_across_a_wrap() == pytest.approx(1000, rel=0.1), "100 J in a tick of 100 ms")


@pytest.mark.parametrize("vendor", ["AuthenticAMD", "HygonGenuine"])
def test_powercaps_one_amd_core_is_not_taken_for_all(start_daemon, tmp_path, vendor):
    machine = Machine(tmp_path, (vendor, 0x18, 1, 1), sockets=1)
    for zone, name in {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core"}.items():
        machine.write_all(f"sys/class/powercap/{zone}", {"name": name, "energy_uj": 1})
    assert values(machine.start(start_daemon, ["power"]), "power_watts", "domain").keys() == {"package"}


@pytest.mark.parametrize("capture, domains", [
    ("Thinkpad_L480_bat_busy",
     {("0", "package"), ("0", "cores"), ("0", "gpu"), ("0", "dram"), ("0", "platform")}),
    ("bigsystem", {("0", "package"), ("0", "cores"), ("1", "package"), ("1", "cores")}),
])
def test_powercap_of_real_machines(start_daemon, tmp_path, capture, domains):
    root = unpack(f"cpu/sysfs/pcp-denki-{capture}.tgz", tmp_path)
    daemon = start_daemon(["power"], {"sampling.period": "100ms"}, sysroot=root)
    assert values(daemon, "power_watts", "socket", "domain").keys() == domains


def link(speed, width, most_speed="16.0 GT/s PCIe", most_width=16):
    return {"current_link_speed": speed, "current_link_width": width, "max_link_speed": most_speed,
            "max_link_width": most_width}


def errors(correctable):
    return {"aer_dev_correctable": f"RxErr 1\nBadTLP 2\nTOTAL_ERR_COR {correctable}",
            "aer_dev_nonfatal": "DLP 0\nTOTAL_ERR_NONFATAL 3", "aer_dev_fatal": "DLP 0\nTOTAL_ERR_FATAL 0"}


def test_pcie_links_need_no_pmu_and_wake_nothing(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", flags="hypervisor")
    port = "pci0000:00/0000:00:01.0"
    machine.add_pci(port, **link("8.0 GT/s PCIe", 4))
    machine.add_pci(f"{port}/0000:01:00.0", **link("8 GT/s", 4, most_width=4), **errors(123456789),
                    numa_node=1)
    machine.add_pci(f"{port}/0000:01:00.1", **link("8 GT/s", 4), physfn="")
    machine.add_pci("pci0000:00/0000:00:02.0", **link("Unknown", 0, "Unknown", 255))
    machine.add_pci("pci0000:00/0000:00:03.0", **link("2.5 GT/s PCIe", 0))
    sleeper = "pci0000:00/0000:00:04.0"
    machine.add_pci(sleeper, **link("8 GT/s", 8), **errors(0), **{"power/runtime_status": "suspended"})
    (tmp_path / f"sys/devices/{port}/0000:01:00.0/driver").symlink_to("../../../../bus/pci/drivers/nvme")
    daemon = machine.start(start_daemon, ["uncore"])

    assert value(daemon, "pcie_link_transfers_per_second", device="0000:01:00.0") == 8e9
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:01:00.0") == 0.5
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:00:01.0") == 0.125
    assert values(daemon, "pcie_errors", "severity", device="0000:01:00.0") == \
        {"correctable": 123456789, "nonfatal": 3, "fatal": 0}
    lanes = find(daemon.call("snapshot"), "pcie_link_lanes")
    assert {entry["device"]: entry.get("reason", entry["value"]) for entry in lanes} == {
        "0000:00:01.0": 4, "0000:01:00.0": 4, "0000:00:03.0": 0, "0000:00:04.0": "asleep"}
    assert "hypervisor hides the counters" in daemon.state("uncore")["detail"]

    tree = {device["id"]: device for device in daemon.call("topology")["pcie"]}
    assert {"parent": "0000:00:01.0", "class": "060400", "driver": "nvme", "node": 1, "max_speed": 16,
            "max_width": 4}.items() <= tree["0000:01:00.0"].items()
    assert not {"max_width", "parent"} & tree["0000:00:04.0"].keys()

    machine.write(f"sys/devices/{sleeper}/power/runtime_status", "active")
    assert value(daemon, "pcie_link_capacity_ratio", device="0000:00:04.0") == 0.25


@pytest.mark.quick
def test_pcie_load_is_a_share_of_the_slower_end_in_each_direction(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    port, sleeper = "pci0000:17/0000:17:00.0", "pci0000:17/0000:17:01.0"
    machine.add_pci(port, **link("8 GT/s", 16, "8.0 GT/s PCIe"))
    for function in (0, 1):
        machine.add_pci(f"{port}/0000:18:00.{function}", **link("8 GT/s", 16))
    machine.add_pci(sleeper, **link("2.5 GT/s", 0), **{"power/runtime_status": "suspended"})
    capacity = 16e9 * 128 / 130
    for code, share in {0x483: 0.5, 0x1c0: 0.1, 0x183: 0.7, 0x4c0: 0.05}.items():
        machine.count("uncore_iio_1", 0, 0x70f << 36 | code, share * capacity / 4)
    daemon = machine.start(start_daemon, ["uncore"])
    assert values(daemon, "pcie_utilization_ratio", "stack", "direction", socket="0") == \
        pytest.approx({("1", "to_device"): 0.6, ("1", "from_device"): 0.75})
    wait_reason(daemon, "pcie_utilization_ratio", "unsupported", socket="1")


def test_pcie_tree_of_a_real_server(start_daemon, tmp_path):
    root = unpack("cpu/topology/32intel64-2p8co2t+8ve.tar.bz2", tmp_path)
    daemon = start_daemon(["uncore"], {"sampling.period": "100ms"}, sysroot=root)
    tree = {device["id"]: device for device in wait_for(lambda: daemon.call("topology")["pcie"])}
    folders = {path.name: path.resolve() for path in (root / "sys/bus/pci/devices").iterdir()}
    assert {name: device.get("parent") for name, device in tree.items()} == {
        name: None if path.parent.name.startswith("pci") else path.parent.name
        for name, path in folders.items()}
    assert value(daemon, "pcie_link_transfers_per_second", device="0000:1b:00.0") == 8e9
