"""hwmonctl why on staged incidents, each asked about after it has ended and the daemon has restarted."""
import contextlib
import json
import time

import pytest
from harness import SOURCES, wait_for

pytestmark = pytest.mark.slow

DISK, GPU = "/dev/nullb0", "/dev/dri/renderD128"
SURGE = "/sys/module/fake_pmu/parameters/dram_surge"
SECONDS = 10  # that each incident lasts
LEAD = 4  # for which its victim runs before it
ONE_CPU = ["CPUAffinity=1"]
FIRST_SOCKET = ["CPUAffinity=0"]


class Stage:
    def __init__(self, guest):
        self.guest, self.program, self.units, self.times = guest, guest.program("stage"), [], {}

    def now(self):
        return float(self.guest.output("date +%s.%N"))

    def start(self, unit, name, act, properties=(), copies=1, seconds=600):
        self.units.append(unit)
        self.guest.run(["systemd-run", "-q", "--collect", "--unit", unit, f"--setenv=COPIES={copies}",
                        *(f"--property={text}" for text in ["IOAccounting=yes", *properties]),
                        self.program, name, seconds, *act.split()])

    def victim(self, *args, **options):
        self.start(*args, **options)
        time.sleep(LEAD)

    @contextlib.contextmanager
    def incident(self, name):
        """What the block starts goes on for a while. Then all units stop."""
        before = self.now()
        yield
        began = self.now()
        time.sleep(SECONDS)
        ending = self.now()
        self.guest.run(["systemctl", "stop", *self.units], check=False)
        self.guest.write(SURGE, 0)
        self.units.clear()
        self.times[name] = (before, began, ending, self.now())
        time.sleep(3)


def play(stage):
    stage.victim("db", "postgres", "serve", ONE_CPU)
    with stage.incident("hog"):
        stage.start("backup", "gzip", "spin", ONE_CPU, copies=4)
    with stage.incident("quota"):
        stage.start("api", "node", "spin", ["CPUQuota=20%"])
    stage.victim("solver", "solve", "spin", ONE_CPU)
    with stage.incident("storm"):
        stage.start("cron-job", "true", "storm", ONE_CPU, copies=3)
    with stage.incident("oom"):
        stage.start("leaky", "leak", "grow", ["MemoryMax=48M"])
    with stage.incident("reclaim"):
        stage.start("cramped", "search", f"reread {DISK}", ["MemoryMax=12M"])
    stage.victim("mail", "imapd", f"look-up {DISK}")
    with stage.incident("disk"):
        stage.start("dump", "dd", f"flood {DISK}", copies=8)
    stage.victim("cache", "redis", "serve", ONE_CPU)
    with stage.incident("dram"):
        stage.start("stream", "triad", "spin", FIRST_SOCKET)
        stage.guest.write(SURGE, 4)
    stage.victim("viewer", "viewer", f"render {GPU} 20")
    with stage.incident("gpu"):
        stage.start("train", "python", f"render {GPU} 80")
    stage.victim("web", "nginx", "serve", ["CPUAffinity=1", "User=alice"])
    with stage.incident("two"):
        stage.start("miner", "xmrig", "spin", ["CPUAffinity=1", "Slice=user-1001.slice", "User=bob"],
                    copies=3)
        stage.start("capped", "worker", "spin", ["CPUQuota=20%", *FIRST_SOCKET])
    with stage.incident("a job on all CPUs"):
        stage.start("build", "cc1", "spin", copies=4)
    with stage.incident("a job on the GPU and one on the disk"):
        stage.start("render", "blender", f"render {GPU} 100")
        stage.start("copy", "cp", f"flood {DISK}", copies=2)
    with stage.incident("two services within their limits"):
        stage.start("shop", "shop", "serve", ["CPUQuota=90%", "MemoryMax=64M", *ONE_CPU])
        stage.start("blog", "blog", "serve", FIRST_SOCKET)


