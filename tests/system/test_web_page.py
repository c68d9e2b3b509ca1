"""The dashboard in a real browser. Starting one is costly, so all tests share it."""
import calendar
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from urllib.parse import quote

import pytest
import web_recording
from harness import BUILD, find, wait_for
from test_history_after_crash import plant_minutes
from web_browser import chromium
from web_recording import PROCESS, SECONDS, START, WORKLOAD, clock
from web_server import serving

pytestmark = pytest.mark.release  # the page is the same in every build

LEFT, ESCAPE, SHIFT = "\ue012", "\ue00c", "\ue008"
TAG = "<img src=x>"
CPU_LANE = "[data-metrics=cpu_busy_ratio]"
CLOCK = "sched_wait_seconds_per_second"
DEMO = [BUILD / "hwmonctl", "--replay", BUILD / "demo.hwrec"]


@pytest.fixture(scope="module")
def shared_browser():
    with chromium() as one:
        yield one


@pytest.fixture
def browser(shared_browser):
    shared_browser.resize(1280, 720)
    shared_browser.errors()
    yield shared_browser
    shared_browser.driver.get("about:blank")
    assert [error for error in shared_browser.errors() if "Failed to load resource" not in error] == []


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return web_recording.write(tmp_path_factory.mktemp("web") / "clock.hwrec")


@pytest.fixture(scope="module")
def replay(recording):
    with serving([BUILD / "hwmonctl", "--replay", recording, "web"]) as web:
        yield web.url


@pytest.fixture(scope="module")
def demo():
    with serving([*DEMO, "web"]) as web:
        yield web.url


def lane(position):
    return f"#lanes .lane:nth-child({position})"


def hms(moment):
    return time.strftime("%H:%M:%S", time.gmtime(moment))


def shown_step(browser, near):
    """The start and end of the step that the axis names."""
    midnight = calendar.timegm((*time.gmtime(near)[:3], 0, 0, 0))
    times = [midnight + 3600 * int(h) + 60 * int(m) + int(s)
             for h, m, s in re.findall(r"(\d\d):(\d\d):(\d\d)", browser.texts(".tick.now")[0])]
    times = [one + 86400 * round((near - one) / 86400) for one in times]
    return times if len(times) == 2 else [times[0] - 1, times[0]]


def sees_charts_advance(browser):
    def picture():
        return browser.run("return arguments[0].toDataURL()", browser.find("#lanes canvas"))

    for _ in range(2):
        before = picture()
        wait_for(lambda: picture() != before, "the chart to move")


