#include "sources/gpu/metrics.h"

#include "sources/borrowing.h"
#include "sources/gpu/job_book.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define OF_GPU .scope = "gpu", .visibility = VISIBILITY_NORMAL
#define OF_GPU_SENSITIVE .scope = "gpu", .visibility = VISIBILITY_SENSITIVE

/* A count that only grows, so that a longer step shows its end. */
#define TALLY OF_GPU_SENSITIVE, .kind = METRIC_PEAK, .capacity = true, .possible = { 0, 0x1p53 }

/* Several times what the largest GPUs have. */
#define MEMORY_MAX_BYTES 0x1p46
#define POWER_MAX_WATTS 10000

#define FROM_CLIENTS                                                                                         \
	"Where the driver has no counter for the whole engine, the load is the sum over its clients, which " \
	"misses the last second of a client that exits. Under MIG it is the instances' load, weighted by "   \
	"their size."
#define FROM_PLACE "Before Linux 6.17, all jobs of a process that uses several GPUs count for its busiest."
#define FROM_STATUS "On AMD GPUs it is the share of 100 looks a second at a status register."

static const struct metric gpu_metrics[] = {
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
		.name = "gpu_pcie_bytes_per_second", .unit = "bytes_per_second", OF_GPU_SENSITIVE,
		.labels = { "gpu", "direction" },
		.help = "PCIe traffic that the card receives (rx) or sends (tx), protocol overhead included "
		        "(NVIDIA).",
		.kind = METRIC_RATE,
		.estimate = "Before Hopper, the driver measures for 20 ms of each second.",
		.possible = { 0, 1e12 },
	},
	[GPU_LINK_BYTES] = {
		.name = "gpu_link_bytes_per_second", .unit = "bytes_per_second", OF_GPU_SENSITIVE,
		.labels = { "gpu", "direction" },
		.help = "Traffic that the card receives (rx) or sends (tx) over all its links to other GPUs: "
		        "NVIDIA's NVLink or AMD's XGMI.",
		.kind = METRIC_RATE,
		.possible = { 0, 1e13 },
	},
	[GPU_SHADER_FREQUENCY] = {
		.name = "gpu_shader_frequency_hertz", .unit = "hertz", OF_GPU, .labels = { "gpu" },
		.help = "The clock of the streaming multiprocessors (NVIDIA).",
	},
	[GPU_MEMORY_RESERVED] = {
		.name = "gpu_memory_reserved_bytes", .unit = "bytes", OF_GPU, .labels = { "gpu" },
		.help = "The card's memory that its driver and firmware keep, which counts as neither used nor "
		        "free (NVIDIA).",
		.capacity = true,
		.possible = { 0, MEMORY_MAX_BYTES },
	},
	[GPU_ENERGY] = {
		.name = "gpu_energy_joules_per_second", .unit = "joules_per_second", OF_GPU_SENSITIVE,
		.labels = { "gpu" },
		.help = "The growth of the card's own energy meter (NVIDIA). Its running total is the energy used.",
		.kind = METRIC_RATE,
		.possible = { 0, POWER_MAX_WATTS },
	},
	[GPU_LICENSED] = {
		.name = "gpu_licensed_ratio", .unit = "ratio", OF_GPU, .labels = { "gpu" },
		.help = "Share of the samples in which a virtual GPU that needs a licence had one (NVIDIA).",
	},
	[GPU_ERRORS] = {
		.name = "gpu_errors", .unit = "errors", TALLY, .labels = { "gpu", "block", "severity" },
		.help = "Hardware errors since the driver loaded. The block is memory (ECC), link (NVLink or "
		        "XGMI), pcie, or AMD's name for another. The severity is correctable, uncorrectable, or "
		        "deferred: damaged data that nothing has used yet.",
	},
	[GPU_XID_ERRORS] = {
		.name = "gpu_xid_errors", .unit = "errors", TALLY, .labels = { "gpu", "xid" },
		.help = "Errors that NVIDIA's driver has reported since hwmond opened the GPU, by their code, the "
		        "XID. A series begins with the first such error.",
	},
	[GPU_LAST_XID] = {
		.name = "gpu_last_xid", .unit = "xid", TALLY, .labels = { "gpu" },
		.help = "The code of the latest of those errors, or 0 before the first.",
	},
	[GPU_REMAPPED_ROWS] = {
		.name = "gpu_remapped_rows", .unit = "rows", TALLY, .labels = { "gpu", "severity" },
		.help = "Rows of memory that the card has ever replaced with spares, after correctable or "
		        "uncorrectable errors (NVIDIA, from Ampere on).",
	},
	[GPU_RETIRED_PAGES] = {
		.name = "gpu_retired_pages", .unit = "pages", TALLY, .labels = { "gpu" },
		.help = "Pages of the card's memory that errors have ever put out of use (AMD, and NVIDIA before "
		        "Ampere).",
	},
	[GPU_REPAIR] = {
		.name = "gpu_memory_repair_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu", "state" },
		.help = "1 while the replacement of a row or page is pending, which takes a reset of the GPU, or "
		        "once one has failed, which takes a new card (NVIDIA).",
	},
	[GPU_INSTANCE_MEMORY_USED] = {
		.name = "gpu_instance_memory_used_bytes", .unit = "bytes", OF_GPU_SENSITIVE,
		.labels = { "gpu", "instance" },
		.help = "Memory in use in an instance, which is a part of a GPU that works as a GPU of its own: "
		        "a MIG instance, or an AMD compute partition. For AMD it is that of the ROCm processes.",
		.possible = { 0, MEMORY_MAX_BYTES },
	},
	[GPU_INSTANCE_MEMORY_TOTAL] = {
		.name = "gpu_instance_memory_total_bytes", .unit = "bytes", OF_GPU, .labels = { "gpu", "instance" },
		.help = "The memory that an instance can use. AMD's partitions can share theirs.",
		.capacity = true,
		.possible = { 1, MEMORY_MAX_BYTES },
	},
	[GPU_JOBS] = {
		.name = "gpu_jobs_per_second", .unit = "per_second", OF_GPU, .labels = { "gpu" },
		.help = "Jobs that processes submitted to the kernel's GPU scheduler (amdgpu, xe and others).",
		.estimate = FROM_PLACE,
		.kind = METRIC_RATE,
	},
	[GPU_JOB_WAIT] = {
		.name = "gpu_job_wait_seconds_per_second", .unit = "seconds_per_second", OF_GPU, .labels = { "gpu" },
		.help = "Time that those jobs spent between submission and start, which is also the mean number of "
		        "jobs that are waiting.",
		.estimate = FROM_PLACE,
		.kind = METRIC_RATE,
	},
	[GPU_JOB_LOSSES] = {
		.name = "gpu_job_trace_losses_per_second", .unit = "per_second", .scope = "host",
		.help = "Times that a CPU's trace of GPU jobs overflowed before it was read.",
		.kind = METRIC_RATE, .visibility = VISIBILITY_NORMAL, .account = ACCOUNT_LOSS,
	},

	[GPU_CORES_BUSY] = {
		.name = "gpu_cores_busy_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu" },
		.help = "Share of the time that the graphics and compute hardware had any work, by its own "
		        "counters.",
		.estimate = FROM_STATUS,
	},
	[GPU_PIPE_ACTIVE] = {
		.name = "gpu_pipe_active_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu", "pipe" },
		.help = "Share of the time that the multiprocessors did one kind of arithmetic, averaged over all "
		        "of them: tensor, fp64, fp32, fp16 or integer (NVIDIA). Several can run at once.",
	},
	[GPU_MEMORY_UTILIZATION] = {
		.name = "gpu_memory_utilization_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu" },
		.help = "Traffic to and from the card's memory, as a share of the most that it can carry (NVIDIA).",
	},
	[GPU_BLOCK_BUSY] = {
		.name = "gpu_block_busy_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu", "block" },
		.help = "Share of the time that a block of an AMD GPU was busy: command, compute_command, "
		        "geometry, primitive, rasterizer, shader, texture, export, depth or color.",
		.estimate = FROM_STATUS,
	},
	[GPU_INSTANCE_BUSY] = {
		.name = "gpu_instance_busy_ratio", .unit = "ratio", OF_GPU_SENSITIVE, .labels = { "gpu", "instance" },
		.help = "As gpu_cores_busy_ratio, for one MIG instance.",
	},
	[GPU_INSTANCE_EU_ACTIVE] = {
		.name = "gpu_instance_eu_active_ratio", .unit = "ratio", OF_GPU_SENSITIVE,
		.labels = { "gpu", "instance" },
		.help = "As gpu_eu_active_ratio, for one MIG instance.",
	},
	[GPU_INSTANCE_EU_OCCUPANCY] = {
		.name = "gpu_instance_eu_occupancy_ratio", .unit = "ratio", OF_GPU_SENSITIVE,
		.labels = { "gpu", "instance" },
		.help = "As gpu_eu_occupancy_ratio, for one MIG instance or AMD compute partition.",
		.estimate = "On AMD GPUs it is one instant of each second.",
	},
	[GPU_INSTANCE_PIPE_ACTIVE] = {
		.name = "gpu_instance_pipe_active_ratio", .unit = "ratio", OF_GPU_SENSITIVE,
		.labels = { "gpu", "instance", "pipe" },
		.help = "As gpu_pipe_active_ratio, for one MIG instance.",
	},
	[GPU_INSTANCE_MEMORY_UTILIZATION] = {
		.name = "gpu_instance_memory_utilization_ratio", .unit = "ratio", OF_GPU_SENSITIVE,
		.labels = { "gpu", "instance" },
		.help = "As gpu_memory_utilization_ratio, for one MIG instance.",
	},
};

