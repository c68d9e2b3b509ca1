/*
 * What /proc no longer shows: the last part of a second of a process that had a row, and short processes that
 * never had one. BPF knows exactly who those were. ftrace knows only their names and who started them, so
 * they are taken to be that one's user's, and their rows are estimates.
 */
#pragma once

#include "sources/tasks/work.h"

/* A thread that ran, and whose process is not in /proc. With ftrace, it can also be one of its starter's. */
struct stray {
	const struct thread_activity *activity;
	struct stray *next; /* of the same ancestor */
};

/* A zeroed one is empty. */
struct endings {
	struct stray *strays;
	size_t stray_count, stray_capacity;
	struct map groups;
};

/* A round calls these in order. Attaching makes each stray's nearest known ancestor due. */
void endings_add_stray(struct endings *endings, const struct thread_activity *activity);
void endings_attach_strays(const struct round *round);
void endings_send(const struct round *round);

/*
 * For a process that has been read: its strays go into `ended` rows. But if they were its own threads, they
 * are added to its work, and this returns true. Without BPF, the sign of that is CPU time that its known
 * threads do not explain, or that it starts threads and has never reaped a child.
 */
bool endings_settle_strays(const struct round *round, struct process *process, double unexplained_ns,
                           struct work *work);

/* For a process that is gone, before it is removed: accounts for what it and its strays did in this round. */
void endings_take_leave(const struct round *round, struct process *process);
