"""The sources core, uncore and power on made-up machines, and on this one."""
import errno
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, find, needs_root, wait_for
from pmu_machine import SECOND, Machine, cpu_list, skylake, value, values, wait_coverage, wait_reason
from pmu_platforms import MSR_ALIASES, RAPL_ALIASES, SKX_IIO_FORMAT

UNKNOWN_XEON = ("GenuineIntel", 6, 0xfe, 0)
CAS_ALIASES = {"cas_count_read": "event=0x77,umask=1", "cas_count_read.scale": "6.103515625e-5",
               "cas_count_write": "event=0x77,umask=2", "cas_count_write.scale": "6.103515625e-5"}
READS, WRITES = 0x304, 0xc04


@pytest.mark.quick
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


@pytest.mark.parametrize("ids", [(36, 8442), (0, 3)])
def test_the_kernels_die_numbers_are_not_package_ids(start_daemon, tmp_path, ids):
    machine = skylake(tmp_path)
    for cpu in machine.cpus:
        machine.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", ids[cpu // 2])
    daemon = machine.start(start_daemon, ["uncore"])
    topology = wait_for(lambda: (now := daemon.call("topology"))["links"] and now)
    assert {link["id"]: link["peer_socket"] for link in topology["links"] if "peer_socket" in link} == \
        {f"{ids[0]}/0": str(ids[1]), f"{ids[1]}/1": str(ids[0])}
    assert [stack.get("root_bus") for stack in topology["stacks"]] == ["0000:17", None]


def test_an_offline_package_keeps_its_die_number(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.write("sys/devices/system/cpu/online", "2-3")
    machine.write("sys/bus/event_source/devices/uncore_iio_1/die1", "0000:97")
    daemon = machine.start(start_daemon, ["uncore"])
    assert [stack["root_bus"] for stack in wait_for(lambda: daemon.call("topology")["stacks"])] == ["0000:97"]


def test_a_saturating_counter_never_shows_a_false_zero(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", sockets=1)
    machine.add_platform("ZEN4", boxes=[0])
    machine.environment["PERF_STANDIN_SATURATING"] = str(machine.types["amd_umc_0"])
    machine.count("amd_umc_0", 0, 0x10a, 2**45, running=2**17 * SECOND)  # Full after eight readings.
    daemon = machine.start(start_daemon, ["uncore"])
    daemon.wait_values("dram_bytes_per_second")
    with daemon.connect() as client:
        client.call("subscribe", metrics=["dram_bytes_per_second"], interval=0.1)
        entries = [find(client.sample(), "dram_bytes_per_second", direction="read")[0] for _ in range(16)]
    assert {entry["value"] for entry in entries if entry.get("reason") not in ("stalled", "pending")} == \
        {64 * 2**28}


def test_a_counter_that_runs_backwards_spares_its_group(start_daemon, tmp_path):
    machine = skylake(tmp_path, sockets=1)
    machine.count("uncore_imc_0", 0, WRITES, -5)
    daemon = machine.start(start_daemon, ["uncore"])
    assert value(daemon, "dram_bytes_per_second", direction="read") == pytest.approx(128e6)
    wait_reason(daemon, "dram_bytes_per_second", "reset", direction="write")


def test_impossible_counts_are_not_pressed_into_range(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.add_box("power", events={**RAPL_ALIASES, "energy-cores": "event=1", "energy-cores.scale": 2**-32})
    machine.count("power", 0, 2, 0)
    machine.count("power", 2, 1, 0)
    machine.count("uncore_upi_0", 0, 0x21, 3e6)  # Asleep for three times its clocks.
    machine.count("uncore_upi_1", 0, 0x21, 1.01e6)
    machine.count("cpu", 0, 0xc0, 1e9)
    daemon = machine.start(start_daemon)
    wait_reason(daemon, "upi_asleep_ratio", "impossible", socket="0", link="0")
    assert value(daemon, "upi_asleep_ratio", socket="0", link="1") == 1
    wait_reason(daemon, "power_watts", "impossible", socket="0", domain="package")
    wait_reason(daemon, "power_watts", "impossible", socket="1", domain="cores")
    wait_reason(daemon, "cpu_instructions_per_cycle", "impossible", cpu="0")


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


@pytest.mark.quick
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


@pytest.mark.quick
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
    machine.add_box("uncore_iio_0", SKX_IIO_FORMAT)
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
    daemon.wait_values("cpu_topdown_ratio", category="retiring")
    assert len(machine.opened(daemon)) > 3000

    daemon = machine.start(start_daemon, settings=settings, prefix=["prlimit", "--nofile=1024:1024"])
    daemon.wait_values("dram_bytes_per_second")
    assert len(daemon.wait_values("cpu_instructions_per_cycle")) == 240
    wait_reason(daemon, "cpu_effective_frequency_hertz", "failed", cpu="239")
    assert "LimitNOFILE" in daemon.state("core")["remedy"]
    [lacking] = daemon.state("core")["left_out"]
    assert lacking["what"] == "counters" and lacking["count"] > 2000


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


def perf_is_allowed():
    trial = subprocess.run(["perf", "stat", "-a", "-e", "cpu-clock", "true"], capture_output=True)
    return trial.returncode == 0


@needs_root
def test_libpfm_and_real_groups_on_this_machine(start_daemon):
    """The kernel's clock event counts nanoseconds, whatever the hardware."""
    def maps_libpfm(daemon):
        return "libpfm" in Path(f"/proc/{daemon.children()['counters']}/maps").read_text()

    if not perf_is_allowed():
        pytest.skip("perf_event_open is not allowed here")
    listed = subprocess.run([BUILD / "hwmonctl", "describe", "--events", "--json", "sw_cpu*CLOCK"],
                            capture_output=True, check=True)
    name = json.loads(listed.stdout)["events"][0]["name"]
    daemon = start_daemon(["core"],
                          {"sampling.period": "100ms", "core.events": name, "core.exclude_cpus": ""})
    wait_for(lambda: all(entry["value"] == pytest.approx(1e9, rel=0.01)
                         for entry in daemon.wait_values("cpu_events_per_second", event=name)))
    assert maps_libpfm(daemon)
    plain = start_daemon(["core"])
    wait_for(lambda: plain.state("core")["state"] != "pending")
    assert not maps_libpfm(plain)
