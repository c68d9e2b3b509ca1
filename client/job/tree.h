/* One look at a job's living processes in /proc, with the user's own rights. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

struct tree_process {
	pid_t pid;
	double rss_bytes;
	double user_seconds, system_seconds; /* with the children that it has reaped */
	cpu_set_t running_on;                /* the CPUs of its runnable threads */
};

/* Runnable threads that may use the same CPUs. */
struct tree_crowd {
	cpu_set_t allowed;
	int threads;
};

/* A zeroed one is empty. */
struct tree {
	struct tree_process *processes;
	size_t count;
	struct tree_crowd *crowds;
	size_t crowd_count;
};

/* False where /proc belongs to another pid namespace, so that our pids mean strangers there. */
bool tree_is_readable(void);

/*
 * How long to rest after a look that took this much CPU time, when the job has run for `age` seconds. Looks
 * take a hundredth of a CPU, and up to a tenth at first, so that a short job gets several.
 */
static inline double tree_rest_seconds(double cost, double age)
{
	return cost * (age < 10 ? 10 : age < 100 ? age : 100);
}

/* Adds the descendants of `root`. */
void tree_add(struct tree *tree, pid_t root);
void tree_release(struct tree *tree);
#define AUTO_TREE __attribute__((cleanup(tree_release)))
