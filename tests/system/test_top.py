"""hwmonctl top in tmux: on the simulated server, and on the real daemon."""
import json
import os
import re
import signal
import subprocess

import pytest

from client_support import ctl, encode_lines, result
from harness import BUILD, NOBODY, needs_root, wait_for
from terminal import Terminal, simulate

SIZES = [(40, 10), (80, 24), (200, 60)]
# For each view, what shows from each of those sizes on.
VIEWS = {
    "1": [[r"CPU +\d", r"DRAM +\d", r"Links +\d", r"PCIe +\d", r"GPU +\d", r"Power +\d", "solver|train"],
          ["Scheduler p99", "socket 0", "█"], ["IPC", "compute", "CGROUP"]],
    "2": [["CPUs 16 by load"], ["Each CPU", "GHz"], ["Socket 1", "physical"]],
    "3": [["Socket 0", "channel 0"], ["Socket 1", "upi 2 ▶ S1", "Simulated GPU"], ["%.*▶┤", "16 GT/s x4"]],
    "4": [["Simulated GPU", "ccs0"], ["EU active", "EU stall", "EU idle", "train.py"],
          ["OA counters ComputeBasic", "GtiWriteThroughput"]],
    "5": [["p99", "Who waits"], ["median", "Who is preempted", "AFFINITY"], ["wake-ups"]],
    "6": [["Processes", "wave_solver"], ["postgres", "WAIT%"], ["job_7341"]],
    "7": [["Workloads", "7341"], ["WAIT%", "postgresql"], ["IOSTALL%", "container"]],
    "8": [["Findings"], ["Evidence"], ["Not measured"]],
    "F1": [["Keys"], ["Quit"], ["Tier: monitor", "uncore +running"]],
}
HOSTILE = [b"zq\x1b[2J\x1b[31m", b"zq\r\n\t\x07\x08", b"zq\xff\xfe\xc3", "zq漢字漢字".encode(),
           "zq\u202e\u009be\u0301".encode(), b"zq%s%n%n"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("top") / "demo", 90)


def replay(directory, recording, *args, **options):
    return Terminal(directory, [BUILD / "hwmonctl", "top", "--replay", recording, *args], **options)


def clock(screen):
    hours, minutes, seconds = map(int, re.search(r"(\d\d):(\d\d):(\d\d)", screen).groups())
    return 3600 * hours + 60 * minutes + seconds


@pytest.fixture
def sleepers(tmp_path):
    """Starts an idle process under each given name."""
    processes = []

    def start(*names):
        for name in names:
            link = os.fsencode(tmp_path) + b"/" + name
            os.symlink(b"/bin/sleep", link)
            processes.append(subprocess.Popen(["sleep", "600"], executable=link))
        return processes
    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_each_view_fits_each_size_and_follows_resizes(tmp_path, recording):
    with replay(tmp_path, recording, "--at", "48s", size=SIZES[0]) as top:
        top.wait("SIMULATED")
        for index, size in enumerate(SIZES):
            top.resize(size)
            for key, shown in VIEWS.items():
                top.press(key)
                top.wait("SIMULATED", "monitor tier", *sum(shown[:index + 1], []), check=top.is_whole)
        top.resize((7, 3))
        top.press("1")
        top.resize(SIZES[1])
        top.wait("Scheduler p99", check=top.is_whole)


