"""The event tables against the fact sheets of every platform, and against counts from real machines."""
import collections
import re

import pytest
from harness import find, wait_for
from pmu_machine import PMUS, SECOND, Machine, kind_of, read_table, value, values, wait_coverage
from pmu_platforms import CLIENTS, EVERYTHING, PLATFORMS

SERVER = "dram upi_bytes upi_utilization cpu_llc_misses cpu_instructions_per_cycle"
XEON = f"{SERVER} upi_asleep pcie_bytes pcie_port ddio numa_bytes cpu_topdown"
ZEN = "dram upi_bytes cpu_llc_misses cpu_instructions_per_cycle"
EXPECTED = {
    "HSX": SERVER, "BDX": SERVER, "SKX": XEON, "CLX": f"{XEON} pmem", "ICX": f"{XEON} pmem",
    "SPR": f"{XEON} pmem", "EMR": XEON, "GNR": XEON, "SRF": XEON,
    "SKL": "dram", "TGL": "dram", "MTL": "dram",
    "ADL": "dram cpu_llc_misses cpu_instructions_per_cycle cpu_topdown",
    "ZEN2": ZEN, "ZEN3": ZEN, "ZEN4": f"{ZEN} pcie_bytes cpu_topdown",
    "ZEN5": f"{ZEN} pcie_bytes cpu_topdown",
}
FAMILIES = set(f"{XEON} pmem".split())

# DRAM events for each direction and socket, with two boxes of each kind; each counts 64 MB/s.
DRAM_EVENTS = collections.defaultdict(lambda: 2, GNR=4, SRF=4, SKL=1, ZEN2=8, ZEN3=8)


def published_machine(root, platform, **shape):
    machine = Machine(root, platform, **{"sockets": 1 if platform in CLIENTS else 2, **shape})
    machine.add_published(platform)
    machine.add_published("X86", only=("msr", "power") if platform.startswith("ZEN") else None)
    return machine


def encodings(*platforms):
    return [row for row in read_table("../facts/pmu-encodings.tsv") if row["platform"] in platforms]


def codes(row):
    return row["pmu"], int(row["config"], 16), int(row["config1"], 16)


def documented_events(machine, platform):
    """The rows of a platform and the kernel's aliases, as (kind of PMU, config, config1)."""
    allowed = set()
    for row in encodings(platform, "X86"):
        kind, config, config1 = codes(row)
        allowed.add((kind, config, config1))
        if row["metric"].endswith("_part0"):  # The sheet lists only some ports; each is one bit higher.
            allowed |= {(kind, config ^ 1 << 36 | 1 << 36 + port, 0) for port in range(8)}
    if platform == "ADL":  # Its performance core is that of Sapphire Rapids.
        allowed |= {("cpu_core", *codes(row)[1:]) for row in encodings("SPR")
                    if row["metric"] == "td_uop_dropping"}
    for alias in (machine.root / PMUS).glob("*/events/*"):
        terms = dict(re.findall(r"(\w+)=(\w+)", alias.read_text()))
        if terms and terms.keys() <= {"event", "umask"}:
            config = int(terms["event"], 16) | int(terms.get("umask", "0"), 16) << 8
            allowed.add((kind_of(alias.parent.parent.name), config, 0))
    return allowed


@pytest.mark.parametrize("platform", [*EXPECTED, "X86"])
def test_every_documented_row_encodes_to_its_config(start_daemon, tmp_path, platform):
    # On a model that hwmond does not know, and without aliases, only the named events open.
    machine = Machine(tmp_path, ("Unknown", 0, 0, 0), sockets=1)
    machine.add_published(platform, boxes=[0])
    for alias in list((tmp_path / PMUS).glob("*/events/*")):
        alias.unlink()
    rows = {f"{row['pmu'].removesuffix('_N')}/{row['terms']}/": codes(row) for row in encodings(platform)}
    assert rows
    daemon = machine.start(start_daemon, ["uncore"], {"uncore.events": " ".join(rows)})

    def on_first_cpus():
        opened = machine.opened(daemon)
        first = {event.pmu: event.cpu for event in reversed(opened)}
        events = [(kind_of(event.pmu), event.config, event.config1) for event in opened
                  if event.cpu == first[event.pmu]]
        return len(events) >= len(rows) and events

    def by_pmu(events):
        return sorted(events, key=lambda event: event[0])
    assert by_pmu(wait_for(on_first_cpus, "every row to be opened")) == by_pmu(rows.values())


