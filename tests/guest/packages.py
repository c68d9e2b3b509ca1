"""Debian's packages, unpacked into a cache without being installed."""
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("HWMOND_GUEST_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hwmond-guest")
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def host(*argv, variables=None, **options):
    """Runs a program on the host and returns its output."""
    # A make above us would hand its variables and its job server to the kernel's.
    env = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MFLAGS")}
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True,
                          env={**env, "PATH": SEARCH_PATH, "LC_ALL": "C", **(variables or {})}, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def digest(inputs):
    """For the name of a folder in the cache that is to be made anew when these change."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def cached(name, fill):
    """A folder in the cache. The first process to ask has fill(folder) make it, and the others wait."""
    folder = CACHE / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder


class Apt:
    """Debian's archive for one architecture. Nothing is installed, and the host's apt state is only read."""

    def __init__(self, arch="amd64"):
        self.options = []
        if arch != "amd64":
            self.state = tempfile.TemporaryDirectory(dir=CACHE)
            self._use_own_lists(Path(self.state.name), arch)

    def _use_own_lists(self, state, arch):
        settings = {"Dir::State": state, "Dir::State::status": "/dev/null", "Dir::Cache": state,
                    "APT::Architecture": arch, "APT::Architectures": arch, "APT::Sandbox::User": "root",
                    "Acquire::Languages": "none"}
        self.options = [f"-o{name}={value}" for name, value in settings.items()]
        for folder in "lists", "archives":
            (state / folder / "partial").mkdir(parents=True)
        host("apt-get", *self.options, "-qq", "update")

    def dependencies(self, package, pattern):
        return re.findall(rf"Depends: ({pattern}\S*)", host("apt-cache", *self.options, "depends", package))

    def with_all_they_need(self, *packages):
        """For another architecture than the host's, for which nothing is installed."""
        plan = host("apt-get", *self.options, "--simulate", "--no-install-recommends", "install", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.M)

    def unpack(self, folder, *packages):
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            host("apt-get", *self.options, "-qq", "download", *packages, cwd=downloads)
            for package in Path(downloads).glob("*.deb"):
                host("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"',
                     package, folder)
