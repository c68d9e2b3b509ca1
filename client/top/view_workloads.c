#include "top/task_table.h"

void view_workloads(const struct frame *frame, struct area area)
{
	if (!*frame->choices->workload) {
		task_table_draw(frame, area, TASKS_WORKLOADS, NULL);
		return;
	}
	task_table_draw(frame, area_take_top(&area, area.height / 2), TASKS_GENERAL, NULL);
	task_table_draw(frame, area, TASKS_WAITS, NULL);
}
