"""The two computers that QEMU plays: where their programs come from, and their hardware."""
import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, ROOT
from kernels import Arm64Kernel, Kernel
from packages import Apt, cached, digest, host

# pci-testdev functions for test drivers to bind to. The last is behind a root port on node 1.
SPARE_DEVICES = (*(f"0000:00:{slot:02x}.0" for slot in range(2, 8)), "0000:81:00.0")
ARM64_INSTRUCTION_NS = 4


def make(*arguments, **options):
    host("make", "-s", f"-j{os.cpu_count()}", "-C", ROOT, *arguments, **options)


class X86:
    """It runs the host's own programs."""
    needs = ("qemu-system-x86_64", "busybox", "/usr/lib/systemd/systemd")
    group = "test"  # in .ci/packages
    kernel = Kernel
    build = BUILD

    def layers(self):
        """The guest's /usr, and a tree to lay over it, since a container that runs the tests has no udev."""
        return Path("/usr"), cached("udev", lambda folder: Apt().unpack(folder, "udev"))

    def busybox(self):
        return shutil.which("busybox")

    def make(self, *arguments):
        make(f"VARIANT={'release' if BUILD == ROOT / 'build' else BUILD.name}", *arguments)

    def program(self, name):
        target = f"build/tests/guest/programs/{name}"
        make("VARIANT=release", target)
        return ROOT / target

    def qemu(self, model):
        cores = model.cores
        # With a thread for each CPU, Linux 6.12 panics when it patches a tracepoint in or out.
        argv = f"""qemu-system-x86_64 -accel tcg,thread=single -machine q35 -cpu {model.cpu},check=off
            -smp {2 * cores},sockets=2,cores={cores},threads=1
            -device pxb-pcie,id=node1,bus_nr=128,numa_node=1,addr=11.0
            -device pcie-root-port,id=port1,bus=node1,chassis=1 -device pci-testdev,bus=port1""".split()
        for node in range(2):
            argv += ["-object", f"memory-backend-ram,id=memory{node},size=512M",
                     "-numa", f"node,memdev=memory{node},cpus={node * cores}-{(node + 1) * cores - 1}"]
        for address in SPARE_DEVICES[:-1]:
            argv += ["-device", f"pci-testdev,bus=pcie.0,addr={address[-4:]}"]
        return argv

    def command_line(self):
        # On a busy host the guest's own calibration can make its clock run several times too fast.
        tsc_khz = int(subprocess.check_output([self.program("tsc_khz")]))
        return f"console=ttyS0 tsc=reliable no_timer_check tsc_early_khz={tsc_khz}"


class Arm64:
    """One Cortex-A72, whose PMU Linux's own driver runs. One tree of packages is /usr and the sysroot."""
    needs = ("qemu-system-aarch64", "aarch64-linux-gnu-gcc")
    group = "full"
    kernel = Arm64Kernel
    build = ROOT / "build/arm64"
    system = """base-files busybox-static coreutils dash dbus grep kmod linux-perf mount sed systemd tar udev
        util-linux"""

    @functools.cached_property
    def root(self):
        libraries = [name for name in host(ROOT / ".ci/packages", "list", "build").split()
                     if name.endswith("-dev")]
        packages = sorted([*libraries, *self.system.split()])
        return cached(f"root-arm64-{digest(packages)}", lambda folder: self._unpack(folder, packages))

    @staticmethod
    def _unpack(folder, packages):
        for name in "bin", "sbin", "lib":
            (folder / "usr" / name).mkdir(parents=True)
            (folder / name).symlink_to(f"usr/{name}")
        apt = Apt("arm64")
        apt.unpack(folder, *apt.with_all_they_need(*packages))
        # The linker would follow an absolute link out of the sysroot.
        for link in (folder / "usr/lib/aarch64-linux-gnu").iterdir():
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath((folder / target.relative_to("/")).resolve(), link.parent))

    def layers(self):
        return self.root / "usr", cached("nothing", lambda folder: None)

    def busybox(self):
        return self.root / "bin/busybox"

    def make(self, *arguments):
        modules = f"{self.root}/usr/lib/aarch64-linux-gnu/pkgconfig:{self.root}/usr/share/pkgconfig"
        make("VARIANT=release", f"B={self.build.relative_to(ROOT)}", "WERROR=1", "CFLAGS=-O2",
             f"CC=aarch64-linux-gnu-gcc --sysroot={self.root}", "AR=aarch64-linux-gnu-ar", *arguments,
             variables={"PKG_CONFIG_SYSROOT_DIR": str(self.root), "PKG_CONFIG_LIBDIR": modules})

    def program(self, name):
        path = self.build / "tests/guest/programs" / name
        self.make(path.relative_to(ROOT))
        return path

    def qemu(self, model):
        # The PMU counts instructions only under -icount, which has one count for all CPUs.
        return f"""qemu-system-aarch64 -accel tcg -machine virt -cpu cortex-a72 -smp 1
            -icount shift={ARM64_INSTRUCTION_NS.bit_length() - 1}""".split()

    def command_line(self):
        return "console=ttyAMA0"


BOARDS = {"x86_64": X86(), "arm64": Arm64()}
