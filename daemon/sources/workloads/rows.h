/* Sends the rows of the workloads of which there is news, and forgets those that have ended. */
#pragma once

#include "sources/output.h"
#include "sources/workloads/tree.h"

struct rows_round {
	struct output *out;
	double seconds;
	bool legacy;                         /* controllers are on cgroup v1, so the tasks must fill in */
	bool all;                            /* nothing has been sent yet */
	double totals[CGROUP_COUNTER_COUNT]; /* the result: each counter's growth in all rows */
};

void workload_rows_send(struct tree *tree, struct rows_round *round);