def zooms_by_dragging(browser):
    wait_for(lambda: browser.texts("#verdict") != ["Looking…"], "the findings, which move the charts")
    plot = browser.reveal("#lanes .plot")
    browser.actions().move_to_element(plot).click_and_hold().move_by_offset(60, 0).move_by_offset(
        (plot.size["width"] - 68) // 4 - 60, 0).release().perform()
    wait_for(lambda: browser.number("end") > 0 and browser.number("span") < 100, "the zoom")
    assert browser.find("#follow").get_attribute("aria-pressed") == "false"
    return browser.number("span")


def restores_a_custom_view(browser, metric):
    browser.click("#pick")
    browser.find("#search").send_keys(metric)
    browser.click(f"#choices [value={metric}]")
    browser.click("#picked")
    wait_for(lambda: metric in browser.view().get("chart", []), "the link")
    titles, link = browser.texts("#lanes h3"), browser.driver.current_url
    browser.open(link)
    wait_for(lambda: browser.texts("#lanes h3") == titles, "the same charts")
    browser.reveal(f"[data-metrics={metric}]")  # only what is on screen is drawn
    browser.find(f"[data-metrics={metric}] canvas")
    assert browser.driver.current_url == link


def test_a_live_daemon(browser, start_daemon, tmp_path):
    daemon = start_daemon(["system", "tasks"])
    shutil.copy(shutil.which("sleep"), tmp_path / TAG)
    with subprocess.Popen([tmp_path / TAG, "600"]) as named, serving(daemon.ctl_argv("web")) as web:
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


def test_the_demo_recording(browser, demo):
    browser.open(demo)
    browser.wait_text("#origin", "simulated")
    browser.reveal("#lanes .plot")
    sees_charts_advance(browser)
    for kind, count in {"socket": 2, "channel": 16, "link": 6, "stack": 4, "device": 3, "gpu": 1}.items():
        assert len(browser.texts(f".part.{kind}")) == count
    assert zooms_by_dragging(browser) == pytest.approx(300 / 4, rel=0.05)

    # By keyboard: the cursor, which the diagram and the process table follow, then pan and zoom.
    timeline, end = browser.find("#timeline"), browser.number("end")
    timeline.send_keys(LEFT * 10)
    second = -int(-end // 1) - 9
    wait_for(lambda: browser.number("cursor") == second - 0.5, "the cursor")
    browser.wait_texts("#tasks-time, .tick.now", hms(second), hms(second))
    gpu = subprocess.check_output([*DEMO, "--at", str(second), "prometheus", "gpu_busy_ratio"], text=True)
    shown = float(browser.texts(".part.gpu b")[0].rstrip("%"))
    assert shown == pytest.approx(100 * float(gpu.split()[-1]), abs=0.51)
    timeline.send_keys(ESCAPE, SHIFT, LEFT)
    wait_for(lambda: browser.number("end") < end and "cursor" not in browser.view(), "the pan")

    browser.find(".part.gpu").send_keys(" ")
    browser.wait_text("#lanes h3", "gpu_eu_active_ratio")
    timeline.send_keys("-" * 4)
    browser.wait_text("#day", "steps of 2 s")
    browser.reveal(lane(1))
    wait_for(lambda: re.search("from .*% to .*%", browser.find(".legend div").get_attribute("title")),
             "a band from minimum to maximum")
    restores_a_custom_view(browser, "dram_bytes_per_second")

    def background():
        return browser.run("return getComputedStyle(document.body).backgroundColor")

    before = background()
    browser.click("#theme")
    assert background() != before
    assert browser.errors() == []


def test_it_opens_on_findings_which_lead_to_their_moment_and_culprit(browser, demo):
    browser.open(f"{demo}#span=60&end={START + 200}")
    browser.wait_text("#findings .open", "The kernel killed convert")
    assert browser.run("return arguments[0].getBoundingClientRect().bottom", browser.find("#findings")) < 400
    browser.click(".mark.incident[title*=correctable]")
    browser.wait_text("#findings .chosen", "correctable (4 times)")

    browser.click(".mark.finding[title*='waited']")
    browser.wait_text("#findings .chosen", "ci-build.service")
    since, until = browser.texts("#findings .chosen time")[0].split("–")
    assert since < browser.texts(".tick.now")[0] <= until

    browser.click("#findings .chosen button.fact")
    browser.wait_text("#workloads .tasks td", "cc1plus")
    browser.wait_text("#workloads .waits td.words", "cc1plus")
    assert browser.view()["workload"] == ["ci-build.service"]
    browser.driver.back()
    wait_for(browser.find("#machine").is_displayed, "the overview")


def test_a_workload_opens_into_processes_and_their_waits_and_names_stay_text(browser, replay):
    browser.open(f"{replay}#view=workloads&span=60&end={START + SECONDS}")
    browser.wait_texts("#workloads .opener bdi", WORKLOAD)
    browser.click("#workloads .opener")
    browser.wait_texts("#workloads .tasks .opener bdi", PROCESS)
    browser.click("#workloads .tasks .opener")
    browser.wait_texts("#workloads .tasks .waits td", f"{PROCESS} 7", f"{PROCESS} 8 in other", "500 ms", "–")
    assert browser.run("return document.querySelectorAll('main img').length") == 0


@pytest.mark.parametrize("span, step, key", [(900, 2, "end"), (10800, 30, "cursor"), *(
    pytest.param(*case, marks=pytest.mark.slow)
    for case in ((60, 1, "end"), (60, 1, "cursor"), (900, 2, "cursor"), (10800, 30, "end")))])
def test_chart_and_table_show_the_step_that_a_time_belongs_to(browser, replay, span, step, key):
    last = 11040  # the end of a step of each length, which a time on it belongs to
    times = {"end": START + last + 30, key: START + last}
    browser.open(f"{replay}#chart={CLOCK}&span={span}" + "".join(f"&{k}={v}" for k, v in times.items()))
    figure = f"{sum(map(clock, range(last, last - step, -1))) // step}%"
    label = "–".join(map(hms, [START + last - step, START + last][step == 1:]))
    browser.wait_texts(".tick.now, #tasks-time", label, label)
    browser.wait_texts(".legend b, #tasks td:nth-child(2)", figure, figure)


def test_a_time_is_the_one_that_hwmonctl_history_prints(browser, replay, recording):
    table = subprocess.check_output([BUILD / "hwmonctl", "--replay", recording, "history", "--csv", CLOCK,
                                     "--since", f"@{START + 140}", "--until", f"@{START + 141}"], text=True)
    moment, value = map(float, table.split()[-1].split(","))
    browser.open(f"{replay}#chart={CLOCK}&span=60&end={START + 150}&cursor={moment - 0.4}")
    browser.wait_texts(".tick.now, .legend b", hms(moment), f"{value:.0%}")


@pytest.mark.slow
def test_figures_stay_when_the_pin_is_panned_away_from(browser, replay):
    pinned = [f"◂ {hms(START + 150)}", f"{clock(150)}%", f"{clock(150)}%"]
    browser.open(f"{replay}#chart={CLOCK}&span=60&end={START + 160}&cursor={START + 150}")
    browser.wait_texts(".legend b", pinned[1])
    for _ in range(6):
        browser.click("#later")
    wait_for(lambda: browser.number("end") == START + 340, "the pan")
    browser.wait_texts(".tick.now, .legend b, #tasks td:nth-child(2)", *pinned)
    browser.open(browser.driver.current_url)
    browser.wait_texts(".tick.now, .legend b, #tasks td:nth-child(2)", *pinned)


@pytest.mark.slow
def test_a_recording_fills_the_view_at_any_span(browser, replay):
    browser.open(f"{replay}#chart={CLOCK}&span=60&end={START + 100}")
    for position, step, ticks in ((4, "10 s", (hms(START), "11:00")), (6, "30 s", (hms(START), "13:10"))):
        browser.click(f"#spans :nth-child({position})")
        browser.wait_text("#day", step)
        browser.find(f"#spans :nth-child({position})[aria-pressed=true]")
        shown = browser.texts(".tick:not(.now)")
        assert len(shown) > 1 and all(ticks[0][:5] <= tick < ticks[1] for tick in shown)
        assert browser.texts(".gap") == []


@pytest.mark.slow
def test_a_copied_link_has_the_moment_the_sort_and_the_time_zone(browser, replay):
    browser.set_zone("Asia/Kolkata")
    try:
        browser.open(f"{replay}#chart={CLOCK}&span=60")
        browser.click("#tasks th:last-child button")
        link = browser.run("""
            let copied;
            navigator.clipboard.writeText = async text => copied = text;
            document.getElementById('share').click();
            return copied;""")
    finally:
        browser.set_zone("UTC")
    end = int(re.search(r"end=(\d+)", link)[1])
    browser.open(link)
    browser.wait_texts(".tick.now, .legend b", hms(end + 5.5 * 3600), f"{clock(end - START)}%")
    assert browser.texts("#tasks [aria-sort=descending]") == ["Memory"]
    assert browser.find("#follow").get_attribute("aria-pressed") == "false"

    browser.open(f"{replay}#span=ten&tz=Mars/Olympus&sort=size&colour=red")
    browser.wait_texts("#link-note", "Ignored in this link: span=ten, tz=Mars/Olympus, sort=size, colour=red")


@pytest.mark.slow
def test_a_wrong_filter_gets_a_message_and_a_series_can_be_picked_by_label(browser, replay):
    mistakes = {"cpu_busy_ratio;core=1": "has no label “core”. It has cpu.",
                "cpu_busy_ratio;by=core": "has no label “core”",
                "cpu_busy_ratio;cpu=1|9": "No series has cpu “9”. There are 0, 1.",
                "cpu_busy_ratio;socket=1": "No series has socket “1”",
                "cpu_busy_ratio;cpu": "“cpu” is no filter",
                'cpu_busy_ratio{cpu!="1"}': "is no filter",
                "cpu_bussy_ratio": "There is no metric"}
    late = f"{replay}#span=60&end={START + SECONDS}"
    browser.resize(1280, 1400)
    browser.open(late + "".join(f"&chart={quote(chart)}" for chart in mistakes))
    for position, message in enumerate(mistakes.values(), 1):
        browser.wait_text(f"{lane(position)} .message", message)

    browser.open(late + "&chart=" + quote('cpu_busy_ratio{cpu="1"}'))
    browser.wait_figures(lane(1), {"cpu 1": "20%"})
    browser.click("#pick")
    browser.find("#search").send_keys("vcs1")
    browser.click("#choices [value=gpu_engine_busy_ratio]")
    browser.click("#choices [name=engine] [value=vcs0]")
    browser.click("#picked")
    browser.wait_figures(lane(2), {"vcs0": "100%"})

    browser.open(f"{late}&chart=cpu_mode_ratio")
    browser.click(".legend button")
    browser.wait_equal(lambda: browser.view().get("chart"), ["cpu_mode_ratio;cpu=0;mode=system"])


def test_shares_add_up_and_no_full_engine_is_hidden(browser, replay):
    late = f"{replay}#span=60&end={START + SECONDS}"
    browser.open(f"{late}&chart=cpu_mode_ratio;by=cpu&chart=cpu_mode_ratio;by=mode&chart=cpu_mode_ratio;by="
                 "&chart=gpu_engine_busy_ratio;by=class")
    browser.wait_figures(lane(1), {"cpu 0": "80%", "cpu 1": "20%"})
    browser.wait_figures(lane(2), {"system": "20%", "user": "30%", "sum": "50%"})
    browser.wait_figures(lane(3), {"all": "50%"})
    browser.wait_figures(lane(4), {"video": "100%"})
    assert browser.texts(".gutter small")[2:] == ["sum over mode, mean over cpu", "highest over engine"]
    browser.click("#views [value=gpu]")
    browser.wait_figures("[data-metrics=gpu_engine_busy_ratio]", {"vcs0": "100%", "vcs1": "0%"})
    browser.wait_figures("[data-metrics=gpu_pipe_active_ratio]", {"tensor": "61%"})


def test_a_metric_whose_series_have_ended_keeps_its_chart(browser, replay):
    browser.open(f"{replay}#view=gpu&span=300&end={START + SECONDS}&cursor={START + SECONDS - 90}")
    browser.wait_figures(f"[data-metrics={web_recording.ENDED}]", {"gpu": "47 °C"})


def test_the_memory_view_has_the_limit_and_the_diagram_has_accelerators_and_ports(browser, replay):
    browser.open(f"{replay}#view=memory&span=60&end={START + SECONDS}")
    browser.wait_figures(lane(1), {"S0": "40 GB/s", "limit": "50 GB/s"})
    browser.wait_text("#left-out", "uncore.dram_peak")
    browser.wait_texts(".part.npu b, .part.instance b, .part.port b", "37%", "44%", "24 GB/s · 96%", "down")
    assert browser.texts(".part.port.near-limit span") == ["mlx5_0/1"]
    browser.click(".part.port")
    browser.wait_text("#lanes h3", "fabric_utilization_ratio · device mlx5_0")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 380])
