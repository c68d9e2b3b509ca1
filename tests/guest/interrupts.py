"""Whether hwmond interrupts a CPU, as the guest's kernel counts it."""
from harness import wait_for

SWITCHES = "sched_switches_per_second"
STORM = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-T", "-l", "100000000"]
DEAR_EVENTS = {"sched.event_cost_ns": "5000"}  # so that even an emulated storm exceeds the budget


def interrupts_during(guest, cpu, action):
    """The calls from other CPUs and the irq work that a CPU gets."""
    def count():
        rows = [line.split() for line in guest.read("/proc/interrupts").splitlines()]
        return sum(int(row[1 + cpu]) for row in rows if row[0] in ("CAL:", "IWI:"))

    before = count()
    action()
    return count() - before


def assert_undisturbed(guest, cpu, action):
    """The kernel has rare reasons of its own to interrupt every CPU, so there are three attempts."""
    counts = []
    while len(counts) < 3 and 0 not in counts:
        counts.append(interrupts_during(guest, cpu, action))
    assert 0 in counts


def wait_for_rests(service):
    """Lasts until ftrace has been throttled, and then three seconds more."""
    def now():
        return service.call("snapshot", metrics=[SWITCHES])["time"]

    switches = "cd /sys/kernel/tracing/instances/hwmond-*; cat tracing_on events/sched/sched_switch/enable"
    wait_for(lambda: "0" in service.guest.output(switches), "throttling")
    since = now()
    wait_for(lambda: now() >= since + 3, "more rests")
