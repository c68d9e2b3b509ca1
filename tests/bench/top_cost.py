#!/usr/bin/python3
"""The CPU time of hwmonctl top beside htop's: at the same time, size and refresh rate. Run it as root."""
import argparse
import contextlib
import fcntl
import os
import select
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import Daemon  # noqa: E402

COLUMNS, LINES = 160, 50
WARM_UP = 3  # seconds


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def start(stack, argv, **options):
    process = subprocess.Popen(argv, **options)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process


def start_on_terminal(stack, argv, home):
    master, slave = os.openpty()
    stack.callback(os.close, master)
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    env = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    process = start(stack, argv, stdin=slave, stdout=slave, env=env, start_new_session=True)
    os.close(slave)
    return process.pid, master


def drain(terminals, seconds):
    """Reads what is drawn, as a terminal would, and returns how many bytes each got."""
    sizes, deadline = dict.fromkeys(terminals, 0), time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        for terminal in select.select(terminals, [], [], left)[0]:
            sizes[terminal] += len(os.read(terminal, 65536))
    return sizes


def measure(pids, terminals, seconds):
    """Milliseconds of CPU a second, by name."""
    drain(terminals, WARM_UP)
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    assert all(drain(terminals, seconds).values()), "a viewer drew nothing"
    return {name: 1000 * (cpu_seconds(pid) - before[name]) / seconds for name, pid in pids.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--delay", type=float, default=1, help="seconds between refreshes")
    parser.add_argument("--sleepers", type=int, default=0, help="idle processes to add to the machine")
    options = parser.parse_args()
    if not shutil.which("htop"):
        sys.exit("htop is not installed")
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        for _ in range(options.sleepers):
            start(stack, ["sleep", "3600"])
        daemon = Daemon()
        stack.callback(shutil.rmtree, daemon.directory)
        stack.callback(daemon.stop)
        daemon.start().wait_state("tasks")
        server = daemon.children()["server"]
        unwatched = measure({"server": server}, [], options.seconds / 3)["server"]
        top, top_terminal = start_on_terminal(stack, daemon.ctl_argv("top", "--delay", options.delay), home)
        htop, htop_terminal = start_on_terminal(stack, ["htop", "-d", str(round(10 * options.delay))], home)
        cost = measure({"top": top, "htop": htop, "server": server}, [top_terminal, htop_terminal],
                       options.seconds)
        processes = daemon.call("tasks", limit=1)["count"]
    serving = max(cost["server"] - unwatched, 0)
    print(f"{processes} processes, {COLUMNS}x{LINES}, refresh every {options.delay:g} s; ms of CPU a second:")
    print(f"htop {cost['htop']:.2f}, top {cost['top']:.2f}, the daemon's work for top {serving:.2f}")
    print(f"top / htop: {cost['top'] / cost['htop']:.2f}; "
          f"with the daemon's work: {(cost['top'] + serving) / cost['htop']:.2f}")
    return 0 if cost["top"] < cost["htop"] else 1


if __name__ == "__main__":
    sys.exit(main())
