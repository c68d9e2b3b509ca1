"""hwmonctl report, and stat on recorded jobs and workloads."""
import json
import random

import pytest
from client_support import T0, VERSION_1, ctl, encode_lines, output, result
from harness import ROOT
from job_recordings import job_of, lines_of, mpi_job, pack, write


def report(*args):
    return result(ctl("report", "--json", *args))


def stat(path, *args):
    return result(ctl("stat", "--json", "--replay", path, *args))


@pytest.mark.quick
def test_ranks_of_all_hosts_are_merged_and_the_straggler_is_named(tmp_path):
    merged = report(mpi_job(tmp_path, [[30, 30], [30, 54], [30, 30]]))
    assert [rank["rank"] for rank in merged["ranks"]] == list(range(6))
    assert merged["mpi"]["load_balance_ratio"] == pytest.approx(34 / 54, rel=1e-4)
    assert merged["mpi"]["communication_efficiency_ratio"] == 0.9
    assert merged["mpi"]["calls"] == [{"name": "MPI_Allreduce", "count": 60, "seconds": 156,
                                       "most_seconds": 30}]
    assert (merged["straggler"]["host"], merged["mpi"]["slowest_rank"], merged["host"]) == ("node1", 3,
                                                                                            "node1")
    assert merged["job"]["cpu_seconds"] == 360 and "isagree" not in str(merged["notes"])
    assert [cause["kind"] for cause in merged["causes"]] == ["imbalance"]
    assert "node1 is the straggler: its slowest rank computed for 54 s" in output(ctl("report", tmp_path))


def test_even_hosts_have_no_straggler(tmp_path):
    merged = report(mpi_job(tmp_path, [[50, 51], [51, 50]]))
    assert merged["straggler"] is None and merged["causes"] == []


def test_without_ranks_the_longest_run_or_else_the_load_tells(tmp_path):
    def straggler(**odd):
        paths = [write(tmp_path / host, host,
                       **{**odd, **({} if host == "b" else {"seconds": 60, "busy": 0.5})})
                 for host in "abc"]
        return (found := report(*paths)["straggler"]) and (found["host"], found["figure"], found["likeliest"])

    assert straggler(seconds=80, header={"command": ["old"]}) == ("b", "run_seconds", False)
    assert straggler(seconds=80) is None
    assert straggler(busy=0.95) == ("b", "cpu_busy_ratio", True)


def test_a_wrong_clock_is_found_by_the_ranks_and_changes_no_duration(tmp_path):
    merged = report(mpi_job(tmp_path, [[50], [50], [50]], shift={2: -40}))
    assert "Clocks disagree: that of node2 is 40 s behind" in str(merged["notes"])
    assert (merged["seconds"], merged["hosts"][2]["clock_offset_seconds"]) == (60, -40)


@pytest.mark.parametrize("odd, said", [
    ({"start": T0 + 7200}, "Windows do not overlap: the recording of c lies 2h00m after"),
    ({"start": T0 + 20}, "Clocks or windows disagree: the recording of c starts and ends 20 s later"),
    ({"start": T0 + 20, "seconds": 40}, "Windows disagree: the recording of c starts 20 s later"),
    ({"seconds": 30}, "Windows disagree: the recording of c ends 30 s earlier"),
    ({"header": {"command": ["other"]}}, "The commands differ")])
def test_hosts_that_disagree_are_named(tmp_path, odd, said):
    paths = [write(tmp_path / host, host, **{"header": {"command": ["same"]}, **(odd if host == "c" else {})})
             for host in "abc"]
    assert said in str(report(*paths)["notes"])


def test_a_missing_a_damaged_and_a_repeated_file_are_said(tmp_path):
    mpi_job(tmp_path, [[50], [50], [50]])
    merged = report(tmp_path, tmp_path / "0.zst")
    assert len(merged["hosts"]) == 3 and "counts once" in str(merged["notes"])
    (tmp_path / "1.zst").write_text("junk\n")
    (tmp_path / "2.zst").write_bytes((tmp_path / "2.zst").read_bytes()[:5000])
    done = ctl("report", "--json", tmp_path)
    notes = str(json.loads(done.stdout)["notes"])
    assert done.returncode == 1 and "1.zst is not a recording" in done.stderr
    assert "1 of 3 files could not be used" in notes and "only 1 of 3 ranks" in notes
    assert "On node2: The recording is cut short" in notes


