"""The table `waits` and the choice of method, on the running kernel."""
import contextlib
import os
import subprocess

import pytest
from harness import BUILD
from sched_support import CPUS, EXACT, needs_bpf

pytest.register_assert_rewrite("wait_cases")
from wait_cases import *  # noqa: E402,F401,F403
from wait_cases import Theatre  # noqa: E402

pytestmark = [needs_bpf, pytest.mark.alone, pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")]


class Host(Theatre):
    users = (62000 + os.getpid() % 1000, 63000)

    def __init__(self, daemon, method):
        super().__init__(daemon, method, BUILD / "tests/system/wait_stage", (CPUS[0], CPUS[-1]))
        self.connect = daemon.connect

    @contextlib.contextmanager
    def spawn(self, argv):
        with subprocess.Popen(list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield process.stdout.readline

    def shell(self, command):
        return subprocess.check_output(["sh", "-ec", command], text=True).strip()


@pytest.fixture(scope="module", params=["bpf", pytest.param("ftrace", marks=pytest.mark.slow)])
def theatre(start_shared_daemon, request):
    """Only without its budget does ftrace see every wait in a storm."""
    settings = {**EXACT, "sampling.period": "1s"} if request.param == "ftrace" else {}
    daemon = start_shared_daemon(("sched", "tasks"), {**settings, "sched.method": request.param})
    daemon.wait_values("sched_wakeups_per_second")
    yield Host(daemon, request.param)
    daemon.stop()
