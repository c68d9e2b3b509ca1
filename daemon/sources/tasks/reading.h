/* One reading of one thread in /proc, and how far its counters have moved. */
#pragma once

#include "sources/tasks/round.h"

struct reading {
	struct proc_status status;
	bool owned;
	bool measured; /* `growth` is known to be recent */
	bool ran;
	bool wait_known;
	double share;       /* of `growth` that falls into this round */
	int last_cpu;       /* -1 unless stat was read */
	uint64_t cpu_ticks; /* 0 unless stat was read */
	struct amounts growth;
	struct traffic traffic; /* of the process, in the reading of its first thread */
};

/* Returns a negative errno if the thread has ended. */
int reading_take(const struct round *round, struct thread *thread, bool need_stat, struct reading *ret);

/* Looks cheaply for signs that the thread ran or ended. */
bool reading_would_differ(struct known_tasks *known, const struct thread *thread);

/* The most CPU time that one thread can have gained in this time, given how late a reading can be. */
uint64_t reading_most_run_ns(int64_t elapsed_ns);
