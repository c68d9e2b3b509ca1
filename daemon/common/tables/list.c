#include "common/tables/list.h"

#include "common/tables/incidents.h"
#include "common/tables/tasks.h"
#include "common/tables/waits.h"
#include "common/tables/workloads.h"

#include <string.h>

const struct table *const tables[] = {
	&table_tasks, &table_workloads, &table_waits, &table_incidents, NULL,
};

const struct table *table_served_as(const struct table *const *list, const char *method)
{
	while (*list && strcmp((*list)->name, method) != 0)
		list++;
	return *list;
}
