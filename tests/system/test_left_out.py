"""Answers are whole on a large machine, and say what they lack where a cap bites."""
import collections

import pytest
from client_support import ctl, output, result
from fake_host import constant_host, write
from harness import find, wait_for


def interfaces(count):
    return "Inter-|\n face |\n" + "".join(f"vlan{n}: 9 9 0 0 0 0 0 0 9 9 0 0 0 0 0 0\n" for n in range(count))


def host_with(root, disk_count, interface_count):
    return write(constant_host(root), {
        "proc/diskstats": "".join(f"259 {n} nvme{n}n1 9 0 9 9 9 0 9 9 0 9 9\n" for n in range(disk_count)),
        "proc/net/dev": interfaces(interface_count)})


def lacks(answer):
    return {cap["what"]: (cap["count"], cap["setting"]) for cap in answer.get("left_out", [])}


@pytest.fixture
def capped(start_daemon, tmp_path):
    daemon = start_daemon(["system"], {"system.max_disks": 2, "system.max_interfaces": 3},
                          sysroot=host_with(tmp_path, 5, 10))
    wait_for(lambda: len(lacks(daemon.call("snapshot"))) == 2)
    return daemon


@pytest.mark.quick
def test_only_the_affected_answers_say_what_a_cap_left_out(capped):
    disks = {"disks": (3, "system.max_disks")}
    with capped.connect() as client:
        for method in ("snapshot", "history", "describe"):
            assert lacks(client.call(method)) == {**disks, "interfaces": (7, "system.max_interfaces")}
            assert lacks(client.call(method, metrics="disk_*{device=nvme4n1}")) == disks
            assert "left_out" not in client.call(method, metrics="memory_*")
        client.call("subscribe", metrics=["disk_busy_ratio", "memory_*"])
        assert client.sample()["left_out"] == [{
            "what": "disks", "count": 3, "setting": "system.max_disks", "metrics": ["disk_busy_ratio"],
            "message": "3 disks are left out; raise system.max_disks"}]
    assert "3 disks are left out" in capped.ctl("snapshot", "disk_busy_ratio").stderr


def test_history_remembers_a_cap_that_has_let_go(capped, tmp_path):
    with open(tmp_path / "proc/net/dev", "r+") as file:
        file.write(interfaces(2).ljust(len(interfaces(10)), "\n"))
    freed = wait_for(lambda: not lacks(now := capped.call("snapshot", metrics="network_*")) and now["time"])
    wait_for(lambda: capped.call("snapshot", metrics="-")["time"] > freed)
    assert lacks(capped.call("history", metrics="network_*"))["interfaces"][0] == 7
    assert not lacks(capped.call("history", metrics="network_*", since=freed))


@pytest.mark.release
def test_a_thousand_disks_and_five_thousand_interfaces_are_served_whole(start_daemon, tmp_path):
    daemon = start_daemon(["system"], sysroot=host_with(tmp_path / "host", 1000, 5000))
    wanted = {"disk_bytes_per_second": 2000, "network_bytes_per_second": 10000}

    def assert_whole(answer):
        assert {metric: len(find(answer, metric)) for metric in wanted} == wanted and not lacks(answer)

    for metric, count in wanted.items():
        wait_for(lambda: len(daemon.wait_values(metric)) == count)
    assert_whole(result(daemon.ctl("snapshot", "--json")))
    assert_whole(result(daemon.ctl("history", "--json", "--since", "20s")))
    for options in ([], ["--window", "2s"]):
        lines = output(daemon.ctl("prometheus", *options)).splitlines()
        counts = collections.Counter(line.partition("{")[0] for line in lines)
        assert (counts["hwmond_disk_bytes_total"], counts["hwmond_network_bytes_total"]) == (2000, 10000)
    output(daemon.ctl("record", "--duration", "1s", tmp_path / "f"))
    daemon.stop()
    assert_whole(result(ctl("snapshot", "--json", "--replay", tmp_path / "f")))
