"""The service on arm64, where Linux's own PMU driver and scheduler of counters run an emulated PMU."""
import math

import pytest

from boards import ARM64_INSTRUCTION_NS
from harness import find, wait_for
from service import ORDINARY

pytestmark = [pytest.mark.slow, pytest.mark.machine(board="arm64")]

SPIN = "while :; do :; done"
EVENT_TABLE = "/usr/share/hwmond/events/core.conf"
# QEMU's PMU has no branch or cache event. With these stand-ins, hwmond wants as many counters as on x86.
MISSES_AS_ON_X86 = """
[define any]
branch_misses = inst_retired
llc_requests = cpu_cycles
llc_misses = inst_retired

[rule misses in QEMU]
on = +turn_share
pmu = armv*
group = branch_misses llc_requests llc_misses
turns = +part_time
emit = cpu_branch_misses_per_second: branch_misses
emit = cpu_llc_miss_ratio: llc_misses // llc_requests
"""


@pytest.fixture(scope="module", autouse=True)
def started(service):
    service.restart()
    service.wait_state("core")


def perf_stat(guest, arguments, user="root"):
    """For each event, its count, the seconds that it ran, and their share of the time that it was wanted."""
    lines = guest.run(f"perf stat -x ';' {arguments}", user, timeout=600).stderr.splitlines()
    rows = [line.split(";") for line in lines if line.count(";") >= 4]
    return [(0 if row[0].startswith("<") else int(row[0]), int(row[3]) / 1e9, float(row[4]) / 100)
            for row in rows]


def now(guest):
    return float(guest.output("date +%s.%N"))


def mean(service, metric, since, until):
    wait_for(lambda: service.call("snapshot", metrics=[metric])["time"] >= until, "the last tick", 600)
    entry, = find(service.call("history", metrics=[metric], since=since, until=until, step=1), metric)
    assert entry["values"] and None not in entry["values"], entry
    print(metric, entry["values"])
    return sum(entry["values"]) / len(entry["values"])


def test_ordinary_user_gets_system_scheduler_and_task_data(guest, service):
    assert guest.output("uname -m") == "aarch64"
    for pid in service.children().values():
        assert int(guest.output(f"grep Seccomp_filters /proc/{pid}/status").split()[1]) > \
            int(guest.output(f"grep Seccomp_filters /proc/{service.show('MainPID')}/status").split()[1])
    memory_kib = int(guest.output("grep MemTotal /proc/meminfo").split()[1])
    with service.public() as client, guest.spawn(["sleep", 1000], ORDINARY) as own:
        def value(metric):
            return sum(entry["value"] or 0 for entry in find(client.call("snapshot"), metric))

        assert wait_for(lambda: value("memory_total_bytes"), "memory") == memory_kib * 1024
        wait_for(lambda: value("sched_switches_per_second"), "switches")
        wait_for(lambda: [row["name"] for row in client.call("tasks", pid=own.pid)["tasks"]] == ["sleep"],
                 "the user's process")
    assert "memory_total_bytes" in service.ctl("snapshot", user=ORDINARY).stdout
    assert [entry["MESSAGE"] for entry in service.journal() if int(entry["PRIORITY"]) <= 3] == []


def test_cycles_and_instructions_agree_with_perf_stat(guest, service):
    with guest.spawn(SPIN):
        since = math.ceil(now(guest))
        counts = perf_stat(guest, "-a -e cycles,instructions sleep 3")
        until = math.floor(now(guest))
    cycles, instructions = (count / seconds for count, seconds, _ in counts)
    print(f"perf stat: {cycles:.0f} cycles and {instructions:.0f} instructions a second")
    # Every instruction takes the same time in this guest, so a busy CPU has a known answer too.
    assert instructions == pytest.approx(1e9 / ARM64_INSTRUCTION_NS, rel=0.02)
    assert mean(service, "cpu_cycles_per_second", since, until) == pytest.approx(cycles, rel=0.02)
    assert mean(service, "cpu_instructions_per_second", since, until) == pytest.approx(instructions, rel=0.02)
    assert mean(service, "cpu_instructions_per_cycle", since, until) == \
        pytest.approx(instructions / cycles, rel=0.02)


@pytest.fixture
def four_counters(guest):
    """Pins two of the six general counters, which leaves as many as a thread of an older Xeon has."""
    paranoid = "/proc/sys/kernel/perf_event_paranoid"
    guest.write(paranoid, 2)  # Debian's 3 keeps ordinary users from perf altogether.
    with guest.spawn(["perf", "stat", "-a", "-e", "r8:D,r8:D", "sh", "-c", "echo; exec cat"]) as holder:
        holder.read_line()
        yield
    guest.write(paranoid, 3)


@pytest.fixture
def misses(guest, service):
    guest.run(f"cp {EVENT_TABLE} /tmp/core.conf && cat >>{EVENT_TABLE}", input=MISSES_AS_ON_X86)
    yield
    guest.run(f"mv /tmp/core.conf {EVENT_TABLE}")


def running_share(guest, size=3):
    """How much of its time an ordinary user's busy task gets a group of general events counted."""
    group = ",".join(["r8"] * size)
    counts = perf_stat(guest, f"-e '{{{group}}}:u' sh -c 'timeout 3 sh -c \"{SPIN}\"; true'", ORDINARY)
    assert len(counts) == size
    print(f"a group of {size}:", counts)
    return min(share if count else 0 for count, _, share in counts)


def test_a_users_group_of_three_counts_and_takes_the_last_counter(guest, service, four_counters):
    service.restart().wait_values("cpu_instructions_per_cycle")
    assert running_share(guest) >= 0.8
    assert running_share(guest, size=4) == 0


def test_events_that_take_turns_leave_the_group_its_share(guest, service, four_counters, misses):
    service.restart().wait_values("cpu_branch_misses_per_second")
    assert running_share(guest) >= 0.8
    with guest.spawn(SPIN):
        since = math.ceil(now(guest))
        estimate = mean(service, "cpu_branch_misses_per_second", since, since + 3)
        [entry] = service.wait_values("cpu_branch_misses_per_second")
    assert estimate == pytest.approx(1e9 / ARM64_INSTRUCTION_NS, rel=0.02)
    print(entry)
    assert 0 < entry["coverage"] <= 0.2


def test_counting_all_the_time_starves_the_group_until_a_pause(guest, service, four_counters, misses):
    service.restart(settings={"core.turn_share": "100%"}).wait_values("cpu_branch_misses_per_second")
    assert running_share(guest) == 0
    with service.monitor() as member:
        member.call("pause", seconds=3600)
        assert running_share(guest, size=4) == 1
