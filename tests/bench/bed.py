"""Starts what a row measures, and ends all of it with the row."""
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from meter import descendants

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import BUILD, SOURCES, Daemon, wait_for  # noqa: E402

__all__ = ["BUILD", "Bed", "Daemon", "OWN_NETWORK", "PINNED", "TOOLS", "Word", "output", "processes",
           "wait_for"]

Word = str | int | Path
TOOLS = BUILD / "tests/bench"
BASIC_SETTINGS = {f"system.{part}": "no" for part in ("frequency", "numa", "pressure", "temperatures")}

# Workloads, clients and servers whose time is compared all run on this CPU.
CPU = max(os.sched_getaffinity(0))
PINNED: list[Word] = ["taskset", "-c", CPU]

OWN_NETWORK = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "-"]


def output(*argv: Word) -> str:
    return subprocess.run(list(map(str, argv)), stdout=subprocess.PIPE, text=True, check=True).stdout


def processes(daemon: Daemon) -> list[int]:
    assert daemon.process
    return [daemon.process.pid, *descendants(daemon.process.pid)]


class Bed(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hwmond-bench-")))
        self.folder.chmod(0o755)

    def start(self, *argv: Word) -> None:
        process = subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.terminate)

    def repeat(self, action: Callable[[], object], pause_seconds: float) -> None:
        """Calls the action again and again in a thread."""
        done = threading.Event()

        def loop() -> None:
            while not done.wait(pause_seconds):
                action()

        thread = threading.Thread(target=loop)
        thread.start()
        self.callback(thread.join)
        self.callback(done.set)

    def hwmond(self, sources: Iterable[str] = SOURCES, settings: Mapping[str, object] | None = None,
               sysroot: Path | None = None, prefix: Iterable[Word] = (),
               env: Mapping[str, str] | None = None) -> Daemon:
        """The daemon after its first tick. Like the peers, it has a network namespace with only loopback."""
        daemon = Daemon(sources, settings, sysroot, env=env, prefix=[*map(str, prefix), *OWN_NETWORK])
        self.callback(shutil.rmtree, daemon.directory)
        self.callback(daemon.stop)
        daemon.start().call("snapshot")
        return daemon

    def basic_hwmond(self, sysroot: Path | None = None, prefix: Iterable[Word] = ()) -> Daemon:
        """With CPU, memory, disk and network only."""
        return self.hwmond(["system"], BASIC_SETTINGS, sysroot, prefix)

    def subscribe(self, daemon: Daemon) -> None:
        """Adds a client that takes every sample."""
        self.start(*daemon.ctl_argv("watch", "--json"))

    def machine(self, cpus: int) -> Path:
        """The sysroot of a made-up machine whose CPUs are busy. Each CPU gives 7 series."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        root.chmod(0o755)
        (root / "proc").mkdir()
        (root / "sys/devices/system/cpu").mkdir(parents=True)
        (root / "sys/devices/system/cpu/online").write_text(f"0-{cpus - 1}\n")
        table = self.enter_context((root / "proc/stat").open("wb", buffering=0))
        rounds = 1000000

        def advance() -> None:
            nonlocal rounds
            rounds += 1
            lines = (f"cpu{cpu} " + " ".join(str(rounds * (1 + (cpu + mode) % 9)) for mode in range(8))
                     for cpu in range(cpus))
            os.pwrite(table.fileno(), "".join(f"{line} 0 0\n" for line in lines).encode(), 0)

        advance()
        self.repeat(advance, 0.7)
        return root
