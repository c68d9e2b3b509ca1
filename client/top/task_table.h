/* Processes, threads, cgroups, workloads or waits in a box, with as many columns as fit. */
#pragma once

#include "top/widget.h"

enum task_layout {
	TASKS_GENERAL, /* this and the next have a cursor */
	TASKS_WORKLOADS,
	TASKS_WAITS,
	TASKS_WAITING,
	TASKS_PREEMPTED,
	TASKS_GPU,
};

void task_table_draw(const struct frame *frame, struct area area, enum task_layout layout, const char *gpu);
