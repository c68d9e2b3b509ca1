/* Asks /proc what the trace does not tell. The worker's role provides it, since `tasks` owns that reader. */
#pragma once

#include "common/table.h"
#include "sources/sched/activity.h"

struct found_thread {
	int32_t pid;
	uint32_t uid;
	bool guarded;
	char name[THREAD_NAME_SIZE];
	char cgroup[FIELD_TEXT_MAX]; /* of an older hierarchy, if the unified one is not used */
};

struct lookup {
	/* Returns 0 or a negative errno. NULL if the ids in /proc are not those of the trace. */
	int (*find)(void *user, int32_t tid, struct found_thread *ret);
	void *user;
};
