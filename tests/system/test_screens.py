"""top, stat and the web page read one analysis, so they agree about one recording."""
import csv
import io
import json
import re

import pytest
from client_support import ctl, encode_lines, output, result
from harness import BUILD
from terminal import Terminal, simulate
from web_browser import chromium
from web_server import serving

PCIE_3_X16 = 15.754e9
LEFT_OUT = {"what": "disks", "count": 372, "setting": "system.max_disks", "message": "372 disks are left out"}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A Gen4 card in a Gen3 slot takes 12 GB/s and gives 3. One of three interfaces is a real port."""
    path = simulate(tmp_path_factory.mktemp("screens") / "demo", 12)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    found = {line["type"]: line.get("result") for line in lines}
    stack = found["topology"]["stacks"][0]
    found["topology"]["pcie"][0]["max_speed"] = 8
    found["topology"]["interfaces"] = {"loopback": ["lo"], "stacked": ["bond0"], "virtual": []}
    found["status"]["sources"]["system"]["left_out"] = [LEFT_OUT]
    for metrics in (line["result"]["metrics"] for line in lines if line["type"] == "sample"):
        for entry in metrics["pcie_bytes_per_second"]:
            ours = (entry["socket"], entry["stack"]) == (stack["socket"], stack["stack"])
            entry["value"] = {"inbound_read": 12e9, "inbound_write": 3e9}.get(entry["direction"], 0) * ours
        metrics["network_bytes_per_second"] = [
            {"interface": name, "direction": direction, "value": rate}
            for name, rate in (("lo", 9e9), ("bond0", 2e6), ("eth0", 2e6))
            for direction in ("receive", "transmit")]
        metrics["gpu_busy_ratio"] = [{"gpu": f"0000:{n:02x}:00.0", "value": 0.1 + 0.89 * (n == 39)}
                                     for n in range(40)]
        metrics["load_average"] = [{"window": window, "value": value}
                                   for window, value in (("1m", 7.25), ("5m", 3.5), ("15m", 1.75))]
    path.write_bytes(encode_lines(lines))
    return path


@pytest.mark.quick
def test_stat(recording):
    summary = result(ctl("stat", "--json", "--replay", recording))
    stack = next(row for row in summary["shared"] if row["name"] == "pcie")
    assert stack["mean"] == 15e9 and stack["mean_ratio"] == pytest.approx(12e9 / PCIE_3_X16, rel=1e-3)
    assert sum(row["name"] == "gpu" for row in summary["shared"]) == 40
    assert "PCIe stack" in str(summary["findings"]) and "GPU 0000:27:00.0" in str(summary["findings"])
    assert "372 disks are left out." in summary["notes"]

    done = ctl("stat", "--csv", "--replay", recording)
    table = list(csv.DictReader(io.StringIO(output(done))))
    assert [float(row["mean"]) for row in table] == [row["mean"] for row in summary["shared"]]
    assert next(row for row in table if row["name"] == "pcie")["subject"] == "'" + stack["subject"]
    assert "372 disks" in done.stderr


def test_top(tmp_path, recording):
    with Terminal(tmp_path, [BUILD / "hwmonctl", "top", "--replay", recording], (260, 60)) as top:
        screen = top.wait(r"PCIe: stack \S+ at 76% of its capacity", "GPU: 0000:27:00.0 99% busy",
                          "372 disks left out", r"load 7\.25", r"2\.00? MB/s")
        assert not re.search(r"9\.0\d? GB/s|4\.00? MB/s", screen)


@pytest.mark.release
def test_the_page(recording):
    with serving([BUILD / "hwmonctl", "--replay", recording, "web"]) as web, chromium() as browser:
        browser.open(f"{web.url}#chart=network_bytes_per_second;by=direction")
        browser.wait_text(".part.stack.near-limit b", "76")
        browser.wait_text("#left-out", "372 disks are left out")
        browser.wait_text("#lanes .legend b", "MB/s")
        assert [float(text.split()[0]) for text in browser.texts("#lanes .legend b")] == [2, 2]
        assert browser.errors() == []
