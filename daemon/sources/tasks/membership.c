#include "sources/tasks/membership.h"

#include "common/workload.h"

#include <stdlib.h>
#include <string.h>

struct membership *membership_new(const char *cgroup)
{
	struct membership *membership;
	struct workload workload;
	char *at;

	workload_of(cgroup, &workload);
	membership = malloc(sizeof(*membership) + strlen(cgroup) + strlen(workload.cgroup) +
	                    strlen(workload.name) + 3);
	if (!membership)
		return NULL;
	membership->workload_cgroup = at = stpcpy(membership->cgroup, cgroup) + 1;
	membership->workload = at = stpcpy(at, workload.cgroup) + 1;
	stpcpy(at, workload.name);
	return membership;
}