def test_no_text_is_cut_off_and_a_heat_map_has_a_scale(browser, demo, width):
    browser.resize(width, 720)
    browser.open(f"{demo}#view=cpu&span=60&end={START + 200}&cursor={START + 180}&workload=7341")
    browser.wait_text("#findings", "killed")
    browser.reveal(CPU_LANE)
    browser.wait_texts(f"{CPU_LANE} .scale span", "0%", "100%")
    for name, last in (("io", ".legend b"), ("workloads", "#workloads .tasks td")):
        browser.click(f"#views [value={name}]")
        browser.find(last)
        assert browser.cut_off() == []
        assert browser.run("return document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_without_counters_the_memory_view_says_why_and_after_a_crash_which_steps_are_kept(
        browser, start_daemon, tmp_path):
    plant_minutes(tmp_path / "state/history")
    minute = int(next((tmp_path / "state/history").iterdir()).stem.split("-")[1]) * 60
    daemon = start_daemon(["system"], {"history.directory": tmp_path / "state"})
    with serving(daemon.ctl_argv("web")) as web:
        browser.open(f"{web.url}#view=memory&span=450&cursor={minute + 20}")
        browser.wait_text("#missing.first", "DRAM traffic and limit")
        browser.wait_text("#missing.first", "uncore is disabled")
        assert "uncore.enabled" in browser.texts("#missing code")[0]
        browser.wait_text("#left-out", "only steps of 1 min are kept")
        browser.wait_texts(".tick.now", f"{hms(minute)}–{hms(minute + 60)}")
        browser.wait_text(".legend b", "6 GiB")


