#include "sources/health/health.h"

static const struct metric metrics[HEALTH_METRIC_COUNT] = {
	[HEALTH_MEMORY_ERRORS] = {
		.name = "memory_errors",
		.unit = "errors",
		.help = "Errors that a memory controller has reported since its EDAC driver was loaded: "
		        "correctable or uncorrectable.",
		.scope = "device",
		.labels = { "controller", "severity" },
		.kind = METRIC_PEAK,
		.visibility = VISIBILITY_NORMAL,
	},
	[HEALTH_THROTTLED] = {
		.name = "cpu_thermal_throttled_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "Time for which an Intel CPU's package was slowed because it was hot. The kernel adds an "
		        "episode's whole length when it ends, so one step can be far above 1.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[HEALTH_OOM_KILLS] = {
		.name = "oom_kills_per_second",
		.unit = "kills_per_second",
		.help = "Processes that the kernel killed for want of memory, in the machine or in a cgroup.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
};

static const struct cap caps[HEALTH_CAP_COUNT] = { [HEALTH_CAP_PCI] = { "PCI devices", NULL, "incidents" } };

const struct source source_health = {
	.name = "health",
	.help = "Memory and PCIe errors, links that fail, thermal throttling and OOM kills, as incidents.",
	.metrics = metrics,
	.metric_count = HEALTH_METRIC_COUNT,
	.caps = caps,
	.cap_count = HEALTH_CAP_COUNT,
};
