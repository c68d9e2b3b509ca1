"""The dashboard in a real browser. Starting one is costly, so each test is a long visit."""
import re
import shutil
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
from harness import BUILD, wait_for
from web_browser import chromium
from web_server import serving

pytestmark = pytest.mark.release  # the page is the same in every build

LEFT, ESCAPE, SHIFT = "\ue012", "\ue00c", "\ue008"
TAG = "<img src=x>"
CPU_LANE = "[data-metrics=cpu_busy_ratio]"


def view(browser):
    return parse_qs(urlsplit(browser.driver.current_url).fragment)


def number(browser, key):
    return float(view(browser).get(key, ["nan"])[0])


def sees_charts_advance(browser):
    def picture():
        return browser.run("return arguments[0].toDataURL()", browser.find("#lanes canvas"))

    for _ in range(2):
        before = picture()
        wait_for(lambda: picture() != before, "the chart to move")


def zooms_by_dragging(browser):
    plot = browser.reveal("#lanes .plot")
    browser.actions().move_to_element(plot).click_and_hold().move_by_offset(60, 0).move_by_offset(
        (plot.size["width"] - 68) // 4 - 60, 0).release().perform()
    wait_for(lambda: number(browser, "end") > 0 and number(browser, "span") < 100, "the zoom")
    assert browser.find("#follow").get_attribute("aria-pressed") == "false"
    return number(browser, "span")


def restores_a_custom_view(browser, metric):
    browser.click("#pick")
    browser.find("#search").send_keys(metric)
    browser.click(f"#choices [value={metric}]")
    browser.click("#picked")
    wait_for(lambda: metric in view(browser).get("chart", []), "the link")
    titles, link = browser.texts("#lanes h3"), browser.driver.current_url
    browser.open(link)
    wait_for(lambda: browser.texts("#lanes h3") == titles, "the same charts")
    browser.reveal(f"[data-metrics={metric}]")  # only what is on screen is drawn
    browser.find(f"[data-metrics={metric}] canvas")
    assert browser.driver.current_url == link


def test_a_live_daemon(start_daemon, tmp_path):
    daemon = start_daemon(["system", "tasks"])
    shutil.copy(shutil.which("sleep"), tmp_path / TAG)
    with subprocess.Popen([tmp_path / TAG, "600"]) as named, \
            serving(daemon.ctl_argv("web")) as web, chromium() as browser:
        try:
            # A flat line looks the same as it moves. The page's own traffic is never flat.
            browser.open(f"{web.url}#span=60&chart=network_bytes_per_second;interface=lo&chart=cpu_busy_ratio"
                         f"&chart={TAG}")
            browser.wait_text(f"{CPU_LANE} .legend b", "%")
            sees_charts_advance(browser)
            browser.wait_text("#lanes .legend", "unknown metric")

            browser.click("#tasks th button")  # by name, which puts "<" near the top
            browser.wait_text("#tasks td bdi", TAG)
            assert browser.run("return document.querySelectorAll('main img').length") == 0
        finally:
            named.kill()

        with daemon.connect() as client:
            client.call("pause", sources=["system"], seconds=60)
            browser.wait_text(f"{CPU_LANE} .gap", "paused")
        assert browser.errors() == []

        daemon.stop()
        browser.wait_text("#problem", "Reconnecting")
        daemon.start()
        wait_for(lambda: browser.texts("#problem") == [""], "the page to reconnect")
        browser.wait_text(f"{CPU_LANE} .legend b", "%")
        assert all("503" in error for error in browser.errors())

        browser.click("#interval [value='0.1']")
        browser.wait_text("#day", "100 ms")
        wait_for(lambda: daemon.call("status")["daemon"]["period"] == 0.1, "faster sampling")
        sees_charts_advance(browser)
        assert zooms_by_dragging(browser) == pytest.approx(30 / 4, rel=0.05)
        restores_a_custom_view(browser, "memory_available_bytes")
        assert browser.errors() == []


def test_the_demo_recording():
    demo = [BUILD / "hwmonctl", "--replay", BUILD / "demo.hwrec"]
    with serving([*demo, "web"]) as web, chromium() as browser:
        browser.open(web.url)
        browser.wait_text("#origin", "simulated")
        sees_charts_advance(browser)
        for kind, count in {"socket": 2, "channel": 16, "link": 6, "stack": 4, "device": 3, "gpu": 1}.items():
            assert len(browser.texts(f".part.{kind}")) == count
        assert zooms_by_dragging(browser) == pytest.approx(300 / 4, rel=0.05)

        # By keyboard: the cursor, which the diagram and the process table follow, then pan and zoom.
        timeline, end = browser.find("#timeline"), number(browser, "end")
        timeline.send_keys(LEFT * 10)
        wait_for(lambda: number(browser, "cursor") == pytest.approx(end - 9.5, abs=0.01), "the cursor")
        second = int(number(browser, "cursor")) + 1
        browser.wait_text("#tasks-time", f":{(second - 1) % 60:02}")
        gpu = subprocess.check_output([*demo, "--at", str(second), "prometheus", "gpu_busy_ratio"], text=True)
        shown = float(browser.texts(".part.gpu b")[0].rstrip("%"))
        assert shown == pytest.approx(100 * float(gpu.split()[-1]), abs=0.51)
        timeline.send_keys(ESCAPE, SHIFT, LEFT)
        wait_for(lambda: number(browser, "end") < end and "cursor" not in view(browser), "the pan")

        browser.find(".part.gpu").send_keys(" ")
        browser.wait_text("#lanes h3", "gpu_eu_active_ratio")
        timeline.send_keys("-" * 4)
        browser.wait_text("#day", "steps of 2 s")
        wait_for(lambda: re.search("from .*% to .*%", browser.find(".legend div").get_attribute("title")),
                 "a band from minimum to maximum")
        restores_a_custom_view(browser, "dram_bytes_per_second")

        def background():
            return browser.run("return getComputedStyle(document.body).backgroundColor")

        before = background()
        browser.click("#theme")
        assert background() != before
        browser.resize(380, 800)
        wait_for(lambda: browser.run("return document.documentElement.scrollWidth") <= 380, "a narrow page")
        assert browser.errors() == []
