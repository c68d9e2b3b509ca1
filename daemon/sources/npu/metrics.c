#include "sources/npu/metrics.h"

#define OF_NPU .scope = "device", .labels = { "npu" }, .visibility = VISIBILITY_NORMAL

const struct metric npu_metrics[NPU_METRIC_COUNT] = {
	[NPU_BUSY] = {
		.name = "npu_busy_ratio", .unit = "ratio", OF_NPU,
		.help = "Share of the time that the NPU had work. On AMD's it is that of the busiest column.",
	},
	[NPU_MEMORY_USED] = {
		.name = "npu_memory_used_bytes", .unit = "bytes", OF_NPU,
		.help = "System memory that is allocated to the NPU (Intel).",
		.possible = { 0, 0x1p46 },
	},
	[NPU_FREQUENCY] = {
		.name = "npu_frequency_hertz", .unit = "hertz", OF_NPU,
		.help = "The NPU's clock.",
	},
	[NPU_FREQUENCY_LIMIT] = {
		.name = "npu_frequency_limit_hertz", .unit = "hertz", OF_NPU,
		.help = "The highest clock that the NPU can have (Intel).",
		.capacity = true,
		.possible = { 1e6, 20e9 },
	},
	[NPU_SUSPENDED] = {
		.name = "npu_suspended_ratio", .unit = "ratio", OF_NPU,
		.help = "Share of the samples that found the NPU runtime-suspended. Its clock is then null, with "
		        "the reason asleep.",
	},
};

static const struct cap npus_cap = { "NPUs", .affects = "npu_*" };

const struct source source_npu = {
	.name = "npu",
	.help = "Load, memory and clock of neural processing units and other devices in /sys/class/accel.",
	.metrics = npu_metrics,
	.metric_count = NPU_METRIC_COUNT,
	.caps = &npus_cap,
	.cap_count = 1,
	.topology_lists = (const char *const[]){ "npus", NULL },
};
