/*
 * How long CPU quotas have throttled cgroups, from their cpu.stat. A throttled thread stays runnable, so the
 * scheduler's events show only that it waited while others ran. Kernels differ in how they throttle, but
 * they all keep this account.
 */
#pragma once

#include "base/cpuset.h"
#include "base/map.h"

/* A cgroup that has been throttled. */
struct quota {
	int64_t throttled_ns; /* lately, summed over the CPUs. The caller takes off what it has explained */
	uint64_t periods;     /* in which that was */

	/* For the caller, and zeroed each second. */
	struct quota_use {
		int64_t idle_ns, outside_ns; /* waits behind nobody, and behind other cgroups */
		int64_t runnable_ns;
		unsigned long_waiters;
		struct cpuset cpus;
		bool settled;
		double share; /* of `outside_ns` that is the quota's doing */
	} use;

	uint64_t total_ns, total_periods, read_second;
	int64_t fresh_ns;
	char path[];
};

struct quotas {
	int root_fd;
	bool legacy; /* the controller `cpu` is on cgroup v1 */
	uint64_t second;
	struct map by_path, unthrottled; /* the second is of this second only */
};

void quotas_init(struct quotas *quotas, int root_fd);
void quotas_done(struct quotas *quotas);

/* Call it once before each second's quotas_find(). */
void quotas_next_second(struct quotas *quotas);

/*
 * The most throttled of a cgroup and its ancestors, or NULL if none was. On cgroup v1 the path comes from
 * /proc for the process `pid`. Both may be missing.
 */
struct quota *quotas_find(struct quotas *quotas, const char *cgroup, int32_t pid);
