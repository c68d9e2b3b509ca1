/* The processes in a cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define ELDERS_MAX 16

struct members {
	size_t count;
	size_t cost;              /* of counting them, in processes */
	pid_t elders[ELDERS_MAX]; /* the first of each cgroup that has any */
	size_t elder_count;
	bool at_work; /* not all of them are where Slurm keeps its helpers */
};

/* With `below`, those of the cgroups below it too. */
void members_read(int dir_fd, bool below, struct members *ret);

/* A number from /proc/PID/status, such as "Uid" or "PPid", or -1. */
long long process_status_number(int root_fd, pid_t pid, const char *key);
