"""hwmonctl against the real daemon."""
import os
import signal
import subprocess
import sys

import pytest
from client_support import ctl, of_type, output, read_recording, result, results
from harness import BUILD, NOBODY, PATIENCE, ROOT, Daemon, find, needs_root, parse_strictly, wait_for
from sched_support import needs_tracing

FAST = {"sampling.period": "100ms"}


@pytest.fixture(scope="module")
def daemon():
    shared = Daemon(("system", "tasks"), FAST)
    try:
        shared.start().wait_values("cpu_busy_ratio")
        yield shared
    finally:
        shared.finish()


@pytest.fixture
def spawn():
    started = []

    def start(daemon, *args, **options):
        started.append(subprocess.Popen(daemon.ctl_argv(*args), text=True, **options))
        return started[-1]
    yield start
    for process in started:
        process.kill()
        process.communicate()


def count_samples(path):
    done = ctl("--replay", path, "watch", "--json", "memory_total_bytes")
    return len(done.stdout.splitlines())


@pytest.mark.quick
def test_each_verb_prints_a_table_and_json(daemon):
    def table(*args):
        return output(daemon.ctl(*args)).split()

    assert {"cpu_busy_ratio", "cpu=0"} <= set(table("snapshot"))
    assert "memory_total_bytes" in table("watch", "-n1", "-i", "100ms", "memory_total_bytes")
    assert {"MEAN", "cpu_busy_ratio"} <= set(table("history", "--since", "10s"))
    assert "SOCKET" in table("topology")
    assert "dram_bytes_per_second" in table("describe")
    assert result(daemon.ctl("describe", "--json", "cpu_b*")) == daemon.call("describe", metrics="cpu_b*")
    for params in ('{"metrics":"mem*"}', "metrics=mem*", 'metrics=["mem*"]'):
        assert result(daemon.ctl("call", "describe", params)) == daemon.call("describe", metrics="mem*")
    wait_for(lambda: str(os.getpid()) in table("tasks", "--pid", os.getpid()), "this process to be listed")
    samples = results(daemon.ctl("watch", "--json", "-n3", "-i", "100ms", "cpu_busy_ratio"))
    assert len({sample["time"] for sample in samples}) == 3


@needs_root
def test_an_ordinary_user_reads_and_may_not_control(daemon):
    assert result(daemon.ctl("snapshot", "--json", uid=NOBODY))["tier"] == "public"
    assert daemon.ctl("pause", "true", uid=NOBODY).returncode == 4
    assert daemon.ctl("record", "--events", "-", uid=NOBODY).returncode == 4
    wait_for(lambda: daemon.ctl("history", uid=NOBODY).returncode == 0, "a whole second")
    trace = daemon.ctl("trace", uid=NOBODY)
    assert "C" in {event["ph"] for event in parse_strictly(output(trace).encode())["traceEvents"]}
    assert "no single switches" in trace.stderr


def assert_replay_equals_live(daemon, path, *flags):
    replayed = result(ctl("--replay", path, "history", "--json", *flags))
    until = replayed["start"] + replayed["count"] * replayed["step"]
    live = result(daemon.ctl("history", "--json", "--since", f"{replayed['start']:.3f}", "--until",
                             f"{until:.3f}", "--step", replayed["step"], *flags))
    assert any(find(live, "memory_available_bytes")[0]["values"])
    assert replayed["metrics"] == live["metrics"] and replayed == live


def test_a_past_window_replays_as_the_live_history(start_daemon, tmp_path):
    daemon = start_daemon(("system",), FAST)
    daemon.wait_values("cpu_busy_ratio")
    output(daemon.ctl("pause", "--sources", "system", "--duration", "300ms"))
    wait_for(lambda: daemon.call("history", metrics="-", step=1)["count"] >= 2, "two whole seconds")
    for step in ("100ms", "1s"):
        output(daemon.ctl("record", tmp_path / step, "--since", "15s", "--interval", step))
        assert_replay_equals_live(daemon, tmp_path / step, "--extremes")
    assert '"reason":"paused"' in output(ctl("--replay", tmp_path / "100ms", "history", "--json"))


