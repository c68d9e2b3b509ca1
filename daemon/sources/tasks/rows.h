/* Reads a process that is due, and sends its row and those of its threads. */
#pragma once

#include "sources/output.h"
#include "sources/tasks/table.h"

/* One second's update. */
struct round {
	struct task_table *table;
	struct output *out; /* NULL for the first reading, which only sets the counters */
	int64_t elapsed_ns;
	int64_t previous_ns; /* when the previous round began */
	size_t cpu_words;    /* as in struct activity */
};

/* The process must be off the due list. If it has ended, it is reported gone and freed. */
void rows_update(const struct round *round, struct process *process);

/* Looks cheaply for signs that the thread ran or ended. */
bool rows_thread_changed(struct task_table *table, const struct thread *thread);
