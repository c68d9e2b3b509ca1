#include "sources/workloads/metrics.h"

#include "common/tables/workloads.h"

#include <hwmond/cleanup.h>

static const struct metric metrics[WORKLOADS_METRIC_COUNT] = {
	[WORKLOADS_METRIC_THROTTLED] = {
		.name = "workloads_throttled_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "Time for which CPU quotas held workloads back, summed over all of them.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[WORKLOADS_METRIC_STALL] = {
		.name = "workloads_stall_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "Time in which some of a workload was stalled on cpu, memory or io, summed over all "
			"workloads. Unlike pressure_stall_ratio, it is not diluted on a large machine.",
		.scope = "host",
		.labels = { "resource" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
};

static const struct setting settings[] = {
	{
		.key = "max_cgroups",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct workloads_settings, max_cgroups),
		.fallback = "8192",
		.min = 4,
		.max = WORKLOAD_ROWS_MAX / 2,
		.help = "The most workloads and slices that are followed. The CPU time of those beyond "
			"counts "
			"towards their slice, and status says how many they are.",
	},
};

static const struct cap cap = { "cgroups", "workloads.max_cgroups", "workloads*" };

const struct source source_workloads = {
	.name = "workloads",
	.help = "Services, sessions, containers, pods, virtual machines and jobs, from their cgroups.",
	.metrics = metrics,
	.metric_count = WORKLOADS_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = &cap,
	.cap_count = 1,
};
