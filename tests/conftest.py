"""What the system and guest tests share: which build a test is for, and the list of skips."""
import os
from pathlib import Path


def pytest_collection_modifyitems(config, items):
    if Path(os.environ.get("HWMOND_BUILD", "build")).name != "build":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("release")])
        items[:] = [item for item in items if not item.get_closest_marker("release")]


def pytest_terminal_summary(terminalreporter, config):
    """Adds this run's skips to the list that tests/skips.py reads."""
    if "HWMOND_SKIPS" in os.environ and not hasattr(config, "workerinput"):
        with open(os.environ["HWMOND_SKIPS"], "a") as skips:
            for report in terminalreporter.stats.get("skipped", ()):
                reason = report.longrepr[2].removeprefix("Skipped: ")
                print(report.nodeid, " ".join(reason.split()), sep="\t", file=skips)
