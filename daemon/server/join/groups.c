#include "server/join/groups.h"

#include "base/array.h"
#include "common/tables/tasks.h"

#include <math.h>
#include <string.h>

static uint64_t key_of(const char *cgroup)
{
	return map_hash(cgroup, strlen(cgroup));
}

void groups_free(struct groups *groups)
{
	map_clear(&groups->by_cgroup, free);
	free(groups->due);
}

static struct group *make_due(struct groups *groups, struct group *group)
{
	if (group->position)
		return group;
	groups->due[groups->due_count++] = group;
	group->position = groups->due_count;
	return group;
}

struct group *groups_touch(struct groups *groups, const char *cgroup)
{
	struct group *group = map_get(&groups->by_cgroup, key_of(cgroup));

	if (group)
		return strcmp(group->cgroup, cgroup) == 0 ? make_due(groups, group) : NULL;
	group = calloc(1, sizeof(*group) + strlen(cgroup) + 1);
	if (!group || ARRAY_RESERVE(groups->due, groups->due_capacity, groups->by_cgroup.count + 1) < 0 ||
	    map_put(&groups->by_cgroup, key_of(cgroup), group) < 0) {
		free(group);
		return NULL;
	}
	memcpy(group->cgroup, cgroup, strlen(cgroup) + 1);
	group->uid = NAN;
	return make_due(groups, group);
}

void groups_touch_all(struct groups *groups)
{
	struct group *group;

	for (size_t cursor = 0; (group = map_next(&groups->by_cgroup, &cursor));)
		make_due(groups, group);
}

bool groups_put_first(struct groups *groups, const char *cgroup)
{
	struct group *group = groups_touch(groups, cgroup), *displaced = group ? groups->due[0] : NULL;

	if (!group)
		return false;
	displaced->position = group->position;
	groups->due[displaced->position - 1] = displaced;
	group->position = 1;
	groups->due[0] = group;
	return true;
}

void groups_observe_task(void *user, const union field *task, int sign)
{
	const char *cgroup = task[TASK_WORKLOAD_CGROUP].text;
	struct group *group = groups_touch(user, *cgroup ? cgroup : "/");

	if (!group)
		return;
	if (!isnan(task[TASK_PID].number) && strcmp(task[TASK_STATE].text, "X") != 0) {
		group->processes += sign;
		group->rss_bytes += sign * fmax(task[TASK_RSS].number, 0);
	}
	if (sign > 0 && !(group->uid > 0))
		group->uid = task[TASK_UID].number;
}

void groups_end_second(struct groups *groups, const bool *again)
{
	size_t count = groups->due_count;

	groups->due_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct group *group = groups->due[i];

		group->position = 0;
		if (again && again[i])
			make_due(groups, group);
		else if (group->processes <= 0 && !group->listed)
			free(map_remove(&groups->by_cgroup, key_of(group->cgroup)));
	}
}
