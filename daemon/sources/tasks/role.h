/* The worker that runs the sources `sched` and `tasks`, and what the two share. */
#pragma once

#include "sources/sched/shared.h"
#include "sources/tasks/view.h"

struct tasks_shared {
	struct sched_shared sched; /* first, where the sampler of `sched` looks for it */
	struct proc_view view;
};

extern const struct sampler sampler_tasks;
extern const struct role role_sched;
