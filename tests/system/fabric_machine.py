"""A made-up /sys with RDMA adapters, PCIe devices, memory controllers and more that can go wrong."""
import os
from pathlib import Path

from harness import wait_for

PORT_COUNTERS = """port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets port_xmit_wait symbol_error
    port_rcv_errors link_error_recovery port_xmit_discards link_downed""".split()
MLX5_COUNTERS = "np_cnp_sent rp_cnp_handled out_of_buffer packet_seq_err local_ack_timeout_err".split()
AER_TYPES = {"correctable": ("RxErr BadTLP BadDLLP", "COR"), "nonfatal": ("DLP CmpltTO", "NONFATAL"),
             "fatal": ("DLP CmpltTO", "FATAL")}


def put(folder, files):
    """Each file changes in one piece, as the kernel's do."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(".new").write_text(f"{text}\n")
        path.with_name(".new").replace(path)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def add_port(root, device, number=1, counters=PORT_COUNTERS, own=MLX5_COUNTERS, **files):
    """Returns the port's folder. All its counters stand at 10."""
    port = root / f"sys/class/infiniband/{device}/ports/{number}"
    put(port, {"state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)", "link_layer": "InfiniBand", **files,
               **{f"counters/{name}": 10 for name in counters},
               **{f"hw_counters/{name}": 10 for name in own}})
    return port


def set_aer(device, severity, **counts):
    types, total = AER_TYPES[severity]
    lines = [f"{name} {counts.get(name, 0)}" for name in types.split()]
    put(device, {f"aer_dev_{severity}": "\n".join([*lines, f"TOTAL_ERR_{total} {sum(counts.values())}"])})


def add_pci(root, path, most, now=None, **files):
    """`path` is the chain of addresses from a root port down."""
    device = root / "sys/devices/pci0000:00" / path
    put(device, {"max_link_width": most, "current_link_width": most if now is None else now, **files})
    for severity in AER_TYPES:
        set_aer(device, severity)
    link(root / "sys/bus/pci/devices" / device.name, device)
    return device


def incidents(client, **params):
    """Maps kind, place and detail to the count. Fails if any of them has several rows."""
    rows = client.call("incidents", **params)["incidents"]
    found = {(row["kind"], row["device"] or row["workload"], row["detail"]): row["count"] for row in rows}
    assert len(found) == len(rows), rows
    return found


def pass_seconds(daemon, seconds):
    """Waits until the daemon has sampled this many more whole seconds."""
    def now():
        return daemon.call("snapshot", metrics=["-"])["time"]
    end = int(now()) + seconds
    wait_for(lambda: now() > end, "the daemon's clock")