@pytest.mark.parametrize("platform", EXPECTED)
def test_only_documented_events_are_opened_and_no_box_twice(start_daemon, tmp_path, platform):
    machine = published_machine(tmp_path, platform, threads=2 if platform == "CLX" else 1)
    daemon = machine.start(start_daemon, settings=EVERYTHING)
    for source in ("uncore", "power", "core"):
        daemon.wait_state(source)
    opened = machine.opened(daemon)
    assert {(kind_of(event.pmu), event.config, event.config1) for event in opened} <= \
        documented_events(machine, platform)

    for event, times in collections.Counter(event[:4] for event in opened).items():
        pmu, cpu = event[:2]
        masks = [path for path in (tmp_path / PMUS / pmu).glob("cpu*")]
        assert all(str(cpu) in mask.read_text().strip().split(",") for mask in masks), event
        assert times == 1 or not pmu.startswith(("uncore", "amd", "power", "cstate")), event

    dram = values(daemon, "dram_bytes_per_second", "socket", "direction")
    assert list(dram.values()) == pytest.approx([64e6 * DRAM_EVENTS[platform]] * len(dram))
    assert {socket for socket, _ in dram} == set(map(str, range(len(machine.first_cpus))))

    wanted = set(EXPECTED[platform].split())
    daemon.wait_values("cpu_effective_frequency_hertz")
    daemon.wait_values("power_watts")
    served = daemon.call("snapshot")["metrics"]
    assert {family for family in FAMILIES if any(name.startswith(family) for name in served)} == wanted


def test_our_own_platforms_agree_with_the_sheet():
    compared = 0
    for row in read_table("../facts/pmu-formats.tsv"):
        formats, events = PLATFORMS.get(row["platform"], {}).get(row["pmu"], ({}, {}))
        ours = {"format": formats, "events": events}.get(row["kind"], {}).get(row["name"])
        if ours is not None:
            assert ours == row["value"], row
            compared += 1
    assert compared > 250


def skylake_run(tmp_path, first, last):
    """A machine that replays the step between two samples of the real run."""
    rows = read_table("cpu/counts/skx-2s-stream-timeseries.tsv")
    machine = Machine(tmp_path, "SKX")
    machine.add_published("SKX", boxes=range(6), only=("cpu", "uncore_imc_N"))
    machine.add_published("X86", only=("msr", "power"))

    def delta(column):
        return int(rows[last][column]) - int(rows[first][column])

    def replay(pmu, cpu, config, column, factor=1):
        machine.count(pmu, cpu, config, delta(column) * factor, running=delta("tsc") / 2.1)

    for socket, cpu in enumerate(machine.first_cpus):
        for box in range(6):
            replay(f"uncore_imc_{box}", cpu, 0x304, f"s{socket}_imc{box}_rd")
            replay(f"uncore_imc_{box}", cpu, 0xc04, f"s{socket}_imc{box}_wr")
        replay("power", cpu, 1, "tsc", 0)
        replay("power", cpu, 2, f"s{socket}_rapl_pkg", 2**18)
        replay("power", cpu, 3, f"s{socket}_rapl_dram", 2**16)
    for config, column in enumerate(("tsc", "cpu0_aperf", "cpu0_mperf")):
        replay("msr", 0, config, column)
    replay("cpu", 0, 0x3c, "cpu0_cycles")
    replay("cpu", 0, 0xc0, "cpu0_inst")
    return machine


def test_real_skylake_run_gives_the_published_figures(start_daemon, tmp_path):
    daemon = skylake_run(tmp_path, 19, 51).start(start_daemon)
    assert round(sum(values(daemon, "dram_bytes_per_second", "socket", "direction").values()) / 1e9, 1) == \
        192.5
    assert round(value(daemon, "cpu_effective_frequency_hertz", cpu="0") / 1e9, 2) == 2.56
    assert round(value(daemon, "cpu_instructions_per_cycle", cpu="0"), 3) == 0.116
    assert values(daemon, "power_watts", "socket", domain="package") == \
        pytest.approx({"0": 141.8, "1": 133.2}, abs=0.05)
    assert values(daemon, "power_watts", "socket", domain="dram") == \
        pytest.approx({"0": 20.4, "1": 20.3}, abs=0.05)