def test_history_shows_the_recorded_figures_and_the_bottleneck(tmp_path, recording):
    with replay(tmp_path, recording, "--at", "30s", size=(160, 48)) as top:
        top.wait("DRAM")
        top.press("Space")
        frozen = clock(top.wait("FROZEN"))
        top.press("[", "Left", "Left", "Right")
        top.wait("HISTORY", check=lambda screen: clock(screen) == frozen - 11)
        top.press(*["["] * 10)
        top.wait("10:00:01")
        top.press(*["]"] * 5)
        sample = result(ctl("snapshot", "--json", "--replay", recording, "--at", "2026-01-01T10:00:51Z"))
        traffic = sum(entry["value"] for entry in sample["metrics"]["dram_bytes_per_second"])
        share = sample["metrics"]["dram_utilization_ratio"][0]["value"]
        top.wait("10:00:51", f"DRAM {traffic / 1e9:.0f} GB/s", "◀ 38 s",
                 f"DRAM: socket 0 at {100 * share:.0f}% of its peak")
        top.press("-")
        top.wait("2 s steps", "◀ 76 s")
        top.press("+", "Space")
        top.wait("1 s steps", without="HISTORY", check=lambda screen: clock(screen) > clock("10:00:51"))


def test_graphs_are_full_in_the_first_frame(tmp_path, recording):
    with replay(tmp_path, recording, "--at", "10s") as top:
        lines = top.wait("Processes", check=top.is_whole).splitlines()
        assert re.match("│[▁-█]{24}││[▁-█]{25}│", lines[8])


def test_it_opens_on_the_findings_and_goes_to_their_moments(tmp_path):
    with replay(tmp_path, simulate(tmp_path / "long", 180), "--at", "5s", size=(140, 40)) as top:
        top.wait(r"\A.*\n.*\n╭ Findings", "The kernel killed convert in container thumbnailer", "╰.*━+.*▲")
        top.press("8")
        top.wait("Incidents 2", r"quota +─+━+─", "Try: +Raise the limit")
        top.press("Enter")
        top.wait("HISTORY", "10:02:45", "◀ 44 s ━+─+ ▲ 100%")
        top.press("p")
        top.wait("10:02:02", "Container api was held back", "─━+ ▲ 100%")
        top.press("n", "n")
        top.wait("10:02:45", "No later finding")


def test_a_workload_opens_into_its_processes_and_their_waits(tmp_path, recording):
    with replay(tmp_path, recording, "--at", "78s", "--view", "workloads", size=(120, 40)) as top:
        top.wait("Workloads")
        top.press("Space", "/", "postgres", "Enter")
        top.wait("1 matching", "postgresql.service +service", without="ci-build")
        top.press("Enter")
        top.wait("Processes 9 of postgresql.service", r"2232 postgres .* cc1plus in ci-build.service")
        top.press("Enter")
        top.wait("of process 2231", without=r"2232 postgres .* cc1plus")
        top.press("Escape")
        top.wait(r"2232 postgres .* cc1plus")
        top.press("Escape")
        top.wait(r"7341 +job")


def test_processes_are_sorted_filtered_and_grouped(tmp_path, recording):
    def first_row(pattern):
        return rf"NAME.*\n│ *{pattern}"

    with replay(tmp_path, recording, "--view", "processes", "--at", "30s", size=(120, 30)) as top:
        top.wait("▼CPU%")
        for keys, patterns, without in [
            (["Space", "M"], ["▼RSS", first_row(r"\d+ 1001 +wave_solver")], None),
            (["N"], [first_row("1 root +systemd")], None),
            (["t"], ["Process tree", r"└ postgres.*\n.* {3}└ postgres"], None),
            (["t", "I"], ["▲PID", first_row("51940")], None),
            (["/", "TRAIN", "Enter"], ["1 matching TRAIN", "train.py"], "postgres"),
            (["Enter"], ["Threads 6 of process 51002", "51502"], "postgres"),
            (["H", "M", "c"], ["Cgroups", first_row("4 .*job_7341.*164 GiB")], None),
            (["Enter"], ["Processes 4 matching"], "train.py"),
            (["k"], ["takes no signal"], None),
        ]:
            top.press(*keys)
            top.wait(*patterns, without=without)


def test_heat_map_has_a_cell_for_each_of_512_cpus(tmp_path):
    def cells(screen):
        return sum(map(len, re.findall(r"^\| (?:S\d|  ) +\d+ ([.1-9]+) +\|$", screen, re.MULTILINE)))

    with replay(tmp_path, simulate(tmp_path / "large", 3, cores=128), "--view", "cpus", "--ascii") as top:
        top.wait("512 by load", check=lambda screen: cells(screen) == 512)
        top.resize((40, 10))
        top.wait("max of 8 CPUs", check=lambda screen: cells(screen) == 64)


