/* The files of one cgroup, as the kernel's admin-guide/cgroup-v2.rst describes them. */
#pragma once

#include "base/map.h"

#include <stdbool.h>

#define CGROUP_UNKNOWN UINT64_MAX /* the file or its line is missing, or holds no number */

/* These only grow, and all but the throttled time include what has ended below the cgroup. */
enum cgroup_counter {
	CGROUP_CPU_US,
	CGROUP_OOM_KILLS,
	CGROUP_READ_BYTES,
	CGROUP_WRITTEN_BYTES,
	CGROUP_THROTTLED_US,
	CGROUP_LIMIT_HITS,
	CGROUP_RECLAIMED_PAGES,
	CGROUP_CPU_STALL_US,
	CGROUP_MEMORY_STALL_US,
	CGROUP_IO_STALL_US,
	CGROUP_COUNTER_COUNT,
};

/* Levels that are unknown, and limits that are not set, are NAN. */
struct cgroup_reading {
	uint64_t counters[CGROUP_COUNTER_COUNT];
	double memory_bytes, memory_limit_bytes, cpu_limit;
	bool dirty; /* it has pages to write, which takes none of its CPU time */
};

/* Remembers which block devices lie on others. Set `root_fd`, and zero the rest. */
struct disks {
	int root_fd;
	struct map stacked;
};

void disks_forget(struct disks *disks);

/* The number on the line "KEY NUMBER". */
uint64_t cgroup_parse_key(const char *text, const char *key);

/* Of a pressure file: the total of `some`. */
uint64_t cgroup_parse_stall_us(const char *text);

/* Of cpu.max, in CPUs. */
double cgroup_parse_quota(const char *text);

/* Adds one line of io.stat to the counters, unless its device passes the traffic on to another. */
void cgroup_parse_io(const char *line, struct disks *disks, uint64_t counters[static CGROUP_COUNTER_COUNT]);

enum cgroup_extent {
	EXTENT_SHARED, /* what a branch hands down to the workloads below it */
	EXTENT_ALL,
};

/* `cpu_stat` is the text of that file, which the caller has read already. */
void cgroup_read(int dir_fd, const char *cpu_stat, enum cgroup_extent extent, struct disks *disks,
                 struct cgroup_reading *ret);

/* A quota's throttling is counted only where it is set, as on each container of a pod. */
void cgroup_add_inner_throttling(int dir_fd, struct cgroup_reading *reading);
