"""Drives the dashboard in headless Chromium."""
import contextlib
import os
import re
import shutil

import pytest
from harness import wait_for

webdriver = pytest.importorskip("selenium.webdriver")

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

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def reveal(self, selector):
        """The driver's own scrolling takes what the header covers for visible."""
        self.run("arguments[0].scrollIntoView({block: 'center'})", target := self.find(selector))
        return target

    def click(self, selector):
        self.reveal(selector).click()

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def errors(self):
        """What the console got since the last call: exceptions, breaches of the policy, failed requests."""
        # A refusal of `tasks` is in order: the cursor can be on a moment of which nothing is kept.
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and not re.search("/api/tasks.* 503", entry["message"])]


@contextlib.contextmanager
def chromium():
    programs = [shutil.which(name) or pytest.skip(f"needs {name}") for name in ("chromium", "chromedriver")]
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=webdriver.chrome.service.Service(programs[1]), options=options) as driver:
        browser = Browser(driver)
        browser.resize(1280, 720)
        yield browser
