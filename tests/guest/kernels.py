"""Debian's kernels and udev, unpacked into a cache without being installed, and modules built for them."""
import contextlib
import fcntl
import hashlib
import lzma
import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("HWMOND_GUEST_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hwmond-guest")
HEADER_PACKAGES = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"}
BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


class Unavailable(Exception):
    """This host cannot run the guest."""


def host(*argv, **options):
    """Runs a program on the host and returns its output."""
    # A make above us would hand its variables and its job server to the kernel's.
    env = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MFLAGS")}
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True,
                          env={**env, "PATH": SEARCH_PATH, "LC_ALL": "C"}, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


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


@contextlib.contextmanager
def from_apt(what):
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise Unavailable(f"apt cannot supply {what}; are its lists up to date? {error}") from error


def dependencies(package, pattern):
    return re.findall(rf"Depends: ({pattern}\S*)", host("apt-cache", "depends", package))


def unpack(folder, *packages):
    with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
        host("apt-get", "-qq", "download", *packages, cwd=downloads)
        for package in Path(downloads).glob("*.deb"):
            host("dpkg-deb", "-x", package, folder)


def udev():
    """A tree to lay over /usr, since a container that runs the tests has no udev."""
    def fill(folder):
        with from_apt("udev"):
            unpack(folder, "udev")
    return cached("udev", fill)


class Kernel:
    def __init__(self, series):
        self.series = series
        self.folder = cached(f"linux-{series}", self._fetch)
        self.image = self.folder / "vmlinux"
        self.boot_modules = self.folder / "boot-modules"

    @property
    def release(self):
        return next((self.folder / "lib/modules").iterdir()).name

    @property
    def headers(self):
        return self.folder / f"usr/src/linux-headers-{self.release}"

    def _fetch(self, folder):
        self.folder = folder
        with from_apt(f"Linux {self.series}"):
            [headers] = dependencies(HEADER_PACKAGES[self.series], "linux-headers-")
            unpack(folder, headers.replace("headers", "image") + "-unsigned", headers,
                   *dependencies(headers, "linux-(?:headers|kbuild)"))
        [common] = folder.glob("usr/src/linux-headers-*-common")
        (self.headers / "Makefile").write_text(f"include {common}/Makefile\n")  # Debian's names /usr/src.
        (self.headers / "vmlinux").unlink(missing_ok=True)  # No module BTF, so no need for pahole.
        host("depmod", "-b", folder, self.release)
        self._decompress_image()
        self._collect_boot_modules()

    def _decompress_image(self):
        """A plain ELF kernel boots through its PVH entry, which saves seconds of emulated decompression."""
        image = (self.folder / f"boot/vmlinuz-{self.release}").read_bytes()
        # setup_sects, payload_offset and payload_length of Documentation/arch/x86/boot.rst.
        offset, length = struct.unpack_from("<II", image, 0x248)
        start = (image[0x1f1] + 1) * 512 + offset
        payload = image[start:start + length - 4]
        with (self.folder / "vmlinux").open("wb") as plain:
            subprocess.run(["xz" if payload.startswith(b"\xfd7zXZ") else "zstd", "-dc"], input=payload,
                           stdout=plain, check=True)

    def _collect_boot_modules(self):
        """Numbers them in the order of loading."""
        target = self.folder / "boot-modules"
        target.mkdir()
        plan = host("modprobe", "-d", self.folder, "-S", self.release, "-a", "--show-depends", *BOOT_MODULES)
        for index, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.M))):
            with (lzma.open if path.endswith(".xz") else open)(path, "rb") as module:
                (target / f"{index:02}.ko").write_bytes(module.read())

    def build_module(self, name):
        """Builds kmod/NAME.c, or all of kmod/NAME/, alone, and returns the path of NAME.ko.

        The headers directly in kmod/ are at hand for each. A folder may bring its own Kbuild.
        """
        kmod = HERE / "kmod"
        own = sorted((kmod / name).iterdir()) if (kmod / name).is_dir() else [kmod / f"{name}.c"]
        files = {path.name: path.read_bytes() for path in [*sorted(kmod.glob("*.h")), *own]}
        objects = [path.stem + ".o" for path in own if path.suffix == ".c"]
        parts = "" if objects == [f"{name}.o"] else f"{name}-y := {' '.join(objects)}\n"
        files.setdefault("Kbuild", f"obj-m := {name}.o\n{parts}ccflags-y := -Werror\n".encode())

        def fill(folder):
            for file_name, content in files.items():
                (folder / file_name).write_bytes(content)
            host("make", "-s", f"-j{os.cpu_count()}", "-C", self.headers, f"M={folder}", "modules")

        digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
        return cached(f"modules-{self.release}/{name}-{digest}", fill) / f"{name}.ko"
