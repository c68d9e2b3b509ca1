"""Temperatures and frequencies: sensors in odd places, impossible readings, and reads that disturb."""
import pytest
from harness import BUILD, find, wait_for
from system_machine import FAST, Machine, left_out, names, readings, settle

TEMPERATURE, FREQUENCY = "temperature_celsius", "cpu_frequency_hertz"
SMBUS = "pci0000:00/0000:00:1f.4"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def temperatures(daemon):
    return readings(daemon, TEMPERATURE, "chip", "sensor")


def frequencies(daemon):
    return readings(daemon, FREQUENCY, "cpu")


def set_frequencies(machine, khz_by_cpu):
    for cpu, khz in khz_by_cpu.items():
        machine.write(f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq", khz)


def coretemp(machine, cores):
    """The package's sensor, then one for each core."""
    files = {"temp1_label": "Package id 0"}
    for number, core in enumerate(cores, 2):
        files |= {f"temp{number}_input": 50000, f"temp{number}_label": f"Core {core}"}
    machine.sensor(0, "coretemp", "platform/coretemp.0", **files)


def test_sensors_of_gpus_drives_and_sleepers_are_not_read(start_daemon, machine):
    machine.sensor(0, "coretemp", "platform/coretemp.0", temp1_label="Core",
                   temp2_input=-2000, temp2_label="Core")
    machine.sensor(1, "amdgpu", "pci0000:00/0000:00:01.0")
    machine.sensor(2, "lm90", "pci0000:00/0000:00:02.0/i2c-3/3-004c")
    machine.write("sys/devices/pci0000:00/0000:00:02.0/class", "0x030000")
    machine.sensor(3, "drivetemp", "pci0000:00/0000:00:03.0/ata1/0:0:0:0")
    machine.sensor(4, "nic", "pci0000:00/0000:00:04.0/phy0")
    machine.write("sys/devices/pci0000:00/0000:00:04.0/phy0/power/runtime_status", "unsupported")
    machine.write("sys/devices/pci0000:00/0000:00:04.0/power/runtime_status", "suspended")
    machine.write("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", 2400000)
    machine.write("sys/devices/system/node/node33/meminfo", "\nNode 33 MemTotal: 2048 kB")
    daemon = start_daemon(["system"], {**FAST, "system.temperature_interval": "1s"}, sysroot=machine.root)

    assert {(entry["device"], entry["sensor"]): entry["value"]
            for entry in daemon.wait_values("temperature_celsius", chip="coretemp")} == \
        {("coretemp.0", "Core"): 41.5, ("coretemp.0", "temp2"): -2}
    assert names(daemon, "temperature_celsius", "chip") == {"coretemp", "nic"}
    wait_for(lambda: find(daemon.call("snapshot"), "temperature_celsius", chip="nic", reason="asleep"))
    machine.write("sys/devices/pci0000:00/0000:00:04.0/power/runtime_status", "active")
    assert daemon.wait_values("temperature_celsius", chip="nic")[0]["value"] == 41.5
    assert daemon.wait_values("cpu_frequency_hertz", cpu="2")[0]["value"] == 2.4e9
    assert daemon.wait_values("numa_memory_total_bytes", node="33")[0]["value"] == 2 << 20


def test_an_idle_bus_is_read_but_a_sleeping_card_is_not(start_daemon, machine):
    card, designware = "pci0000:00/0000:00:1c.0", "platform/AMDI0010:00"
    machine.sensor(0, "jc42", f"{SMBUS}/i2c-0/0-0018", temp1_input=36500)
    machine.sensor(1, "spd5118", f"{SMBUS}/i2c-0/0-0050", temp1_input=43500)
    machine.sensor(2, "tmp102", f"{designware}/i2c-1/1-0048")
    machine.sensor(3, "lm75", f"{card}/i2c-2/2-0048")
    for device, pci_class in {SMBUS: "0x0c0500", card: "0x020000"}.items():
        machine.write(f"sys/devices/{device}/class", pci_class)
    for device in (SMBUS, card, designware):
        machine.write(f"sys/devices/{device}/power/runtime_status", "suspended")
    for device in ("0-0018", "0-0050"):
        machine.write(f"sys/devices/{SMBUS}/i2c-0/{device}/power/runtime_status", "unsupported")
    daemon = machine.start(start_daemon)
    settle(lambda: temperatures(daemon),
           {"jc42 temp1": 36.5, "spd5118 temp1": 43.5, "tmp102 temp1": 41.5, "lm75 temp1": "asleep"})


def test_impossible_temperatures_are_null_for_as_long_as_they_last(start_daemon, machine):
    def expect(*values):
        settle(lambda: temperatures(daemon), {f"nct6793 temp{n}": value for n, value in enumerate(values, 1)})

    inputs = [41500, -25000, 112000, -273150, 65261850, 4000000000, 127000, 30000]
    chip = machine.sensor(0, "nct6793", "platform/nct6775.656", temp8_fault=1,
                          **{f"temp{n}_input": text for n, text in enumerate(inputs, 1)})
    daemon = machine.start(start_daemon)
    expect(41.5, -25, 112, *["impossible"] * 5)
    for file, text in {"temp1_input": -128000, "temp3_input": 127000, "temp4_input": 39000,
                       "temp8_fault": 0}.items():
        machine.write(chip / file, text)
    expect("impossible", -25, 127, 39, "impossible", "impossible", "impossible", 30)


@pytest.mark.quick
def test_sensors_under_device_are_found_once(start_daemon, machine):
    machine.sensor(0, "k10temp", "pci0000:00/0000:00:18.3", temp1_label="Tctl")
    older = {"device/name": "w83627thf", "device/temp1_input": 34000, "device/temp2_input": 46500}
    for number in (1, 2):  # two chips that lead to the same files
        machine.sensor(number, None, "platform/w83627hf.656", temp1_input=None, **older)
    daemon = machine.start(start_daemon)
    settle(lambda: temperatures(daemon),
           {"k10temp Tctl": 41.5, "w83627thf temp1": 34, "w83627thf temp2": 46.5})


def test_a_board_with_only_thermal_zones(start_daemon, machine):
    machine.zone(0, "cpu-thermal", 58400)
    machine.zone(1, "soc-thermal", 49100)
    machine.write("sys/class/thermal/cooling_device0/type", "pwm-fan")
    daemon = machine.start(start_daemon)
    settle(lambda: temperatures(daemon), {"cpu-thermal temp1": 58.4, "soc-thermal temp1": 49.1})


def test_a_zone_that_is_also_a_chip_is_shown_once(start_daemon, machine):
    zones = [("cpu-thermal", 58400), ("acpitz", 30000), ("acpitz", 31000), ("x86_pkg_temp", 41500),
             ("INT3400 Thermal", 20000), ("soc-thermal", 49100)]
    for number, zone in enumerate(zones):
        machine.zone(number, *zone)
    coretemp(machine, [])
    machine.sensor(1, "cpu_thermal", "virtual/thermal/thermal_zone0", temp1_input=58400)
    machine.sensor(2, "acpitz", "virtual/thermal/thermal_zone1", temp1_input=30000, temp2_input=31000)
    daemon = machine.start(start_daemon)
    settle(lambda: temperatures(daemon), {"coretemp Package id 0": 41.5, "cpu_thermal temp1": 58.4,
                                          "acpitz temp1": 30, "acpitz temp2": 31, "soc-thermal temp1": 49.1})


def test_the_cap_on_sensors_keeps_every_chip(start_daemon, machine):
    coretemp(machine, range(8))
    machine.sensor(1, "jc42", f"{SMBUS}/i2c-0/0-0018")
    daemon = machine.start(start_daemon, max_sensors=3)
    settle(lambda: temperatures(daemon), {"coretemp Package id 0": 41.5, "coretemp Core 0": 50,
                                          "jc42 temp1": 41.5})
    assert left_out(daemon.call("snapshot", metrics=[TEMPERATURE])) == {("sensors", "system.max_sensors"): 7}


def test_at_most_64_cores_a_second_are_interrupted_for_their_temperature(start_daemon, machine):
    coretemp(machine, range(192))
    daemon = start_daemon(["system"], sysroot=machine.root)
    assert len(daemon.wait_values(TEMPERATURE)) == 193
    series = find(daemon.call("history", metrics=[TEMPERATURE], since=-60, step=1), TEMPERATURE)
    known = [sum(value is not None for value in second) for second in zip(*(one["values"] for one in series))]
    assert 0 < min(filter(None, known)) <= 64


def test_tickless_cpus_and_zeros_have_no_frequency(start_daemon, machine):
    set_frequencies(machine, {0: 2400000, 1: 0, 2: 800000})
    machine.write("sys/devices/system/cpu/nohz_full", 2)
    daemon = machine.start(start_daemon, exclude_cpus="")
    settle(lambda: frequencies(daemon), {"0": 2.4e9, "1": "impossible", "2": "disabled"})


def test_a_kernel_that_is_slow_to_give_frequencies_is_not_asked(start_daemon, machine):
    machine.cores(range(128))
    set_frequencies(machine, dict.fromkeys(range(128), 2345678))
    daemon = machine.start(start_daemon, env={"LD_PRELOAD": str(BUILD / "tests/system/slow_read.so")})
    settle(lambda: set(frequencies(daemon).values()), {"unsupported"})
    wait_for(lambda: "cpu_effective_frequency_hertz" in daemon.state("system")["detail"], "the advice")


def isolate_by_list(machine, cpus):
    machine.write("sys/fs/cgroup/cpuset.cpus.isolated", cpus)


def isolate_as_before_linux_6_7(machine, cpus):
    for path, text in {"cgroup.subtree_control": "cpuset cpu", "jobs/cpuset.cpus.partition": "root",
                       "jobs/cgroup.subtree_control": "cpuset", "jobs/cpuset.cpus.effective": "1",
                       "jobs/rt/cpuset.cpus.effective": cpus,
                       "jobs/rt/cpuset.cpus.partition": "isolated" if cpus else "member"}.items():
        machine.write(f"sys/fs/cgroup/{path}", text)


@pytest.mark.parametrize("isolate", [isolate_by_list, isolate_as_before_linux_6_7])
def test_cpus_are_left_alone_while_they_are_isolated(start_daemon, machine, isolate):
    def unread():
        both = frequencies(daemon) | temperatures(daemon)
        return len(both), {name: value for name, value in both.items() if isinstance(value, str)}

    machine.cores(range(4))
    set_frequencies(machine, dict.fromkeys(range(4), 2400000))
    coretemp(machine, range(4))
    machine.write("sys/devices/system/cpu/isolated", 3)
    daemon = machine.start(start_daemon)
    at_boot = dict.fromkeys(["3", "coretemp Core 3"], "disabled")
    settle(unread, (9, at_boot))
    isolate(machine, "0")
    first = dict.fromkeys(["0", "coretemp Core 0", "coretemp Package id 0"], "disabled")
    settle(unread, (9, at_boot | first))
    isolate(machine, "")
    settle(unread, (9, at_boot))


def test_the_administrator_can_have_isolated_cpus_read(start_daemon, machine):
    set_frequencies(machine, {2: 2400000})
    coretemp(machine, [2])
    machine.write("sys/devices/system/cpu/isolated", 2)
    daemon = machine.start(start_daemon, exclude_cpus="")
    settle(lambda: frequencies(daemon) | temperatures(daemon),
           {"2": 2.4e9, "coretemp Package id 0": 41.5, "coretemp Core 2": 50})
