"""hwmonctl why: each rule on a recording, and a real hog on this machine's kernel."""
import itertools
import os
import random
import resource
import shutil
import subprocess
import time

import pytest
from client_support import VERSION_1, ctl, output, result
from harness import NOBODY, needs_root, wait_for
from staging import BEGIN, END, T0, Staged

GIB = 1 << 30
GPU = "0000:03:00.0"
CAUSES = "cpu quota steal interrupts memory oom disk network dram upi pcie fabric gpu thermal power hardware"


@pytest.fixture
def stage(tmp_path):
    numbers = itertools.count()
    return lambda scene, **options: Staged(tmp_path / f"scene-{next(numbers)}", scene, **options)


def gist(finding):
    """Cause, culprit and victims."""
    culprit = finding["culprit"] or {}
    return (finding["cause"], culprit.get("name") or culprit.get("workload"),
            [victim.get("name") or victim["workload"] for victim in finding["victims"]])


def span(finding):
    return finding["since"] - T0, finding["until"] - T0


def share_a_cpu(s, victim="db.service", hog="backup.service", threads=4, name="gzip", **figures):
    """With fair shares, the hog's threads wait for the victim far longer than the victim waits for them."""
    db = s.process(victim, "postgres", 10, cpu=0.5 if s.during else 1, **figures)
    if s.during:
        gzip = s.process(hog, name, 20, cpu=0.5)
        s.wait(db, gzip, 0.5)
        s.wait(gzip, db, 0.5 * threads)
        s.wait(gzip, gzip, 0.5 * (threads - 1))


@pytest.mark.quick
def test_a_hog_in_another_service(stage):
    staged = stage(share_a_cpu)
    finding = staged.only()
    assert finding["culprit"] == {"workload": "backup.service", "pid": 20, "name": "gzip"}
    assert finding["victims"] == [{"workload": "db.service", "kind": "service", "lost_seconds": 10}]
    assert (finding["cause"], span(finding), finding["lost_seconds"]) == ("cpu", (BEGIN, END), 10)
    assert finding["evidence"][1] == {"metric": "wait_seconds_per_second", "workload": "db.service",
                                      "value": 0.5}
    text = output(staged.ctl("why"))
    assert "db.service waited 10 s for a CPU, all of it behind gzip in backup.service." in text
    assert "1. cpu: 10 s lost, 08:00:20 to 08:00:40" in text and finding["remedy"] in text


@pytest.mark.parametrize("threads, window", [(1, ()), (4, ("--since", f"@{T0 + 35}")), (4, ("--at", "25s"))])
def test_the_culprit_is_the_newcomer_or_the_greedier(stage, threads, window):
    staged = stage(lambda s: share_a_cpu(s, threads=threads))
    assert gist(staged.only(*window)) == ("cpu", "gzip", ["db.service"])


def test_a_wait_behind_many_is_not_mended_by_curbing_one(stage):
    def scene(s):
        db = s.process("db.service", "postgres", 10, cpu=0.5 if s.during else 1)
        for number in range(5 * s.during):
            s.wait(db, s.process(f"job{number}.service", "gzip", 20 + number, cpu=0.3), 0.1)

    finding = stage(scene).only("--workload", "db.service")
    assert "waited 10 s for a CPU, 2 s of it behind" in finding["summary"]
    assert "db.service CPUWeight=500" in finding["remedy"] and "job" not in finding["remedy"]


def test_a_report_on_a_workload_names_a_returning_neighbour_once(stage):
    def scene(s):
        s.during = 10 <= s.index < 30 or 50 <= s.index < 60 or 80 <= s.index < 86
        share_a_cpu(s)

    report = result(stage(scene, seconds=100).ctl("stat", "--json", "--workload", "db.service"))
    (cause,) = report["causes"]
    assert (cause["lost_seconds"], cause["repeats"], cause["repeats_lost_seconds"]) == (10, 2, 8)
    assert cause["summary"].endswith("in backup.service. That happened 2 more times, for another 8 s.")