def test_missing_values_give_their_reason_and_absent_hardware_takes_no_room(tmp_path, recording):
    lines = [json.loads(line) for line in recording.read_text().splitlines()[:25]]
    for metrics in (line["result"]["metrics"] for line in lines if line["type"] == "sample"):
        for name in [name for name in metrics if name.startswith(("upi", "pcie"))]:
            del metrics[name]
        metrics["gpu_busy_ratio"][0].update(value=None, reason="asleep")
        metrics["dram_bytes_per_second"][0].update(value=None, reason="paused")
    (tmp_path / "gaps").write_bytes(encode_lines(lines))
    with replay(tmp_path, tmp_path / "gaps", size=(120, 40)) as top:
        top.wait("GPU - asleep", "DRAM - paused", without="Links|PCIe [0-9-]")
        top.press("Left")
        top.wait("HISTORY", "GPU - asleep", "DRAM - paused")


def test_deep_gpu_figures_npus_and_fabrics_have_their_places(tmp_path, recording):
    gpu, port = {"gpu": "0000:1a:00.0"}, {"device": "mlx5_0", "port": "1", "direction": "transmit"}
    lines = [json.loads(line) for line in recording.read_text().splitlines()[:25]]
    for metrics in (line["result"]["metrics"] for line in lines if line["type"] == "sample"):
        for name, labels, value in [
                ("gpu_pipe_active_ratio", {**gpu, "pipe": "tensor"}, 0.61),
                ("gpu_link_bytes_per_second", {**gpu, "direction": "tx"}, 42e9),
                ("gpu_instance_busy_ratio", {**gpu, "instance": "3"}, 0.27),
                ("gpu_xid_errors", {**gpu, "xid": "79"}, 2),
                ("npu_busy_ratio", {"npu": "0000:00:0b.0"}, 0.33),
                ("fabric_bytes_per_second", port, 24e9), ("fabric_utilization_ratio", port, 0.96)]:
            metrics[name] = [{**labels, "value": value}]
    (tmp_path / "node").write_bytes(encode_lines(lines))
    with replay(tmp_path, tmp_path / "node", size=(180, 70)) as top:
        top.wait("Fabric 24.0 GB/s", "NPU 33.0%", "fabric: port mlx5_0/1 at 96%", check=top.is_whole)
        top.press("4")
        top.wait("pipe tensor .*61.0%", "links tx .*42.0 GB/s", "3 busy .*27.0%", "XID errors +2", "NPU 33")
        top.press("3")
        top.wait("mlx5_0/1 .*24.0 GB/s")


@pytest.mark.parametrize("env, ascii_only, coloured", [({"LC_ALL": "C"}, True, True),
                                                       ({"NO_COLOR": "1"}, False, False)])
def test_plain_terminals(tmp_path, recording, env, ascii_only, coloured):
    with replay(tmp_path, recording, "--at", "48s", env=env) as top:
        top.wait("SIMULATED")
        for key, shown in VIEWS.items():
            top.press(key)
            screen = top.wait(*shown[0])
            assert screen.isascii() == ascii_only and "?" not in screen
            assert bool(re.search(r"\x1b\[(\d+;)*[34][0-8]", top.screen("-e"))) == coloured


@pytest.mark.parametrize("ending, status", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143),
                                            (signal.SIGUSR1, 138)])
def test_terminal_is_restored(tmp_path, recording, ending, status):
    with replay(tmp_path, recording) as top:
        top.wait("SIMULATED")
        assert top.variable("alternate_on") == "1"
        top.press(ending) if isinstance(ending, str) else os.kill(top.program(), ending)
        top.wait("modes restored", f"status {status}", without="SIMULATED")
        assert [top.variable(name) for name in ("alternate_on", "cursor_flag", "keypad_flag")] == list("010")


