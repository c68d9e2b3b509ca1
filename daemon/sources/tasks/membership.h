/* A cgroup, with the workload that it belongs to. */
#pragma once

struct membership {
	const char *workload_cgroup, *workload;
	char cgroup[];
};

/* NULL for lack of memory. The caller frees it. */
struct membership *membership_new(const char *cgroup);
