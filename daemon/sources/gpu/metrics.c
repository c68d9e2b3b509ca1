#include "sources/gpu/metrics.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define OF_GPU .scope = "gpu", .visibility = VISIBILITY_NORMAL

/* Several times what the largest GPUs have. */
#define MEMORY_MAX_BYTES 0x1p46
#define POWER_MAX_WATTS 10000

#define FROM_CLIENTS                                                                                         \
	"Where the driver has no counter for the whole engine, the load is the sum over its clients, which " \
	"misses the last second of a client that exits."

const struct metric gpu_metrics[GPU_METRIC_COUNT] = {
	[GPU_BUSY] = {
		.name = "gpu_busy_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu" },
		.help = "Share of the time that the GPU's busiest engine had work.",
		.estimate = FROM_CLIENTS,
	},
	[GPU_ENGINE_BUSY] = {
		.name = "gpu_engine_busy_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu", "engine", "class" },
		.help = "Share of the time that an engine had work. The class is render, copy, video, "
		        "video_enhance or compute; where the driver groups like engines, this is their mean.",
		.estimate = FROM_CLIENTS,
	},
	[GPU_ENGINE_WAIT] = {
		.name = "gpu_engine_wait_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu", "engine", "class" },
		.help = "Share of the time that an engine waited for an event such as a scan line (i915).",
	},
	[GPU_ENGINE_SEMAPHORE] = {
		.name = "gpu_engine_semaphore_ratio", .unit = "ratio", OF_GPU,
		.labels = { "gpu", "engine", "class" },
		.help = "Share of the time that an engine waited on a semaphore for another (i915).",
	},
	[GPU_IDLE_RESIDENCY] = {
		.name = "gpu_idle_residency_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu" },
		.help = "Share of the time that an Intel GPU spent in its idle state RC6. An open OA stream "
		        "holds it at 0, so it is no measure of load.",
	},
	[GPU_SUSPENDED] = {
		.name = "gpu_suspended_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu" },
		.help = "Share of the samples that found the device runtime-suspended. Its other metrics are "
		        "then null, with the reason asleep.",
	},
	[GPU_INTERRUPTS] = {
		.name = "gpu_interrupts_per_second", .unit = "per_second", OF_GPU, .labels = { "gpu" },
		.help = "Interrupts that the GPU raised (i915).",
		.kind = METRIC_RATE,
	},
	[GPU_FREQUENCY] = {
		.name = "gpu_frequency_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "The graphics clock. On Intel GPUs, time in RC6 counts as 0.",
	},
	[GPU_REQUESTED_FREQUENCY] = {
		.name = "gpu_requested_frequency_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "The graphics clock that the driver or firmware asked for (Intel).",
	},
	[GPU_FREQUENCY_LIMIT] = {
		.name = "gpu_frequency_limit_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "The highest graphics clock that the GPU is allowed.",
		.capacity = true,
		.possible = { 1e6, 20e9 },
	},
	[GPU_MEMORY_FREQUENCY] = {
		.name = "gpu_memory_frequency_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "The clock of the GPU's memory.",
	},
	[GPU_MEMORY_USED] = {
		.name = "gpu_memory_used_bytes", .unit = "bytes", OF_GPU, .labels = { "gpu" },
		.help = "How much of the card's own memory is in use.",
		.possible = { 0, MEMORY_MAX_BYTES },
	},
	[GPU_MEMORY_TOTAL] = {
		.name = "gpu_memory_total_bytes", .unit = "bytes", OF_GPU, .labels = { "gpu" },
		.help = "The size of the card's own memory.",
		.capacity = true,
		.possible = { 1, MEMORY_MAX_BYTES },
	},
	[GPU_SYSTEM_MEMORY_USED] = {
		.name = "gpu_system_memory_used_bytes", .unit = "bytes", OF_GPU, .labels = { "gpu" },
		.help = "System memory that the GPU has mapped (AMD's GTT).",
	},
	[GPU_MEMORY_BUSY] = {
		.name = "gpu_memory_busy_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu" },
		.help = "Share of the time that the card's memory was being read or written.",
	},
	[GPU_POWER] = {
		.name = "gpu_power_watts", .unit = "watts", .scope = "gpu", .labels = { "gpu" },
		.help = "Power that the card draws. On an AMD APU it is that of the whole package.",
		.visibility = VISIBILITY_SENSITIVE,
		.possible = { 0, POWER_MAX_WATTS },
	},
	[GPU_POWER_LIMIT] = {
		.name = "gpu_power_limit_watts", .unit = "watts", OF_GPU, .labels = { "gpu" },
		.help = "The sustained power that the card is allowed.",
		.capacity = true,
		.possible = { 1, POWER_MAX_WATTS },
	},
	[GPU_TEMPERATURE] = {
		.name = "gpu_temperature_celsius", .unit = "celsius", OF_GPU, .labels = { "gpu", "sensor" },
		.help = "Temperature at a sensor: gpu, hotspot, memory, or the driver's name for another.",
	},
	[GPU_FAN_SPEED] = {
		.name = "gpu_fan_rpm", .unit = "rpm", OF_GPU, .labels = { "gpu", "fan" },
		.help = "A fan's speed, in revolutions per minute.",
	},
	[GPU_FAN_DUTY] = {
		.name = "gpu_fan_duty_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu", "fan" },
		.help = "How hard a fan is driven, as a share of its full speed.",
	},
	[GPU_THROTTLED] = {
		.name = "gpu_throttled_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu", "cause" },
		.help = "Share of the samples in which the clock was held down, by cause: power, current, "
		        "thermal or other. Several can hold at once.",
	},
	[GPU_PCIE_SPEED] = {
		.name = "gpu_pcie_link_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "Transfers per second on each lane of the card's PCIe link as it is now: 16e9 is "
		        "16 GT/s, or PCIe 4.",
		.capacity = true, .possible = { 1e9, 512e9 },
	},
	[GPU_PCIE_LANES] = {
		.name = "gpu_pcie_link_lanes", .unit = "lanes", OF_GPU, .labels = { "gpu" },
		.help = "The width of the card's PCIe link as it is now.",
		.capacity = true,
		.possible = { 1, 32 },
	},
	[GPU_PCIE_BYTES] = {
		.name = "gpu_pcie_bytes_per_second", .unit = "bytes_per_second", OF_GPU,
		.labels = { "gpu", "direction" },
		.help = "PCIe traffic that the card receives (rx) or sends (tx), protocol overhead included "
		        "(NVIDIA).",
		.kind = METRIC_RATE,
		.estimate = "The driver measures for 20 ms of each second.",
		.possible = { 0, 1e12 },
	},
};

