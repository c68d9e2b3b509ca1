/* Processes, threads or cgroups in a box, with as many columns as fit. */
#pragma once

#include "top/widget.h"

enum task_layout {
	TASKS_GENERAL, /* the one with a cursor */
	TASKS_WAITING,
	TASKS_PREEMPTED,
	TASKS_GPU,
};

void task_table_draw(const struct frame *frame, struct area area, enum task_layout layout, const char *gpu);
