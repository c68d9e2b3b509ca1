"""The exporter, judged by promtool and by a real Prometheus on loopback."""
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from cgroup_machine import CgroupMachine
from fabric_machine import add_port, put
from harness import ROOT, wait_for
from web_server import serving

RULES = ROOT / "conf/prometheus/hwmond.rules.yml"


def tool(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:{ROOT}/build/prometheus/usr/bin") or \
        pytest.skip(f"needs {name}")


def check_metrics(text):
    argv = [tool("promtool"), "check", "metrics"]
    result = subprocess.run(argv, input=text, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def samples(text):
    return {series: float(value) for series, _, value in
            (line.rpartition(" ") for line in text.splitlines() if line[0] != "#")}


def exported_names(daemon):
    """Every name that some machine could export, with its type and labels."""
    return {"hwmond_" + (re.sub("_per_second$", "_total", name) if about["kind"] == "rate" else name): about
            for name, about in daemon.call("describe")["metrics"].items()}


def shipped_queries():
    dashboard = json.loads((ROOT / "conf/grafana/hwmond.json").read_text())
    return [target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
            for panel in dashboard["panels"] for target in panel.get("targets", [])] + \
        re.findall(r"expr: (.*)", RULES.read_text())


def test_counters_hold_what_happened_between_scrapes(start_daemon, tmp_path):
    def receive(count):
        with table.open("r+") as file:
            file.write(f' a"b\\c: {count:20}' + " 0" * 15 + "\n")

    table = tmp_path / "root/proc/net/dev"
    table.parent.mkdir(parents=True)
    table.touch()
    (tmp_path / "root/proc/meminfo").write_text("MemTotal: 1000000001 kB\n")
    receive(1000)
    daemon = start_daemon(["system"], {"sampling.period": "100ms"}, sysroot=tmp_path / "root")
    daemon.wait_values("network_bytes_per_second")
    receive(1000 + 123456789012)
    series = r'hwmond_network_bytes_total{interface="a\"b\\c",direction="receive"}'
    wait_for(lambda: samples(daemon.ctl("prometheus").stdout)[series], "the burst")
    wait_for(lambda: not any(entry["value"] for entry in daemon.wait_values("network_bytes_per_second")))

    text = daemon.ctl("prometheus", check=True).stdout
    found = samples(text)
    assert found[series] == pytest.approx(123456789012, abs=1)
    assert found["hwmond_memory_total_bytes"] == 1000000001 * 1024
    assert "memory_available" not in text  # unknown, so neither 0 nor NaN
    assert found['hwmond_source_state{source="system",state="running"}'] == 1
    assert found['hwmond_source_state{source="gpu",state="disabled"}'] == 1
    check_metrics(text)


def test_a_window_gives_the_mean_of_a_gauge(start_daemon, tmp_path):
    def available(kilobytes):
        with meminfo.open("r+") as file:
            file.write(f"MemAvailable: {kilobytes} kB\n")

    def mean():
        available(next(levels))
        found = samples(daemon.ctl("prometheus", "--window", "2s", "memory_available_bytes").stdout)
        return 1024000 < found.get("hwmond_memory_available_bytes", 0) < 9216000

    meminfo = tmp_path / "root/proc/meminfo"
    meminfo.parent.mkdir(parents=True)
    meminfo.touch()
    levels = iter([1000, 9000] * 1000)
    daemon = start_daemon(["system"], {"sampling.period": "100ms"}, sysroot=tmp_path / "root")
    wait_for(mean, "a value between the two that were ever sampled")


def test_a_textfile_is_replaced_whole_and_never_left_stale(start_daemon, tmp_path):
    daemon = start_daemon(["system", "tasks"])
    daemon.wait_values("tasks_processes")
    path = tmp_path / "hwmond.prom"
    path.write_text("old")
    with path.open() as old:
        daemon.ctl("prometheus", "--textfile", path, check=True, umask=0o022)
        assert old.read() == "old"
    assert samples(path.read_text())["hwmond_up"] == 1 and "pid=" not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o644

    text = daemon.ctl("prometheus", "--tasks", 3, "none", check=True).stdout
    assert text.count("hwmond_process_rss_bytes{") == 3
    result = daemon.ctl("prometheus", "--textfile", tmp_path / "missing/hwmond.prom")
    assert result.returncode == 1 and "No such file" in result.stderr
    daemon.stop()
    assert daemon.ctl("prometheus", "--textfile", path).returncode == 3
    assert samples(path.read_text()) == {"hwmond_up": 0}
    assert os.listdir(tmp_path) == ["hwmond.prom"]
    check_metrics(text)


def test_every_name_passes_promtool_and_the_shipped_queries_use_real_ones(start_daemon, tmp_path):
    CgroupMachine(tmp_path / "root")
    daemon = start_daemon(["workloads"], sysroot=tmp_path / "root")
    known = exported_names(daemon) | {
        f"hwmond_workload_{column}": {"kind": "gauge", "labels": ["kind", "name", "cgroup", "uid"]}
        for column in daemon.call("workloads")["workloads"][0]}
    types = {name: "counter" if about["kind"] == "rate" else "gauge" for name, about in known.items()}
    check_metrics("".join(f"# HELP {name} x\n# TYPE {name} {types[name]}\n{name} 1\n" for name in known))
    known |= {"hwmond_up": {"labels": []}, "hwmond_source_state": {"labels": ["source", "state"]},
              "hwmond_recent_incidents": {"labels": ["kind", "severity", "device", "workload"]}}
    for query in shipped_queries():
        labels = [label for name in re.findall(r"hwmond_\w+", query) for label in known[name]["labels"]]
        filtered, grouped = re.findall(r'(\w+)[=!]+~?"', query), re.findall(r"by \(instance, (\w+)\)", query)
        assert {*filtered, *grouped} <= {"instance", "job", *labels}, query


@contextlib.contextmanager
def prometheus(directory, targets):
    """Runs with the shipped settings, but for the targets and the interval. Yields a function for its API."""
    def ask(path, **params):
        url = f"http://{address}/api/v1/{path}?{urlencode(params)}"
        with build_opener(ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    def ready():
        assert process.poll() is None
        with contextlib.suppress(OSError):
            return ask("query", query="1")

    shipped = (RULES.parent / "prometheus.yml").read_text()
    (directory / "prometheus.yml").write_text("global: {evaluation_interval: 1s}\n" + shipped.replace(
        "15s", "500ms").replace("127.0.0.1:9947", "\n          - ".join(targets)))
    shutil.copy(RULES, directory)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    argv = [tool("prometheus"), f"--config.file={directory}/prometheus.yml",
            f"--storage.tsdb.path={directory}/data", f"--web.listen-address={address}"]
    with subprocess.Popen(argv) as process:
        try:
            wait_for(ready, "Prometheus")
            yield ask
        finally:
            process.kill()


@pytest.mark.release  # the next test runs the same server under the sanitizers
def test_prometheus_scrapes_two_daemons_and_runs_the_shipped_queries(start_daemon, tmp_path):
    daemons = [start_daemon(["system"]) for _ in range(2)]
    with contextlib.ExitStack() as stack:
        arguments = ["prometheus", "--listen", 0, "--window", "2s"]
        servers = [stack.enter_context(serving(daemon.ctl_argv(*arguments))) for daemon in daemons]
        ask = stack.enter_context(prometheus(tmp_path, [server.address for server in servers]))
        wait_for(lambda: len(ask("query", query='rate(hwmond_network_bytes_total{interface="lo"}[1m]) > 0')
                             ["result"]) == 4, "both daemons' counters")
        answers = {query: ask("query", query=query)["result"] for query in shipped_queries()}
        assert [len(result) for query, result in answers.items() if "memory_available" in query] == [2]

        def rules():
            return [rule for group in ask("rules")["groups"] for rule in group["rules"]]

        daemons[0].stop()
        wait_for(lambda: any(alert["labels"]["instance"] == servers[0].address for rule in rules()
                             if rule["name"] == "HwmondDown" for alert in rule["alerts"]), "the alert")
        wait_for(lambda: {rule["health"] for rule in rules()} == {"ok"}, "every rule to have run")


@pytest.mark.release
def test_prometheus_gets_a_bounded_number_of_workloads_and_their_alert(start_daemon, tmp_path):
    machine = CgroupMachine(tmp_path / "root")
    for number in range(100):
        machine.make(f"/system.slice/{number}.service", machine.process(), memory=1000 + number)
    for name in 'a"\\\x01', 'a"\\\x02':
        machine.make(f"/{name}", machine.process(), memory=5000)
    daemon = start_daemon(["workloads"], sysroot=machine.root)
    daemon.call("workloads")
    text = daemon.ctl("prometheus", "--workloads", 1000, "none", check=True).stdout
    assert text.count("hwmond_workload_memory_bytes{") == 102  # with one of the twins, and the others
    check_metrics(text)
    with serving(daemon.ctl_argv("prometheus", "--listen", 0, "--window", "2s", "--workloads",
                                 5)) as server, \
            prometheus(tmp_path, [server.address]) as ask:
        def value(query):
            return [float(entry["value"][1]) for entry in ask("query", query=query)["result"]]

        def alerts():
            machine.use("/system.slice/3.service", usage=1000, oom_kill=1)
            return any(alert["labels"]["alertname"] == "WorkloadOomKilled" and
                       alert["labels"]["name"] == "3.service" for alert in ask("alerts")["alerts"])

        wait_for(alerts, "the alert")
        assert value("count(hwmond_workload_cpu_seconds_per_second)") <= [6]
        assert value('hwmond_workload_memory_bytes{kind="others"}') > [95000]


@pytest.mark.release
def test_a_fabric_port_that_goes_down_raises_its_alerts(start_daemon, tmp_path):
    root = tmp_path / "root"
    port = add_port(root, "mlx5_0")
    add_port(root, "mlx5_1", state="1: DOWN")
    daemon = start_daemon(["fabric"], sysroot=root)
    daemon.wait_values("fabric_active_ratio")
    with serving(daemon.ctl_argv("prometheus", "--listen", 0)) as server, \
            prometheus(tmp_path, [server.address]) as ask:
        def alerts():
            return {(it["labels"]["alertname"], it["labels"]["device"]) for it in ask("alerts")["alerts"]}

        wait_for(lambda: ask("query", query="hwmond_fabric_active_ratio == 1")["result"], "a scrape")
        put(port, {"state": "1: DOWN", "counters/link_downed": 11})
        wait_for(lambda: alerts() == {("FabricPortDown", "mlx5_0"), ("LinkDownOrDegraded", "mlx5_0/1")},
                 "the alerts, and none for the port that was never up")


def test_the_listener_outlives_the_daemon(start_daemon):
    daemon = start_daemon([])
    with serving(daemon.ctl_argv("prometheus", "--listen", "127.0.0.1:0")) as server:
        def up():
            return samples(server.request("/metrics").read().decode())["hwmond_up"]

        assert up() == 1 and server.request("/").status == 404
        daemon.stop()
        assert up() == 0
        daemon.start()
        assert up() == 1
        assert "already in use" in daemon.ctl("prometheus", "--listen", server.address).stderr
    assert "admin tier" in server.errors
