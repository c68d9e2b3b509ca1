#include "sources/core/core.h"

static const struct metric metrics[] = {
	{
		.name = "cpu_instructions_per_cycle",
		.unit = "instructions_per_cycle",
		.help = "Instructions retired for each cycle in which the CPU was not halted.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_effective_frequency_hertz",
		.unit = "hertz",
		.help = "The real clock while the CPU was not halted, from APERF and MPERF.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_instructions_per_second",
		.unit = "instructions_per_second",
		.help = "Instructions retired. The type is performance or efficiency on hybrid chips, else "
			"uniform.",
		.scope = "socket",
		.labels = { "socket", "type" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_cycles_per_second",
		.unit = "cycles_per_second",
		.help = "Cycles in which the CPUs were not halted.",
		.scope = "socket",
		.labels = { "socket", "type" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_branch_misses_per_second",
		.unit = "misses_per_second",
		.help = "Mispredicted branches, counted for core.turn_share of the time.",
		.scope = "socket",
		.labels = { "socket", "type" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_llc_misses_per_second",
		.unit = "misses_per_second",
		.help = "Requests from the cores that missed the last-level cache. On Intel they are counted "
			"for core.turn_share of the time.",
		.scope = "socket",
		.labels = { "socket", "type" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_llc_own_misses_per_second",
		.unit = "misses_per_second",
		.help = "The same for each CPU, on Intel. DRAM traffic is divided among the workloads by it.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_llc_miss_ratio",
		.unit = "ratio",
		.help = "The share of last-level cache requests that missed.",
		.scope = "socket",
		.labels = { "socket", "type" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
	},
	{
		.name = "cpu_topdown_ratio",
		.unit = "ratio",
		.help = "Top-down level 1: the share of pipeline slots that were retiring, frontend_bound, "
			"backend_bound, bad_speculation or, on AMD, smt_contention. Needs core.topdown.",
		.scope = "socket",
		.labels = { "socket", "type", "category" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_SENSITIVE,
		.estimate = "On cores for which no printout of a real machine was available to check the "
			    "formula: all but Ice Lake to Emerald Rapids and Alder Lake.",
	},
	{
		.name = "cpu_events_per_second",
		.unit = "events_per_second",
		.help = "The events named in core.events.",
		.scope = "cpu",
		.labels = { "cpu", "event" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
};

static const struct setting settings[] = {
	{
		.key = "topdown",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct core_settings, topdown),
		.fallback = "no",
		.help = "Measures top-down level 1. On Skylake, Zen and efficiency cores this takes the "
			"counters that other programs need, so it is counted only for core.turn_share of "
			"the time.",
	},
	{
		.key = "events",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct core_settings, events),
		.fallback = "",
		.check = named_events_check,
		.help = "Up to 64 further events to count on each CPU, separated by spaces: libpfm4 names "
			"such as L2_RQSTS:MISS, which `hwmonctl describe --events` finds, or perf's form, "
			"such as cpu/event=0x24,umask=0x3f/.",
	},
	{
		.key = "turn_share",
		.type = SETTING_SHARE,
		SETTING_FIELD(struct core_settings, turn_share),
		.fallback = "2%",
		.help = "The share of the time in which branch and cache misses are counted. For the rest, "
			"their counters are free for other programs, such as perf stat. With 100% they are "
			"counted all the time, and with off never.",
	},
	MAX_INTERRUPTS_SETTING("640"),
	EXCLUDE_CPUS_SETTING(struct counters_settings, "They are left out of each socket's sums."),
};

static const struct cap caps[] = { DESCRIPTORS_CAP(
	"cpu_@(instructions|effective|cycles|branch|llc|topdown|events)_*") };

const struct source source_core = {
	.name = "core",
	.help = "Instructions per cycle, real frequency, cache and branch misses and top-down, from each "
		"CPU's counters.",
	.metrics = metrics,
	.metric_count = ARRAY_SIZE(metrics),
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = caps,
	.cap_count = ARRAY_SIZE(caps),
	.exclusive = true,
};