def test_a_report_keeps_causes_apart_whose_culprits_are_not_known(stage):
    def scene(s):
        db = s.process("db.service", "postgres", 10, cpu=0.5)
        if 10 <= s.index < 30 or 50 <= s.index < 60:
            s.wait(db, {}, 0.5)

    report = result(stage(scene, seconds=100).ctl("stat", "--json", "--workload", "db.service"))
    assert [(one["culprit"], one["lost_seconds"]) for one in report["causes"]] == [(None, 10), (None, 5)]


def test_a_wait_that_was_seen_in_part_keeps_its_chief_culprit(stage):
    def scene(s):
        db = s.process("db.service", "postgres", 10, cpu=0.5, wait=0.3 * s.during)
        if s.during:
            s.wait(db, s.process("backup.service", "gzip", 20, cpu=0.5), 0.14)
            s.wait(db, s.process("cron.service", "find", 21, cpu=0.3), 0.06)

    assert "backup.service" in stage(scene).only("--workload", "db.service")["remedy"]


def test_a_finding_goes_on_past_the_clock_of_a_replay(stage):
    assert span(stage(share_a_cpu).only("--at", "30s", "--since", f"@{T0}", "--until", f"@{T0 + 60}")) == (
        BEGIN, END)


def test_a_light_newcomer_is_the_victim_of_an_old_hog(stage):
    def scene(s):
        hog = s.process("batch.service", "solver", 20, cpu=0.8 if s.during else 1)
        if s.during:
            web = s.process("web.service", "nginx", 10, cpu=0.2)
            s.wait(web, hog, 0.25)
            s.wait(hog, web, 0.3)
    assert gist(stage(scene).only()) == ("cpu", "solver", ["web.service"])


def test_a_question_about_one_workload_or_process(stage):
    def scene(s):
        share_a_cpu(s)
        s.process("calm.service", "calm", 30, cpu=0.1)
    staged = stage(scene)
    assert gist(staged.only("--workload", "db")) == ("cpu", "gzip", ["db.service"])
    assert gist(staged.only("--workload", "back*")) == ("cpu", "postgres", ["backup.service"])
    assert gist(staged.only("--pid", 10)) == ("cpu", "gzip", ["postgres"])
    assert staged.findings("--workload", "calm.service") == staged.findings("--pid", 30) == []
    assert "Nothing that is measured held process 30 back" in output(staged.ctl("why", "--pid", 30))


def test_a_slip_is_no_all_clear(stage):
    staged = stage(share_a_cpu)
    for args, message in [(["--workload", "bakup.service"], "did you mean 'backup.service'"),
                          (["--workload", "*.service"], "could mean"), (["--pid", 99], "No process 99")]:
        text = output(staged.ctl("why", *args))
        assert message in text and "Nothing is known of" in text
        assert message in staged.ctl("why", "--json", *args).stderr and staged.why(*args)["unseen"]
    for args in ["--pid", 1, "--workload", "x"], ["--workload", ""], ["--pid", "x"], ["db"], ["-s", "x"]:
        assert staged.ctl("why", *args).returncode == 2
    assert ctl("why").returncode == 3


@pytest.mark.parametrize("home", ["/", "session-3.scope", "sandbox"])
def test_programs_in_a_session_hold_each_other_back(stage, home):
    assert gist(stage(lambda s: share_a_cpu(s, home, home)).only()) == ("cpu", "gzip", ["postgres"])


def test_a_storm_of_short_processes(stage):
    def scene(s):
        db = s.process("db.service", "postgres", 10, cpu=0.5)
        if BEGIN <= s.index:
            storm = s.process("cron.service", "true", None, cpu=0.5, ended=100)
            s.wait(db, storm, 0.5)
            s.wait(storm, db, 0.5)
    finding = stage(scene).only("--since", f"@{T0 + 45}")
    assert finding["culprit"] == {"workload": "cron.service", "pid": None, "name": "true"}


@pytest.mark.parametrize("tables", [("tasks", "workloads"), ("tasks",)])
def test_without_waits_the_culprit_is_the_likeliest(stage, tables):
    finding = stage(share_a_cpu, tables=tables).only()
    assert gist(finding)[:2] == ("cpu", "gzip") and finding["culprit"]["likeliest"]
    assert "likeliest" in finding["summary"]


