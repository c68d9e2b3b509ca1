/* Opens a plan's counters as perf groups, and turns their readings into rates. */
#pragma once

#include "base/clock.h"
#include "sources/pmu/perf.h"
#include "sources/pmu/plan.h"

/*
 * The kernel checks a group against an empty PMU, but the NMI watchdog keeps a counter, so a full group can
 * open and never run. One that has not run for this long, and in this many readings, is split in two.
 */
#define GROUP_STARVED_NS NS_PER_S
#define GROUP_STARVED_READINGS 3

/* Below this share of the time, the kernel is rotating a group with others. */
#define GROUP_ALONE_SHARE 0.95

/* A 48-bit counter that saturates is opened anew at this count, which sets its register to zero. */
#define GROUP_RENEWAL_COUNT (UINT64_C(1) << 46)

struct group {
	struct perf_group perf;       /* empty once it was split or given up */
	int counters[PERF_GROUP_MAX]; /* positions in the plan */
	double starved_ns;
	unsigned starved_readings;
};

/* A zeroed set is empty. */
struct groups {
	struct group *groups;
	size_t count, capacity;
	int error;                    /* the gravest reason for which an event did not open, or 0 */
	unsigned lacking_descriptors; /* counters that did not open for that reason */
	bool stale;                   /* the kernel has detached a group */
};

/*
 * An event that does not open gets the reason as its state. One that does not fit starts a new group. Groups
 * that take turns are opened stopped.
 */
void groups_open(struct groups *groups, struct plan *plan);

/* Gives a group's counters their rates since its last reading, and `share` of the kernel's coverage. */
void groups_read(struct groups *groups, struct plan *plan, size_t index, double share);

/* Reads all groups that are `by_neighbour`, without an interrupt. */
void groups_read_by_neighbours(struct groups *groups, struct plan *plan, const struct machine *machine);

/* Splits the groups that never run, and returns whether there were any. No turn may be running. */
bool groups_split_starved(struct groups *groups, struct plan *plan);

void groups_close(struct groups *groups);

/* What an error of perf_event_open means. */
enum state groups_error_state(int error);
