/* Whom the OOM killer chose, from its lines in the kernel's log (mm/oom_kill.c). */
#pragma once

#include "common/table.h"

#define OOM_VICTIMS_MAX 256 /* in one reading; further kills are counted without a name */

struct oom_victim {
	uint32_t pid, uid;
	bool at_limit; /* of a cgroup */
	char name[16];
	char cgroup[FIELD_TEXT_MAX]; /* empty if the kernel left that line out, as it does in a flood */
};

/* Start with a zeroed one, and free `victims`. */
struct oom_log {
	struct oom_victim *victims;
	size_t count, capacity;

	/* From the lines that precede a kill. */
	char cgroup[FIELD_TEXT_MAX];
	uint32_t cgroup_pid;
	bool cgroup_for_all; /* memory.oom.group: more kills follow */
};

/* Takes one line of /dev/kmsg, "6,1234,5678,-;text", and changes it. */
void oom_log_add(struct oom_log *log, char *record);

/* Takes all that is new in /dev/kmsg. */
void oom_log_read(struct oom_log *log, int fd);
