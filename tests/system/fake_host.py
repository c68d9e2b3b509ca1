"""Small sysroots whose figures the test controls."""
import os
from pathlib import Path

TOTAL_BYTES = 16_384_123 * 1024
AVAILABLE_BYTES = 12_345_679 * 1024


def write(root, files):
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for path in [Path(root), *Path(root).rglob("*")]:
        path.chmod(0o755)
    return root


def constant_host(root, cpus=1):
    """Memory that never changes. Each CPU adds seven series, which stay null."""
    return write(root, {
        "proc/meminfo": f"MemTotal: {TOTAL_BYTES // 1024} kB\nMemAvailable: {AVAILABLE_BYTES // 1024} kB\n",
        "proc/stat": "".join(f"cpu{n} 1 0 1 1 0 0 0 0 0 0\n" for n in ["", *range(cpus)]),
        "sys/devices/system/cpu/online": f"0-{cpus - 1}\n",
        **{f"sys/devices/system/cpu/cpu{n}/topology/{name}": text for n in range(cpus) for name, text in
           (("physical_package_id", "0"), ("core_id", str(n)), ("thread_siblings_list", str(n)))},
    })


class EnergyMeter:
    """A RAPL package zone."""

    def __init__(self, root):
        zone = "sys/class/powercap/intel-rapl:0"
        write(constant_host(root), {f"{zone}/name": "package-0\n", f"{zone}/energy_uj": "1000000000000\n",
                                    f"{zone}/max_energy_range_uj": "9000000000000\n"})
        self.path = Path(root, zone, "energy_uj")
        self.energy_uj = 10**12

    def add(self, joules):
        self.energy_uj += round(joules * 1e6)
        fd = os.open(self.path, os.O_WRONLY)
        os.write(fd, b"%d\n" % self.energy_uj)
        os.close(fd)


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))
