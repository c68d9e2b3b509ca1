/* Opens a plan's counters as perf groups, and turns their readings into rates. */
#pragma once

#include "base/clock.h"
#include "sources/pmu/perf.h"
#include "sources/pmu/plan.h"

/*
 * The kernel checks a group against an empty PMU, but the NMI watchdog keeps a counter, so a full group can
 * open and never run. Groups take turns within milliseconds: one that waits this long is split in two.
 */
#define GROUP_STARVED_NS NS_PER_S

/* Below this share of the time, a group is taking turns with others. */
#define GROUP_ALONE_SHARE 0.95

struct group {
	struct perf_group perf;
	int counters[PERF_GROUP_MAX]; /* positions in the plan */
	int64_t starved_ns;
};

/* A zeroed set is empty. */
struct groups {
	struct group *groups;
	size_t count, capacity;
	int error; /* the gravest reason for which an event did not open, or 0 */
};

/* An event that does not open gets the reason as its state. One that does not fit starts a new group. */
void groups_open(struct groups *groups, struct plan *plan);

/* Returns 0, or -ESTALE if the kernel has detached a group. */
int groups_read(struct groups *groups, struct plan *plan, const struct machine *machine);

void groups_close(struct groups *groups);

/* What an error of perf_event_open means. */
enum state groups_error_state(int error);