@pytest.fixture(scope="module")
def times(guest, service):
    """For each incident: before and after its start, and before and after its end."""
    guest.modprobe("configfs")
    guest.run("modprobe -d /kernel null_blk gb=1 irqmode=2 completion_nsec=8000000 hw_queue_depth=1")
    guest.load("fake_pmu")
    guest.load("fake_gpu", driver="fake_gpu")
    stage = Stage(guest)
    service.restart(SOURCES, {"uncore.dram_peak": 100})
    wait_for(lambda: service.call("topology")["gpus"], "the GPU")
    service.wait_values("dram_utilization_ratio")
    time.sleep(LEAD)
    play(stage)
    guest.run("systemctl restart hwmond")
    service.wait_values("cpu_busy_ratio")
    yield stage.times
    service.stop()
    guest.run("echo 0000:00:05.0 >/sys/bus/pci/devices/0000:00:05.0/driver/unbind", check=False)
    guest.run("rmmod fake_gpu fake_pmu null_blk")


def why(service, times, *args, user="root"):
    window = ["--since", f"@{times[0] - 2:.0f}", "--until", f"@{times[-1] + 2:.0f}"]
    done = service.ctl("why", "--json", *window, *args, user=user)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    return json.loads(done.stdout)


def blame(finding):
    return finding["cause"], finding["culprit"] and finding["culprit"]["workload"]


@pytest.mark.parametrize("incident, cause, culprit, program, victim", [
    ("hog", "cpu", "backup", "gzip", "db"),
    ("quota", "quota", "api", "node", "api"),
    ("storm", "cpu", "cron-job", "true", "solver"),
    ("oom", "oom", "leaky", "leak", "leaky"),
    ("reclaim", "memory", "cramped", "search", "cramped"),
    ("disk", "disk", "dump", "dd", "mail"),
    ("dram", "dram", "stream", "triad", "cache"),
    ("gpu", "gpu", "train", "python", "viewer"),
])
def test_the_first_finding_is_the_staged_one(service, times, incident, cause, culprit, program, victim):
    before, began, ending, ended = times[incident]
    first = why(service, times[incident])["findings"][0]
    assert (*blame(first), first["culprit"]["name"]) == (cause, f"{culprit}.service", program)
    assert first["victims"][0]["workload"] == f"{victim}.service"
    assert before - 2 <= first["since"] and first["until"] <= ended + 2
    assert cause == "oom" or (first["since"] <= began + 4 and ending - 3 <= first["until"])
    assert blame(first) in map(blame, why(service, times[incident], "--workload", victim)["findings"])


def test_two_at_once(service, times):
    assert sorted(map(blame, why(service, times["two"])["findings"][:2])) == [
        ("cpu", "miner.service"), ("quota", "capped.service")]


@pytest.mark.parametrize("load", ["a job on all CPUs", "a job on the GPU and one on the disk",
                                  "two services within their limits"])
def test_being_busy_is_no_fault(service, times, load):
    report = why(service, times[load])
    assert report["findings"] == []
    assert not {"cpu", "quota", "memory", "oom", "disk", "dram", "gpu"} & set(report["not_measured"])


def test_an_ordinary_user_does_not_learn_whose_work_it_was(service, times):
    report = why(service, times["two"], "--workload", "web.service", user="alice")
    assert blame(report["findings"][0]) == ("cpu", None)
    assert "another user" in report["findings"][0]["summary"]
    for text in json.dumps(report), json.dumps(why(service, times["two"], user="alice")):
        assert "xmrig" not in text and "miner" not in text


def test_a_recording_of_all_of_it_gives_the_same_causes(guest, service, times, tmp_path):
    whole = (min(times.values())[0], max(times.values())[-1])
    # With the default of 50 waits a second, the culprit of a wait behind many can differ.
    guest.run(["hwmonctl", "record", "--tasks", "500", "--since", f"@{whole[0] - 15:.0f}", "/shared/why.zst"],
              timeout=600)
    (tmp_path / "why.zst").write_bytes((guest.shared / "why.zst").read_bytes())
    (tmp_path / "times").write_text(json.dumps(times))
    live = set(map(blame, why(service, whole)["findings"]))
    assert len(live) >= 10
    assert set(map(blame, why(service, whole, "--replay", "/shared/why.zst")["findings"])) == live
