"""
Each platform's event table, on our own inputs. A case is a kind of PMU, the millions that it counts a second
for each config (or config and config1), and the figures that must come of them. Only the last socket counts
so, in each of its two boxes and CPUs; any other event counts one million.
"""
import itertools

import pytest
from pmu_machine import Machine, kind_of, value
from pmu_platforms import CLIENTS, EVERYTHING, PLATFORMS


def by(metric, label, expected, **labels):
    return [(metric, {label: key, **labels}, number) for key, number in expected.items()]


def memory(kind, read, write, metric="dram_bytes_per_second", boxes=2):
    return kind, {**dict.fromkeys(read, 3), **dict.fromkeys(write, 2)}, by(
        metric, "direction", {"read": 192e6 * boxes * len(read), "write": 128e6 * boxes * len(write)})


def iio(all_ports, one_port):
    """The masks select every class of traffic, and all ports or port 3."""
    codes = {"inbound_read": 0x483, "inbound_write": 0x183, "outbound_read": 0x4c0, "outbound_write": 0x1c0}
    rates = dict(zip(codes, (8, 6, 4, 2)))
    return "uncore_iio_N", {mask | codes[name]: rate * factor for name, rate in rates.items()
                            for mask, factor in ((all_ports, 10), (one_port, 1))}, [
        *by("pcie_bytes_per_second", "direction", {name: 40e6 * rates[name] for name in rates}, stack="2"),
        *by("pcie_port_bytes_per_second", "direction", {name: 4e6 * rates[name] for name in rates},
            stack="2", port="3")]


def top_down(kind, counts, shares):
    names = ("retiring", "frontend_bound", "backend_bound", "bad_speculation", "smt_contention")
    core_type = {"cpu": "uniform", "cpu_core": "performance", "cpu_atom": "efficiency"}[kind]
    return kind, counts, by("cpu_topdown_ratio", "category", dict(zip(names, shares)), type=core_type)


SLOTS = {0x400: 1000, 0x8000: 300, 0x8100: 100, 0x8200: 250, 0x8300: 350}


def big_core(kind="cpu"):
    return top_down(kind, {**SLOTS, 0x10ad: 20}, (0.3, 0.23, 0.35, 0.12))


def small_core(kind, retiring, width):
    return top_down(kind, {0x3c: 100, retiring: 30 * width, 0x71: 20 * width, 0x74: 40 * width},
                    (0.3, 0.2, 0.4, 0.1))


def zen_core(width):
    return top_down("cpu", {0x76: 100, 0xc1: 40 * width, 0x1_0000_01a0: 20 * width, 0x1_0000_1ea0: 25 * width,
                            0x1_0000_60a0: 10 * width}, (0.4, 0.2, 0.25, 0.05, 0.1))


def xgmi(link, config, size):
    return "amd_df", {config: 7}, by("upi_bytes_per_second", "link", {link: 7e6 * size})


def dma(stack, read):
    return "amd_df", {read: 3, read | 0x100: 5}, by(
        "pcie_bytes_per_second", "direction", {"inbound_read": 192e6, "inbound_write": 320e6}, stack=stack)


def cache(kind, requests, misses):
    return kind, {requests: 40, misses: 10}, [("cpu_llc_misses_per_second", {}, 20e6),
                                              ("cpu_llc_miss_ratio", {}, 0.25)]


LLC = cache("cpu", 0x4f2e, 0x412e)
OLD_IMC = memory("uncore_imc_N", [0x304], [0xc04])
NEW_IMC = memory("uncore_imc_N", [0xcf05], [0xf005])
HALVED_IMC = memory("uncore_imc_N", [0xcf05, 0xcf06], [0xf005, 0xf006])
CLIENT_IMC = memory("uncore_imc_free_running_N", [0x20ff], [0x30ff])
UMC = memory("amd_umc_N", [0x10a], [0x20a])
OPTANE = memory("uncore_imc_N", [0xe3], [0xe7], "pmem_bytes_per_second")
FABRIC = "amd_df", {0x3807: 5, 0x1_0000_38c7: 9}, [
    ("dram_bytes_per_second", {"direction": "both"}, 64e6 * 20),
    *by("dram_channel_bytes_per_second", "channel", {"0": 320e6, "7": 576e6})]
QPI = "uncore_qpi_N", {0x200: 600, 0x400: 360, 0x14: 2400}, [
    ("upi_bytes_per_second", {"link": "2"}, 4.8e9), ("upi_utilization_ratio", {"link": "2"}, 0.4)]
UPI = "uncore_upi_N", {0xf02: 900, 0x9702: 400, 0x1: 1300, 0x21: 130}, [
    ("upi_bytes_per_second", {"link": "2"}, 6.4e9), ("upi_utilization_ratio", {"link": "2"}, 0.4),
    ("upi_asleep_ratio", {"link": "2"}, 0.1)]
NUMA = "uncore_cha_N", {0x150: 10, 0x250: 3, 0x450: 5, 0x850: 2}, [
    *by("numa_bytes_per_second", "direction", {"read": 1280e6, "write": 640e6}, origin="local"),
    *by("numa_bytes_per_second", "direction", {"read": 384e6, "write": 256e6}, origin="remote"),
    ("numa_remote_ratio", {}, 0.25)]