def test_the_real_runs_counter_reset_leaves_a_gap(start_daemon, tmp_path):
    daemon = skylake_run(tmp_path, 17, 18).start(start_daemon)
    daemon.wait_values("cpu_effective_frequency_hertz", cpu="0")
    wait_for(lambda: [entry for entry in find(daemon.call("snapshot"), "cpu_instructions_per_cycle", cpu="0")
                      if entry["value"] is None and entry["reason"] == "reset"], "the gap")


def printout(name):
    [row] = [row for row in read_table("cpu/counts/printouts.tsv") if row["id"] == name]
    return [{key: float(number) for key, number in re.findall(r"(\w+)=([\d.]+)", row[column])}
            for column in ("inputs", "published")]


SHARES = {"slots": 0x400, "retiring": 0x8000, "bad": 0x8100, "fe": 0x8200, "be": 0x8300}


@pytest.mark.parametrize("name, model, formats, pmu, configs", [
    ("spr-topdown", "SPR", "SPR", "cpu", {**SHARES, "uop_dropping": 0x10ad}),
    ("tgl-topdown", "TGL", "ICX", "cpu", {**SHARES, "uop_dropping": 0x100d, "clears": 0x104010d}),
    ("adl-core-topdown", "ADL", "ADL", "cpu_core", {**SHARES, "uop_dropping": 0x10ad}),
    ("adl-atom-topdown", "ADL", "ADL", "cpu_atom",
     {"cycles": 0x3c, "retiring": 0xc2, "fe": 0x71, "be": 0x74}),
])
def test_top_down_matches_perfs_printouts(start_daemon, tmp_path, name, model, formats, pmu, configs):
    inputs, published = printout(name)
    machine = Machine(tmp_path, model, sockets=1)
    machine.add_published(formats, only=("cpu", "cpu_core", "cpu_atom"))
    for cpu in machine.cpus:
        for event, config in configs.items():
            machine.count(pmu, cpu, config, inputs[event])
    daemon = machine.start(start_daemon, ["core"], {"core.topdown": "yes"})
    kind = {"cpu": "uniform", "cpu_core": "performance", "cpu_atom": "efficiency"}[pmu]
    shares = values(daemon, "cpu_topdown_ratio", "category", type=kind)
    assert {category: 100 * share for category, share in shares.items()} == pytest.approx({
        "retiring": published["retiring"], "frontend_bound": published["frontend"],
        "backend_bound": published["backend"], "bad_speculation": published["bad_spec"]}, abs=0.1)
    assert all(event.leads == (event.config == 0x400) for event in machine.opened(daemon)
               if event.config in SHARES.values())


def test_zen_3_printout_is_scaled_from_half_the_time(start_daemon, tmp_path):
    inputs, _ = printout("zen3-dram")
    machine = Machine(tmp_path, "ZEN3", sockets=1)
    machine.add_published("ZEN3", only=["amd_df"])
    enabled = inputs["seconds"] * SECOND
    for channel, row in enumerate(row for row in encodings("ZEN3") if row["metric"].startswith("dram")):
        machine.count("amd_df", 0, codes(row)[1], inputs.get(f"ch{channel}", 0) / 2, running=enabled / 2,
                      enabled=enabled)
    entry = wait_coverage(machine.start(start_daemon, ["uncore"]), 0.5, "dram_bytes_per_second")
    assert entry["direction"] == "both"
    assert entry["value"] * inputs["seconds"] / 2**20 == pytest.approx(10891.5, abs=0.1)


def test_zen_4_falls_back_to_the_data_fabric(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", sockets=1)
    machine.add_published("ZEN4", only=["amd_df"])
    daemon = machine.start(start_daemon, ["uncore"])
    [entry] = daemon.wait_values("dram_bytes_per_second", direction="read")
    assert entry["estimate"] and entry["value"] == pytest.approx(12 * 2 * 64e6)
    assert {codes(row)[1] for row in encodings("ZEN4") if row["metric"].startswith("dram_local")} \
        <= {event.config for event in machine.opened(daemon)}
