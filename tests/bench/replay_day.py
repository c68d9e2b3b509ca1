#!/usr/bin/python3
"""The memory and CPU time that it takes to replay a day: ten simulated minutes, over and over."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HWMOND_BUILD", "build")
MEMORY_MAX_MIB = 512
LOOP_SECONDS = 600
VERBS = ["snapshot", "call tasks since=-86400 limit=10", "history --json --step 10m",
         "history --summary cpu_busy_ratio"]


def write_day(path: Path, hours: float, cores: int) -> None:
    loop = path.with_suffix(".loop")
    subprocess.run([sys.executable, "-B", ROOT / "tests/demo/generate.py", loop, f"--seconds={LOOP_SECONDS}",
                    f"--cores={cores}"], check=True)
    with subprocess.Popen(["zstd", "-q", "-1", "-o", path], stdin=subprocess.PIPE) as zstd:
        assert zstd.stdin
        for turn in range(round(hours * 3600 / LOOP_SECONDS)):
            with loop.open("rb") as lines:
                for line in lines:
                    if time := re.search(rb'"time":(\d+)', line[:100]):
                        later = b"%d" % (int(time[1]) + turn * LOOP_SECONDS)
                        zstd.stdin.write(line[:time.start(1)] + later + line[time.end(1):])
                    elif turn == 0 and b'"type":"end"' not in line:
                        zstd.stdin.write(line)
        zstd.stdin.write(b'{"type":"end"}\n')


def measure(path: Path, verb: str) -> float:
    """Prints a row, and returns the peak in MiB."""
    argv = [str(BUILD / "hwmonctl"), "--replay", str(path), *verb.split()]
    silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ, file_actions=silent), 0)
    if status != 0:
        sys.exit(f"{verb} failed")
    peak_mib, seconds = usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime
    print(f"{verb:36} {peak_mib:5.0f} MiB {seconds:6.1f} s of CPU", flush=True)
    return float(peak_mib)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--cores", type=int, default=16, help="cores in each of the two sockets")
    parser.add_argument("verbs", nargs="*", default=VERBS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "day.zst")
        write_day(path, options.hours, options.cores)
        print(f"{options.hours:g} hours in {path.stat().st_size >> 20} MiB", flush=True)
        return max(measure(path, verb) for verb in options.verbs) >= MEMORY_MAX_MIB


if __name__ == "__main__":
    sys.exit(main())