READ_FILTER, WRITE_FILTER = 0x43c33_0000_0000, 0x49033_0000_0000
FILTERED_DDIO = "uncore_cha_N", {(0x1435, READ_FILTER): 9, (0x2435, READ_FILTER): 1,
                                 (0x1435, WRITE_FILTER): 4, (0x2435, WRITE_FILTER): 6}, by(
    "ddio_miss_ratio", "direction", {"read": 0.1, "write": 0.6})
DDIO = "uncore_cha_N", {mask << 32 | 0x435: count for mask, count in {
    0xc8f3ff: 20, 0xc8f3fe: 2, 0xcc43ff: 30, 0xcc43fe: 3, 0xcd43ff: 10, 0xcd43fe: 9}.items()}, by(
    "ddio_miss_ratio", "direction", {"read": 0.1, "write": 0.3})
SKYLAKE_CORE = top_down("cpu", {0x3c: 250, 0x2c2: 400, 0x19c: 200, 0x10e: 500, 0x10d: 10},
                        (0.4, 0.2, 0.26, 0.14))
ICE_LAKE_CORE = top_down("cpu", {**SLOTS, 0x100d: 20, 0x104010d: 2}, (0.3, 0.23, 0.36, 0.11))

SKYLAKE = [OLD_IMC, UPI, NUMA, FILTERED_DDIO, iio(0x70f << 36, 0x708 << 36), LLC, SKYLAKE_CORE]
XEON = [UPI, NUMA, DDIO, iio(0x70ff << 36, 0x7008 << 36), LLC]
CASES = {
    "HSX": [OLD_IMC, QPI, LLC],
    "BDX": [OLD_IMC, QPI, LLC],
    "SKX": SKYLAKE,
    "CLX": [*SKYLAKE, OPTANE],
    "ICX": [*XEON, memory("uncore_imc_N", [0xf04], [0x3004]), OPTANE, ICE_LAKE_CORE],
    "SPR": [*XEON, NEW_IMC, OPTANE, big_core()],
    "EMR": [*XEON, NEW_IMC, big_core()],
    "GNR": [*XEON, HALVED_IMC, big_core()],
    "SRF": [*XEON, HALVED_IMC, small_core("cpu", 0x72, 6)],
    "SKL": [memory("uncore_imc", [1], [2], boxes=1), LLC, SKYLAKE_CORE],
    "TGL": [CLIENT_IMC, LLC, ICE_LAKE_CORE],
    "ADL": [CLIENT_IMC, big_core("cpu_core"), small_core("cpu_atom", 0xc2, 5)],
    "ADLN": [CLIENT_IMC, LLC, small_core("cpu", 0xc2, 5)],
    "MTL": [CLIENT_IMC, big_core("cpu_core"), small_core("cpu_atom", 0x72, 6)],
    "ZEN2": [FABRIC, xgmi("3", 0x8_0000_0287, 32), cache("amd_l3", 0xff04, 0x106)],
    "ZEN3": [FABRIC, xgmi("3", 0x8_0000_0287, 32), cache("amd_l3", 0xff04, 0x104)],
    "ZEN4": [UMC, xgmi("7", 0xd_0f00_3e1f, 64), dma("3", 0x8_0700_fedf), cache("amd_l3", 0xff04, 0x104),
             zen_core(6)],
    "ZEN5": [UMC, xgmi("5", 0xe_0f00_3e9f, 64), dma("7", 0x9_0700_fedf), cache("amd_l3", 0xff04, 0x104),
             zen_core(8)],
}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_formulas_give_the_documented_values(start_daemon, tmp_path, platform):
    machine = Machine(tmp_path, platform, sockets=1 if platform in CLIENTS else 2)
    machine.add_platform(platform)
    for kind, counts, _ in CASES[platform]:
        for pmu, cpu, code in itertools.product(machine.types, machine.cpus[-2:], counts):
            config, config1 = code if isinstance(code, tuple) else (code, 0)
            if kind_of(pmu) == kind:
                machine.count(pmu, cpu, config, counts[code] * 1e6, config1=config1)
    daemon = machine.start(start_daemon, ["uncore", "core"], EVERYTHING)
    socket = str(len(machine.first_cpus) - 1)
    for _, _, figures in CASES[platform]:
        for metric, labels, expected in figures:
            assert value(daemon, metric, socket=socket, **labels) == pytest.approx(expected), (metric, labels)


def test_zen_4_falls_back_to_the_data_fabric(start_daemon, tmp_path):
    machine = Machine(tmp_path, "ZEN4", sockets=1)
    machine.add_box("amd_df", PLATFORMS["ZEN4"]["amd_df"][0])
    machine.count("amd_df", 0, 0x2_0700_fedf, 5e6)
    machine.count("amd_df", 0, 0x2_0b00_fedf, 2e6)
    daemon = machine.start(start_daemon, ["uncore"])
    [entry] = daemon.wait_values("dram_channel_bytes_per_second", channel="11", direction="read")
    assert entry["estimate"] and entry["value"] == pytest.approx(7 * 64e6)