def test_wrong_use_is_explained(recording):
    for args, status, message in [
            (["--view", "disks"], 2, "'disks' is not"), (["--sort", "x"], 2, "'x' is not"),
            ([], 3, "is hwmond running"), (["--replay", recording], 1, "needs a terminal")]:
        done = ctl("top", *args)
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr


@needs_root
def test_hostile_names_a_restart_and_a_signal(tmp_path, start_daemon, sleepers):
    processes = sleepers(*HOSTILE, b"zqvictim")
    daemon = start_daemon(["system", "tasks"])
    names = [r"zq\?\[2J\?\[31m", r"zq\?{5}", "zq漢字漢字", "zq%s%n%n", "Processes 7 matching"]
    with Terminal(tmp_path, daemon.ctl_argv("top", "-v", "processes", "-F", "zq"), SIZES[2]) as top:
        for size in reversed(SIZES[1:]):
            top.resize(size)
            top.wait(*names, "admin tier", check=top.is_whole)
        daemon.stop()
        top.wait("RECONNECTING", *names)
        daemon.start()
        top.wait(*names, without="RECONNECTING", check=top.is_whole)
        top.resize(SIZES[0])
        top.press("/", "漢", "Enter")
        top.wait("Processes 1 matching", "zq漢字", check=top.is_whole)
        top.press("/", "BSpace", "victim", "Enter", "k")
        top.wait(f"Signal {processes[-1].pid}")
        top.press("t")
        wait_for(lambda: processes[-1].poll() == -signal.SIGTERM, "the signal")
        assert all(process.poll() is None for process in processes[:-1])


@needs_root
def test_public_tier_is_told_how_to_get_more(tmp_path, start_daemon):
    daemon = start_daemon(["system", "tasks"])
    with Terminal(tmp_path, daemon.ctl_argv("top", uid=NOBODY), (160, 48)) as top:
        screen = top.wait("public tier: join group", "yours only", "hwmonctl-top", r"CPU \d",
                          check=top.is_whole)
        assert not re.search("╭ (DRAM|GPU)|root", screen)
        top.press("6", "C")
        top.wait("hwmonctl --socket", without="root")
        top.press("a")
        top.wait("root")
        top.press("4")
        top.wait("gpu +disabled")
        top.press("F1")
        top.wait("usermod")


@needs_root
def test_in_a_pid_namespace_it_shows_its_own_processes_under_their_own_pids(tmp_path, start_daemon):
    daemon = start_daemon(["system", "tasks"])
    contained = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with Terminal(tmp_path, [*contained, *daemon.ctl_argv("top", uid=NOBODY)], (160, 48)) as top:
        top.wait("Processes 1 ", r"│ +1 nobody +hwmonctl-top", r"CPU \d", "Findings", check=top.is_whole)


@pytest.mark.slow
def test_a_silent_daemon_is_reported(tmp_path, start_daemon):
    daemon = start_daemon(["system"])
    with Terminal(tmp_path, daemon.ctl_argv("top", "--delay", "100ms")) as top:
        top.wait(r"CPU \d")
        top.press("Space")
        top.wait("FROZEN")
        server = daemon.children()["server"]
        os.kill(server, signal.SIGSTOP)
        try:
            top.wait("stopped sending")
        finally:
            os.kill(server, signal.SIGCONT)
        top.wait("FROZEN", without="stopped sending")


def test_the_demo_uses_the_daemons_metrics(start_daemon, recording):
    declared = start_daemon([]).call("describe")["metrics"]
    simulated = result(ctl("describe", "--json", "--replay", recording))["metrics"]
    keys = ("labels", "kind", "scope", "source", "unit", "sensitive")
    assert len(simulated) > 40
    assert {name: [metric[key] for key in keys] for name, metric in simulated.items()} == {
        name: [declared[name][key] for key in keys] for name in simulated}
