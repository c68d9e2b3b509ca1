"""stat, record and report for an ordinary user: each cause staged, a container, and a real Slurm."""
import json
import re
import shlex
import subprocess

import pytest
from harness import BUILD, ROOT, wait_for
from runtimes import PATIENCE, podman, slurm  # noqa: F401

pytestmark = pytest.mark.slow

SOURCES = ["system", "sched", "tasks", "workloads", "gpu"]
JOB = "/usr/local/bin/job_workload"
SOLVER = "/usr/local/bin/solver"


@pytest.fixture(scope="module")
def machine(guest, service, tmp_path_factory):
    solver = tmp_path_factory.mktemp("mpi") / "solver"
    subprocess.run(["mpicc.mpich", "-o", solver, ROOT / "tests/system/mpi/imbalance.c"], check=True)
    subprocess.run(["make", "-sC", ROOT, "build/tests/system/job_workload"], check=True)
    for program in solver, BUILD / "tests/system/job_workload":
        guest.run(["install", "-D", "-t", "/usr/local/bin", guest.put(program)])
    guest.load("fake_pmu")
    guest.load("fake_gpu", driver="fake_gpu")
    guest.run("udevadm settle; chmod 666 /dev/dri/renderD128")
    service.restart(SOURCES)
    wait_for(lambda: service.call("topology")["gpus"], "the GPU")
    yield guest
    service.stop()
    guest.run("echo 0000:00:05.0 >/sys/bus/pci/devices/0000:00:05.0/driver/unbind", check=False)
    guest.unload("fake_gpu")
    guest.unload("fake_pmu")


def shown(text):
    report = json.loads(text)
    print(json.dumps({key: report.get(key) for key in ("job", "causes", "notes", "ranks")}))
    return report


def stat(guest, script, *properties):
    unit = ["systemd-run", "-qPG", "--wait", "--uid=alice", *(f"--property={text}" for text in properties)]
    return shown(guest.run([*unit, "hwmonctl", "stat", "--json", "--", "sh", "-c", script],
                           timeout=PATIENCE).stdout)


def kinds(report):
    assert all(cause["remedy"] for cause in report["causes"])
    # Under emulation the daemon takes so much of a CPU that it is a neighbour itself.
    return [cause["kind"] for cause in report["causes"]
            if cause["kind"] != "neighbour" or (cause["culprit"] or {}).get("workload") != "hwmond.service"]


@pytest.mark.parametrize("kind, script, properties", [
    ("threads", f"{JOB} spin 6 5", []),
    ("pinned", f"{JOB} pin 1 spin 1 5 & {JOB} pin 1 spin 1 5; wait", []),
    ("quota", f"{JOB} spin 1 7", ["CPUQuota=30%"]),
    ("serial", f"{JOB} spin 1 6 spin 2 8", []),
    ("numa", f"{JOB} pin 0 hold 48 1 spin 1 4", []),
    (None, f"{JOB} pin 0 hold 48 0 spin 1 4", []),
    ("gpu_idle", f"exec 3<>/dev/dri/renderD128; echo 5 >&3; exec {JOB} spin 1 7", [])])
def test_each_cause_is_told_from_the_others(machine, kind, script, properties):
    assert kinds(stat(machine, script, *properties)) == [kind] * bool(kind)


def test_a_neighbour_is_named(machine):
    machine.run(f"systemd-run -qG -u neighbour {JOB} pin 1 spin 2 100")
    try:
        report = stat(machine, f"{JOB} pin 1 spin 1 7")
    finally:
        machine.run("systemctl stop neighbour")
    assert kinds(report) == ["neighbour"]
    assert report["causes"][0]["culprit"]["workload"] == "neighbour.service"


def test_the_lines_for_srun_and_mpirun_and_a_report_afterwards(machine, slurm):  # noqa: F811
    record = f"hwmonctl record --per-host --mpi /tmp/%s -- {SOLVER} 1 20"
    job = slurm.submit(f"export UCX_TLS=self,sm; timeout 90 srun --mpi=pmi2 {record % 'srun'}; "
                       f"echo mpirun; timeout 90 mpirun.mpich -n 2 {record % 'mpirun'}; "
                       f"{JOB} threads 1 2000 1", "-n", "2")
    state = slurm.wait(job)
    print(printed := machine.read(f"/tmp/slurm-{job}.out"))
    assert state == "COMPLETED"
    cpu_seconds = 2
    for launcher, text in zip(("srun", "mpirun"), printed.split("mpirun\n")):
        report = shown(machine.output(f"hwmonctl report --json /tmp/{launcher}", "alice"))
        own = {int(rank): float(seconds) for rank, seconds in re.findall(r"rank (\d+) ([\d.]+)", text)}
        assert len(own) == 2 and report["mpi"]["slowest_rank"] == 1
        assert {rank["rank"]: rank["mpi_seconds"] for rank in report["ranks"]} \
            == pytest.approx(own, rel=0.05, abs=0.05)
        cpu_seconds += report["job"]["cpu_seconds"]

    print(machine.output(f"hwmonctl stat --workload {job}", "alice"))
    afterwards = shown(machine.output(f"hwmonctl stat --json --workload {job}", "alice"))
    assert afterwards["job"]["kind"] == "job" and "solver" in [row["name"] for row in afterwards["processes"]]
    assert cpu_seconds <= afterwards["job"]["cpu_seconds"] <= 2 * afterwards["seconds"]
    assert machine.run(f"hwmonctl stat --workload {job}", "bob", check=False).returncode == 1


def test_full_dram_is_found_and_the_job_gets_its_shares(machine, service):
    service.restart([*SOURCES, "core", "uncore", "power"], {"uncore.dram_peak": 40})
    service.wait_values("dram_utilization_ratio")
    service.wait_state("tasks")
    report = stat(machine, f"{JOB} pin 1 spin 1 21")
    assert kinds(report) == ["dram"]
    job = report["job"]
    # The test PMU counts twice as much on the second socket, which the job has to itself.
    assert job["dram_share_ratio"] == pytest.approx(2 / 3, abs=0.15)
    assert job["instructions"] > 0 and job["cpu_energy_joules"] > 0


def test_the_wait_is_exact_in_a_container(machine, podman):  # noqa: F811
    """A process cannot see the wait of its own exit, which is slow under emulation, so each lives long."""
    command = ("hwmonctl --socket /run/hwmond-public/hwmond.sock stat --json -- "
               f"{JOB} pin 0 threads 8 100 3 orphans 8 1000 1")
    with podman.container("job", "sleep 600", user="alice"):
        done = podman.call("exec", "job", *shlex.split(command), user="alice")
    job = shown(done.stdout)["job"]
    assert job["wait_seconds"] == pytest.approx(float(re.search(r"waited (\S+)", done.stderr)[1]), rel=0.05)
    assert job["wait_coverage"] > 0.9
