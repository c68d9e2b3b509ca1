#include "sources/power/power.h"

static const struct metric metrics[] = {
	{
		.name = "power_watts",
		.unit = "watts",
		.help = "Power of a RAPL domain. Do not add domains: package includes cores and gpu but not "
			"dram, and platform, listed under the first socket, is the whole machine.",
		.scope = "socket",
		.labels = { "socket", "domain" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_core_cstate_ratio",
		.unit = "ratio",
		.help = "The share of time that the socket's cores spent in a C-state, such as c6.",
		.scope = "socket",
		.labels = { "socket", "state" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_package_cstate_ratio",
		.unit = "ratio",
		.help = "The share of time that the whole package spent in a C-state.",
		.scope = "socket",
		.labels = { "socket", "state" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
	},
};

static const struct setting settings[] = {
	{
		.key = "core_cstates",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct power_settings, core_cstates),
		.fallback = "yes",
		.help = "Measures the C-state residency of cores, which wakes each core once a tick.",
	},
	MAX_INTERRUPTS_SETTING("256"),
	EXCLUDE_CPUS_SETTING(
		struct counters_settings,
		"A socket's power belongs to one CPU, usually its first, and is left out with it."),
	ISOLATED_SOCKETS_SETTING,
};

static const struct cap caps[] = { DESCRIPTORS_CAP("@(power_watts|cpu_*_cstate_ratio)") };

const struct source source_power = {
	.name = "power",
	.help = "Power of the RAPL domains, and C-state residency.",
	.metrics = metrics,
	.metric_count = ARRAY_SIZE(metrics),
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = caps,
	.cap_count = ARRAY_SIZE(caps),
	.exclusive = true,
};
