import contextlib

import pytest

pytest.register_assert_rewrite("harness")
from harness import Daemon  # noqa: E402


def starter(stack):
    def start(*args, **options):
        daemon = Daemon(*args, **options)
        stack.callback(daemon.finish)
        return daemon.start()
    return start


@pytest.fixture
def start_daemon():
    """Takes the arguments of Daemon. Each daemon is stopped, and its log checked, after the test."""
    with contextlib.ExitStack() as stack:
        yield starter(stack)


@pytest.fixture(scope="module")
def start_shared_daemon():
    """The same, for a daemon that the tests of one file share."""
    with contextlib.ExitStack() as stack:
        yield starter(stack)
