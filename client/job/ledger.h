/* Adds up a job's rows from the daemon's `tasks`, second by second. It does no I/O. */
#pragma once

#include "base/field.h"

#define LEDGER_BINS 240

struct ledger_bin {
	float seconds, cpu_seconds, wait_seconds, gpu_seconds, memory_bytes;
};

/* Start with `start` set and the rest zeroed. */
struct ledger {
	double start;
	double until;    /* the end of the last second that was added */
	bool identified; /* the daemon's pids are ours */
	char workload[128];

	struct json_object *members;   /* by pid, when it was last known to belong to the job */
	struct json_object *processes; /* by pid and name, or by name alone for those that were folded */
	struct json_object *totals;
	struct json_object *previous; /* by pid, the rows of the last second */
	/* What the threads whose wait is known used, to hold against the kernel's totals. */
	double seen_cpu_seconds, seen_switches;
	double estimated_wait_seconds; /* in rows that say that they are estimates */

	struct ledger_bin bins[LEDGER_BINS];
	int doublings; /* of a bin's first length, one second */
};

void ledger_release(struct ledger *ledger);

/* Its descendants belong to the job from `time` on, for a few seconds. */
void ledger_admit(struct ledger *ledger, int64_t pid, double time);
/* Our own descendants are admitted without that. `helpers` has the pids of other parents, as its keys. */
void ledger_add(struct ledger *ledger, struct json_object *tasks, int64_t own_pid,
                struct json_object *helpers, double memory_bytes);

/* Sets `processes` and `timelines`. */
void ledger_describe(const struct ledger *ledger, double end, struct json_object *summary);

/* Adds what a row of `tasks` did in `seconds` to a row of `processes`. */
void ledger_book(struct json_object *process, struct json_object *task, double seconds);
/* Sets `processes` to the busiest of a list, which it consumes, and one row for the rest. */
void ledger_list(struct json_object *summary, struct json_object *taken_processes);