@pytest.mark.parametrize("tables", [("tasks", "workloads", "waits"), ("tasks", "workloads")])
def test_hidden_work_is_another_users(stage, tables):
    def scene(s):
        mine = s.process("web.service", "nginx", 10, cpu=0.4)
        if s.during:
            s.wait(mine, {}, 0.5)
            s.unseen = {"cpu_seconds_per_second": 1.6}
    finding = stage(scene, tables=tables).only()
    assert finding["culprit"] is None and "another user" in finding["summary"]


def build(s, home="build.service"):
    compiler = s.process(home, "cc1", None, cpu=1.8, ended=4)
    s.wait(compiler, compiler, 5)
    s.wait(s.process(home, "as", None, cpu=0.2, ended=4), compiler, 0.6)
    s.wait(s.process(home, "make", 1, cpu=0.1), compiler, 0.3)


def lone_gpu_and_disk(s):
    s.process("train.service", "python", 10, cpu=1, gpu=1)
    s.metric("gpu_busy_ratio", 1, gpu=GPU)
    s.process("copy.service", "cp", 20, write=5e8)
    s.process("journal.service", "journald", 30, write=2e4)
    s.workload("copy.service", io_stall_ratio=0.9)
    s.metric("disk_busy_ratio", 1, device="sda")


def two_gpus_with_a_job_each(s):
    for number in 0, 1:
        s.process(f"job{number}.service", "python", 10 + number, cpu=1, gpu=1 - 0.05 * number)
        s.workload(f"job{number}.service", gpus=f"0000:0{number}:00.0")
        s.metric("gpu_busy_ratio", 1 - 0.05 * number, gpu=f"0000:0{number}:00.0")


def a_partitioned_gpu(s):
    gpu_hog(s)
    for instance in "12":
        s.metric("gpu_instance_busy_ratio", 1, gpu=GPU, instance=instance)


def meek_filler(s):
    filler = s.process("boinc.service", "boinc", 10, cpu=0.1 if s.during else 1, nice=19)
    if s.during:
        s.wait(filler, s.process("db.service", "postgres", 20, cpu=0.9), 0.9)


def a_blip(s):
    s.during = s.index in (10, 30, 50)
    share_a_cpu(s)


@pytest.mark.parametrize("scene", [
    lambda s: s.process("db.service", "postgres", 10, cpu=0.01), build, lambda s: build(s, "session-1.scope"),
    lone_gpu_and_disk, two_gpus_with_a_job_each, a_partitioned_gpu, meek_filler, a_blip,
    lambda s: s.incident("pcie_error", "warning", device=GPU) if s.index == 5 else None])
def test_being_busy_is_no_fault(stage, scene):
    staged = stage(scene)
    assert staged.findings() == []
    assert output(staged.ctl("why")).startswith("Nothing that is measured held work back from 2027-01-15")


def test_threads_that_are_confined_beside_idle_cpus(stage):
    def scene(s):
        solver = s.process("solver.service", "solver", 10, cpu=1)
        s.wait(solver, solver, 3)
    finding = stage(scene).only("--workload", "solver")
    assert "behind its own threads while 1.0 CPUs were idle" in finding["summary"]


def capped(s):
    node = s.process("api.service", "node", 30, cpu=0.2)
    if s.during:
        s.workload("api.service", throttled_seconds_per_second=0.8, cpu_limit_seconds_per_second=0.2)
        s.wait(node, {}, 0.8, "quota")


def test_two_at_once_are_ranked_by_time_lost(stage):
    quota, cpu = stage(lambda s: (share_a_cpu(s), capped(s))).findings()
    assert (gist(quota), quota["lost_seconds"]) == (("quota", "node", ["api.service"]), 16)
    assert "its own CPU quota of 0.2 CPUs" in quota["summary"] and "CPUQuota" in quota["remedy"]
    assert (gist(cpu), cpu["lost_seconds"]) == (("cpu", "gzip", ["db.service"]), 10)


