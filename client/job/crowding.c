#include "job/crowding.h"

#include <math.h>
#include <sys/param.h>

#include "job/figures.h"

static int surplus_of(const struct tree_crowd *crowd)
{
	return crowd->threads - CPU_COUNT(&crowd->allowed);
}

void crowding_add(struct crowding *crowding, const struct tree *tree, double seconds)
{
	int runnable = 0, placed = 0, surplus;
	cpu_set_t any;

	CPU_ZERO(&any);
	for (const struct tree_crowd *crowd = tree->crowds; crowd && crowd < tree->crowds + tree->crowd_count;
	     crowd++) {
		runnable += crowd->threads;
		placed += MIN(crowd->threads, CPU_COUNT(&crowd->allowed));
		CPU_OR(&any, &any, &crowd->allowed);
		if (CPU_COUNT(&crowd->allowed) < crowding->cpus &&
		    surplus_of(crowd) > surplus_of(&crowding->worst))
			crowding->worst = *crowd;
	}
	surplus = MAX(runnable - crowding->cpus, 0);
	crowding->surplus_seconds += surplus * seconds;
	crowding->surplus_threads += surplus * seconds * runnable;
	crowding->pinned_seconds += MAX(runnable - surplus - MIN(placed, CPU_COUNT(&any)), 0) * seconds;
}

void crowding_describe(const struct crowding *crowding, struct json_object *job)
{
	field_set_number(job, "available_cpus", crowding->cpus);
	figure_set(job, "surplus_wait_seconds", crowding->surplus_seconds);
	figure_set(job, "surplus_threads", round(crowding->surplus_threads / crowding->surplus_seconds));
	figure_set(job, "pinned_wait_seconds", crowding->pinned_seconds);
	figure_set(job, "pinned_threads", crowding->worst.threads ?: NAN);
	figure_set_cpus(job, "pinned_cpus", &crowding->worst.allowed);
}
