#include "common/tables/tasks.h"

#include "common/tables/workloads.h"

#define RATE(name, decimals, help, ...)                                                                      \
	{                                                                                                    \
		name, COLUMN_REAL, MERGE_MEAN, help, decimals, .momentary = true, .summed = true,            \
							       __VA_ARGS__                                   \
	}
#define WAIT(name, help)                                                                                     \
	{                                                                                                    \
		name, COLUMN_REAL, MERGE_MAX, help, 6, .momentary = true                                     \
	}
#define ENGINE(name)                                                                                         \
	{                                                                                                    \
		name, COLUMN_REAL, .help = "The share of the time that it kept engines of this class busy.", \
				   .decimals = 6, .group = "engines"                                         \
	}

static const struct column columns[TASK_COLUMN_COUNT] = {
	[TASK_PID] = { "pid", .help = "The process; null in a row with `ended`.", .filter = true,
	               .in_ps = true },
	[TASK_START] = { "start_ticks", .help = "Field 22 of /proc/PID/stat.", .hidden = true },
	[TASK_TID] = { "tid", .help = "The thread.", .detail = true, .in_ps = true },
	[TASK_UID] = { "uid", .help = "The real user.", .identifies = true, .in_ps = true },
	[TASK_GUARDED] = { "guarded", COLUMN_FLAG, .help = "Setuid, not dumpable or in doubt.",
	                   .hidden = true },
	[TASK_NAME] = { "name", COLUMN_TEXT, MERGE_LAST, "As in /proc/PID/comm.", .kept_bytes = 26,
	                .identifies = true, .in_ps = true },
	[TASK_RSS] = { "rss_bytes", COLUMN_INTEGER, MERGE_LAST, "Resident memory.", .summed = true,
	               .in_ps = true },
	[TASK_CPU] = RATE("cpu_seconds_per_second", 6, "Time on a CPU.", .weight = 1, .in_ps = true),
	[TASK_WAIT] = RATE("wait_seconds_per_second", 6, "Time spent waiting for a CPU.", .weight = 1,
	                   .ranking = RANKING_WAIT),
	/* Switches only break ties: a thousand of them count as a millisecond of CPU time. */
	[TASK_SWITCHES] = RATE("switches_per_second", 2, "Context switches.", .weight = 1e-6f),
	[TASK_PREEMPTED] = RATE("preempted_per_second", 2, "The switches that were not voluntary."),
	[TASK_GPU_BUSY] = { "gpu_busy_ratio", COLUMN_REAL, MERGE_MEAN,
	                    "The load of its busiest engine class.", .decimals = 6, .weight = 1,
	                    .ranking = RANKING_GPU, .optional = true,
	                    .gathers = COLUMN_BIT(GPU_USE_COMPUTE + 1) - COLUMN_BIT(GPU_USE_RENDER),
	                    .gathered_by = MERGE_MAX },
	/* A gigabyte of it counts as a load of 1%. */
	[TASK_GPU_MEMORY] = { "gpu_memory_bytes", COLUMN_INTEGER, MERGE_LAST, "Its memory on all GPUs.",
	                      .weight = 1e-11f, .ranking = RANKING_GPU, .optional = true,
	                      .gathers = COLUMN_BIT(GPU_USE_MEMORY), .gathered_by = MERGE_SUM },
	[TASK_GPU_WAIT] = { "gpu_wait_seconds_per_second", COLUMN_REAL, MERGE_MEAN,
	                    "Time that its GPU jobs waited for their start.", .decimals = 6, .optional = true,
	                    .gathers = COLUMN_BIT(GPU_USE_WAIT), .gathered_by = MERGE_SUM },
	[TASK_PARENT] = { "parent_pid", COLUMN_INTEGER, MERGE_LAST,
	                  "The parent process; with `ended`, the nearest ancestor that had a row.",
	                  .groups = true, .in_ps = true },
	[TASK_STATE] = { "state", COLUMN_TEXT,
	                 .help = "The letter of /proc/PID/status, such as R, S or D; X once it has ended.",
	                 .in_ps = true },
	[TASK_NICE] = { "nice", COLUMN_INTEGER, MERGE_LAST, "The nice value.", .in_ps = true },
	[TASK_THREADS] = { "threads", .help = "The number of its threads.", .in_ps = true },
	[TASK_CGROUP] = { "cgroup", COLUMN_TEXT, .help = "The path of its cgroup.", .in_ps = true },
	[TASK_AFFINITY] = { "affinity", COLUMN_TEXT, .help = "The CPUs that it may run on." },
	[TASK_CPUS] = { "cpus", COLUMN_TEXT, .help = "The CPUs that it ran on.", .momentary = true },
	[TASK_CPU_TOTAL] = { "cpu_seconds", COLUMN_EXACT, .help = "CPU time since it started.", .decimals = 6,
	                     .in_ps = true },
	[TASK_VOLUNTARY_TOTAL] = { "voluntary_switches", .help = "Voluntary switches since it started." },
	[TASK_PREEMPTED_TOTAL] = { "preempted_switches", .help = "Other switches since it started." },
	[TASK_ESTIMATE] = { "estimate", COLUMN_FLAG, MERGE_MAX,
	                    "Its many threads were read in turn, or it ended and only ftrace saw that.",
	                    .momentary = true },
	[TASK_LACKS_THREADS] = { "lacks_threads", COLUMN_FLAG,
	                         .help = "The rows of its threads are out of date.", .hidden = true },
	[TASK_WORKLOAD_CGROUP] = { "workload_cgroup", COLUMN_TEXT, .help = "Where its workload begins.",
	                           .hidden = true },
	[TASK_WORKLOAD] = { "workload", COLUMN_TEXT, MERGE_LAST, "Its workload.", .named_in = &table_cgroups,
	                    .filter = true, .groups = true, .blank_is_null = true },
	[TASK_DISK_READ] = RATE("disk_read_bytes_per_second", 0, "What it had read from storage.",
	                        .weight = 1, .ranking = RANKING_DISK),
	[TASK_DISK_WRITE] = RATE("disk_write_bytes_per_second", 0, "What it wrote that is bound for storage.",
	                         .weight = 1, .ranking = RANKING_DISK),
	[TASK_WAIT_LONGEST] = WAIT("longest_wait_seconds", "The longest single wait for a CPU."),
	[TASK_WAIT_P99] = WAIT("wait_p99_seconds", "The 99th percentile of its waits in one second."),
	[TASK_RSS_PEAK] = { "rss_peak_bytes", COLUMN_INTEGER, MERGE_MAX,
	                    "The highest reading of rss_bytes in the time that the row covers.", .weight = 1,
	                    .ranking = RANKING_HELD, .in_ps = true },
	[TASK_ENDED] = { "ended", COLUMN_INTEGER, MERGE_SUM,
	                 "The number of short processes that the row stands for.", .sparse = true },
	[TASK_COMMAND_LINE] = { "command_line", COLUMN_TEXT, MERGE_LAST,
	                        "With tasks.command_lines, for its owner and root.", .sparse = true,
	                        .secret = true },
	[TASK_PLACE] = { "place", COLUMN_TEXT, MERGE_LAST, "Its pid namespaces.", .hidden = true },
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
	                       .help = "Its compute load is its share of a larger load, or its jobs may be "
	                               "on another of its GPUs." },
};

