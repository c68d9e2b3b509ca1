/* How much time a job's threads lose to each other, from repeated looks at those that are runnable. */
#pragma once

#include "base/field.h"
#include "job/tree.h"

/* Start with `cpus` set and the rest zeroed. Times are summed over the threads. */
struct crowding {
	int cpus;               /* that the job could use if nothing were pinned */
	double surplus_seconds; /* lost because there were more runnable threads than those CPUs */
	double surplus_threads; /* how many were runnable then, weighted by the time lost */
	double pinned_seconds; /* lost because threads were bound to the same CPUs while others were to be had
	                        */
	struct tree_crowd worst;
};

/* The look stands for the last `seconds`. */
void crowding_add(struct crowding *crowding, const struct tree *tree, double seconds);
void crowding_describe(const struct crowding *crowding, struct json_object *job);
