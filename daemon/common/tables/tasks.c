#include "common/tables/tasks.h"

#define RATE(name, decimals, weight, help)                                                                   \
	{                                                                                                    \
		name, COLUMN_REAL, MERGE_MEAN, help, decimals, weight, .momentary = true, .summed = true     \
	}
#define ENGINE(name)                                                                                         \
	{                                                                                                    \
		name, COLUMN_REAL, .help = "The share of the time that it kept engines of this class busy.", \
				   .decimals = 6, .group = "engines"                                         \
	}

static const struct column columns[TASK_COLUMN_COUNT] = {
	[TASK_PID] = { "pid", .help = "The process.", .filter = true },
	[TASK_START] = { "start_ticks", .help = "Field 22 of /proc/PID/stat.", .hidden = true },
	[TASK_TID] = { "tid", .help = "The thread.", .detail = true },
	[TASK_UID] = { "uid", .help = "The real user.", .identifies = true },
	[TASK_GUARDED] = { "guarded", COLUMN_FLAG, .help = "Setuid, not dumpable or in doubt.",
	                   .hidden = true },
	[TASK_NAME] = { "name", COLUMN_TEXT, MERGE_LAST, "As in /proc/PID/comm.", .kept_bytes = 26,
	                .identifies = true },
	[TASK_RSS] = { "rss_bytes", COLUMN_INTEGER, MERGE_LAST, "Resident memory.", .summed = true },
	[TASK_CPU] = RATE("cpu_seconds_per_second", 6, 1, "Time on a CPU."),
	[TASK_WAIT] = RATE("wait_seconds_per_second", 6, 1, "Time spent waiting for a CPU."),
	/* Switches only break ties: a thousand of them count as a millisecond of CPU time. */
	[TASK_SWITCHES] = RATE("switches_per_second", 2, 1e-6f, "Context switches."),
	[TASK_PREEMPTED] = RATE("preempted_per_second", 2, 0, "The switches that were not voluntary."),
	[TASK_GPU_BUSY] = { "gpu_busy_ratio", COLUMN_REAL, MERGE_MEAN,
	                    "The load of its busiest engine class.", .decimals = 6, .weight = 1,
	                    .optional = true,
	                    .gathers = COLUMN_BIT(GPU_USE_COMPUTE + 1) - COLUMN_BIT(GPU_USE_RENDER),
	                    .gathered_by = MERGE_MAX },
	[TASK_GPU_MEMORY] = { "gpu_memory_bytes", COLUMN_INTEGER, MERGE_LAST, "Its memory on all GPUs.",
	                      .optional = true, .gathers = COLUMN_BIT(GPU_USE_MEMORY),
	                      .gathered_by = MERGE_SUM },
	[TASK_GPU_WAIT] = { "gpu_wait_seconds_per_second", COLUMN_REAL, MERGE_MEAN,
	                    "Time that its GPU jobs waited for their start.", .decimals = 6, .optional = true,
	                    .gathers = COLUMN_BIT(GPU_USE_WAIT), .gathered_by = MERGE_SUM },
	[TASK_PARENT] = { "parent_pid", .help = "The parent process." },
	[TASK_STATE] = { "state", COLUMN_TEXT, .help = "The letter of /proc/PID/status, such as R, S or D." },
	[TASK_NICE] = { "nice", .help = "The nice value." },
	[TASK_THREADS] = { "threads", .help = "The number of its threads." },
	[TASK_CGROUP] = { "cgroup", COLUMN_TEXT, .help = "The path of its cgroup." },
	[TASK_AFFINITY] = { "affinity", COLUMN_TEXT, .help = "The CPUs that it may run on." },
	[TASK_CPUS] = { "cpus", COLUMN_TEXT, .help = "The CPUs that it ran on.", .momentary = true },
	[TASK_CPU_TOTAL] = { "cpu_seconds", COLUMN_EXACT, .help = "CPU time since it started.",
	                     .decimals = 6 },
	[TASK_VOLUNTARY_TOTAL] = { "voluntary_switches", .help = "Voluntary switches since it started." },
	[TASK_PREEMPTED_TOTAL] = { "preempted_switches", .help = "Other switches since it started." },
	[TASK_ESTIMATE] = { "estimate", COLUMN_FLAG,
	                    .help = "Its wait and switches come from reading its many threads in turn.",
	                    .momentary = true },
	[TASK_LACKS_THREADS] = { "lacks_threads", COLUMN_FLAG,
	                         .help = "The rows of its threads are out of date.", .hidden = true },
};

