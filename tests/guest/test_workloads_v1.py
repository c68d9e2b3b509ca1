"""Workloads on a machine that has only cgroup v1."""
import pytest
from test_workloads_guest import WORK, amounts, assert_agrees, now, rows, unit, wait_for_file, wait_seconds

pytestmark = [pytest.mark.slow, pytest.mark.machine(
    append="systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1")]


def test_the_tasks_stand_in_and_status_says_what_is_missing(guest, service):
    service.restart(["sched", "tasks", "workloads"])
    assert "no limits, throttling, stalls or OOM kills" in service.wait_state("workloads")["detail"]
    since = now(service)
    with unit(guest, "db", WORK, "CPUAccounting=yes") as cgroup:
        wait_for_file(guest, "/tmp/done-db")
        wait_seconds(service, 3)
        used = int(guest.read(f"/sys/fs/cgroup/cpuacct{cgroup}/cpuacct.usage")) / 1e9
        assert_agrees(amounts(service, "db.service", since), {"cpu_seconds": used}, "cpu_seconds")
        row, [task] = rows(service)["db.service"], service.call("tasks", workload="db.service")["tasks"]
        assert (row["processes"], row["memory_bytes"], row["from_tasks"]) == (1, task["rss_bytes"], True)
        assert row["oom_kills"] is None and row["cpu_stall_ratio"] is None
        assert "cgroup v1" in service.ctl("workloads").stderr
    wait_seconds(service, 3)
    assert "db.service" not in rows(service)
