"""Times `hwmonctl report` on many hosts with an hour each, made from the demo's simulated server."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HWMOND_BUILD", "build")
START = 1767261600  # of the demo
DISTINCT = 60  # seconds that are simulated, and then repeated
RANKS = 32  # on each host


def frames(lines: list[str], folder: Path) -> bytes:
    """Each line in a zstd frame of its own, as `record` writes them."""
    names = [str(number) for number in range(len(lines))]
    for name, line in zip(names, lines):
        (folder / name).write_text(line + "\n")
    return subprocess.run(["zstd", "-qc", *names], cwd=folder, check=True, capture_output=True).stdout


def job_line(host: int, hosts: int, seconds: int) -> str:
    inside = seconds * (0.1 if host == hosts // 2 else 0.3)
    calls = {f"MPI_Call{number}": inside / 10 for number in range(10)}
    ranks = [{"rank": host * RANKS + rank, "host": f"node{host}", "pid": rank, "start": START,
              "seconds": seconds, "mpi_seconds": inside, "cpu_seconds": seconds, "wait_seconds": 0,
              "finished": True, "calls": calls} for rank in range(RANKS)]
    return json.dumps({"type": "job", "result": {
        "start": START, "end": START + seconds, "ranks": ranks, "mpi": {"size": hosts * RANKS},
        "job": {"command": ["./solver"], "exit_status": 0, "cpu_seconds": seconds * RANKS}}})


def write_hosts(folder: Path, hosts: int, seconds: int) -> None:
    scratch = folder / "lines"
    scratch.mkdir()
    subprocess.run([sys.executable, "-B", ROOT / "tests/demo/generate.py", f"--seconds={DISTINCT}",
                    scratch / "demo"], check=True)
    lines = [line for line in (scratch / "demo").read_text().splitlines() if '"threads":true' not in line]
    head, simulated, end = lines[:5], lines[5:-1], lines[-1]
    body = b""
    for shift in range(0, seconds, DISTINCT):
        shifted = []
        for line in simulated:
            before, key, rest = line.partition('"time":')
            shifted.append(f"{before}{key}{int(rest[:10]) + shift}{rest[10:]}")
        body += frames(shifted, scratch)
    for host in range(hosts):
        own = [line.replace("demo-server", f"node{host}") for line in head]
        last = [job_line(host, hosts, seconds), end]
        with (folder / f"node{host}.zst").open("wb") as file:
            file.writelines([frames(own, scratch), body, frames(last, scratch)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=256, help="each takes about 25 MB in $TMPDIR")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_hosts(folder, options.hosts, 3600)
        size = sum(path.stat().st_size for path in folder.glob("*.zst"))
        began = time.monotonic()
        argv = [f"{BUILD}/hwmonctl", "report", "-j", "-o", f"{name}/json", "--html", f"{name}/page", name]
        _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ), 0)
        report = json.loads((folder / "json").read_text())
        assert status == 0 and report["straggler"]["host"] == f"node{options.hosts // 2}"
        print(f"report of {len(report['hosts'])} hosts, {len(report['ranks'])} ranks, {size / 1e9:.1f} GB:",
              f"{time.monotonic() - began:.1f} s, of which {usage.ru_utime + usage.ru_stime:.1f} s on a CPU;",
              f"{usage.ru_maxrss / 1024:.0f} MiB;",
              f"1 in {1 / report['hosts'][0]['read_ratio']:.0f} samples read;",
              f"a page of {(folder / 'page').stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
