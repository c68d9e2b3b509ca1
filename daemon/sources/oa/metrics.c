#include "sources/oa/metrics.h"

#include <hwmond/cleanup.h>

#define OA_METRIC .scope = "gpu", .visibility = VISIBILITY_SENSITIVE

const struct metric oa_metrics[OA_METRIC_COUNT] = {
	[OA_EU_ACTIVE] = {
		OA_METRIC,
		.name = "gpu_eu_active_ratio",
		.unit = "ratio",
		.help = "Share of GPU clocks in which an execution unit (EU, or XVE) executed instructions, "
		        "averaged over all of them. On NVIDIA GPUs it is that in which a multiprocessor (SM) had "
		        "work, and on AMD GPUs that in which any compute unit had.",
		.estimate = "On AMD GPUs it is the share of 100 looks a second at a status register.",
		.labels = { "gpu" },
		.kind = METRIC_RATIO,
	},
	[OA_EU_STALL] = {
		OA_METRIC,
		.name = "gpu_eu_stall_ratio",
		.unit = "ratio",
		.help = "Share of GPU clocks in which an execution unit had threads loaded but none could run, "
		        "averaged over all of them.",
		.labels = { "gpu" },
		.kind = METRIC_RATIO,
	},
	[OA_EU_OCCUPANCY] = {
		OA_METRIC,
		.name = "gpu_eu_occupancy_ratio",
		.unit = "ratio",
		.help = "Share of the execution units' hardware thread slots that held a thread: a warp "
		        "on NVIDIA GPUs, and a wave of a ROCm process on AMD's.",
		.estimate = "On AMD GPUs it is one instant of each second.",
		.labels = { "gpu" },
		.kind = METRIC_RATIO,
	},
	[OA_BUSY] = {
		OA_METRIC,
		.name = "gpu_oa_busy_ratio",
		.unit = "ratio",
		.help = "Share of GPU clocks in which the render and compute hardware had work, as the OA unit "
		        "counts it. It leaves out the video and copy engines.",
		.labels = { "gpu" },
		.kind = METRIC_RATIO,
	},
	[OA_CLOCK] = {
		OA_METRIC,
		.name = "gpu_oa_clock_hertz",
		.unit = "hertz",
		.help = "GPU core clocks counted by the OA unit, over the time that they took.",
		.labels = { "gpu" },
		.kind = METRIC_RATIO,
	},
	[OA_MEMORY] = {
		OA_METRIC,
		.name = "gpu_memory_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Traffic between the GPU and its memory, by direction (read or write). On integrated GPUs "
		        "it includes what the shared last-level cache serves.",
		.labels = { "gpu", "direction" },
		.kind = METRIC_RATE,
	},
	[OA_SWITCHES] = {
		OA_METRIC,
		.name = "gpu_context_switches_per_second",
		.unit = "per_second",
		.help = "OA reports that a GPU context switch triggered, switches to and from idle included. "
		        "Haswell does not report them.",
		.labels = { "gpu" },
		.kind = METRIC_RATE,
	},
	[OA_VALUE] = {
		OA_METRIC,
		.name = "gpu_oa_value",
		.unit = "value",
		.help = "Every counter of the running OA metric set, under Intel's name. The label `unit` gives "
		        "the unit: counts are per second, and percentages are ratios from 0 to 1.",
		.labels = { "gpu", "set", "counter", "unit" },
		.kind = METRIC_RATIO,
	},
	[OA_REPORT_LOSSES] = {
		OA_METRIC,
		.name = "gpu_oa_report_losses_per_second",
		.unit = "per_second",
		.help = "Times that the OA unit dropped one or more reports. Counters stay exact across a short "
		        "loss, but context switches in it are not seen.",
		.labels = { "gpu" },
		.kind = METRIC_RATE,
		.account = ACCOUNT_LOSS,
	},
	[OA_OVERFLOWS] = {
		OA_METRIC,
		.name = "gpu_oa_overflows_per_second",
		.unit = "per_second",
		.help = "Times that the kernel's OA buffer overflowed and was emptied. The time that it held is "
		        "left out of the other OA metrics, and shows in their coverage.",
		.labels = { "gpu" },
		.kind = METRIC_RATE,
		.account = ACCOUNT_LOSS,
	},
};

static const struct setting settings[] = {
	{
		.key = "mode",
		.type = SETTING_CHOICE,
		SETTING_FIELD(struct oa_settings, mode),
		.fallback = "auto",
		.choices = (const char *const[]){ "auto", "always", "on-demand", NULL },
		.help = "When to hold the OA stream, which keeps the GPU awake and locks out profilers. "
			"With on-demand: while a monitor or root watches OA metrics. With auto: also while "
			"the GPU's engines have work, unless the machine has a battery. With always: all "
			"the time that the machine is awake.",
	},
	{
		.key = "hold",
		.type = SETTING_DURATION,
		SETTING_FIELD(struct oa_settings, hold_ms),
		.fallback = "10s",
		.min = 1000,
		.max = 3600 * 1000,
		.help = "How long the stream stays open after the work or the watching has ended.",
	},
	{
		.key = "set",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct oa_settings, set),
		.fallback = "",
		.help = "The metric set to run, by its symbol name, such as ComputeBasic. Empty means the "
			"best that "
			"is available: RenderBasic, then ComputeBasic, then the built-in set.",
	},
	{
		.key = "definitions",
		.type = SETTING_PATH,
		SETTING_FIELD(struct oa_settings, definitions),
		.fallback = "",
		.help = "The directory that has Intel's oa-*.xml files, in it or one level below. Empty "
			"means "
			"/etc/hwmond/oa, where hwmond-install-oa puts them.",
	},
};

_Static_assert(sizeof(struct oa_settings) <= SOURCE_SETTINGS_MAX, "the settings must fit");

static const struct trace_event_type event_types[] = {
	[EVENT_GPU_SWITCH] = { "gpu_switch", .device_key = "gpu", .number_key = "context",
	                       .no_number = UINT32_MAX },
	[EVENT_GPU_LOST] = { "gpu_lost", .device_key = "gpu" },
};

static const struct cap gpus_cap = { "Intel GPUs", .affects = "gpu_*" };

/* A desktop that only blinks its cursor stays below the threshold. */
static const struct demand demand = { "gpu_busy_ratio", .threshold = 0.02, .hidden_reason = STATE_BUSY };

const struct source source_oa = {
	.name = "oa",
	.help = "Intel GPU performance counters, from the observation architecture (OA) of i915 and xe.",
	.metrics = oa_metrics,
	.metric_count = OA_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = &gpus_cap,
	.cap_count = 1,
	.exclusive = true,
	.event_types = event_types,
	.event_type_count = ARRAY_SIZE(event_types),
	.demand = &demand,
};