@needs_root
@pytest.mark.slow
def test_the_public_tiers_coarser_series_replay_as_they_were_served(start_daemon, tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    root.chmod(0o755)
    zone = root / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, text in {"name": "package-0", "energy_uj": "5", "max_energy_range_uj": "262143328850"}.items():
        (zone / name).write_text(text + "\n")
    daemon = start_daemon(("power",), sysroot=root)
    with daemon.public() as client:
        def measured():
            entries = find(client.call("history", metrics="power_watts"), "power_watts")
            return entries and entries[0]["values"][-1] is not None
        wait_for(measured, "a 10 s mean")
        recording = subprocess.check_output(daemon.ctl_argv("record", "-", "--since", "45s", uid=NOBODY))
        (root / "f").write_bytes(recording)
        replayed = result(ctl("--replay", root / "f", "history", "--json", "--extremes", "power_watts"))
        live = client.call("history", metrics="power_watts", extremes=True, since=replayed["start"],
                           until=replayed["start"] + replayed["count"])
    assert find(replayed, "power_watts")[0]["step"] == 10 and replayed == live


@pytest.mark.release
def test_a_live_run_replays_as_the_live_history(daemon, tmp_path):
    done = daemon.ctl("record", tmp_path / "f", "--duration", "1s", "--interval", "100ms", "--threads")
    assert done.returncode == 0 and "recording:" in done.stderr and "saved" in done.stderr
    lines = read_recording(tmp_path / "f")
    assert {line["type"] for line in lines} == {
        "header", "hello", "describe", "topology", "status", "sample", "tasks", "incidents", "end"}
    assert "tid" in result(ctl("--replay", tmp_path / "f", "tasks", "--threads", "--json"))["tasks"][0]
    assert_replay_equals_live(daemon, tmp_path / "f")


def test_a_command_is_recorded_to_its_end_and_gives_its_status(daemon, tmp_path):
    script = "sleep 0.3; date +%s.%N; exit 5"
    done = daemon.ctl("record", "-i", "100ms", tmp_path / "f", "--", "sh", "-c", script)
    lines = read_recording(tmp_path / "f")
    assert done.returncode == 5 and lines[0]["command"] == ["sh", "-c", script]
    assert of_type(lines, "sample")[-1]["time"] >= float(done.stdout) and lines[-1]["type"] == "end"
    assert daemon.ctl("record", tmp_path / "g", "--", "/no/such/program").returncode == 127
    assert not (tmp_path / "g").exists()


def test_a_trigger_saves_before_and_after(daemon, tmp_path):
    output(daemon.ctl("record", tmp_path / "f", "-i", "100ms", "--before", "500ms", "--after", "300ms",
                      "--when", "memory_total_bytes > 1MiB for 500ms"))
    lines = read_recording(tmp_path / "f")
    tenths = [round((each["time"] - lines[0]["trigger"]["time"]) * 10) for each in of_type(lines, "sample")]
    assert tenths[:5] == [-4, -3, -2, -1, 0] and tenths[-1] >= 3 and tenths == sorted(set(tenths))
    assert "cpu_busy_ratio" in of_type(lines, "sample")[0]["metrics"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_recording_opens(daemon, spawn, tmp_path, how):
    recorder = spawn(daemon, "record", "-q", "-i", "100ms", tmp_path / "f")
    seen = wait_for(lambda: count_samples(tmp_path / "f"), "a sample")
    recorder.send_signal(how)
    assert recorder.wait(PATIENCE) == (0 if how == signal.SIGTERM else -how)
    assert count_samples(tmp_path / "f") >= seen
    assert ("cut short" in ctl("--replay", tmp_path / "f", "snapshot").stderr) == (how == signal.SIGKILL)


def test_watch_record_and_pause_outlast_a_restart(start_daemon, spawn, tmp_path):
    daemon = start_daemon(("system", "tasks"), FAST)
    watch = spawn(daemon, "watch", "--json", "-i", "100ms", "memory_total_bytes", stdout=subprocess.PIPE)
    spawn(daemon, "record", "-q", "-i", "100ms", tmp_path / "f")
    spawn(daemon, "pause", "--sources", "tasks")
    daemon.wait_state("tasks", "paused")
    wait_for(lambda: count_samples(tmp_path / "f"), "a sample")
    watch.stdout.readline()
    daemon.stop()
    before = count_samples(tmp_path / "f")
    started = daemon.start().call("hello")["started"]
    daemon.wait_state("tasks", "paused")
    wait_for(lambda: count_samples(tmp_path / "f") > before + 1, "the recording to go on")
    wait_for(lambda: parse_strictly(watch.stdout.readline().encode())["time"] > started + 1, "a new sample")


def test_pause_lasts_as_long_as_its_command(start_daemon, spawn):
    daemon = start_daemon(("system",), FAST)
    status = result(daemon.ctl("pause", "-s", "system", "--", *daemon.ctl_argv("call", "status")))
    assert status["sources"]["system"]["state"] == "paused"
    daemon.wait_state("system")
    assert daemon.ctl("pause", "-s", "system", "sh", "-c", "kill -9 $$").returncode == 137

    for how, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        pause = spawn(daemon, "pause", "-s", "system", "--", "sh", "-c", "echo; exec cat",
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        pause.stdout.readline()
        assert daemon.state("system")["state"] == "paused"
        pause.send_signal(how)
        assert pause.wait(PATIENCE) == status
        daemon.wait_state("system")


PING_PONG = """
import os
there, back = os.pipe(), os.pipe()
def player(first, source, sink):
    if (pid := os.fork()) == 0:
        with open("/proc/self/comm", "w") as comm:
            comm.write("ping" if first else "pong")
        for _ in range(500):
            first and os.write(sink, b"x")
            os.read(source, 1)
            first or os.write(sink, b"x")
        os._exit(0)
    return pid
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for pid in [player(True, back[0], there[1]), player(False, there[0], back[1])]:
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    # A zombie has one switch to go. This file says "running" until it has left the CPU.
    while open(f"/proc/{pid}/syscall").read().startswith("running"):
        os.sched_yield()
    usage = os.wait4(pid, 0)[2]
    print(pid, usage.ru_nvcsw + usage.ru_nivcsw)
"""


@needs_tracing
@pytest.mark.alone
def test_a_ping_pong_appears_with_exactly_its_switches(start_daemon, tmp_path):
    daemon = start_daemon(("sched",), {**FAST, "sched.overhead_budget": "off"})
    daemon.wait_state("sched")
    daemon.wait_values("sched_switches_per_second")
    done = daemon.ctl("trace", tmp_path / "trace.json", "--", sys.executable, "-c", PING_PONG)
    counted = dict(map(int, line.split()) for line in output(done).splitlines())
    events = parse_strictly((tmp_path / "trace.json").read_bytes())["traceEvents"]
    slices = [event for event in events if event.get("cat") == "switch"]

    assert min(counted.values()) >= 500
    assert {pid: sum(each["args"]["tid"] == pid for each in slices) for pid in counted} == counted
    assert {"ping", "pong"} <= {each["name"] for each in slices}
    assert any(event["name"].startswith("sched_switches_per_second{") for event in events)
    for track in {each["tid"] for each in slices}:
        edges = [(round(each["ts"] * 1000), round(each["dur"] * 1000))
                 for each in slices if each["tid"] == track]
        assert all(start + length <= after for (start, length), (after, _) in zip(edges, edges[1:]))


@pytest.mark.alone
def test_run_private_prints_a_snapshot_and_cleans_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    done = subprocess.run([ROOT / "client/run-private", BUILD], capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, timeout=PATIENCE,
                          env={**os.environ, "TMPDIR": str(folder), "HWMOND_SUDO": "no"})
    assert "cpu_busy_ratio" in output(done)
    assert list(folder.iterdir()) == []
    assert str(folder) not in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