def test_released_recordings_open():
    for path in VERSION_1, ROOT / "tests/formats/recording-1/past-then-live.zst":
        assert report(path)["shared"] == stat(path)["shared"] != []


def test_wrong_use_is_explained(tmp_path):
    path = write(tmp_path / "a", "a")
    (tmp_path / "empty").mkdir()
    for args, status, message in [([], 2, "needs recordings"), ([tmp_path / "none"], 1, "cannot open"),
                                  ([tmp_path / "empty"], 1, "holds no file"),
                                  (["--html", path, path], 2, "is not overwritten"),
                                  (["--html", "/dev/full", path], 1, "cannot write")]:
        done = ctl("report", *args)
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert report(path)["hosts"][0]["host"] == "a"


@pytest.mark.parametrize("junk", [None, 7, "x", [None, 1, {"rank": "x", "calls": 3, "values": [{}]}],
                                  {"calls": [1]}])
def test_a_job_line_of_any_shape_is_survived(tmp_path, junk):
    keys = "start end job processes ranks mpi timelines notes command".split()
    paths = [write(tmp_path / key, key, seconds=3,
                   job={**job_of(seconds=3), "mpi": {}, key: junk}) for key in keys]
    inner = dict.fromkeys(["command", "estimates", "cpu_seconds", "kind", "pinned_cpus", "workload"], junk)
    paths.append(write(tmp_path / "inner", "inner", seconds=3, job=job_of(seconds=3, **inner)))
    assert ctl("report", "-o", "/dev/null", "--html", tmp_path / "page", *paths).returncode == 0
    for path in paths:
        assert ctl("stat", "-o", "/dev/null", "--html", tmp_path / "page", "--replay", path).returncode == 0


@pytest.mark.parametrize("packed", [False, True])
def test_many_long_recordings_are_thinned_evenly_and_keep_their_end_and_job(tmp_path, packed):
    """Files that are missing count towards the number among which the reading is divided."""
    noise = random.Random(1)
    padding = {"padding": [{"text": noise.randbytes(1500).hex(), "value": 1}]}
    text = encode_lines(lines_of("a", seconds=900, busy=lambda second: second / 900, metrics=padding,
                                 job={"job": job_of()["job"]}))
    (tmp_path / "a").write_bytes(pack(text, tmp_path) if packed else text)
    merged = json.loads(ctl("report", "--json", tmp_path / "a", *["/dev/null/none"] * 2000).stdout)
    (host,) = merged["hosts"]
    assert 0.03 < host["read_ratio"] < 0.15 and "samples was read" in str(merged["notes"])
    assert (host["seconds"], host["cpu_seconds"]) == (900, 120)
    assert host["cpu_busy_ratio"] == pytest.approx(0.5, abs=0.03)
    assert report(tmp_path / "a")["hosts"][0]["read_ratio"] == 1


def timelines(cpus):
    return {"timelines": [{"name": name, "start": T0, "step": 1, "values": values}
                          for name, values in (("job_cpu", cpus), ("job_wait", [0] * len(cpus)))]}


@pytest.mark.parametrize("figures, more, found", [
    ({}, timelines([1] * 30 + [8] * 30), ["serial"]),
    ({}, timelines([1] * 60), []),
    ({}, timelines([1] * 3 + [8] * 57), []),
    ({"remote_memory_ratio": 0.9, "remote_memory_bytes": 1e9}, {}, ["numa"]),
    ({"remote_memory_ratio": 0.5, "remote_memory_bytes": 1e9}, {}, []),
    ({"gpu_seconds": 3}, {}, ["gpu_idle"]),
    ({"gpu_seconds": 3, "gpu_wait_seconds": 50}, {}, []),
    ({"gpu_seconds": 55}, {}, []),
    ({"gpus_granted": True}, {}, ["gpu_idle"])])
def test_a_jobs_own_causes_and_their_harmless_twins(tmp_path, figures, more, found):
    path = write(tmp_path / "r", "a", job={**job_of(**figures), **more},
                 metrics={"gpu_busy_ratio": [{"gpu": "g", "value": 0.5}]})
    causes = stat(path)["causes"]
    assert [cause["kind"] for cause in causes] == found and all(cause["remedy"] for cause in causes)


