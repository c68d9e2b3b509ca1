"""The simulated server: what it consists of, and the metrics that it has."""
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

SOCKETS = 2
CHANNELS = 8
LINKS = 3
GPU = "0000:1a:00.0"
MEMORY_BYTES = 512 << 30
GPU_MEMORY_BYTES = 16 << 30
DRAM_PEAK = 250e9  # of one socket
LINK_PEAK = 28e9


@dataclass(frozen=True)
class Card:
    socket: int
    stack: int
    bus: int
    name: str
    kind: str
    driver: str
    lanes: int

    @property
    def address(self) -> str:
        return f"0000:{self.bus:02x}:00.0"

    @property
    def port(self) -> str:
        return f"0000:{self.bus - 1:02x}:01.0"


CARDS = (
    Card(0, 1, 0x1a, "Simulated GPU", "038000", "i915", 16),
    Card(0, 2, 0x3b, "Simulated 200G Ethernet", "020000", "ice", 16),
    Card(1, 1, 0x9a, "Simulated NVMe drive", "010802", "nvme", 4),
    Card(1, 2, 0xbb, "Simulated NVMe drive", "010802", "nvme", 4),
)

# source: {name: (kind, scope, labels, help)}. A test holds names, kinds and labels to the daemon's.
METRICS: dict[str, dict[str, tuple[str, str, str, str]]] = {
    "system": {
        "cpu_busy_ratio": ("ratio", "cpu", "cpu", "Share of the time that the CPU ran."),
        "cpu_logical_busy_ratio": ("ratio", "socket", "socket", "Mean use of the logical CPUs."),
        "cpu_physical_busy_ratio": ("ratio", "socket", "socket", "Mean use of the physical cores."),
        "load_average": ("gauge", "host", "window", "Threads that run, or wait for a CPU or a disk."),
        "memory_total_bytes": ("gauge", "host", "", "Usable memory."),
        "memory_available_bytes": ("gauge", "host", "", "Memory that programs can still get."),
        "memory_cached_bytes": ("gauge", "host", "", "Page cache and buffers."),
        "disk_bytes_per_second": ("rate", "device", "device direction", "Bytes moved by a disk."),
        "disk_busy_ratio": ("ratio", "device", "device", "Share of the time with a request in flight."),
        "network_bytes_per_second": ("rate", "device", "interface direction", "Network traffic."),
        "pressure_stall_ratio": ("ratio", "host", "resource kind", "Share of the time that tasks stalled."),
        "temperature_celsius": ("gauge", "device", "chip device sensor", "A sensor's temperature."),
    },
    "sched": {
        "sched_switches_per_second": ("rate", "cpu", "cpu kind", "Context switches."),
        "sched_wakeups_per_second": ("rate", "host", "", "Threads woken or started."),
        "sched_wait_seconds_per_second": ("rate", "host", "", "The mean number of waiting threads."),
        "sched_wait_p50_seconds": ("quantile", "host", "", "Median run-queue wait."),
        "sched_wait_p99_seconds": ("quantile", "host", "", "The wait that one in a hundred exceeds."),
        "sched_wait_max_seconds": ("peak", "host", "", "The longest run-queue wait."),
    },
    "core": {
        "cpu_instructions_per_cycle": ("ratio", "cpu", "cpu", "Instructions for each unhalted cycle."),
        "cpu_effective_frequency_hertz": ("ratio", "cpu", "cpu", "The real clock."),
        "cpu_instructions_per_second": ("rate", "socket", "socket type", "Instructions retired."),
        "cpu_cycles_per_second": ("rate", "socket", "socket type", "Unhalted cycles."),
        "cpu_llc_miss_ratio": ("ratio", "socket", "socket type", "Last-level cache requests that missed."),
    },
    "uncore": {
        "dram_bytes_per_second": ("rate", "socket", "socket direction", "DRAM traffic."),
        "dram_channel_bytes_per_second": ("rate", "socket", "socket channel direction", "A channel's part."),
        "dram_peak_bytes_per_second": ("peak", "socket", "socket", "What the socket's DRAM can move."),
        "dram_utilization_ratio": ("ratio", "socket", "socket", "DRAM traffic as a share of its peak."),
        "upi_bytes_per_second": ("rate", "socket", "socket link", "Data that the socket sends."),
        "upi_utilization_ratio": ("ratio", "socket", "socket link", "The share of a link in use."),
        "pcie_bytes_per_second": ("rate", "socket", "socket stack direction", "Payload through a stack."),
        "pcie_link_transfers_per_second": ("gauge", "device", "device", "The speed of each lane."),
        "pcie_link_lanes": ("gauge", "device", "device", "The width of a PCIe link."),
    },
    "power": {
        "power_watts": ("gauge", "socket", "socket domain", "Power of a RAPL domain."),
    },
    "gpu": {
        "gpu_busy_ratio": ("gauge", "gpu", "gpu", "Load of the busiest engine."),
        "gpu_engine_busy_ratio": ("gauge", "gpu", "gpu engine class", "Load of an engine."),
        "gpu_frequency_hertz": ("gauge", "gpu", "gpu", "The graphics clock."),
        "gpu_frequency_limit_hertz": ("gauge", "gpu", "gpu", "The highest graphics clock."),
        "gpu_memory_used_bytes": ("gauge", "gpu", "gpu", "The card's memory in use."),
        "gpu_memory_total_bytes": ("gauge", "gpu", "gpu", "The size of the card's memory."),
        "gpu_power_watts": ("gauge", "gpu", "gpu", "Power that the card draws."),
        "gpu_power_limit_watts": ("gauge", "gpu", "gpu", "The power that the card is allowed."),
        "gpu_temperature_celsius": ("gauge", "gpu", "gpu sensor", "Temperature at a sensor."),
    },
    "oa": {
        "gpu_eu_active_ratio": ("ratio", "gpu", "gpu", "Clocks in which an execution unit worked."),
        "gpu_eu_stall_ratio": ("ratio", "gpu", "gpu", "Clocks in which an execution unit stalled."),
        "gpu_eu_occupancy_ratio": ("ratio", "gpu", "gpu", "Thread slots that held a thread."),
        "gpu_memory_bytes_per_second": ("rate", "gpu", "gpu direction", "Traffic of the GPU's memory."),
        "gpu_context_switches_per_second": ("rate", "gpu", "gpu", "GPU context switches."),
        "gpu_oa_value": ("ratio", "gpu", "gpu set counter unit", "Every counter of the running set."),
    },
    "tasks": {},
    "workloads": {
        "workloads_throttled_seconds_per_second": ("rate", "host", "", "Time that quotas held them back."),
        "workloads_stall_seconds_per_second": ("rate", "host", "resource", "Time that they stalled."),
    },
}
LABELS = {name: spec[2].split() for metrics in METRICS.values() for name, spec in metrics.items()}
UNITS = ("bytes_per_second", "seconds_per_second", "transfers_per_second", "instructions_per_second",
         "cycles_per_second", "per_second", "instructions_per_cycle")