static const struct column gpu_columns[GPU_USE_COLUMN_COUNT] = {
	[GPU_USE_PID] = { "pid", .help = "The process.", .hidden = true },
	[GPU_USE_START] = { "start_ticks", .help = "The start time of the process.", .hidden = true },
	[GPU_USE_GPU] = { "gpu", COLUMN_TEXT, .help = "As in the label gpu." },
	[GPU_USE_MEMORY] = { "memory_bytes", .help = "Its memory on this GPU." },
	[GPU_USE_RENDER] = ENGINE("render"),
	[GPU_USE_COPY] = ENGINE("copy"),
	[GPU_USE_VIDEO] = ENGINE("video"),
	[GPU_USE_VIDEO_ENHANCE] = ENGINE("video_enhance"),
	[GPU_USE_COMPUTE] = ENGINE("compute"),
	[GPU_USE_INSTANCE] = { "instance", COLUMN_TEXT, .optional = true,
	                       .help = "The MIG instances or compute partitions that it uses, joined by "
	                               "commas." },
	[GPU_USE_JOBS] = { "jobs_per_second", COLUMN_REAL, .help = "Jobs that it submitted.", .decimals = 2,
	                   .optional = true },
	[GPU_USE_WAIT] = { "wait_seconds_per_second", COLUMN_REAL, .decimals = 6, .optional = true,
	                   .help = "Time that its jobs waited for their start." },
	[GPU_USE_ESTIMATE] = { "estimate", COLUMN_FLAG,
	                       .help = "Its compute load is a share of the load of its GPU or instance." },
};

static const struct sort sorts[] = {
	{ "cpu", TASK_CPU },
	{ "wait", TASK_WAIT },
	{ "switches", TASK_SWITCHES },
	{ "preempted", TASK_PREEMPTED },
	{ "rss", TASK_RSS },
	{ "gpu", TASK_GPU_BUSY },
	{ "pid", TASK_PID, .ascending = true },
	{ "name", TASK_NAME, .ascending = true },
	{ 0 },
};

const struct table table_tasks = {
	.name = "tasks",
	.noun = "processes",
	.source = "tasks",
	.lifetime = ROWS_UNTIL_GONE,
	.columns = columns,
	.column_count = TASK_COLUMN_COUNT,
	.key_count = TASK_START + 1,
	.owner = { &columns[TASK_UID], &columns[TASK_GUARDED] },
	.sorts = sorts,
	.rows_max = TASK_ROWS_MAX,
	.kept_per_owner = 6,
	.kept = 48,
	.nested = &table_gpu_uses,
	.details = &table_threads,
	.lacks_details = &columns[TASK_LACKS_THREADS],
};

const struct table table_threads = {
	.name = "threads",
	.noun = "threads",
	.source = "tasks",
	.lifetime = ROWS_UNTIL_GONE,
	.columns = columns,
	.column_count = TASK_COLUMN_COUNT,
	.key_count = TASK_TID + 1,
	.owner = { &columns[TASK_UID], &columns[TASK_GUARDED] },
	.rows_max = TASK_ROWS_MAX,
};

const struct table table_gpu_uses = {
	.name = "gpus",
	.noun = "uses of a GPU by a process",
	.source = "gpu",
	.lifetime = ROWS_FOR_SECOND,
	.columns = gpu_columns,
	.column_count = GPU_USE_COLUMN_COUNT,
	.key_count = GPU_USE_GPU + 1,
	.rows_max = 262144,
};