COUNTERS = {"cpu_instructions_per_second": [{"socket": "0", "value": 8e9}],
            "dram_bytes_per_second": [{"socket": "0", "direction": "read", "value": 4e9}],
            "power_watts": [{"socket": "0", "domain": "package", "value": 100}]}


def test_shares_come_from_the_workload_or_else_from_the_machine(tmp_path):
    row = {"cgroup": "/j", "uid": 1, "name": "j[1]", "cpu_seconds_per_second": 0.5,
           "instructions_per_second": 6e9}
    job = stat(write(tmp_path / "r", "a", busy=1, metrics=COUNTERS, rows=lambda _: {"workloads": [row]},
                     job=job_of(cpu_seconds=30, workload="j[1]")))["job"]
    assert (job["instructions"], job["instructions_share_ratio"]) == (360e9, 0.75)
    assert (job["dram_bytes"], job["cpu_energy_joules"], job["dram_share_ratio"]) == (60e9, 1500, 0.25)
    assert job["estimates"] == ["dram_bytes", "cpu_energy_joules"] and job["gpu_energy_joules"] is None


def test_a_workload_is_found_in_history(tmp_path):
    def rows(second):
        row = {"cgroup": "/job_7", "uid": 1, "kind": "job", "name": "7", "cpu_seconds_per_second": 2,
               "wait_seconds_per_second": 0.1, "memory_peak_bytes": second << 20,
               "disk_read_bytes_per_second": 10}
        task = {"pid": 5, "uid": 1, "name": "solver", "workload": "7", "cpu_seconds_per_second": 2}
        return {"workloads": [row] * (301 <= second < 341), "tasks": [task] * (301 <= second < 341)}

    path = write(tmp_path / "r", "a", seconds=700, rows=rows)
    found = stat(path, "--workload", "7")
    assert (found["start"], found["seconds"]) == (T0 + 301, 40)
    assert [found["job"][key] for key in ("cpu_seconds", "wait_seconds", "disk_read_bytes",
                                          "peak_memory_bytes")] \
        == [80, 4, 400, 340 << 20]
    assert [(process["name"], process["cpu_seconds"]) for process in found["processes"]] == [("solver", 80)]
    assert report("--workload", "7", path)["job"]["cpu_seconds"] == 80
    done = ctl("stat", "--replay", path, "--workload", "nothing")
    assert done.returncode == 1 and "No workload" in done.stderr


def test_accelerators_fabrics_and_incidents_are_shown(tmp_path):
    gpu, port = {"gpu": "g"}, {"device": "mlx5_0", "port": "1"}
    metrics = {"gpu_pipe_active_ratio": [{**gpu, "pipe": "tensor", "value": 0.4},
                                         {**gpu, "pipe": "fp32", "value": 0.9}],
               "gpu_instance_busy_ratio": [{**gpu, "instance": "3", "value": 0.7}],
               "gpu_link_bytes_per_second": [{**gpu, "direction": way, "value": 1e9} for way in ("rx", "tx")],
               "npu_busy_ratio": [{"npu": "n", "value": 0.2}],
               "fabric_utilization_ratio": [{**port, "direction": "receive", "value": 0.3}],
               "fabric_bytes_per_second": [{**port, "direction": "receive", "value": 3e9}],
               "fabric_errors_per_second": [{**port, "kind": "symbol", "value": 2}],
               "fabric_transmit_waits_per_second": [{**port, "value": 0}]}
    incident = {"kind": "gpu_xid", "severity": "error", "device": "g", "detail": "XID 79", "time": T0 + 5.5,
                "last_time": T0 + 5.5, "count": 1}
    path = write(tmp_path / "r", "a", metrics=metrics,
                 rows=lambda second: {"incidents": [incident] * (second == 5)})
    shown = {row["name"]: (row.get("subject"), row["mean"]) for row in stat(path)["shared"]}
    assert shown.items() >= {"gpu_tensor": ("g", 0.4), "gpu_instance": ("g/3", 0.7), "gpu_link": ("g", 2e9),
                             "npu": ("n", 0.2), "fabric": ("mlx5_0/1", 3e9),
                             "fabric_errors": ("mlx5_0/1", 2)}.items()
    assert "fabric_waits" not in shown
    assert "XID 79" in output(ctl("stat", "--replay", path)).partition("Incidents")[2]