def test_an_incident_is_dated_amid_louder_harmless_waiting(stage):
    def scene(s):
        s.during = 201 <= s.index < 233
        share_a_cpu(s, threads=1)
        compiler = s.process("build.service", "cc1", 40, cpu=8)
        s.wait(compiler, compiler, random.Random(s.index).uniform(18, 22))
    assert span(stage(scene, seconds=300).only()) == (201, 233)


def test_many_incidents_stand_out_of_constant_waiting(stage):
    def scene(s):
        s.during = 20 <= s.index % 30 < 25
        share_a_cpu(s)
        compiler = s.process("build.service", "cc1", 40, cpu=1)
        s.wait(compiler, compiler, 0.5)
    assert sorted(map(span, stage(scene, seconds=450).findings())) == [(n, n + 5) for n in range(20, 450, 30)]


def test_repeats_are_findings_of_their_own_and_are_printed_as_one(stage):
    def scene(s):
        s.during = 15 <= s.index < 25 or 45 <= s.index < 51
        share_a_cpu(s)
    staged = stage(scene)
    assert list(map(span, staged.findings())) == [(15, 25), (45, 51)]
    assert "Also:     08:00:45 to 08:00:51, 3 s lost" in output(staged.ctl("why"))


def reclaim(s, stall=0.4):
    s.process("search.service", "java", 10, cpu=0.3, rss=GIB, read=4e7)
    if s.during:
        s.workload("search.service", memory_stall_ratio=stall, io_stall_ratio=0.5, memory_limit_bytes=GIB,
                   memory_limit_hits_per_second=900, memory_reclaimed_bytes_per_second=4e7)


