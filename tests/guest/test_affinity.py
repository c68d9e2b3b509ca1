"""Where the service's processes run. With nohz_full= alone, the kernel would put them on any CPU."""
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.machine(cores=2, append="nohz_full=3")]

PARTITION = "/sys/fs/cgroup/quiet"


def allowed_cpus(guest):
    """The different affinities among all threads of the service."""
    return set(guest.output("""for thread in $(cat /sys/fs/cgroup/system.slice/hwmond.service/cgroup.threads)
        do sed -n 's/^Cpus_allowed_list:\\t//p' /proc/$thread/status; done; true""").split())


def test_service_keeps_off_a_tickless_cpu_and_a_later_partition(guest, service):
    assert guest.output("grep Cpus_allowed_list /proc/1/status").endswith("\t0-3")
    service.restart().wait_state("sched")
    assert allowed_cpus(guest) == {"0-2"}

    guest.run(f"""set -e; echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control; mkdir {PARTITION}
        echo 2 >{PARTITION}/cpuset.cpus; echo isolated >{PARTITION}/cpuset.cpus.partition""")
    try:
        assert guest.read(f"{PARTITION}/cpuset.cpus.partition") == "isolated"
        assert allowed_cpus(guest) == {"0-1"}
    finally:
        guest.run(f"rmdir {PARTITION}")
    assert allowed_cpus(guest) == {"0-2"}