#define FROM_PROCESSES "@(task*|gpu_busy_ratio|gpu_engine_busy_ratio)"

const struct cap gpu_caps[GPU_CAP_COUNT] = {
	[GPU_CAP_GPUS] = { "GPUs", .affects = "@(gpu_*|task*)" },
	[GPU_CAP_CLIENTS] = { "GPU clients", .affects = FROM_PROCESSES },
	[GPU_CAP_SEARCH] = { "processes still to be searched for GPU clients", .affects = FROM_PROCESSES },
};

static int check_library(const char *value, char *problem, size_t problem_size)
{
	if (value[0] == '/' || !strchr(value, '/'))
		return 0;
	snprintf(problem, problem_size, "expected a library's file name or an absolute path");
	return -EINVAL;
}

static const struct setting settings[] = {
	{
		.key = "processes",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct gpu_settings, processes),
		.fallback = "yes",
		.help = "Find out which processes use each GPU. Without it the worker gives up the right to "
			"look into other processes, and xe and unknown drivers report no load.",
	},
	{
		.key = "nvml_library",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct gpu_settings, nvml_library),
		.fallback = "libnvidia-ml.so.1",
		.help = "NVIDIA's management library, as a file name or an absolute path. If it is empty or "
			"not installed, the NVML worker does not run.",
		.check = check_library,
	},
	EXCLUDE_CPUS_SETTING(struct gpu_settings,
	                     "If the kernel counts an Intel GPU's load on one of them, the load "
	                     "comes from the GPU's clients instead."),
};

const struct source source_gpu = {
	.name = "gpu",
	.help = "Load, clocks, memory, power and temperature of Intel, AMD, NVIDIA and other GPUs, and "
		"which processes use them.",
	.metrics = gpu_metrics,
	.metric_count = GPU_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = gpu_caps,
	.cap_count = GPU_CAP_COUNT,
	.topology_lists = (const char *const[]){ "gpus", NULL },
};