def short_of_memory(s):
    s.process("db.service", "postgres", 10, cpu=0.3, rss=9 * GIB)
    s.workload("db.service", memory_stall_ratio=0.3 * s.during)
    s.process("import.service", "loader", 20, cpu=0.3, rss=6 * GIB * s.during)
    s.metric("memory_total_bytes", 16 * GIB)
    s.metric("memory_available_bytes", GIB // 8 if s.during else 6 * GIB)


def flood(s, victim="mail.service", flooder="dump.service"):
    s.process(victim, "imapd", 10, read=1e5 if s.during else 4e5)
    s.workload(victim, io_stall_ratio=0.6 if s.during else 0.04)
    s.metric("disk_busy_ratio", 1 if s.during else 0.04, device="sda")
    if s.during:
        s.process(flooder, "dd", 20, write=2e8)
        s.workload(flooder, io_stall_ratio=0.95)


def slow_disk(s):
    s.process("mail.service", "imapd", 10, read=1e4)
    s.workload("mail.service", io_stall_ratio=0.9 * s.during)
    s.metric("disk_latency_seconds", 0.4 if s.during else 0.001, device="sda", direction="read")
    s.metric("disk_bytes_per_second", 1e4, device="sda", direction="read")


def loaded(metric, value, *more, **labels):
    """A steady database, and a newcomer that comes with the load."""
    def scene(s):
        s.process("db.service", "postgres", 10, cpu=1)
        if s.during:
            s.process("stream.service", "triad", 20, cpu=0.9)
        s.metric(metric, value * s.during, **labels)
        for add in more:
            add(s)
    return scene


def traffic(metric, **labels):
    return lambda s: s.metric(metric, 9e10 * s.during, **labels)


def gpu_hog(s, victim="viewer.service", hog="train.service"):
    s.process(victim, "viewer", 10, gpu=0.15 if s.during else 0.3)
    s.metric("gpu_busy_ratio", 1 if s.during else 0.3, gpu=GPU)
    if s.during:
        s.process(hog, "python", 20, gpu=0.85)


def slowed_gpu(cause, hertz=1e9):
    def scene(s):
        s.process("train.service", "python", 20, gpu=1)
        s.metric("gpu_throttled_ratio", int(s.during), gpu=GPU, cause=cause)
        for name, value in (("busy_ratio", 1), ("frequency_limit_hertz", 2e9),
                            ("frequency_hertz", hertz if s.during else 2e9)):
            s.metric(f"gpu_{name}", value, gpu=GPU)
    return scene


def hot_cpus(s):
    s.process("db.service", "postgres", 10, cpu=1)
    s.metric("cpu_thermal_throttled_seconds_per_second", (END - BEGIN) * (s.index == END), socket="0")
    if s.index == BEGIN:
        s.incident("thermal_throttle", "warning", device="socket 0")


BOTH = ["db.service", "stream.service"]
PORT = {"device": "mlx5_0", "port": "1"}


@pytest.mark.parametrize("scene, expected, words", [
    (reclaim, ("memory", "java", ["search.service"]), "at its own memory limit"),
    (lambda s: reclaim(s, 0.03), ("memory", "java", ["search.service"]), "stalled for 10 s"),
    (short_of_memory, ("memory", "loader", ["db.service"]), "likeliest"),
    (flood, ("disk", "dd", ["mail.service"]), "is dd in dump.service, which moved 200 MB/s"),
    (lambda s: flood(s, "/", "/"), ("disk", "dd", ["imapd"]), "likeliest"),
    (slow_disk, ("disk", None, ["mail.service"]), "slow to answer"),
    (loaded("dram_utilization_ratio", 0.9, traffic("dram_bytes_per_second", socket="0", direction="read"),
            socket="0"), ("dram", "triad", ["db.service"]), "likeliest"),
    (loaded("upi_utilization_ratio", 0.9, socket="0", link="1"), ("upi", "triad", ["db.service"]),
     "likeliest"),
    (loaded("pcie_utilization_ratio", 0.9, socket="0", stack="2", direction="to_device"),
     ("pcie", None, []), "stack 0/2"),
    (loaded("fabric_utilization_ratio", 0.95, **PORT, direction="transmit"), ("fabric", None, []),
     "mlx5_0/1"),
    (loaded("fabric_congestion_notices_per_second", 900, **PORT, direction="transmit"),
     ("fabric", None, []), "slow down"),
    (loaded("cpu_mode_ratio", 0.4, cpu="0", mode="steal"), ("steal", None, BOTH), "hypervisor took 8"),
    (loaded("cpu_mode_ratio", 0.7, cpu="1", mode="softirq"), ("interrupts", None, BOTH), "70% of CPU 1"),
    (loaded("network_drops_per_second", 500,
            lambda s: s.metric("network_packets_per_second", 9500, interface="eth0", direction="receive"),
            interface="eth0"), ("network", None, []), "eth0 lost 500 packets a second, 5.0%"),
    (gpu_hog, ("gpu", "python", ["viewer.service"]), "likeliest"),
    (lambda s: gpu_hog(s, "session-1.scope", "session-1.scope"), ("gpu", "python", ["viewer"]), GPU),
    (slowed_gpu("thermal"), ("thermal", None, ["train.service"]), "too hot"),
    (slowed_gpu("power"), ("power", None, ["train.service"]), "50% below"),
    (hot_cpus, ("thermal", None, ["db.service"]), "socket 0 were too hot"),
])
def test_each_cause(stage, scene, expected, words):
    report = stage(scene).why()
    (finding,) = report["findings"]
    assert gist(finding) == expected and words in finding["summary"]
    assert span(finding) == (BEGIN, END) and finding["evidence"] and finding["remedy"]
    assert expected[0] not in report["not_measured"]


def test_a_gpu_near_its_full_clock_and_a_guessed_dram_peak_are_not_blamed(stage):
    assert stage(slowed_gpu("power", 1.9e9)).findings() == []
    report = stage(lambda s: s.metric("dram_utilization_ratio", 1, estimate=True, socket="0")).why()
    assert report["findings"] == [] and "dram" in report["not_measured"] and "dram_peak" in report["notes"][0]


@pytest.mark.parametrize("tables", [("tasks", "workloads", "incidents"), ("tasks", "workloads")])
def test_a_kill_comes_before_any_delay(stage, tables):
    def scene(s):
        share_a_cpu(s)
        s.workload("leaky.service", memory_limit_bytes=GIB, memory_limit_hits_per_second=5,
                   oom_kills=int(s.index == 44))
        if s.index == 44:
            s.incident("oom_kill", workload="leaky.service", name="leak", pid=7,
                       detail="at a cgroup's memory limit")
    staged = stage(scene, tables=tables)
    kill, delay = staged.findings()
    assert (kill["cause"], kill["culprit"]["workload"], span(kill)) == ("oom", "leaky.service", (44, 45))
    assert "at its memory limit of 1.00 GiB" in kill["summary"] and delay["cause"] == "cpu"
    assert staged.only("--workload", "db")["cause"] == "cpu"


def test_a_kill_for_the_machine_blames_what_grew(stage):
    def scene(s):
        s.process("db.service", "postgres", 10, rss=9 * GIB)
        s.process("import.service", "loader", 20, rss=6 * GIB * (s.index > 27))
        s.metric("memory_total_bytes", 16 * GIB)
        if s.index == 30:
            s.incident("oom_kill", workload="db.service", name="postgres", pid=10,
                       detail="the machine ran out of memory")
    assert gist(stage(scene).only()) == ("oom", "loader", ["postgres"])


def test_a_gpu_reset_hits_its_users(stage):
    def scene(s):
        s.process("train.service", "python", 20, gpu=0.5)
        s.process("db.service", "postgres", 10, cpu=1)
        if s.index == 30:
            s.incident("gpu_reset", device=GPU, detail="after a hang")
    finding = stage(scene).only()
    assert gist(finding) == ("hardware", None, ["train.service"])
    assert finding["summary"] == f"GPU {GPU} was reset: after a hang."


def test_what_was_not_measured_is_named(stage):
    assert stage(lambda s: None).why()["not_measured"] == [
        cause for cause in CAUSES.split() if cause not in ("cpu", "quota", "memory", "disk")]
    assert "oom" in result(ctl("why", "--json", "--replay", VERSION_1))["not_measured"]
    assert "Nothing was recorded" in output(stage(build).ctl("why", "--since", "3h", "--until", "2h"))


def test_names_stay_text_and_out_of_commands(stage):
    unit = "x; rm -rf ~ \x1b[2J%s%n.service"
    staged = stage(lambda s: share_a_cpu(s, hog=unit, name="\x1b[31m\n"))
    finding, text = staged.only(), output(staged.ctl("why"))
    assert finding["culprit"]["workload"] == unit and "systemctl" not in finding["remedy"]
    assert "\x1b" not in text and "?[31m? in x; rm" in text


@needs_root
def test_a_real_hog_after_a_restart(start_daemon, tmp_path):
    """Whatever else this machine runs, the victim waits most behind the hogs on its CPU."""
    def spin(name, nice=0, **options):
        def place():
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
            os.nice(nice)
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))  # in case the test is killed

        if not (daemon.directory / name).exists():
            shutil.copy("/bin/sh", daemon.directory / name)
        return subprocess.Popen([daemon.directory / name, "-c", "while :; do :; done"], **options,
                                preexec_fn=place, start_new_session=True)

    daemon = start_daemon(["system", "sched", "tasks", "workloads"],
                          {"history.directory": tmp_path / "state"})
    daemon.wait_state("tasks")
    processes = [spin("whyvictim", user=NOBODY)]
    try:
        time.sleep(2)
        began = time.time()
        for _ in range(4):
            processes.append(spin("whyhog", nice=-5))
        time.sleep(5)
    finally:
        ended = time.time()
        for process in processes:
            process.kill()
            process.wait()
    wait_for(lambda: daemon.call("snapshot")["time"] > ended + 1, "the last second")
    daemon.stop()
    daemon.start()
    question = ["why", "--json", "--pid", processes[0].pid]
    first = result(daemon.ctl(*question))["findings"][0]
    assert gist(first) == ("cpu", "whyhog", ["whyvictim"])
    assert first["since"] <= began + 2 and ended - 2 <= first["until"] <= ended + 2
    public = daemon.ctl(*question, uid=NOBODY)
    assert result(public)["findings"][0]["cause"] == "cpu" and "whyhog" not in public.stdout
