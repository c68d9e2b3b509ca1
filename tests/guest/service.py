"""hwmond as `make install` leaves it, run by the guest's systemd."""
import collections
import functools
import json
import tarfile
import tempfile

from harness import SOURCES, Daemon, wait_for

SOCKET = "/run/hwmond/hwmond.sock"
CONTAINER_SOCKET = "/run/hwmond-public/hwmond.sock"
SETTINGS = "/etc/hwmond/hwmond.conf.d/test.conf"
UNITS = "hwmond.service hwmond.socket hwmond-public.socket"
ORDINARY, OTHER, MONITOR = "alice", "bob", "mona"


@functools.cache
def staged(board):
    """A tar file of the installed tree."""
    def as_root(member):
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    archive = board.build / "tests/guest/installed.tar"
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as stage, tarfile.open(archive, "w") as tar:
        board.make("install", f"DESTDIR={stage}", "PREFIX=/usr")
        for top in ("etc", "usr"):
            tar.add(f"{stage}/{top}", top, filter=as_root)
    return archive


class Service(Daemon):
    """Has call, state, wait_state and wait_values from the system tests' daemon."""

    def __init__(self, guest):
        self.guest = guest

    def install(self):
        if self.guest.run("test -e /usr/lib/systemd/system/hwmond.service", check=False).returncode:
            self.guest.run(f"""set -e
                tar -C / --no-overwrite-dir -xf {self.guest.put(staged(self.guest.board))}
                echo 'm {MONITOR} hwmond-monitor' | systemd-sysusers hwmond.conf /dev/stdin""")

    def configure(self, sources=SOURCES, settings=None):
        """Writes the settings, given as {"sampling.period": "100ms"}, with only these sources enabled."""
        disabled = {f"{name}.enabled": "no" for name in SOURCES if name not in sources}
        sections = collections.defaultdict(str)
        for name, value in {**disabled, **(settings or {})}.items():
            section, _, key = name.partition(".")
            sections[section] += f"{key} = {value}\n"
        self.guest.write(SETTINGS, "".join(f"[{name}]\n{keys}" for name, keys in sections.items()))

    def restart(self, sources=SOURCES, settings=None):
        """Starts the service anew, without history, and returns once every source has started."""
        self.configure(sources, settings)
        self.guest.run("systemctl -q stop hwmond; rm -rf /var/lib/hwmond/*; systemctl start hwmond")
        # The unit is ready after four seconds even without them, and a busy emulator can take longer.
        wait_for(lambda: all(it["state"] != "pending" for it in self.call("status")["sources"].values()),
                 "the sources to start")
        return self

    def reload(self, sources=SOURCES, settings=None):
        self.configure(sources, settings)
        self.guest.run("systemctl reload hwmond")

    def stop(self):
        """Stops the service and its sockets, and empties the history."""
        self.guest.run(f"systemctl stop {UNITS} && rm -rf /var/lib/hwmond/*")

    def connect(self, user="root", path=SOCKET):
        return self.guest.connect(path, user)

    def public(self, user=ORDINARY):
        return self.connect(user)

    def monitor(self):
        return self.connect(MONITOR)

    def ctl(self, *args, user="root", **options):
        """Runs hwmonctl and returns a CompletedProcess, whatever its status."""
        return self.guest.run(["hwmonctl", *args], user, check=False, **options)

    def show(self, name):
        """A property of the unit."""
        return self.guest.output(f"systemctl show -P {name} hwmond")

    def children(self):
        """Maps roles ("server", "sched") to process ids."""
        lines = self.guest.output("""for pid in $(cat /sys/fs/cgroup/system.slice/hwmond.service/cgroup.procs)
            do read -r name </proc/$pid/comm && echo $name $pid; done; true""").splitlines()
        return {name.removeprefix("hwmond-"): int(pid) for name, pid in map(str.split, lines)
                if name.startswith("hwmond-")}

    def journal(self, *matches):
        """The entries of the current run, each with all its fields."""
        lines = self.guest.output(["journalctl", "-o", "json", *matches,
                                   f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"])
        return [json.loads(line) for line in lines.splitlines()]

    @property
    def log(self):
        return self.guest.output("journalctl -q -u hwmond -n 60 -o short-monotonic --no-hostname")

    def trace_instances(self):
        return self.guest.output("ls /sys/kernel/tracing/instances").split()


class Recorded:
    """The latest few seconds of history, to compare with what the daemon says about them later."""

    def __init__(self, service):
        self.service = service
        wait_for(self._take, "some history")

    def _take(self):
        self.until = int(self.service.call("snapshot", metrics=["memory_total_bytes"])["time"]) - 1
        self.since = self.until - 3
        self.values = self._read()
        return self.values

    def _read(self):
        """Values by series and second, without the nulls."""
        history = self.service.call("history", metrics=["cpu_busy_ratio", "memory_available_bytes"],
                                    since=self.since, until=self.until, step=1)
        return {(name, entry.get("cpu"), history["start"] + index): value
                for name, entries in history["metrics"].items() for entry in entries
                for index, value in enumerate(entry["values"]) if value is not None}

    def assert_unchanged(self):
        assert self._read() == self.values
