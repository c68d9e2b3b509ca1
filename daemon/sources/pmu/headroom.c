#include "sources/pmu/headroom.h"

#include "base/file.h"
#include "sources/pmu/perf.h"

/*
 * The kernel refuses a group that an empty PMU cannot hold, so this builds one with all claims in it. The
 * group's own events take the fixed counters, which leaves general ones for the repetitions of its leader.
 * It is not opened stopped, because Arm's driver would then leave the leader out of its check.
 */
static bool leaves_headroom(const struct plan *plan, size_t first, bool watchdog)
{
	const struct plan_counter *leader = &plan->counters[first];
	struct perf_group trial = { 0 };
	int r = perf_group_add(&trial, &leader->event, leader->cpu);

	if (r < 0)
		return true;
	for (size_t i = first + 1; i < plan->counter_count && plan->counters[i].group == leader->group; i++)
		(void)perf_group_add(&trial, &plan->counters[i].event, leader->cpu);
	for (int i = 0; r >= 0 && i < HEADROOM_COUNTERS + watchdog; i++)
		r = perf_group_add(&trial, &leader->event, leader->cpu);
	perf_group_close(&trial);
	return r != -EINVAL && r != -ENOSPC;
}

bool headroom_keep(struct plan *plan, int root_fd)
{
	const struct plan_counter *tried = NULL;
	bool scarce = false, any = false;
	uint64_t watchdog = 0;

	(void)file_read_u64(root_fd, &watchdog, "proc/sys/kernel/nmi_watchdog");
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct plan_counter *counter = &plan->counters[i];

		if (!counter->yields || counter->state == STATE_DISABLED)
			continue;
		/* The CPUs of one PMU are alike. */
		if (!tried || tried->event.type != counter->event.type) {
			tried = counter;
			scarce = !leaves_headroom(plan, i, watchdog > 0);
		}
		counter->turns |= scarce;
		any |= scarce;
	}
	return any;
}
