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
};

/* With `below`, those of the cgroups below it too. */
void members_read(int dir_fd, bool below, struct members *ret);

/* Whether /proc/PID/comm says this. */
bool process_is_called(int root_fd, pid_t pid, const char *name);

/* A number from /proc/PID/status, such as "Uid" or "PPid", or -1. */
long long process_status_number(int root_fd, pid_t pid, const char *key);
