/* What a thread, a process or several of them did in one round, and how that becomes a row. */
#pragma once

#include "base/cpuset.h"
#include "common/tables/tasks.h"
#include "sources/tasks/round.h"

struct work {
	struct amounts amounts;
	struct traffic traffic;
	struct wait_spread waits;
	struct cpuset cpus;
};

void amounts_add(struct amounts *sum, struct amounts part);
struct amounts amounts_traced(const struct thread_activity *activity);
/* Corrects the growth of the kernel's counters. `activity` may be NULL. */
struct amounts amounts_without_sleep(struct amounts growth, const struct thread_activity *activity);

/*
 * For a thread with activity that is not read: what it did since it was last read or counted. Its counters
 * follow where the trace has the kernel's totals.
 */
struct amounts amounts_take_unread(const struct round *round, struct thread *thread);

/* Adds the CPUs and the single waits, which only the trace knows. `activity` may be NULL. */
void work_add_trace(struct work *work, const struct round *round, const struct thread_activity *activity);

/* Makes all columns unknown, and then fills in what is kept of the process, unless that is NULL. */
void work_begin_row(const struct process *process, union field ret[static TASK_COLUMN_COUNT]);
void work_set_membership(const struct membership *membership, union field row[static TASK_COLUMN_COUNT]);

/* Adds the work's columns to the row, and sends it. */
void work_send_row(const struct work *work, const struct round *round, double interval_ns,
                   const struct table *table, const union field row[static TASK_COLUMN_COUNT]);
