"""A QEMU guest with a Debian kernel and systemd as PID 1. README.md shows how tests use it."""
import contextlib
import dataclasses
import fcntl
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from boards import BOARDS
from channel import PATIENCE, Channel, Connection, Process
from kernels import HERE
from packages import CACHE, SEARCH_PATH, host

CASCADE_LAKE = "Cascadelake-Server"
SAPPHIRE_RAPIDS = "Icelake-Server,model=143,stepping=8"  # QEMU 7.2 has no model of that name.
KERNEL = os.environ.get("HWMOND_GUEST_KERNEL", "6.12")

MACHINES_AT_ONCE = 2
BOOT_PATIENCE = 400  # seconds
HOST_PROGRAMS = ("cpio", "depmod", "apt-get", "setpriv", "zstd", "xz")
COMMAND_LINE = ("loglevel=5 panic=-1 mitigations=off cryptomgr.notests nosoftlockup "
                "rcupdate.rcu_cpu_stall_suppress=1 systemd.show_status=no systemd.unit=agent.service")


@dataclasses.dataclass(frozen=True, order=True)
class Model:
    """The arguments of the `machine` marker. Each different model costs a boot."""
    board: str = "x86_64"  # or arm64, which has its own CPU and one core
    cpu: str = CASCADE_LAKE
    kernel: str = KERNEL
    cores: int = 1  # in each of the two sockets
    append: str = ""  # to the kernel's command line
    qemu: tuple = ()  # more arguments
    name: str = ""  # for a boot that no other file has touched


def what_the_host_lacks(model):
    """Why this host cannot run the model, or None."""
    board = BOARDS[model.board]
    if platform.machine() != "x86_64":
        return "the host must be x86-64"
    if missing := [name for name in HOST_PROGRAMS + board.needs if not shutil.which(name, path=SEARCH_PATH)]:
        return f"{', '.join(missing)} not found; `.ci/packages install {board.group}` installs them"
    return None


def take_turn():
    """Waits until few enough guests run on this host. The turn lasts until the file is closed."""
    while True:
        for turn in range(MACHINES_AT_ONCE):
            lock = open(CACHE / f"turn-{turn}.lock", "w")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return lock
            except BlockingIOError:
                lock.close()
        time.sleep(0.5)


class Guest:
    def __init__(self, model):
        self.model = model
        self.board = BOARDS[model.board]
        self.kernel = self.board.kernel(model.kernel)
        self.resources = contextlib.ExitStack()
        self.folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="hwmond-guest-")))
        self.shared = self.folder / "shared"  # /shared in the guest; both sides may write.
        self.shared.mkdir()
        self.shared.chmod(0o777)
        self.console = self.folder / "console"
        self.console.touch()
        self.console_offset = 0
        self.programs = set()
        self.channel = Channel()

    def boot(self):
        argv = self._qemu_argv(self._make_initrd())
        self.resources.enter_context(take_turn())
        with self.channel.far_end as port, self.console.open("ab") as log:
            qemu = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *argv], pass_fds=[port.fileno()],
                                    stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.resources.callback(qemu.wait)
        self.resources.callback(qemu.kill)
        self.channel.boot.wait(lambda: self.channel.boot.started is not None, BOOT_PATIENCE)

    def close(self):
        self.resources.close()
        self.channel.socket.close()

    def _make_initrd(self):
        tree, initrd = self.folder / "initrd", self.folder / "initrd.cpio"
        shutil.copytree(HERE / "initrd", tree)
        shutil.copytree(self.kernel.boot_modules, tree / "modules")
        shutil.copytree("/etc/alternatives", tree / "etc/alternatives", symlinks=True)  # awk is one.
        (tree / "bin").mkdir()
        shutil.copy(self.board.busybox(), tree / "bin")
        shutil.copy(self.board.program("agent"), tree)
        host("sh", "-c", 'chmod -R a+rX . && find . | cpio -o -H newc -R 0:0 --quiet >"$0"', initrd, cwd=tree)
        return initrd

    def _qemu_argv(self, initrd):
        argv = self.board.qemu(self.model) + f"""-nodefaults -nic none -display none -no-reboot -serial stdio
            -m 1G -chardev socket,id=agent,fd={self.channel.far_end.fileno()}
            -device virtio-serial-pci,bus=pcie.0,addr=10.0,max_ports=2
            -device virtserialport,chardev=agent,nr=1""".split()
        usr, over_usr = self.board.layers()
        shares = {"usr": usr, "udev": over_usr, "kernel": self.kernel.folder, "shared": self.shared}
        for slot, (tag, path) in enumerate(shares.items(), 0x12):
            access = "" if tag == "shared" else ",readonly=on"
            argv += ["-fsdev", f"local,id={tag},path={path},security_model=none,multidevs=remap{access}",
                     "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},bus=pcie.0,addr={slot:x}.0"]
        return [*argv, *self.model.qemu, "-kernel", self.kernel.image, "-initrd", initrd,
                "-append", f"{COMMAND_LINE} {self.board.command_line()} {self.model.append}"]

    @property
    def alive(self):
        return self.channel.alive

    def new_console_text(self):
        text = self.console.read_bytes()[self.console_offset:]
        self.console_offset += len(text)
        return text.decode(errors="replace")

    def spawn(self, command, user="root"):
        """Starts a command, given as text for /bin/sh or as a list of arguments."""
        if not isinstance(command, str):
            command = "exec " + shlex.join(map(str, command))
        return Process(self.channel, user, command)

    def run(self, command, user="root", check=True, input="", timeout=PATIENCE):
        """Runs a command to its end and returns a CompletedProcess."""
        with self.spawn(command, user) as process:
            process.write(input)
            done = process.wait(timeout)
        assert done.returncode == 0 or not check, \
            f"`{done.args}` ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def output(self, command, user="root"):
        return self.run(command, user).stdout.strip()

    def read(self, path):
        return self.output(["cat", path])

    def write(self, path, content):
        """Writes a file, or in one write a small value to sysfs."""
        self.run(f"exec cat >{shlex.quote(str(path))}",
                 input=content if isinstance(content, bytes) else str(content))

    def put(self, source):
        """Copies a file or a folder from the host, readable by all, and returns its path in the guest."""
        source = Path(source)
        folder = Path(tempfile.mkdtemp(dir=self.shared))
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
        host("chmod", "-R", "a+rX", folder)
        return f"/shared/{folder.name}/{source.name}"

    def connect(self, path, user="root"):
        return Connection(self.channel, user, path)

    def program(self, name):
        """Builds programs/NAME.c, puts it in the guest's PATH, and returns its path there."""
        if name not in self.programs:
            self.run(["cp", self.put(self.board.program(name)), "/usr/local/bin/"])
            self.programs.add(name)
        return f"/usr/local/bin/{name}"

    def modprobe(self, *names):
        """Loads modules of the Debian kernel. None loads by itself, so no real driver takes a test device."""
        self.run(["modprobe", "-d", "/kernel", "-a", *names])

    def load(self, name, **parameters):
        """Builds and loads a test module from kmod/, unless it is loaded."""
        if self.run(f"test -d /sys/module/{name}", check=False).returncode == 0:
            return
        module = self.kernel.build_module(name)
        if needed := host("modinfo", "-F", "depends", module).strip():
            self.modprobe(*needed.split(","))
        self.run(["insmod", self.put(module), *(f"{key}={value}" for key, value in parameters.items())])
        self.run("udevadm settle")

    def unload(self, name):
        self.run(["rmmod", name])
