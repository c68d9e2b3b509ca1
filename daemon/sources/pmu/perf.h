/* System-wide perf events, counted in groups and read as deltas. Needs the syscall "perf_event_open". */
#pragma once

#include "sources/pmu/pmu.h"

#define PERF_GROUP_MAX 32

/* What read(2) gives for a group. */
struct perf_reading {
	uint64_t count, enabled_ns, running_ns;
	uint64_t values[PERF_GROUP_MAX];
};

/* Events of one PMU on one CPU, which count together and cost one read. A zeroed group is empty. */
struct perf_group {
	unsigned count;
	bool opens_stopped; /* set it before the first event */
	int fds[PERF_GROUP_MAX];
	struct perf_reading last;
};

/*
 * Opens an event, which counts at once, and returns its position in the group. The kernel answers -EINVAL
 * for a group that cannot fit its counters, and -EACCES or -EPERM without the right capability. After the
 * last event, read the group once: that sets the baseline.
 */
int perf_group_add(struct perf_group *group, const struct pmu_event *event, int cpu);

/*
 * What changed since the previous read. A rate is values[i] / running_ns, and running_ns / enabled_ns is
 * its coverage; running_ns is 0 if the group never got its counters. -EAGAIN: this read only set the
 * baseline, being the first or following a counter that went backwards. -ESTALE: the kernel detached the
 * group, as it does when its CPU or device goes away, so open it again.
 */
int perf_group_read(struct perf_group *group, struct perf_reading *ret);

/* Only reads, into `last`, and gives the reading before. For callers that judge each counter by itself. */
int perf_group_fetch(struct perf_group *group, struct perf_reading *ret_before);

/*
 * Starts or stops the group, with the ioctl PERF_EVENT_IOC_ENABLE or _DISABLE. A stopped group holds no
 * counter, and its times stand still, so the next reading shows a failure to start as -ESTALE.
 */
void perf_group_enable(const struct perf_group *group, bool on);

/* Leaves the group empty. */
void perf_group_close(struct perf_group *group);

/* The arithmetic of perf_group_read(), with the same results. */
int perf_subtract(const struct perf_reading *now, const struct perf_reading *before,
                  struct perf_reading *ret);

/*
 * What perf_event_open demands on this kernel, as a mask for `struct privileges`: CAP_PERFMON, but
 * CAP_SYS_ADMIN where perf_event_paranoid is above 2 (Debian, Ubuntu), and nothing where it is below 1.
 */
uint64_t perf_capabilities(void);

/* For `status`, after -EACCES or -EPERM. */
#define PERF_DENIED_REMEDY "run hwmond as root; in a container, add CAP_PERFMON (CAP_SYS_ADMIN on Debian)"
