"""Drives the dashboard in headless Chromium."""
import contextlib
import os
import shutil
from urllib.parse import parse_qs, urlsplit

from harness import wait_for
from selenium import webdriver
from selenium.common.exceptions import ElementClickInterceptedException, StaleElementReferenceException

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage",
         "--renderer-process-limit=1", "--disable-site-isolation-trials",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def resize(self, width, height, scale=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})

    def set_zone(self, name):
        for zone in ("", name):
            self.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})

    def open(self, url):
        self.driver.get("about:blank")  # or a change after "#" would not load the page anew
        self.driver.get(url)

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)"
        return self.run(script, selector)

    def wait_text(self, selector, part):
        wait_for(lambda: any(part in text for text in self.texts(selector)), f"{part} in {selector}")

    def wait_equal(self, probe, wanted):
        try:
            wait_for(lambda: probe() == wanted)
        except AssertionError:
            assert probe() == wanted

    def wait_texts(self, selector, *wanted):
        self.wait_equal(lambda: self.texts(selector), list(wanted))

    def figures(self, lane):
        """The legend of a lane, by the lines' names. Only what is on screen is drawn."""
        return dict(self.run("""
            const lane = document.querySelector(arguments[0]);
            if (lane) lane.scrollIntoView({block: 'center'});
            return [...lane ? lane.querySelectorAll('.legend div') : []]
                .map(row => [row.children[1].textContent, row.children[2].textContent]);""", lane))

    def wait_figures(self, lane, wanted):
        self.wait_equal(lambda: self.figures(lane), wanted)

    def view(self):
        return parse_qs(urlsplit(self.driver.current_url).fragment)

    def number(self, key):
        return float(self.view().get(key, ["nan"])[0])

    def cut_off(self):
        """The texts that do not fit their box, or the window. A table may scroll sideways."""
        return self.run("""
            const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
            for (const range = new Range(); walker.nextNode();) {
                const text = walker.currentNode, parent = text.parentElement;
                const holder = parent.closest('button, td, .gutter, .plot, .panel, header');
                range.selectNodeContents(text);
                const box = range.getBoundingClientRect(), room = holder && holder.getBoundingClientRect();
                if (!box.width || !room || !text.data.trim()) continue;
                const edge = parent.closest('.scroller') ? Infinity : document.documentElement.clientWidth;
                const right = Math.min(room.right, edge);
                if (box.left < room.left - 1 || box.right > right + 1) found.push(text.data);
            }
            return found;""")

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def reveal(self, selector):
        """The driver's own scrolling takes what the header covers for visible."""
        self.run("arguments[0].scrollIntoView({block: 'center'})", target := self.find(selector))
        return target

    def click(self, selector):
        """The page can move while its data comes, which makes a click miss."""
        def clicked():
            with contextlib.suppress(ElementClickInterceptedException, StaleElementReferenceException):
                self.reveal(selector).click()
                return True
        wait_for(clicked, f"a click on {selector}")

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def errors(self):
        """What the console got since the last call: exceptions, breaches of the policy, failed requests."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def chromium():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "install chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=webdriver.chrome.service.Service(programs[1]), options=options) as driver:
        browser = Browser(driver)
        browser.resize(1280, 720)
        browser.set_zone("UTC")
        yield browser
