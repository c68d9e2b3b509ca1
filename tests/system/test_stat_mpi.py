"""stat --mpi: on a stand-in for an MPI library, and in the slow tests on Open MPI and MPICH."""
import json
import re
import subprocess
import sys

import pytest
from client_support import ctl
from harness import BUILD, ROOT, needs_root

STAND_IN = BUILD / "tests/system/mpi_stand_in.so"
SOURCES = ROOT / "tests/system/mpi"
# As with mpi4py, the library is loaded privately, and the calls go by the global names.
RANK = f"""
import ctypes, os, sys, threading, time
library, mpi = ctypes.CDLL("{STAND_IN}"), ctypes.CDLL(None, use_errno=True)
rank = int(os.environ.get("PMI_RANK", 0))
mpi.MPI_Init(None, None)
exec(sys.argv[1])
mpi.MPI_Finalize()
"""
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
                "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"],
    "mpich": ["mpirun.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-genv", "UCX_TLS", "self,sm"],
}


def stat(tmp_path, *command, **options):
    """Returns the finished hwmonctl and its report."""
    (tmp_path / "ranks").mkdir(exist_ok=True)
    env = {"TMPDIR": str(tmp_path / "ranks"), **options.pop("env", {})}
    done = ctl("stat", "--mpi", "--json", "-o", tmp_path / "report", "--", *command, env=env, **options)
    assert not list((tmp_path / "ranks").iterdir())
    return done, json.loads((tmp_path / "report").read_text())


def launch(count, body, size=None, before=""):
    script = f'{before} for r in $(seq 0 {count - 1}); do PMI_RANK=$r "$@" & done; wait'
    script = f"export PMI_SIZE={size or count}; {script}"
    return ["sh", "-c", script, "sh", sys.executable, "-Sc", RANK, body]


@pytest.mark.quick
def test_the_rank_that_the_others_wait_for_is_named(tmp_path):
    body = "time.sleep(0.9 if rank == 2 else 0.1); mpi.MPI_Barrier(0 if rank == 2 else 800)"
    done, report = stat(tmp_path, *launch(3, body))
    assert done.returncode == 0
    ranks, mpi = report["ranks"], report["mpi"]
    assert [rank["rank"] for rank in ranks] == [0, 1, 2]
    assert ranks[0]["mpi_seconds"] >= 0.8 and ranks[2]["mpi_seconds"] < 0.3
    assert all(0 <= rank["wait_seconds"] < rank["seconds"] for rank in ranks)
    useful = [rank["seconds"] - rank["mpi_seconds"] for rank in ranks]
    assert mpi["load_balance_ratio"] == pytest.approx(sum(useful) / 3 / max(useful), rel=1e-4)
    assert mpi["communication_efficiency_ratio"] == pytest.approx(
        max(useful) / max(rank["seconds"] for rank in ranks), rel=1e-4)
    assert (mpi["slowest_rank"], mpi["partial"]) == (2, False)
    assert [(call["name"], call["count"]) for call in mpi["calls"]] == [("MPI_Barrier", 3)]
    (cause,) = [cause for cause in report["causes"] if cause["kind"] == "imbalance"]
    assert cause["culprit"]["rank"] == 2 and "wait for rank 2" in cause["summary"]


def test_arguments_results_and_errno_pass_and_a_fortran_call_counts_once(tmp_path):
    body = ("assert mpi.MPI_Sendrecv(*map(ctypes.c_long, range(1, 13))) == 650 and ctypes.get_errno() == 33;"
            "mpi.mpi_barrier_(ctypes.byref(ctypes.c_int(100)), ctypes.byref(ctypes.c_int()))")
    done, report = stat(tmp_path, sys.executable, "-Sc", RANK, body)
    assert done.returncode == 0, done.stderr
    assert {call["name"]: call["count"] for call in report["mpi"]["calls"]} == {"MPI_Barrier": 1,
                                                                                "MPI_Sendrecv": 1}
    assert report["ranks"][0]["rank"] == 0


def test_other_threads_and_forked_children_leave_a_ranks_figures_alone(tmp_path):
    body = ("t = threading.Thread(target=mpi.MPI_Barrier, args=[200]); t.start(); t.join()\n"
            "if os.fork() == 0: time.sleep(0.2); mpi.MPI_Barrier(1); mpi.exit(0)\n"
            "mpi.MPI_Finalize(); os.wait()")
    _, report = stat(tmp_path, *launch(1, body))
    assert [(rank["mpi_seconds"], rank["finished"]) for rank in report["ranks"]] == [(0, True)]
    assert "several threads made MPI calls" in str(report["notes"])


def test_a_killed_rank_leaves_a_partial_report(tmp_path):
    body = "[mpi.MPI_Barrier(50) for _ in range(6)]; rank == 1 and os.kill(os.getpid(), 9)"
    _, report = stat(tmp_path, *launch(2, body))
    assert [rank["finished"] for rank in report["ranks"]] == [True, False]
    assert report["ranks"][1]["mpi_seconds"] >= 0.2
    assert report["mpi"]["partial"] and "1 rank (number 1) did not reach MPI_Finalize" in str(report["notes"])
    assert report["mpi"]["slowest_rank"] is None


def test_missing_ranks_and_repeated_runs_are_said(tmp_path):
    _, report = stat(tmp_path, *launch(1, "pass", size=8))
    assert report["mpi"]["partial"] and "only 1 of 8 ranks" in str(report["notes"])
    _, report = stat(tmp_path, "sh", "-c", '"$@"; "$@"', "sh", *launch(1, "mpi.MPI_Barrier(100)"))
    assert len(report["ranks"]) == 1 and report["ranks"][0]["mpi_seconds"] >= 0.2
    assert "ran 2 MPI programs" in str(report["notes"])


