"""What the counter sources cost others: the counters that they hold, and the CPUs that they interrupt."""
import os
import re

import pytest
from harness import find, wait_for
from pmu_machine import SECOND, Machine, skylake, value, values, wait_reason
from pmu_platforms import INTEL_FORMAT, RAPL_ALIASES

OPT_IN = {"uncore.isolated_sockets": "yes", "power.isolated_sockets": "yes"}
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs the CPUs 0 and 1")
MISSES = ("cpu_branch_misses_per_second", "cpu_llc_misses_per_second", "cpu_llc_miss_ratio")


def interrupts(daemon):
    """The CPU and the time of each so far."""
    return [(int(cpu), float(time)) for cpu, time in re.findall(r"perf_interrupt (\d+) (.+)\n", daemon.log)]


@pytest.mark.parametrize("share, lowest, highest", [(None, 0.015, 0.04), ("50%", 0.4, 0.6), ("100%", 1, 1)])
def test_misses_are_counted_for_their_share_of_the_time(start_daemon, tmp_path, share, lowest, highest):
    daemon = skylake(tmp_path).start(start_daemon, ["core"], share and {"core.turn_share": share})
    for metric in MISSES:
        wait_for(lambda: lowest <= daemon.wait_values(metric)[0].get("coverage", 1) <= highest, metric)
    assert value(daemon, "cpu_branch_misses_per_second", socket="1") == pytest.approx(2e6)
    wait_for(lambda: "coverage" not in daemon.wait_values("cpu_instructions_per_second")[0])


