"""Namespaces in which the peers reach no network, change no sysctl and leave nothing behind."""
import contextlib
import fcntl
import os
import shutil
import struct
import subprocess
import tempfile
import termios
from dataclasses import dataclass
from pathlib import Path

from bed import OWN_NETWORK, TOOLS, Bed, Word, wait_for
from meter import descendants

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hwmond-bench"

# Installing these would start services. The libraries that they need are in the bench group of .ci/packages.
PACKAGES = ("pcp", "pcp-conf", "libpcp3", "libpcp-pmda3", "libpcp-archive1", "collectd-core", "atop",
            "prometheus-node-exporter", "netdata-core", "libnetfilter-acct1", "bpftrace", "libbpfcc",
            "libbpf-tools")

# The unpacked packages lie under the machine's own files, and all writes go to memory. The shell is process 1
# and ends with its input, which ends every other process in the cage.
SETUP = """
mount -t tmpfs cage /run
for top in usr etc var; do
    mkdir -p /run/upper/$top /run/work/$top
    mount -t overlay cage -o "lowerdir=/$top:$1/$top,upperdir=/run/upper/$top,workdir=/run/work/$top" /$top
done
mount --bind -o ro /proc/sys /proc/sys
mountpoint -q /sys/kernel/tracing || mount -t tracefs cage /sys/kernel/tracing
echo ready
read -r _ || true
"""


def unpacked_peers() -> Path:
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE.parent) as folder:
            subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *PACKAGES],
                           cwd=folder, check=True)
            for package in Path(folder).glob("*.deb"):
                subprocess.run(["dpkg-deb", "-x", package, f"{folder}/tree"], check=True)
            shutil.move(f"{folder}/tree", CACHE)
    return CACHE


@dataclass(frozen=True)
class Inmate:
    """A program in the cage. `launcher` waits for it outside, and is no part of its cost."""
    launcher: "subprocess.Popen[bytes]"
    log: Path

    @property
    def processes(self) -> list[int]:
        if self.launcher.poll() is not None:
            raise RuntimeError(f"{self.launcher.args!r} ended:\n{self.log.read_text()}")
        return descendants(self.launcher.pid)

    @property
    def enter(self) -> list[Word]:
        """The start of a command line that runs beside it, on its network."""
        return ["nsenter", "--target", self.processes[0], "--pid", "--mount", "--net"]

    def wait_listening(self, port: int) -> None:
        wait_for(lambda: f":{port:04X} 00000000:0000 0A" in self._sockets(), f"port {port}")

    def _sockets(self) -> str:
        return "".join(Path(f"/proc/{pid}/net/tcp").read_text() for pid in self.processes[:1])


class Cage:
    def __init__(self, bed: Bed) -> None:
        self.bed = bed
        keeper = subprocess.Popen(["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child",
                                   "--mount-proc", "sh", "-ec", SETUP, "-", unpacked_peers()],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        bed.callback(keeper.communicate)
        if not keeper.stdout or keeper.stdout.readline() != b"ready\n":
            raise RuntimeError("cannot make the namespaces for the peers")
        first = descendants(keeper.pid)[0]
        self.enter: list[Word] = ["nsenter", "--target", first, "--pid", "--mount", "--net"]
        self.root = Path(f"/proc/{first}/root")

    def write(self, path: str, text: str) -> str:
        (self.root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path.lstrip("/")).write_text(text)
        return path

    def launch(self, *argv: Word, terminal: int | None = None) -> Inmate:
        """Starts a command line that begins with an `enter`."""
        with tempfile.NamedTemporaryFile(dir=self.bed.folder, delete=False) as log:
            process = subprocess.Popen(list(map(str, argv)), stdin=terminal or subprocess.DEVNULL,
                                       stdout=terminal or log, stderr=log)
        inmate = Inmate(process, Path(log.name))
        wait_for(lambda: inmate.processes, "the program to start")
        return inmate

    def start(self, *argv: Word, terminal: int | None = None) -> Inmate:
        """Starts a program with a network namespace of its own."""
        return self.launch(*self.enter, *OWN_NETWORK, *argv, terminal=terminal)

    def start_on_terminal(self, *argv: Word) -> Inmate:
        master, slave = os.openpty()
        self.bed.callback(os.close, master)
        self.bed.callback(os.close, slave)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        os.set_blocking(master, False)

        def drain() -> None:
            with contextlib.suppress(BlockingIOError):
                while os.read(master, 65536):
                    pass

        self.bed.repeat(drain, 0.5)
        return self.start("env", "HOME=/run", "TERM=xterm-256color", "LC_ALL=C.UTF-8", *argv, terminal=slave)

    def add_crowd(self, sleepers: int, wakers: int) -> None:
        crowd = self.start(TOOLS / "bench_crowd", sleepers, wakers)
        wait_for(lambda: crowd.log.read_text() or crowd.launcher.poll(), "the crowd", timeout=120)
        if crowd.log.read_text() != "ready\n":
            raise RuntimeError(crowd.log.read_text())
