/* A process's own disk traffic. /proc/PID/io adds that of each child that it reaps, all at once. */
#pragma once

#include "sources/tasks/procfs.h"

#include <math.h>

/* Unknown is NAN. */
struct traffic {
	double read_bytes, write_bytes;
};

#define TRAFFIC_UNKNOWN ((struct traffic){ NAN, NAN })

/* A zeroed one is that of a process at its start. */
struct disk_counters {
	struct proc_io whole, first_thread;
	uint64_t child_faults; /* they grow whenever it reaps a child */
	bool lost;             /* the last reading failed */
};

/*
 * Returns the traffic since the last call. `stat` is one that was read just before, or NULL. The traffic is
 * unknown if a process that is not `alone` in one thread has reaped a child meanwhile.
 */
struct traffic disk_measure(struct disk_counters *counters, struct procfs *procfs, struct thread_files *files,
                            int32_t pid, const struct proc_stat *stat, bool alone);

/* Unknown if a counter went backwards. */
struct traffic traffic_between(struct proc_io before, struct proc_io now);
