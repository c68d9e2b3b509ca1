/* The processes of each workload, followed as their rows come and go, and the workloads that have news. */
#pragma once

#include "store/table_rows.h"

#define GROUP_TEXT_MAX 128

struct group {
	double processes, rss_bytes;
	double uid;      /* of the process that came last */
	size_t position; /* 1 + its place in `due`, or 0 */
	bool listed;     /* the table of workloads has a row for it */
	double listed_uid;
	char gpus[GROUP_TEXT_MAX];
	char cpus[GROUP_TEXT_MAX]; /* where its tasks last ran; empty if that is unknown */
	char cgroup[];
};

/* A zeroed one is empty. */
struct groups {
	struct map by_cgroup;
	struct group **due;
	size_t due_count, due_capacity;
};

void groups_free(struct groups *groups);

/* Finds or adds the group, and makes it due. NULL without memory. */
struct group *groups_touch(struct groups *groups, const char *cgroup);
void groups_touch_all(struct groups *groups);

/* The same as groups_touch(), and moves the group to the front of `due`. */
bool groups_put_first(struct groups *groups, const char *cgroup);

/* A `row_observer` for the table of tasks. */
void groups_observe_task(void *groups, const union field *task, int sign);

/* Keeps those due for which `again` is true, if it is given, and frees those of which nothing is left. */
void groups_end_second(struct groups *groups, const bool *again);
