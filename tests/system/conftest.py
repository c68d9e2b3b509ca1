import contextlib

import pytest

pytest.register_assert_rewrite("harness")
from harness import Daemon  # noqa: E402


@pytest.fixture
def start_daemon():
    """Takes the arguments of Daemon. Each daemon is stopped, and its log checked, after the test."""
    with contextlib.ExitStack() as stack:
        def start(*args, **options):
            daemon = Daemon(*args, **options)
            stack.callback(daemon.finish)
            return daemon.start()
        yield start
