/* At tasks.max_tasks, a task that is running takes the place of an idle one. */
#pragma once

#include "sources/sched/activity.h"
#include "sources/tasks/round.h"

/* Looks at some of the tasks that are left out. `activity` is NULL without a trace. */
void admission_run(const struct round *round, const struct activity *activity);

/* How many processes and threads are left out. */
uint32_t admission_left_out(const struct known_tasks *known);
