"""Debian's podman and Slurm in the guest. They are unpacked there, and never run on the host.

    from runtimes import podman, slurm  # noqa: F401
"""
import contextlib
import shlex
import shutil

import pytest
from harness import wait_for
from packages import Apt, cached, digest

UIDS = {"root": 0, "alice": 1000, "bob": 1001, "mona": 1002}
PATIENCE = 300  # seconds

CONTAINERS_CONF = """[containers]
default_ulimits = []
default_sysctls = []
seccomp_profile = "unconfined"
[engine]
events_logger = "none"
runtime = "crun"
"""

SLURM_CONF = """ClusterName=guest
SlurmctldHost={host}(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
MailProg=/bin/true
MessageTimeout=100
BatchStartTimeout=200
SlurmdTimeout=0
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=200
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 Sockets=2 CoresPerSocket=1 RealMemory=800
PartitionName=all Nodes=ALL Default=YES
"""


def install(guest, *packages):
    """Gives the guest these packages, with all they need that the host's /usr lacks."""
    apt = Apt()
    names = sorted({*packages, *apt.with_all_they_need(*packages)})

    def fill(folder):
        for name in "bin", "sbin", "lib":
            (folder / "usr" / name).mkdir(parents=True)
            (folder / name).symlink_to(f"usr/{name}")
        apt.unpack(folder, *names)
        for name in "doc", "man", "locale":
            shutil.rmtree(folder / "usr/share" / name, ignore_errors=True)

    tree = cached(f"programs/{packages[0]}-{digest(names)}", fill)
    guest.run(f"cp -an {guest.put(tree / 'usr')}/. /usr/ && systemctl daemon-reload", timeout=PATIENCE)


class Podman:
    """Containers have the guest's /usr, and hwmond's socket for containers where it is on the host."""

    def __init__(self, guest):
        self.guest = guest
        if guest.run("test -d /srv/box", check=False).returncode:
            self._install()

    def _install(self):
        guest = self.guest
        install(guest, "podman", "crun", "conmon", "uidmap", "dbus-user-session")
        guest.run("""set -e
            chmod u+s /usr/bin/newuidmap /usr/bin/newgidmap
            printf 'alice:100000:65536\\nbob:200000:65536\\n' | tee /etc/subuid >/etc/subgid
            mkdir -p /etc/containers /etc/systemd/system/user@.service.d /run/hwmond-public
            printf '%s\\n' [Service] PAMName= Environment=XDG_RUNTIME_DIR=/run/user/%i TimeoutStartSec=300 \\
                >/etc/systemd/system/user@.service.d/guest.conf
            systemctl daemon-reload""")
        guest.write("/etc/containers/containers.conf", CONTAINERS_CONF)
        guest.write("/etc/containers/policy.json", '{"default": [{"type": "reject"}]}')
        for user, uid in UIDS.items():
            guest.run(f"""set -e
                mkdir -p /home/{user} /srv/box/{user}; cd /srv/box/{user}; mkdir usr etc tmp
                ln -s usr/bin usr/sbin usr/lib usr/lib64 .
                chown -hR {uid}:{uid} /srv/box/{user} /home/{user}""")

    def call(self, *args, user="root", **options):
        """Runs podman, rootless for anyone but root, and returns a CompletedProcess."""
        command = shlex.join(["podman", "--storage-driver=vfs", *map(str, args)])
        if user != "root":
            self.guest.run(f"systemctl start user@{UIDS[user]}.service", timeout=PATIENCE)
            command = (f"export XDG_RUNTIME_DIR=/run/user/{UIDS[user]}; exec systemd-run --user -qPG --wait "
                       f"-p KillMode=process -E HOME=/home/{user} {command}")
        return self.guest.run(command, user, timeout=PATIENCE, **options)

    @contextlib.contextmanager
    def container(self, name, script, *options, user="root"):
        """Runs a shell script in a new container, and yields its id."""
        done = self.call("run", "-d", "--name", name, "--network=none", "--no-hosts", "-v", "/usr:/usr:ro",
                         "-v", "/run/hwmond-public:/run/hwmond-public", *options,
                         "--rootfs", f"/srv/box/{user}", "sh", "-c", script, user=user)
        try:
            yield done.stdout.strip()
        finally:
            self.call("rm", "-f", "-t", "0", name, user=user)

    def cgroup(self, container_id):
        """Its path below /sys/fs/cgroup."""
        return self.guest.output(f"cd /sys/fs/cgroup; find . -name libpod-{container_id}.scope")[1:]


class Slurm:
    """One node with two CPUs. It trusts its users to say who they are."""

    def __init__(self, guest):
        self.guest = guest
        if guest.run("test -d /etc/slurm", check=False).returncode:
            self._install()
        guest.run("""set -e
            systemd-run -qG -u slurm-controller /usr/sbin/slurmctld -D
            systemd-run -qG -u slurm-node -p Delegate=yes /usr/sbin/slurmd -D""")
        wait_for(lambda: guest.run("timeout 20 sinfo -ho %t", check=False).stdout.strip() == "idle",
                 "Slurm's node",
                 PATIENCE)

    def _install(self):
        guest = self.guest
        install(guest, "slurmd", "slurmctld", "slurm-client")
        name = guest.read("/proc/sys/kernel/hostname")
        guest.run(f"""set -e; mkdir -p /etc/slurm /var/spool/slurmctld /var/spool/slurmd
            for program in /usr/sbin/slurm*-wlm; do ln -sf $program ${{program%-wlm}}; done
            ip address add 127.0.0.2/8 dev lo  # With 127.0.0.1 alone, getaddrinfo() offers no IPv4.
            echo 127.0.0.1 localhost {name} >/etc/hosts; echo 'hosts: files' >>/etc/nsswitch.conf
            printf 'ConstrainCores=yes\\nConstrainRAMSpace=yes\\n' >/etc/slurm/cgroup.conf""")
        guest.write("/etc/slurm/slurm.conf", SLURM_CONF.format(host=name))

    def submit(self, script, *options, user="alice"):
        """Returns the job's number, as text, once it runs. Its output is in /tmp/slurm-NUMBER.out."""
        job = self.guest.output(["sbatch", "--parsable", "-D", "/tmp", *options, "--wrap", script], user)
        wait_for(lambda: self.state(job) not in ("PENDING", "CONFIGURING"), f"job {job}", PATIENCE)
        return job

    def state(self, job):
        return self.guest.output(f"squeue -h -t all -j {job} -o %T")

    def wait(self, job):
        wait_for(lambda: self.state(job) not in ("RUNNING", "COMPLETING"), f"the end of job {job}", PATIENCE)
        return self.state(job)

    def cgroup(self, job):
        return wait_for(lambda: self.guest.output(f"cd /sys/fs/cgroup; find . -name job_{job}")[1:],
                        f"the cgroup of job {job}", PATIENCE)


@pytest.fixture(scope="module")
def podman(guest):
    yield Podman(guest)
    if guest.alive:
        guest.run("systemctl stop 'user@*.service'")


@pytest.fixture(scope="module")
def slurm(guest):
    yield Slurm(guest)
    if guest.alive:
        guest.run("scancel -p all; systemctl stop slurm-node slurm-controller '*slurmstepd.scope'")