def test_a_program_without_mpi_runs_as_ever(tmp_path):
    done, report = stat(tmp_path, "sh", "-c", "echo out; exit 3")
    assert (done.returncode, done.stdout, report["ranks"]) == (3, "out\n", [])
    assert report["mpi"]["load_balance_ratio"] is None and "does not use MPI" in str(report["notes"])


def test_a_program_with_address_sanitizer_still_starts(tmp_path):
    subprocess.run(["gcc", "-fsanitize=address", "-xc", "-o", tmp_path / "a", "-"],
                   input=b"int main(){return 7;}",
                   check=True)
    assert stat(tmp_path, tmp_path / "a")[0].returncode == 7


def test_a_limit_on_file_sizes_does_not_end_a_rank(tmp_path):
    done, report = stat(tmp_path, *launch(1, "mpi.MPI_Barrier(30); print('alive')", before="ulimit -f 0;"))
    assert done.stdout == "alive\n" and "1 rank could not write" in str(report["notes"])


def test_a_wrong_folder_costs_only_the_timing(tmp_path):
    done = ctl("stat", "--mpi-dir", tmp_path / "missing", "--", "echo", "out")
    assert (done.returncode, done.stdout) == (0, "out\n") and "MPI calls were not timed" in done.stderr


@needs_root
def test_a_full_disk_gives_a_partial_report(tmp_path):
    fill = 'mount -t tmpfs -o size=4k none "$0" && head -c 4096 /dev/zero >"$0/fill" && TMPDIR=$0 exec "$@"'
    done = subprocess.run(["unshare", "-m", "sh", "-c", fill, tmp_path, BUILD / "hwmonctl", "--socket",
                           "/dev/null/none", "stat", "--mpi", "--",
                           *launch(2, "mpi.MPI_Barrier(30); print('alive')")],
                          capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "alive\nalive\n")
    assert "2 ranks could not write to the disk, which may be full" in done.stderr


def check_against_own_figures(done, report):
    assert done.returncode == 0, done.stdout + done.stderr
    own = {int(rank): float(seconds) for rank, seconds in re.findall(r"rank (\d+) +([\d.]+)", done.stdout)}
    measured = {rank["rank"]: rank["mpi_seconds"] for rank in report["ranks"]}
    print(own, measured)
    assert len(own) == 3 and measured == pytest.approx(own, rel=0.05, abs=0.005)
    assert report["mpi"]["slowest_rank"] == 1 and not report["mpi"]["partial"]
    assert {call["name"]: call["count"] for call in report["mpi"]["calls"]}["MPI_Allreduce"] == 30


@pytest.mark.slow
@pytest.mark.parametrize("library", LAUNCHERS)
def test_a_real_program_in_c(tmp_path, library):
    subprocess.run([f"mpicc.{library}", "-o", tmp_path / "a", SOURCES / "imbalance.c"], check=True)
    check_against_own_figures(*stat(tmp_path, *LAUNCHERS[library], "-n", 3, tmp_path / "a", 1))

    done, report = stat(tmp_path, *LAUNCHERS[library], "-n", 3, tmp_path / "a", 1, 10, 2)
    assert done.returncode != 0 and report["mpi"]["partial"] and len(report["ranks"]) == 3
    assert report["ranks"][2]["mpi_seconds"] > 0.2 and "did not reach MPI_Finalize" in str(report["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("binding", [77, 90, 2008])
@pytest.mark.parametrize("library", LAUNCHERS)
def test_a_real_program_in_fortran(tmp_path, library, binding):
    subprocess.run([f"mpifort.{library}", f"-DBINDING={binding}", "-o", tmp_path / "a",
                    SOURCES / "imbalance.F90"],
                   check=True)
    check_against_own_figures(*stat(tmp_path, *LAUNCHERS[library], "-n", 3, tmp_path / "a",
                                    tmp_path / "written"))
    assert (tmp_path / "written").exists()


@pytest.mark.slow
@pytest.mark.parametrize("library", LAUNCHERS)
def test_the_numbers_of_arguments_are_those_of_the_real_header(library):
    header = subprocess.run([f"mpicc.{library}", "-E", SOURCES / "imbalance.c"], text=True,
                            capture_output=True, check=True).stdout
    declared = dict(re.findall(r"\bint MPI_(\w+)\s*\(([^;]*?)\)\s*(?:__attribute__[^;]*)?;", header))
    calls = re.findall(r"^(?:CALL|DATA)\((\w+), (\w+), (\d+), (\d+)\)",
                       (ROOT / "client/mpi/calls.h").read_text(), re.M)
    assert len(calls) > 100
    for name, fortran, count, fortran_count in calls:
        arguments = declared[name].count(",") + 1
        assert (fortran, int(count), int(fortran_count)) == (
            name.lower(), arguments, arguments + 1 + declared[name].count("char"))


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize("library", LAUNCHERS)
def test_mpirun_records_one_file_for_its_host(tmp_path, start_daemon, library):
    daemon = start_daemon(["system", "sched", "tasks"])
    subprocess.run([f"mpicc.{library}", "-o", tmp_path / "a", SOURCES / "imbalance.c"], check=True)

    def run(folder, *args):
        record = daemon.ctl_argv("record", "--per-host", "--mpi", folder, "--", tmp_path / "a", *args)
        done = subprocess.run([*LAUNCHERS[library], "-n", "3", *record], capture_output=True, text=True,
                              timeout=60)
        assert len(list(folder.iterdir())) == 1
        return done, json.loads(ctl("report", "--json", folder).stdout)

    check_against_own_figures(*run(tmp_path / "whole", 1))
    done, report = run(tmp_path / "killed", 1, 30, 2)
    assert done.returncode != 0 and report["mpi"]["partial"] and len(report["ranks"]) == 3
