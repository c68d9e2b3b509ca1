"""Debian's kernels, unpacked into the cache, and modules built for them."""
import lzma
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

from packages import Apt, cached, digest, host

HERE = Path(__file__).resolve().parent
METAPACKAGES = {"6.1": "linux-{part}-{arch}", "6.12": "linux-{part}-6.12-{arch}"}
BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")


class Kernel:
    suffix = ""  # of its folder in the cache

    def __init__(self, series):
        self.series = series
        self.folder = cached(f"linux-{series}{self.suffix}", self._fetch)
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
        apt, metapackage = Apt(), METAPACKAGES[self.series].format(part="headers", arch="amd64")
        [headers] = apt.dependencies(metapackage, "linux-headers-")
        apt.unpack(folder, headers.replace("headers", "image") + "-unsigned", headers,
                   *apt.dependencies(headers, "linux-(?:headers|kbuild)"))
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

        return cached(f"modules-{self.release}/{name}-{digest(files)}", fill) / f"{name}.ko"


class Arm64Kernel(Kernel):
    """Without headers, since no test module is built for it."""
    suffix = "-arm64"

    def _fetch(self, folder):
        self.folder = folder
        apt, metapackage = Apt("arm64"), METAPACKAGES[self.series].format(part="image", arch="arm64")
        [image] = apt.dependencies(metapackage, "linux-image-")
        apt.unpack(folder, f"{image}-unsigned")
        host("depmod", "-b", folder, self.release)
        shutil.move(folder / f"boot/vmlinuz-{self.release}", folder / "vmlinux")
        self._collect_boot_modules()
