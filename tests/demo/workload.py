"""What runs on the simulated server, second by second, and what the counters would then read."""
import math
import random
from dataclasses import dataclass

from hardware import (CARDS, CHANNELS, DRAM_PEAK, GPU, GPU_MEMORY_BYTES, LABELS, LINK_PEAK, LINKS,
                      MEMORY_BYTES, SOCKETS, Json, Server)

GIB = 1 << 30
API_CPUS = 2
THUMBNAILER_BYTES = 2 * GIB
KILL_SECOND = 164  # in which the thumbnailer outgrows that

JOB, SESSION = "/system.slice/slurmstepd.scope/job_", "/user.slice/user-1003.slice/session-12.scope"
API, THUMBNAILER = (f"/system.slice/docker-{digit * 64}.scope" for digit in "ab")
# cgroup: (kind, name)
WORKLOADS = {
    "/init.scope": ("cgroup", "init.scope"), SESSION: ("session", "session-12.scope"),
    API: ("container", "api"), THUMBNAILER: ("container", "thumbnailer"),
    **{f"/system.slice/{name}.service": ("service", f"{name}.service")
       for name in ("hwmond", "ssh", "slurmd", "postgresql", "ci-build")},
    **{JOB + number: ("job", number) for number in ("7341", "7355")},
}


def burst(second: int, period: int, start: int, length: int) -> float:
    """1 for `length` seconds of each period and else 0, with soft edges."""
    into = (second - start) % period
    return max(0.0, min(1.0, (into + 1) / 4, (length - into) / 4))


@dataclass(frozen=True)
class Load:
    """How hard each job works, from 0 to 1."""
    solver: float  # bound by socket 0's DRAM
    remote: float  # the solver reads the other socket's memory
    checkpoint: float  # it writes to the drives
    training: float  # on the GPU
    build: float  # more compilers than socket 1 has CPUs
    database: float
    rush: float  # more requests than the API's quota allows

    @staticmethod
    def at(second: int) -> "Load":
        checkpoint = burst(second, 225, 23, 13)
        solver = 0.55 + 0.35 * burst(second, 400, -4, 98) + 0.07 * math.sin(second / 4.3)
        return Load(solver=solver * (1 - 0.8 * checkpoint),
                    remote=burst(second, 400, 0, 20), checkpoint=checkpoint,
                    training=0.14 + 0.72 * burst(second, 31, 2, 24) + 0.1 * burst(second, 400, 40, 45),
                    build=burst(second, 186, 3, 18), rush=burst(second, 300, 110, 24),
                    database=0.5 + 0.25 * math.sin(second / 11) + 0.12 * math.sin(second / 3.1))