static const struct sort sorts[] = {
	{ "cpu", TASK_CPU },
	{ "wait", TASK_WAIT },
	{ "switches", TASK_SWITCHES },
	{ "preempted", TASK_PREEMPTED },
	{ "rss", TASK_RSS },
	{ "gpu", TASK_GPU_BUSY },
	{ "gpu_memory", TASK_GPU_MEMORY },
	{ "read", TASK_DISK_READ },
	{ "write", TASK_DISK_WRITE },
	{ "longest", TASK_WAIT_LONGEST },
	{ "peak", TASK_RSS_PEAK },
	{ "pid", TASK_PID, .ascending = true },
	{ "name", TASK_NAME, .ascending = true },
	{ 0 },
};

#define OWNER                                                                                                \
	{                                                                                                    \
		&columns[TASK_UID], &columns[TASK_GUARDED],                                                  \
			.place = &columns[TASK_PLACE], .pid = &columns[TASK_PID],                            \
			.parent_pid = &columns[TASK_PARENT], .tid = &columns[TASK_TID]                       \
	}

const struct table table_tasks = {
	.name = "tasks",
	.noun = "processes",
	.source = "tasks",
	.lifetime = ROWS_UNTIL_GONE,
	.columns = columns,
	.column_count = TASK_COLUMN_COUNT,
	.key_count = TASK_START + 1,
	.owner = OWNER,
	.sorts = sorts,
	.rows_max = TASK_ROWS_MAX,
	.kept_per_owner = 6,
	.kept = 96,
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
	.owner = OWNER,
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
