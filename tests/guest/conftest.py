import os
import re

import pytest

pytest.register_assert_rewrite("harness", "machine", "service")
from channel import GuestLost  # noqa: E402
from machine import KERNEL, Guest, Model, what_the_host_lacks  # noqa: E402
from service import Service  # noqa: E402

KERNEL_TROUBLE = re.compile(r"BUG:|Oops|WARNING: CPU|Kernel panic|general protection fault")


def pytest_configure(config):
    config.addinivalue_line("markers", "machine(**model): the guest for this file; see machine.Model")


def model_of(node):
    marker = node.getparent(pytest.Module).get_closest_marker("machine")
    return Model(**marker.kwargs) if marker else Model()


def pytest_collection_modifyitems(config, items):
    """Leaves out the files for another kernel, and puts those for one model together, so it boots once."""
    for item in items:
        if any(marker.name == "machine" for marker in item.own_markers):
            raise pytest.UsageError(f"{item.nodeid}: `machine` applies to a whole file, through pytestmark")
    config.hook.pytest_deselected(items=[item for item in items if model_of(item).kernel != KERNEL])
    items[:] = sorted((item for item in items if model_of(item).kernel == KERNEL), key=model_of)


class Bed:
    """Keeps one guest running until another model is asked for."""

    def __init__(self):
        self.guest = None

    def get(self, model):
        if not (self.guest and self.guest.alive and self.guest.model == model):
            self.close()
            self.guest = Guest(model)
            try:
                self.guest.boot()
            except (GuestLost, TimeoutError) as error:
                console = self.guest.new_console_text()
                self.close()
                pytest.fail(f"{error}\n{console}", pytrace=False)
        return self.guest

    def close(self):
        if self.guest:
            self.guest.close()
        self.guest = None


@pytest.fixture(scope="session")
def bed():
    bed = Bed()
    yield bed
    bed.close()


@pytest.fixture(scope="module")
def guest(bed, request):
    """The running machine. Files share it, so put back what you change."""
    model = model_of(request.node)
    if lacking := what_the_host_lacks(model):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no guest: {lacking}")
    return bed.get(model)


@pytest.fixture(scope="module")
def service(guest):
    """hwmond, installed but not started. It is stopped after the file's last test."""
    service = Service(guest)
    service.install()
    yield service
    if guest.alive:
        service.stop()


@pytest.fixture(autouse=True)
def healthy_kernel(guest):
    yield
    console = guest.new_console_text()
    assert not KERNEL_TROUBLE.search(console), console


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds the journal to the report of a failure."""
    report = (yield).get_result()
    guest = item.funcargs.get("guest")
    if report.failed and guest and guest.alive:
        try:
            journal = guest.run("journalctl -q -n 30 -o short-monotonic --no-hostname", timeout=30).stdout
        except (GuestLost, TimeoutError, AssertionError) as error:
            journal = str(error)
        report.sections.append(("The guest's journal", journal))
