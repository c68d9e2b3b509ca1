/* Runs a command and accounts for it and its descendants. */
#pragma once

#include "session/session.h"

struct job {
	double start, end;
	int status; /* as a shell gives it */
	double user_seconds, system_seconds, max_rss_bytes;
	double voluntary_switches, preempted_switches;
	/* The kernel does not hand these up to a parent, so they are collected while the job runs. */
	double wait_seconds, gpu_seconds; /* NAN if nothing was seen */
	double seen_cpu_seconds;          /* used while the wait was being seen */
};

/* Returns 0 once the command has ended, or an exit status if it did not start. `session` may be NULL. */
int job_run(struct session *session, char **argv, struct job *ret);

/* Adds the rates of the descendants of `root` in a `tasks` reply. */
void job_add_tasks(struct job *job, struct json_object *reply, int64_t root);
