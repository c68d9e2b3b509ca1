/*
 * In which cgroups the OOM killer struck. memory.events counts the kills in a cgroup and below it, so the
 * search enters only those that have had one. The kills of a cgroup that is gone appear as its parent's.
 */
#pragma once

#include "base/map.h"
#include "common/table.h"

struct oom_place {
	char cgroup[FIELD_TEXT_MAX];
	uint64_t kills;
};

/* Start with a zeroed one. */
struct oom_cgroups {
	struct map seen;          /* the cgroups that have had a kill */
	struct oom_place *places; /* of the last search: each after those below it, and "/" last */
	size_t count, capacity;
};

/* Notes the kills so far. */
void oom_cgroups_begin(struct oom_cgroups *cgroups, int root_fd);

/* Divides this many new kills among `places`. Those that no cgroup explains are the root's. */
void oom_cgroups_search(struct oom_cgroups *cgroups, int root_fd, uint64_t kills);

void oom_cgroups_clear(struct oom_cgroups *cgroups);
