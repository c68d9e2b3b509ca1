"""Made-up machines for the counter sources: a sysfs tree, and counts that perf_standin.c replays."""
import collections
import csv
import re

import pytest
from harness import BUILD, find, shared_data, wait_for
from pmu_platforms import INTEL_FORMAT, MODELS, PLATFORMS

SECOND = 10**9
PMUS = "sys/bus/event_source/devices"
COUNTER_SOURCES = ("core", "uncore", "power")

Opened = collections.namedtuple("Opened", "pmu cpu config config1 leads")


def read_table(relative):
    with shared_data(relative).open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def kind_of(pmu):
    """The name under which the fact sheets list a box."""
    return re.sub(r"_\d+$", "_N", pmu)


def cpu_list(cpus):
    return ",".join(map(str, cpus))


class Machine:
    """CPUs are numbered socket by socket, and the threads of a core are neighbours."""

    def __init__(self, root, model, sockets=2, cores=2, threads=1, flags=""):
        self.root = root
        self.types = {}
        self.scripts = []
        self.environment = {}
        self.cpus = range(sockets * cores * threads)
        self.first_cpus = self.cpus[::cores * threads]
        self.core_cpus = self.cpus[::threads]
        vendor, family, number, stepping = MODELS.get(model, model)
        self.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
                   f"model\t\t: {number}\nstepping\t: {stepping}\nflags\t\t: fpu {flags} tsc\n")
        self.write("sys/devices/system/cpu/online", f"0-{self.cpus[-1]}")
        for cpu in self.cpus:
            first = cpu - cpu % threads
            self.write_all(f"sys/devices/system/cpu/cpu{cpu}/topology", {
                "physical_package_id": cpu // (cores * threads), "core_id": cpu // threads % cores,
                "thread_siblings_list": f"{first}-{first + threads - 1}"})

    def write(self, path, value):
        """Rewrites in place and in one step, since the daemon keeps some files open."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        size = target.stat().st_size if target.exists() else 0
        with target.open("r+" if size else "w") as file:
            file.write(f"{value}\n".ljust(size, "\n"))

    def write_all(self, folder, files):
        for name, value in files.items():
            self.write(f"{folder}/{name}", value)

    def add_pmu(self, name, formats=INTEL_FORMAT, events=None, **files):
        self.types[name] = 1000 + len(self.types)
        self.write_all(f"{PMUS}/{name}", {"type": self.types[name], **files})
        self.write_all(f"{PMUS}/{name}/format", formats)
        self.write_all(f"{PMUS}/{name}/events", events or {})

    def add_box(self, name, formats=INTEL_FORMAT, events=None, **files):
        self.add_pmu(name, formats, events, cpumask=cpu_list(self.first_cpus), **files)

    def add_platform(self, platform, boxes=(0, 2)):
        """Adds the PMUs of pmu_platforms.py, with these box numbers."""
        for kind, (formats, events) in PLATFORMS[platform].items():
            files = ["cpus"] if kind.startswith("cpu_") else [] if kind in ("cpu", "msr") else ["cpumask"]
            for name, masks in self._instances(kind, files, boxes):
                self.add_pmu(name, formats, events, **masks)

    def add_published(self, platform, boxes=(0, 2), only=None):
        """Adds the PMUs that pmu-formats.tsv lists for a platform, with these box numbers."""
        published = collections.defaultdict(lambda: collections.defaultdict(dict))
        for row in read_table("../facts/pmu-formats.tsv"):
            if row["platform"] == platform and (only is None or row["pmu"] in only):
                published[row["pmu"]][row["kind"]][row["name"]] = row["value"]
        for kind, parts in published.items():
            for name, files in self._instances(kind, parts["info"]["other_files"].split(), boxes):
                self.add_pmu(name, parts["format"], parts["events"], **files)

    def _instances(self, kind, files, boxes):
        half = len(self.cpus) // 2
        if "cpus" in files:
            return [(kind, {"cpus": cpu_list(self.cpus[:half] if kind == "cpu_core" else self.cpus[half:])})]
        if "cpumask" not in files:
            return [(kind, {})]
        if kind == "amd_umc_N":
            owners = [cpu for cpu in self.first_cpus for _ in boxes]
            return [(f"amd_umc_{box}", {"cpumask": cpu}) for box, cpu in enumerate(owners)]
        mask = {"cpumask": cpu_list(self.core_cpus if kind in ("amd_l3", "cstate_core") else self.first_cpus)}
        return [(f"{kind[:-1]}{box}", mask) for box in boxes] if kind.endswith("_N") else [(kind, mask)]

    def add_pci(self, path, **files):
        """`path` leads from the root bus: "pci0000:17/0000:17:00.0/0000:18:00.0"."""
        self.write_all(f"sys/devices/{path}", {"vendor": "0x8086", "device": "0x2030", "class": "0x060400",
                                               "power/runtime_status": "active", **files})
        link = self.root / "sys/bus/pci/devices" / path.rpartition("/")[2]
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(f"../../../devices/{path}")

    def count(self, pmu, cpu, config, *counts, running=SECOND, enabled=None, config1=0):
        """Each read adds the next of the counts, in that much time."""
        steps = " ".join(f"{int(count)}/{int(running)}/{int(enabled or running)}" for count in counts)
        self.scripts.append(f"{self.types[pmu]} {cpu} {config} {config1} 0 {steps}\n")

    def refuse(self, pmu, cpu, config, error):
        self.scripts.append(f"{self.types[pmu]} {cpu} {config} 0 {error}\n")

    def start(self, start_daemon, sources=COUNTER_SOURCES, settings=None, **options):
        script = self.root / "perf-script"
        script.write_text("".join(self.scripts))
        self.root.chmod(0o755)
        environment = {"LD_PRELOAD": str(BUILD / "tests/system/perf_standin.so"), "PERF_STANDIN": str(script)}
        return start_daemon(sources, {"sampling.period": "100ms", **(settings or {})}, sysroot=self.root,
                            env={**environment, **self.environment}, **options)

    def opened(self, daemon):
        """The events that the daemon holds, in the order of opening."""
        names = {number: name for name, number in self.types.items()}
        held = {}
        for line in re.findall(r"^perf_event_\w+ ([\d ]+)\n", daemon.log, re.MULTILINE):
            fd, *event = map(int, line.split())
            held.pop(fd, None)
            if event:
                held[fd] = Opened(names[event[0]], *event[1:])
        return list(held.values())


def values(daemon, metric, *labels, **match):
    """Waits for a metric, and maps the named labels (one, or a tuple of them) to its values."""
    entries = daemon.wait_values(metric, **match)
    return {(entry[labels[0]]
             if len(labels) == 1 else tuple(entry[label] for label in labels)): entry["value"]
            for entry in entries}


def value(daemon, metric, **match):
    [entry] = daemon.wait_values(metric, **match)
    return entry["value"]


def wait_reason(daemon, metric, reason, **labels):
    def probe():
        entries = find(daemon.call("snapshot", metrics=[metric]), metric, **labels)
        return entries and all(entry.get("reason") == reason for entry in entries)
    wait_for(probe, f"{metric} {labels} to be {reason}")


def skylake(root, model="SKX", **shape):
    machine = Machine(root, model, **shape)
    for name in ("uncore_imc_0", "uncore_imc_1"):
        machine.add_box(name)
    machine.add_box("uncore_upi_0", die0="upi_1,die_1")
    machine.add_box("uncore_upi_1", die1="upi_0,die_0")
    machine.add_box("uncore_iio_1", PLATFORMS["SKX"]["uncore_iio_N"][0], die0="0000:17")
    for name in ("cpu", "msr"):
        machine.add_pmu(name, *PLATFORMS["SKX"][name])
    return machine


def wait_coverage(daemon, share, metric, **match):
    """The one matching entry, from a tick that came on time: a late one covers less."""
    def probe():
        [entry] = daemon.wait_values(metric, **match)
        return entry.get("coverage") == pytest.approx(share, abs=0.005) and entry
    return wait_for(probe, f"a coverage of {share}")
