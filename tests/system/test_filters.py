"""Forbidden calls under the real seccomp filter of each process; filter_probe.c makes them."""
import re

import pytest
from gpu_machine import put
from harness import BUILD, ROOT, wait_for
from sched_support import needs_bpf

pytestmark = pytest.mark.release  # Sanitizers and coverage may open files for their reports.

EVERYONE = {"sendto:connected"}
READS = {"openat:read"}
WRITES = READS | {"openat:write", "openat:create", "openat:truncate"}
# What each process may do of all that the probe tries. A new role needs a line here.
ALLOWED = {
    "server": {"accept4"},
    "archiver": WRITES | {"unlinkat"},
    "clean-up": READS | {"unlinkat", "fsopen"},
    "system": READS | {"clone:thread"},
    "sched": READS,
    "cgroups": READS | {"clone:thread"},
    "counters": READS | {"perf_event_open"},
    "gpu": READS | {"perf_event_open", "clone:thread", "ioctl:i915-query"},
    "nvml": WRITES | {"clone:thread", "ioctl:nvidia-control"},
    "oa": READS | {"clone:thread", "ioctl:i915-query", "ioctl:i915-perf-open"},
}


@pytest.fixture(scope="module")
def daemon(start_shared_daemon, tmp_path_factory):
    """Every role runs, on a machine that has nothing but the signs of NVIDIA's driver."""
    root = tmp_path_factory.mktemp("machine")
    put(root, {"dev/nvidiactl": "", "libnvidia-ml.so": ""})
    settings = {"gpu.nvml_library": root / "libnvidia-ml.so", "history.directory": root}
    return start_shared_daemon(settings=settings, sysroot=root,
                               env={"LD_PRELOAD": str(BUILD / "tests/system/filter_probe.so")})


def reached_kernel(daemon, name, when):
    line = wait_for(lambda: re.search(rf"^probe hwmond-{name} {when}(.*)\n", daemon.log, re.M), name)
    return set(line[1].split())


def test_every_role_is_tried():
    roles = re.findall(r"ROLE\((\w+)\)", (ROOT / "daemon/sources/list.h").read_text())
    assert {*roles, "server", "archiver", "clean-up"} == set(ALLOWED)


@pytest.mark.quick
@pytest.mark.parametrize("name", ALLOWED)
def test_filter_refuses_all_but_what_the_process_needs(daemon, name):
    unfiltered = reached_kernel(daemon, name, "before")
    assert unfiltered >= {"execve", "socket", "connect", "sendmsg", "sendto:address", "clone:process",
                          "ioctl:terminal-input"}
    assert reached_kernel(daemon, name, "after") == (EVERYONE | ALLOWED[name]) & unfiltered


def test_filter_holds_for_a_thread_that_a_library_started_before_it(daemon):
    assert reached_kernel(daemon, "nvml", "thread") == reached_kernel(daemon, "nvml", "after")


@needs_bpf
def test_the_sched_worker_can_attach_its_programs_again_and_load_no_other(start_daemon):
    daemon = start_daemon(["sched"], {"sched.method": "bpf"},
                          env={"LD_PRELOAD": str(BUILD / "tests/system/filter_probe.so")})
    assert {"bpf:load", "bpf:map"} <= reached_kernel(daemon, "sched", "before")
    assert reached_kernel(daemon, "sched", "after") == EVERYONE | READS | {"bpf:attach"}