class Second:
    """One second of the simulation. `metrics` is shaped as in a snapshot."""

    def __init__(self, server: Server, second: int) -> None:
        self.server, self.second, self.load = server, second, Load.at(second)
        self.random = random.Random(second)
        self.metrics: dict[str, list[Json]] = {}
        self.busy = [self._busy(cpu) for cpu in server.cpus]
        compute = self._near(self.load.training, 0.03)
        self.engines = {"compute": compute, "copy": 0.3 * compute, "render": 0.02,
                        "video": self._near(0.42 * burst(second, 90, 10, 70))}
        for part in (self._cpus, self._scheduler, self._memory, self._devices, self._gpu):
            part()

    def _near(self, value: float, spread: float = 0.04) -> float:
        return value * (1 + self.random.uniform(-spread, spread))

    def _put(self, metric: str, value: float, *labels: object) -> None:
        entry: Json = dict(zip(LABELS[metric], map(str, labels), strict=True))
        value = float(f"{min(value, 1) if metric.endswith('_ratio') else value:.4g}")
        entry["value"] = int(value) if value.is_integer() else value
        self.metrics.setdefault(metric, []).append(entry)

    def _busy(self, cpu: int) -> float:
        load, place = self.load, self.server.core_of(cpu) % self.server.cores / self.server.cores
        first_thread = cpu == self.server.core_of(cpu)
        if self.server.socket_of(cpu) == 0:
            share = load.solver + 0.06 if first_thread else 0.5 * load.training * (place < 0.4) + 0.02
        else:
            share = load.build + load.database * (1 - place) * (1.1 if first_thread else 0.35) + 0.02
        return min(1.0, self._near(share, 0.06 if share > 0.8 else 0.35))

    def _cpus(self) -> None:
        for socket in range(SOCKETS):
            cpus = self.server.cpus_of(socket)
            mean = sum(self.busy[cpu] for cpu in cpus) / len(cpus)
            cycles = instructions = 0.0
            for cpu in cpus:
                clock = self._near(3.4e9 - 0.7e9 * mean, 0.02)
                ipc = self._near(1.9 - 1.3 * self.load.solver if socket == 0 else 1.5, 0.1)
                cycles += clock * self.busy[cpu]
                instructions += clock * self.busy[cpu] * ipc
                self._put("cpu_busy_ratio", self.busy[cpu], cpu)
                self._put("cpu_effective_frequency_hertz", clock, cpu)
                self._put("cpu_instructions_per_cycle", ipc, cpu)
            cores = self.server.cores
            physical = sum(min(1, self.busy[a] + self.busy[b]) for a, b in zip(cpus[:cores], cpus[cores:]))
            self._put("cpu_logical_busy_ratio", mean, socket)
            self._put("cpu_physical_busy_ratio", physical / cores, socket)
            self._put("cpu_cycles_per_second", cycles, socket, "uniform")
            self._put("cpu_instructions_per_second", instructions, socket, "uniform")
            self._put("cpu_llc_miss_ratio", self._near(0.2 if socket else 0.7 * self.load.solver), socket,
                      "uniform")
            self._put("power_watts", self._near(75 + 190 * mean, 0.02), socket, "package")
            self._put("temperature_celsius", round(44 + 38 * mean), "coretemp", f"coretemp.{socket}",
                      f"Package id {socket}")

    def _scheduler(self) -> None:
        load, wakeups = self.load, 0.0
        for cpu in self.server.cpus:
            shared = self.server.socket_of(cpu) == 1
            blocked = self._near(self.busy[cpu] * (5200 * (1 - 0.7 * load.build) if shared else 160), 0.2)
            wakeups += blocked
            preempted = self._near(8 + 420 * load.build * shared, 0.2)
            self._put("sched_switches_per_second", round(blocked), cpu, "voluntary")
            self._put("sched_switches_per_second", round(preempted), cpu, "preempted")
            self._put("sched_switches_per_second", round(blocked * (1 - self.busy[cpu])), cpu, "idle")
        p99 = self._near(9e-4 * load.database + 3.8e-3 * load.build, 0.25)
        self._put("sched_wakeups_per_second", wakeups)
        self._put("sched_wait_seconds_per_second", self._near(0.3 + 1.4 * self.server.cores * load.build))
        self._put("workloads_throttled_seconds_per_second", 1.7 * load.rush)
        self._put("sched_wait_p50_seconds", self._near(6e-6 + 9e-5 * load.build, 0.2))
        self._put("sched_wait_p99_seconds", p99)
        self._put("sched_wait_max_seconds", self._near(4 * p99, 0.4))
        for window, weight in (("1m", 0.7), ("5m", 0.3), ("15m", 0.1)):
            threads = sum(self.busy) + 1.4 * self.server.cores * load.build
            self._put("load_average", weight * threads + (1 - weight) * 1.7 * self.server.cores, window)
        for resource, share in (("cpu", 0.01 + 0.4 * load.build), ("memory", 0),
                                ("io", 0.3 * load.checkpoint)):
            self._put("pressure_stall_ratio", self._near(share), resource, "some")
            self._put("workloads_stall_seconds_per_second", 4 * share, resource)

    def _memory(self) -> None:
        load = self.load
        self._put("memory_total_bytes", MEMORY_BYTES)
        self._put("memory_available_bytes", (262 - 46 * load.build - 0.9 * ((self.second - 30) % 75)) * GIB)
        self._put("memory_cached_bytes", (88 + 20 * load.checkpoint) * GIB)
        shares = (0.04 + 0.88 * load.solver * (1 - 0.3 * load.remote),
                  0.2 * load.database + 0.15 * load.build + 0.3 * load.remote * load.solver)
        for socket, share in enumerate(shares):
            total = 0.0
            for direction, part in (("read", 0.68), ("write", 0.32)):
                each = [self._near(share * part * DRAM_PEAK / CHANNELS, 0.07) for _ in range(CHANNELS)]
                for channel, rate in enumerate(each):
                    self._put("dram_channel_bytes_per_second", rate, socket, channel, direction)
                self._put("dram_bytes_per_second", sum(each), socket, direction)
                total += sum(each)
            self._put("dram_peak_bytes_per_second", DRAM_PEAK, socket)
            self._put("dram_utilization_ratio", total / DRAM_PEAK, socket)
            self._put("power_watts", 9 + 31 * total / DRAM_PEAK, socket, "dram")
            sent = 0.08 + 0.2 * load.database + load.remote * load.solver * (0.62 if socket else 0.2)
            for link in range(LINKS):
                used = self._near(sent + 0.12 * load.checkpoint * (socket == 0), 0.08)
                self._put("upi_bytes_per_second", used * LINK_PEAK, socket, link)
                self._put("upi_utilization_ratio", used, socket, link)

    def _devices(self) -> None:
        load = self.load
        for index, card in enumerate(CARDS):
            if card.driver == "i915":
                taken, given = 13e9 * load.training, 2e9 * load.training
            elif card.driver == "ice":
                taken, given = 4e9 * load.database, 1.5e9 * load.database
            else:
                taken, given = 4e7 + 6.3e9 * load.checkpoint, 0.9e9 * load.training
            taken, given = self._near(taken, 0.1), self._near(given, 0.1)
            for direction, rate in (("inbound_read", taken), ("inbound_write", given),
                                    ("outbound_read", 2e4), ("outbound_write", taken / 900)):
                self._put("pcie_bytes_per_second", rate, card.socket, card.stack, direction)
            self._put("pcie_link_transfers_per_second", 16e9, card.address)
            self._put("pcie_link_lanes", card.lanes, card.address)
            if card.driver == "ice":
                self._put("network_bytes_per_second", given, "eth0", "receive")
                self._put("network_bytes_per_second", taken, "eth0", "transmit")
            elif card.driver == "nvme":
                self._put("disk_bytes_per_second", given, f"nvme{index - 2}n1", "read")
                self._put("disk_bytes_per_second", taken, f"nvme{index - 2}n1", "write")
                self._put("disk_busy_ratio", (taken + given) / 7e9, f"nvme{index - 2}n1")

    def _gpu(self) -> None:
        busy = self.engines["compute"]
        for engine, kind in (("rcs0", "render"), ("bcs0", "copy"), ("vcs0", "video"), ("vcs1", "video"),
                             ("ccs0", "compute")):
            self._put("gpu_engine_busy_ratio", self.engines[kind], GPU, engine, kind)
        clock, active, stall = 0.9e9 + 1.15e9 * busy, self._near(0.66 * busy), self._near(0.27 * busy)
        for metric, value in (
                ("busy_ratio", max(self.engines.values())), ("frequency_hertz", clock),
                ("frequency_limit_hertz", 2.05e9), ("memory_used_bytes", 11.4 * GIB),
                ("memory_total_bytes", GPU_MEMORY_BYTES), ("power_watts", 32 + 104 * busy),
                ("power_limit_watts", 150), ("eu_active_ratio", active), ("eu_stall_ratio", stall),
                ("eu_occupancy_ratio", 0.85 * busy), ("context_switches_per_second", round(940 * busy))):
            self._put(f"gpu_{metric}", value, GPU)
        self._put("gpu_temperature_celsius", round(52 + 24 * busy), GPU, "gpu")
        self._put("gpu_memory_bytes_per_second", 270e9 * busy, GPU, "read")
        self._put("gpu_memory_bytes_per_second", 95e9 * busy, GPU, "write")
        for counter, unit, value in (
                ("GpuCoreClocks", "cycles_per_second", clock), ("AvgGpuCoreFrequency", "hertz", clock),
                ("GpuBusy", "ratio", busy), ("EuActive", "ratio", active), ("EuStall", "ratio", stall),
                ("EuThreadOccupancy", "ratio", 0.85 * busy), ("Fpu0Active", "ratio", 0.8 * active),
                ("Fpu1Active", "ratio", 0.3 * active), ("EuSendActive", "ratio", 0.1 * active),
                ("CsThreads", "threads_per_second", 4e7 * busy),
                ("ShaderBarriers", "messages_per_second", 2e6 * busy),
                ("SlmBytesRead", "bytes_per_second", 9e11 * busy),
                ("SlmBytesWritten", "bytes_per_second", 3e11 * busy),
                ("GtiReadThroughput", "bytes_per_second", 270e9 * busy),
                ("GtiWriteThroughput", "bytes_per_second", 95e9 * busy)):
            self._put("gpu_oa_value", value, GPU, "ComputeBasic", counter, unit)

    def processes(self) -> list[Json]:
        load, cores, row = self.load, self.server.cores, self._row
        first, second = f"0-{cores - 1}", f"{cores}-{2 * cores - 1},{3 * cores}-{4 * cores - 1}"
        job, user, build = JOB, SESSION, "/system.slice/ci-build.service"
        anywhere, quarter, database = f"0-{4 * cores - 1}", cores // 4, "/system.slice/postgresql.service"
        rows = [row(1, 0, 0, "systemd", "/init.scope", anywhere, 1, 0.001, 0.013, 12),
                row(912, 1, 0, "hwmond-sched", "/system.slice/hwmond.service", anywhere, 1, 0.006, 0.009, 20),
                row(1204, 1, 0, "sshd", "/system.slice/ssh.service", anywhere, 1, 0, 0.008, 0),
                row(1377, 1, 0, "slurmd", "/system.slice/slurmd.service", anywhere, 3, 0.002, 0.02, 9),
                row(2210, 1, 112, "postgres", database, second, 1, 0.03, 8, 90)]
        rows += [row(2231 + n, 2210, 112, "postgres", database, second, 1, load.database * (1 - n / 9), 2.1,
                     4800) for n in range(8)]
        rows += [row(48211 + n, 1377, 1001, "wave_solver", job + "7341", first, quarter,
                     quarter * load.solver, 41, 160 * quarter) for n in range(4)]
        rows += [row(51002, 1377, 1002, "train.py", job + "7355", anywhere, 6, 3.2 * load.training, 22, 2100),
                 row(51940, 1204, 1003, "ffmpeg", user, second, 4, 2 * self.engines["video"], 0.6, 700)]
        for client, kinds, size in ((rows[-2], ("compute", "copy"), 10.8), (rows[-1], ("video",), 0.6)):
            engines = {kind: round(self.engines[kind], 3) for kind in kinds}
            client.update(gpu_busy_ratio=max(engines.values()), gpu_memory_bytes=int(size * GIB),
                          gpus=[{"gpu": GPU, "memory_bytes": int(size * GIB), "engines": engines}])
        rows += [row(3120, 1, 990, "node", API, first, 11, 0.4 + (API_CPUS - 0.4) * load.rush, 0.7, 900),
                 row(3310 + (self.second > KILL_SECOND), 1, 990, "convert", THUMBNAILER, first, 1, 0.04,
                     max(0.2, 2 - (KILL_SECOND - self.second) % 600 / 12), 40)]
        disks: dict[str, Json] = {
            "wave_solver": {"disk_write_bytes_per_second": round(3.1e9 * load.checkpoint)},
            "postgres": {"disk_read_bytes_per_second": round(9e6 * (1 - 0.6 * load.checkpoint))}}
        for process in rows:
            process.update(disks.get(process["name"], {}))
        return rows + [row(60100 + n, 1, 1003, "cc1plus", build, second, 1, 0.55 * load.build, 0.9, 30)
                       for n in range(round(12 * load.build))]

    def _row(self, pid: int, parent: int, uid: int, name: str, cgroup: str, affinity: str, threads: int,
             cpu: float, rss_gib: float, switches: float) -> Json:
        crowded = self.load.build if "," in affinity else 0
        preempted = self._near(cpu * (8 + 420 * crowded), 0.2)
        return {"pid": pid, "parent_pid": parent, "uid": uid, "name": name, "nice": 0, "threads": threads,
                "state": "R" if cpu > 0.3 else "S", "cgroup": cgroup, "affinity": affinity,
                "workload": WORKLOADS[cgroup][1],
                "cpus": str(int(affinity.partition("-")[0]) + pid % self.server.cores),
                "rss_bytes": int(rss_gib * GIB),
                "cpu_seconds_per_second": round(min(self._near(cpu, 0.02), 0.99 * threads), 3),
                "wait_seconds_per_second": round(self._near(min(cpu, 1) * (0.008 + 0.7 * crowded), 0.3), 4),
                "switches_per_second": round(self._near(switches, 0.2) + preempted),
                "preempted_per_second": round(preempted),
                "cpu_seconds": round(threads * (pid % 97 * 9 + self.second / 2) * (switches > 25) + 3, 2),
                "voluntary_switches": int(switches * (self.second + 600)),
                "preempted_switches": 8 * threads * (self.second + 600)}


def threads_of(process: Json) -> list[Json]:
    count = process["threads"]
    shared = {key: round(value / count, 4) for key, value in process.items()
              if key.endswith(("_seconds", "_per_second"))}
    return [{**process, **shared, "tid": process["pid"] + 100 * n} for n in range(count)]
