/* The kernel's own totals for the processes of a job that have been reaped. */
#pragma once

#include <sys/resource.h>

struct usage {
	double user_seconds, system_seconds, voluntary_switches, preempted_switches;
	double disk_read_bytes, disk_write_bytes;
	double max_rss_bytes; /* of the largest process */
};

struct usage usage_of(const struct rusage *reaped);
void usage_add(struct usage *sum, struct usage more);
