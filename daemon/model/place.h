/*
 * Where a process is among the pid namespaces below that of hwmond's /proc. A row holds that as a text, which
 * is empty for a process in none of them.
 */
#pragma once

#include "common/table.h"

#define PLACE_DEPTH_MAX 8 /* of a process that lies deeper, only the outer levels are known */

/* A process, or a thread, as one namespace knows it. An id that it does not know is 0. */
struct place_level {
	uint64_t namespace; /* never 0. Unlike an inode number, it is not used again for another */
	int32_t pid, parent_pid, tid;
};

/* The outermost level comes first. */
void place_format(const struct place_level *levels, size_t depth, char ret[static FIELD_TEXT_MAX]);

/* Both take NULL too. */
bool place_find(const char *text, uint64_t namespace, struct place_level *ret);
uint64_t place_outermost(const char *text);

/* A worker's answer to a struct desired_caller. */
struct found_caller {
	uint32_t serial;
	uint32_t found;     /* else the rest is void */
	uint32_t uid;       /* the real one */
	uint32_t first_uid; /* that of the first process of its pid namespace */
	uint64_t namespace; /* 0 for that of hwmond */
	int64_t start_ns;   /* CLOCK_BOOTTIME, rounded down */
};