def test_without_a_share_only_cycles_and_instructions_take_counters(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    daemon = machine.start(start_daemon, ["core"], {"core.turn_share": "off"})
    daemon.wait_values("cpu_effective_frequency_hertz")
    assert {event.config for event in machine.opened(daemon) if event.pmu == "cpu"} == {0x3c, 0xc0}


def test_ordinary_users_get_the_misses_in_their_means(start_daemon, tmp_path):
    daemon = skylake(tmp_path).start(start_daemon, ["core"], {"sampling.period": "1s"})
    with daemon.public() as client:
        def probe():
            snapshot = client.call("snapshot", metrics=list(MISSES))
            entries = [entry for metric in MISSES for entry in find(snapshot, metric, socket="0")]
            return [entry["value"] for entry in entries] == [2e6, 2e6, 1] and entries
        assert all(entry["coverage"] <= 0.2 for entry in wait_for(probe, "a ten-second mean", timeout=60))


def test_a_starved_group_lets_the_frequency_go_on(start_daemon, tmp_path):
    machine = skylake(tmp_path, sockets=1)
    machine.scripts.append(f"{machine.types['cpu']} 0 {0x3c} 0 0 0/0/{SECOND}\n")
    daemon = machine.start(start_daemon, ["core"])
    assert len(daemon.wait_values("cpu_effective_frequency_hertz")) == 2
    wait_reason(daemon, "cpu_instructions_per_cycle", "busy", cpu="0")


@pytest.mark.parametrize("period", ["100ms", "1s"])
def test_interrupts_at_384_cpus_stay_within_the_bound(start_daemon, tmp_path, period):
    machine = Machine(tmp_path, "SPR", cores=96, threads=2)
    machine.add_platform("SPR")
    machine.environment["PERF_STANDIN_INTERRUPTS"] = "1"
    daemon = machine.start(start_daemon, settings={"sampling.period": period})
    assert len(daemon.wait_values("cpu_effective_frequency_hertz")) == 384
    start = interrupts(daemon)[-1][1]
    assert values(daemon, "cpu_llc_misses_per_second", "socket") == pytest.approx({"0": 192e6, "1": 192e6})
    daemon.wait_values("cpu_core_cstate_ratio")
    wait_for(lambda: interrupts(daemon)[-1][1] > start + 3, "three seconds of ticks")
    # Three seconds meet one tick more than they hold. The uncore has 12 groups here.
    tick = 1 if period == "1s" else 0.1
    assert sum(start < time <= start + 3 for _, time in interrupts(daemon)) <= \
        (640 + 256 + 12 / tick) * (3 + tick)
    assert "core.max_interrupts" in daemon.state("core")["detail"]
    wait_for(lambda: all("coverage" not in entry for entry in daemon.wait_values("power_watts")),
             "power to be read at each tick")


def test_a_partition_that_becomes_isolated_is_left_alone(start_daemon, tmp_path):
    machine = skylake(tmp_path)
    machine.add_box("power", events=RAPL_ALIASES)
    machine.write("sys/fs/cgroup/cpuset.cpus.isolated", "")
    daemon = machine.start(start_daemon)
    daemon.wait_values("cpu_instructions_per_cycle", cpu="2")
    machine.write("sys/fs/cgroup/cpuset.cpus.isolated", "2-3")
    wait_reason(daemon, "cpu_instructions_per_cycle", "disabled", cpu="2")
    for metric in ("dram_bytes_per_second", "power_watts"):
        wait_reason(daemon, metric, "disabled", socket="1")
    assert {event.cpu for event in machine.opened(daemon)} == {0, 1}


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
    """CPU 2 owns its socket's counters and is isolated. CPU 1 is its only neighbour."""
    machine = Machine(root, model)
    machine.write_all("sys/devices/system/cpu",
                      {"online": "0-2", "isolated": 2, "cpu1/topology/physical_package_id": 1})
    machine.first_cpus = [2]
    machine.add_box("power", events=RAPL_ALIASES)
    machine.count("power", 2, 2, 100 * 2**32)
    return machine


def test_a_listed_cpu_is_not_even_tried(start_daemon, tmp_path):
    machine = Machine(tmp_path, "CLX", sockets=1)
    machine.add_box("power", events=RAPL_ALIASES)
    machine.environment["PERF_STANDIN_INTERRUPTS"] = "1"
    daemon = machine.start(start_daemon, ["power"], {"power.exclude_cpus": "0"})
    daemon.wait_state("power", "disabled")
    assert interrupts(daemon) == []


@needs_two_cpus
def test_an_isolated_cpus_boxes_stay_closed_unless_asked_for(start_daemon, tmp_path):
    machine = first_cpu_isolated(tmp_path, "CLX")
    machine.add_box("uncore_imc_0")
    machine.environment["PERF_STANDIN_INTERRUPTS"] = "1"
    daemon = machine.start(start_daemon, ["uncore", "power"])
    for source in ("uncore", "power"):
        assert f"{source}.isolated_sockets" in daemon.wait_state(source, "disabled")["detail"]
    assert interrupts(daemon) == []


@needs_two_cpus
def test_an_isolated_cpus_boxes_are_read_from_its_neighbour(start_daemon, tmp_path):
    machine = first_cpu_isolated(tmp_path, "CLX")
    for name in ("uncore_imc_0", "uncore_cha_0", "uncore_cha_1"):
        machine.add_box(name)
    machine.count("uncore_cha_1", 2, 0x150, 1e6, running=SECOND / 2, enabled=SECOND)
    daemon = machine.start(start_daemon, ["uncore", "power"], {"uncore.numa": "yes", **OPT_IN})
    assert value(daemon, "dram_bytes_per_second", direction="read") == pytest.approx(64e6)
    assert value(daemon, "power_watts", domain="package") == pytest.approx(100)
    wait_reason(daemon, "numa_bytes_per_second", "busy")
    assert {event.pmu for event in machine.opened(daemon)} == {"uncore_imc_0", "uncore_cha_0", "power"}
    assert set(re.findall("perf_read (.*)", daemon.log)) == {"of CPU 2 from 1 CPUs, without it"}
    wait_for(lambda: os.sched_getaffinity(daemon.children()["counters"]) == os.sched_getaffinity(0) - {2},
             "the worker to get its CPUs back")


@needs_two_cpus
@pytest.mark.parametrize("model, box, options, kept", [
    ("ZEN4", "amd_umc_0", {}, {"power"}),
    ("CLX", "uncore_imc_0", {"prefix": ["taskset", "-c", "0"]}, set()),
    ("CLX", "uncore_imc_0", {"settings": {"uncore.exclude_cpus": "2"}}, {"power"}),
])
def test_boxes_that_no_neighbour_may_read_stay_closed(start_daemon, tmp_path, model, box, options, kept):
    machine = first_cpu_isolated(tmp_path, model)
    machine.add_box(box, {**INTEL_FORMAT, "rdwrmask": "config:8-9"})
    daemon = machine.start(start_daemon, ["uncore", "power"],
                           **{**options, "settings": {**OPT_IN, **options.get("settings", {})}})
    daemon.wait_state("uncore", "disabled")
    daemon.wait_state("power", "running" if kept else "disabled")
    assert {event.pmu for event in machine.opened(daemon)} == kept
