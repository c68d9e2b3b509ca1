/* The counts from which the metrics of `sched` are made, by either method. */
#pragma once

#include "model/metric.h"

/* What left the CPU. */
enum switch_kind {
	SWITCH_VOLUNTARY,
	SWITCH_PREEMPTED,
	SWITCH_IDLE,
	SWITCH_KIND_COUNT,
};

static inline uint64_t switches_sum(const uint64_t switches[static SWITCH_KIND_COUNT])
{
	return switches[SWITCH_VOLUNTARY] + switches[SWITCH_PREEMPTED] + switches[SWITCH_IDLE];
}

/* These only grow. */
struct cpu_counts {
	uint64_t switches[SWITCH_KIND_COUNT];
	uint64_t migrations, wakeups, lost;
	int64_t lost_ns;
	int64_t left_idle_ns; /* when it last did */
};

/* The caller reads and clears these. */
struct waits {
	uint64_t bins[HISTOGRAM_BINS];
	uint64_t count, total_ns;
	int64_t max_ns;
};

struct cpu_period {
	struct cpu_counts traced;
	double untraced[SWITCH_KIND_COUNT]; /* an estimate; 0 unless `counted` */
};

/* What happened between two ticks. */
struct trace_period {
	int64_t elapsed_ns, traced_ns; /* they differ if tracing was throttled */
	bool counted;                  /* it was, and the switches that it missed are known from /proc/stat */
	struct waits waits;
	struct cpu_period *cpus; /* by CPU number */
};