_Static_assert(ARRAY_SIZE(gpu_metrics) == GPU_EU_ACTIVE, "the rest are borrowed");

const struct metric *gpu_metric(enum gpu_metric metric)
{
	if (metric < GPU_EU_ACTIVE)
		return &gpu_metrics[metric];
	return borrowed_metric(metric == GPU_EU_ACTIVE ? "gpu_eu_active_ratio" : "gpu_eu_occupancy_ratio");
}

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
		.key = "jobs",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct gpu_settings, jobs),
		.fallback = "yes",
		.help = "Trace the kernel's GPU scheduler, for how long each process's jobs wait and for the "
			"jobs "
			"in hwmonctl trace. It needs gpu.processes.",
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

static const struct trace_event_type event_types[] = {
	[EVENT_JOB_SUBMIT] = { "gpu_job_submit", TRACE_JOB | TRACE_CPU, "gpu", "job" },
	[EVENT_JOB_START] = { "gpu_job_start", TRACE_JOB, "gpu", "job" },
	[EVENT_JOB_END] = { "gpu_job_end", TRACE_JOB, "gpu", "job" },
	[EVENT_JOBS_LOST] = { "gpu_jobs_lost" },
};

const struct source source_gpu = {
	.name = "gpu",
	.help = "Load, clocks, memory, power, temperature and errors of Intel, AMD, NVIDIA and other GPUs, "
		"and "
		"which processes use them.",
	.metrics = gpu_metrics,
	.metric_count = GPU_CORES_BUSY,
	.borrowed =
		(const char *const[]){ "gpu_eu_occupancy_ratio", "gpu_instance_eu_occupancy_ratio", NULL },
	.event_types = event_types,
	.event_type_count = ARRAY_SIZE(event_types),
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = gpu_caps,
	.cap_count = GPU_CAP_COUNT,
	.topology_lists = (const char *const[]){ "gpus", NULL },
};

/* A desktop that only blinks its cursor stays below the threshold. */
static const struct demand demand = { "gpu_busy_ratio", .threshold = 0.02, .hidden_reason = STATE_BUSY };

const struct source source_gpuperf = {
	.name = "gpuperf",
	.help = "Performance counters of NVIDIA and AMD GPUs, which show what a busy GPU is doing.",
	.metrics = gpu_metrics + GPU_CORES_BUSY,
	.metric_count = GPU_EU_ACTIVE - GPU_CORES_BUSY,
	.borrowed = (const char *const[]){ "gpu_eu_active_ratio", "gpu_eu_occupancy_ratio",
	                                   "gpu_pcie_bytes_per_second", "gpu_link_bytes_per_second", NULL },
	.exclusive = true,
	.demand = &demand,
};