@dataclass(frozen=True)
class Server:
    cores: int  # of each socket, with two threads each

    @property
    def cpus(self) -> range:
        return range(2 * SOCKETS * self.cores)

    def core_of(self, cpu: int) -> int:
        return cpu % (SOCKETS * self.cores)

    def socket_of(self, cpu: int) -> int:
        return self.core_of(cpu) // self.cores

    def cpus_of(self, socket: int) -> list[int]:
        return [cpu for cpu in self.cpus if self.socket_of(cpu) == socket]

    def topology(self) -> Json:
        sockets = range(SOCKETS)
        devices: list[Json] = []
        for card in CARDS:
            link = {"node": card.socket, "max_width": card.lanes}
            devices += [{"id": card.port, "name": "Root port", "class": "060400", "max_speed": 32, **link},
                        {"id": card.address, "parent": card.port, "name": card.name, "class": card.kind,
                         "driver": card.driver, "max_speed": 16, **link}]
        return {
            "sockets": [{"id": s, "cpus": self.cpus_of(s), "model": f"Simulated {self.cores}-core CPU"}
                        for s in sockets],
            "nodes": [{"id": s, "cpus": self.cpus_of(s)} for s in sockets],
            "cpus": [{"id": cpu, "socket": self.socket_of(cpu), "node": self.socket_of(cpu),
                      "core": self.core_of(cpu)} for cpu in self.cpus],
            "channels": [{"id": f"{s}/{c}", "socket": str(s), "channel": str(c)}
                         for s in sockets for c in range(CHANNELS)],
            "links": [{"id": f"{s}/{n}", "socket": str(s), "link": str(n), "kind": "upi",
                       "peer_socket": str(1 - s), "peer_link": str(n)}
                      for s in sockets for n in range(LINKS)],
            "stacks": [{"id": f"{c.socket}/{c.stack}", "socket": str(c.socket), "stack": str(c.stack),
                        "root_bus": c.port[:7], "devices": [c.port, c.address]} for c in CARDS],
            "pcie": devices,
            "gpus": [{"id": GPU, "driver": "i915", "name": CARDS[0].name, "card": "card0",
                      "render": "renderD128", "integrated": False,
                      "oa": {"set": "ComputeBasic", "sets": ["ComputeBasic"]}}],
        }


def describe() -> Json:
    def unit(name: str) -> str:
        if name == "load_average":
            return "threads"
        return next((unit for unit in UNITS if name.endswith(unit)), name.rpartition("_")[2])

    return {"metrics": {
        name: {"unit": unit(name), "help": text, "labels": labels.split(), "scope": scope, "source": source,
               "kind": kind, "sensitive": source in ("core", "power", "oa") or name == "gpu_power_watts"}
        for source, metrics in METRICS.items() for name, (kind, scope, labels, text) in metrics.items()}}
