"""The table `waits` by both methods, under the unit's sandbox, on Debian's kernels."""
import contextlib

import pytest
from harness import BUILD, ROOT
from service import ORDINARY, OTHER

pytest.register_assert_rewrite("wait_cases")
from wait_cases import *  # noqa: E402,F401,F403
from wait_cases import Theatre  # noqa: E402

pytestmark = pytest.mark.slow


class Guest(Theatre):
    def __init__(self, guest, service, method):
        guest.board.make((BUILD / "tests/system/wait_stage").relative_to(ROOT))
        super().__init__(service, method, guest.put(BUILD / "tests/system/wait_stage"), (0, 1))
        self.guest, self.shell = guest, guest.output
        self.names = {int(guest.output(["id", "-u", name])): name for name in (ORDINARY, OTHER)}
        self.users = tuple(self.names)

    @contextlib.contextmanager
    def spawn(self, argv):
        with self.guest.spawn(argv) as process:
            yield process.read_line

    def connect(self, uid):
        return self.daemon.connect(self.names[uid])


@pytest.fixture(scope="module", params=["bpf", "ftrace"])
def theatre(guest, service, request):
    """Only without its budget does ftrace see every wait in a storm."""
    budget = {"sched.overhead_budget": "off"} if request.param == "ftrace" else {}
    service.restart(["sched", "tasks"], {"sched.method": request.param, **budget})
    service.wait_values("sched_wakeups_per_second")
    return Guest(guest, service, request.param)
