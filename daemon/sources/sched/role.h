/* The worker that runs the sources `sched` and `tasks`, and what the two share. */
#pragma once

#include "sources/sampler.h"
#include "sources/sched/tracer.h"
#include "sources/tasks/view.h"

struct sched_shared {
	struct trace_instance *instance; /* NULL if there is none, and then `problem` says why */
	struct trace_problem problem;
	struct proc_view view;
	struct tracer *tracer; /* while `sched` is open */
	bool tasks_open;       /* then `tasks` takes the tracer's activity each second */
};

extern const struct sampler sampler_sched, sampler_tasks;
extern const struct role role_sched;
