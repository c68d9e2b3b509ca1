"""What kmod/fake_pmu.c is programmed to count, and the checks that both of its platforms share."""
import collections
import contextlib
import time

import pytest
from harness import PATIENCE, find, wait_for

SOURCES = ["core", "uncore", "power"]
PARAMETERS = "/sys/module/fake_pmu/parameters"
ZEN = {"general": 6, "fixed": "N"}
PCIE_WORDS = {"inbound_read": 8e6, "inbound_write": 4e6, "outbound_read": 2e6, "outbound_write": 1e6}

# Intel's names, which perf encodes from its own tables, with the series and the bytes of a count.
PERF_EVENTS = {
    "unc_m_cas_count.rd": ("dram_bytes_per_second", "read", 64),
    "unc_m_cas_count.wr": ("dram_bytes_per_second", "write", 64),
    "unc_upi_txl_flits.all_data": ("upi_bytes_per_second", None, 64 / 9),
}
PERF_PORT_EVENTS = {
    "inbound_read": "unc_iio_data_req_of_cpu.mem_read.part0",
    "inbound_write": "unc_iio_data_req_of_cpu.mem_write.part0",
    "outbound_read": "event=0xc0,umask=0x04,fc_mask=7",  # perf 6.1 has no name for it on Sapphire Rapids.
    "outbound_write": "unc_iio_data_req_by_cpu.mem_write.part0",
}
TRAFFIC = ["dram_bytes_per_second", "upi_bytes_per_second", "pcie_bytes_per_second"]


@pytest.fixture(scope="module")
def pmus(guest, service):
    """The service, running on the test PMUs."""
    guest.load("fake_pmu")
    service.restart(SOURCES)
    yield service
    service.stop()
    guest.unload("fake_pmu")


@contextlib.contextmanager
def core_counters(guest, general=4, fixed="Y", watchdog="Y"):
    """Gives the core PMU these counters for a while. The NMI watchdog holds one."""
    def write(**parameters):
        guest.run("; ".join(f"echo {value} >{PARAMETERS}/{name}" for name, value in parameters.items()))
    write(general=general, fixed=fixed, watchdog=watchdog)
    try:
        yield
    finally:
        write(general=4, fixed="Y", watchdog="Y")


def running_share(guest, seconds):
    """How much of its time an ordinary user's busy task gets a group of three general events counted."""
    setting = "/proc/sys/kernel/perf_event_paranoid"
    paranoid = guest.read(setting).strip()
    group = ",".join(f"cpu/event={code}/u" for code in (0x11, 0x12, 0x13))
    guest.write(setting, 2)  # Debian's 3 keeps ordinary users from perf altogether.
    try:
        done = guest.run(["perf", "stat", "-x;", "-e", f"{{{group}}}", "timeout", str(seconds), "sh", "-c",
                          "while :; do :; done"], user="alice", check=False)
    finally:
        guest.write(setting, paranoid)
    shares = [float(line.split(";")[4]) / 100 * ("<not" not in line)
              for line in done.stderr.splitlines() if "cpu/event" in line]
    assert len(shares) == 3, done.stderr
    print("running shares:", shares)
    return min(shares)


def programmed_traffic(ports):
    rates = {}
    for socket in (0, 1):
        for key, rate in {
            ("dram_bytes_per_second", "read"): 2 * 100e6 * 64,
            ("dram_bytes_per_second", "write"): 2 * 40e6 * 64,
            ("upi_bytes_per_second", None): 450e6 * 64 / 9,
            **{("pcie_bytes_per_second", direction): 4 * words * sum(range(ports + 1))
               for direction, words in PCIE_WORDS.items()},
        }.items():
            rates[(*key, str(socket))] = rate * (socket + 1)
    return rates


def wait_close(read, expected, tolerance):
    """
    Waits for a reading within the tolerance, and returns it. The host can stop the guest between a counter's
    reading and its time's, which spoils that one reading.
    """
    deadline = time.monotonic() + PATIENCE
    while (seen := read()) != pytest.approx(expected, rel=tolerance) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert seen == pytest.approx(expected, rel=tolerance)
    return seen


def traffic(client):
    snapshot = client.call("snapshot", metrics=TRAFFIC)
    return {(metric, entry.get("direction"), entry["socket"]): entry["value"]
            for metric in TRAFFIC for entry in find(snapshot, metric)}


def perf_stat(service, ports):
    """Root's measurement while the daemon is paused, in bytes per second."""
    events = {**PERF_EVENTS,
              **{direction: ("pcie_bytes_per_second", direction, 4) for direction in PCIE_WORDS}}
    names = [*PERF_EVENTS, *(f"uncore_iio_0/{terms},ch_mask={2**ports - 1},name={direction}/"
                             for direction, terms in PERF_PORT_EVENTS.items())]
    done = service.ctl("pause", "--", "perf", "stat", "-a", "-A", "--no-merge", "-x;", "-e", ",".join(names),
                       "sleep", "1")
    assert done.returncode == 0, done.stderr
    rates = collections.Counter()
    for line in done.stderr.splitlines():
        if line.startswith("CPU"):
            cpu, count, unit, name, running_ns, percent = line.split(";")[:6]
            assert float(percent) == 100, "perf had to take turns with the daemon"
            metric, direction, size = events[name.split()[0].lower()]
            size = 1e6 if unit else size  # Where perf knows the size itself, it prints megabytes.
            rates[metric, direction, cpu.removeprefix("CPU")] += float(count) * size / float(running_ns) * 1e9
    return dict(rates)


def check_traffic(service, ports):
    with service.public() as client:
        seen = wait_close(lambda: traffic(client), programmed_traffic(ports), 0.01)
    wait_close(lambda: perf_stat(service, ports), seen, 0.01)


def check_multiplexing(service, ports):
    """Each port needs all four counters of its stack, and seven more events join two in each memory box."""
    named = {f"uncore_imc/event={code}/": 2 * code * 1000 for code in range(0x41, 0x48)}
    service.reload(SOURCES, {"uncore.pcie_ports": "yes", "uncore.events": " ".join(named)})
    expected = {**named, **{(str(port), direction): 4 * words * (port + 1)
                            for port in range(ports) for direction, words in PCIE_WORDS.items()}}
    entries = []

    def read(client):
        snapshot = client.call("snapshot", metrics=["pcie_port_bytes_per_second", "uncore_events_per_second"])
        entries[:] = [entry for metric in snapshot["metrics"] for entry in find(snapshot, metric, socket="0")]
        return {entry.get("event") or (entry["port"], entry["direction"]): entry["value"]
                for entry in entries}

    with service.monitor() as client:
        wait_close(lambda: read(client), expected, 0.05)
    assert all(0 < entry["coverage"] < 0.9 for entry in entries), entries
    with service.public() as client:
        wait_close(lambda: traffic(client), programmed_traffic(ports), 0.05)
        wait_for(lambda: all(0 < entry.get("coverage", 1) < 0.9 for entry in find(
            client.call("snapshot", metrics=TRAFFIC), "pcie_bytes_per_second")),
                 "coverage for an ordinary user")