@pytest.mark.slow
@pytest.mark.parametrize("span, step, coarser", [(900, 2, 10), (10800, 30, 60)])
def test_a_held_moment_of_a_live_daemon_becomes_its_whole_step(browser, start_daemon, span, step, coarser):
    metric = 'network_packets_per_second{interface="lo",direction="receive"}'
    daemon = start_daemon(["system", "tasks"])
    # The start of the view lies in the next level of history, and so does the daemon's first step of that.
    first = (daemon.call("snapshot")["time"] + 3) // coarser * coarser + coarser
    wait_for(lambda: daemon.call("snapshot")["time"] > first + 1, "the next step", timeout=2 * coarser + 10)
    with serving(daemon.ctl_argv("web")) as web:
        browser.open(f"{web.url}#span={span}&chart={quote(metric)}")
        browser.wait_text(".legend b", "/s")
        browser.click("#follow")
        held = wait_for(lambda: browser.number("end") > 0 and browser.number("end"), "the hold")
        until = -(-held // step) * step
        browser.wait_equal(lambda: shown_step(browser, held), [until - step, until])
        browser.wait_text("#tasks-time", f"–{hms(until)}")
        history = daemon.call("history", metrics=metric, since=until - step, until=until, step=step)
        number, prefix = re.fullmatch(r"~?([\d.]+)(k?)/s", browser.texts(".legend b")[0]).groups()
        (value,) = find(history, "network_packets_per_second")[0]["values"]
        assert float(number) * (1000 if prefix else 1) == pytest.approx(value, rel=0.006)


@pytest.mark.slow
def test_a_past_moment_sorted_by_memory_has_the_largest_process_first(browser, start_daemon):
    daemon = start_daemon(["tasks"])
    script = "import sys; held = b'x' * (1 << 30); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as idle, serving(daemon.ctl_argv("web")) as web:
        idle.stdout.readline()

        def at_rest():
            now = daemon.call("tasks", sort="rss", limit=3)
            return any(row["pid"] == idle.pid and row["cpu_seconds_per_second"] == 0
                       and row["rss_bytes"] > 1 << 30 for row in now["tasks"]) and now

        daemon.wait_state("tasks")
        then = wait_for(at_rest, "the process to rest")
        browser.open(f"{web.url}#chart=tasks_processes&sort=rss&end={then['time']}")
        browser.wait_text("#tasks td small", f" {idle.pid}")
        assert browser.texts("#tasks td small")[0] == f" {then['tasks'][0]['pid']}"


@pytest.mark.slow
def test_a_stopped_daemon_is_noticed_and_no_error_outlives_an_outage(browser, start_daemon):
    daemon = start_daemon(["system", "tasks"])
    with serving(daemon.ctl_argv("web")) as web:
        browser.open(f"{web.url}#chart=cpu_busy_ratio")
        browser.find("#tasks td")
        server = daemon.children()["server"]
        os.kill(server, signal.SIGSTOP)
        try:
            browser.wait_text("#problem", "No data since")
            assert browser.texts("#problem") == [f"No data since {browser.texts('.tick.now')[0]}."]
            assert browser.find("#follow").get_attribute("aria-pressed") == "false"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(server, signal.SIGCONT)
        browser.wait_texts("#problem", "")

        browser.click("#follow")
        daemon.stop()
        browser.wait_text("#problem", "Reconnecting")
        browser.click("#earlier")
        browser.click("#zoom-out")
        browser.wait_text("#tasks-note", "hwmond running")
        daemon.start()
        browser.wait_texts("#problem", "")
        wait_for(lambda: "hwmond running" not in browser.texts("body")[0], "the errors to go")


@pytest.mark.slow
def test_eight_tabs_all_update(browser, start_daemon):
    daemon, driver = start_daemon(["system", "tasks"]), browser.driver
    first = driver.current_window_handle
    with serving(daemon.ctl_argv("web")) as web:
        try:
            for _ in range(8):
                driver.switch_to.new_window("window")
                driver.get(f"{web.url}#chart=load_average")
            for handle in set(driver.window_handles) - {first}:
                driver.switch_to.window(handle)
                browser.find("#tasks td")
                assert browser.run("return document.visibilityState") == "visible"
                for selector in ("#tasks-time", ".tick.now"):
                    before = browser.texts(selector)
                    wait_for(lambda: browser.texts(selector) != before, f"{selector} to move")
            assert daemon.call("status")["daemon"]["connections"] > 8
        finally:
            for handle in set(driver.window_handles) - {first}:
                driver.switch_to.window(handle)
                driver.close()
            driver.switch_to.window(first)
