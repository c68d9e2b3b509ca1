"""A made-up /proc and /sys for the tests of the `system` source, and ways to read what it makes of them."""
import contextlib
import os
from pathlib import Path

from harness import find, wait_for

FAST = {"sampling.period": "100ms"}


class Machine:
    """One socket: a core with CPUs 0 and 1, and one with CPU 2."""

    def __init__(self, root):
        self.root = root
        self.write("sys/devices/system/cpu/online", "0-2")
        for cpu, siblings in enumerate(["0-1", "0-1", "2"]):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", siblings)
        self.cpus(*[(1000, 0, 0, 1000, 100)] * 3)

    def start(self, start_daemon, env=None, **settings):
        """A daemon on this machine, with these settings of the source."""
        settings = {f"system.{key}": text for key, text in {"temperature_interval": "1s", **settings}.items()}
        daemon = start_daemon(["system"], {**FAST, **settings}, sysroot=self.root, env=env)
        daemon.wait_state("system")
        return daemon

    def write(self, path, text):
        """In place and in one piece, since the daemon keeps its files open."""
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b", buffering=0) as file:
            file.write(f"{text}\n".encode().ljust(path.stat().st_size, b"\n"))

    def cpus(self, *times):
        """User, nice, system, idle and iowait of each CPU, or None for one that is offline."""
        self.write("proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\n" + "\n".join(
            f"cpu{cpu} {' '.join(map(str, row))} 0 0 0 0 0" for cpu, row in enumerate(times) if row))

    def interfaces(self, **received):
        self.write("proc/net/dev", "Inter-|\n face |\n" + "\n".join(
            f"{name:>6}: {count}" + " 0" * 15 for name, count in received.items()))

    def disks(self, **rows):
        """Each row has reads, sectors read, read time, writes, sectors written, write time and busy time."""
        self.write("proc/diskstats", "\n".join(
            " 259 {} {} {} 0 {} {} {} 0 {} {} 0 {} 0".format(minor, name, *row)
            for minor, (name, row) in enumerate(rows.items())))

    def cores(self, online):
        """Instead of the three CPUs: these, each a core whose core_id is its number."""
        self.write("sys/devices/system/cpu/online", ",".join(map(str, online)))
        for cpu in online:
            for name in ("thread_siblings_list", "core_id"):
                self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/{name}", cpu)

    def zone(self, number, kind, millidegrees):
        self.write(f"sys/devices/virtual/thermal/thermal_zone{number}/type", kind)
        self.write(f"sys/devices/virtual/thermal/thermal_zone{number}/temp", millidegrees)
        self.link("sys/class/thermal", f"sys/devices/virtual/thermal/thermal_zone{number}")

    def link(self, folder, target):
        listing = self.root / folder
        listing.mkdir(parents=True, exist_ok=True)
        (listing / Path(target).name).symlink_to(os.path.relpath(self.root / target, listing))

    def sensor(self, number, name, device, **files):
        """Makes a hwmon chip and returns its folder. A file given as None is left out."""
        chip = self.root / "sys/devices" / device / f"hwmon/hwmon{number}"
        chip.mkdir(parents=True)
        (chip / "device").symlink_to(f"../../../{Path(device).name}")
        for file, text in {"name": name, "temp1_input": 41500, **files}.items():
            if text is not None:
                self.write(chip / file, text)
        self.link("sys/class/hwmon", chip)
        return chip


def watch(daemon, metrics):
    """A subscription that has had its first sample."""
    client = daemon.connect()
    client.call("subscribe", metrics=metrics, interval=0.1, totals=True)
    client.sample()
    return client


def until(client, metric, test, **labels):
    """The next sample in which the entry passes the test."""
    def probe():
        for _ in range(20):
            sample = client.sample()
            if any(map(test, find(sample, metric, **labels))):
                return sample
    return wait_for(probe, f"{metric} {labels}")


def value(sample, metric, **labels):
    [entry] = find(sample, metric, **labels)
    return entry["value"]


def names(daemon, metric, label):
    return {entry[label] for entry in find(daemon.call("snapshot", metrics=[metric]), metric)}


def readings(daemon, metric, *labels):
    """Maps the values of these labels, joined by spaces, to each series' value or the reason for none."""
    entries = find(daemon.call("snapshot", metrics=[metric]), metric)
    found = {" ".join(entry[label] for label in labels): entry.get("reason", entry["value"])
             for entry in entries}
    assert len(found) == len(entries), entries
    return found


def settle(read, expected):
    """Waits until read() gives what is expected. A failure shows what it gave instead."""
    seen = [None]

    def probe():
        seen[0] = read()
        return seen[0] == expected
    with contextlib.suppress(AssertionError):
        wait_for(probe)
    assert seen[0] == expected


def left_out(result):
    return {(entry["what"], entry["setting"]): entry["count"] for entry in result.get("left_out", [])}
