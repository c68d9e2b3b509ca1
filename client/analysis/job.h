/* What the rules know of a job beyond the daemon's history. hwmonctl-stat(1) describes the objects. */
#pragma once

#include "base/field.h"

struct job_figures {
	double seconds, cpu_seconds, system_seconds;
	double wait_seconds, wait_coverage; /* NAN and 0 if its processes were not sampled */
	double idle_cpus;                   /* of the machine meanwhile, or NAN */
	int gpus;                           /* that the daemon watches */

	/* Each may be NULL. */
	struct json_object *all, *mpi; /* a report's `job` and `mpi` */
	struct json_object *cpu_timeline, *wait_timeline;

	bool explained; /* a cause has been found, so a remark need not guess at one */
};
