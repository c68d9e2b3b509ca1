#include "common/tables/workloads.h"

#define MEAN(name, places, text, ...)                                                                        \
	{                                                                                                    \
		name, COLUMN_REAL, MERGE_MEAN, text, places, __VA_ARGS__                                     \
	}
#define FLAG(name, text, ...)                                                                                \
	{                                                                                                    \
		name, COLUMN_FLAG, MERGE_MAX, text, __VA_ARGS__                                              \
	}

/* /proc and /sys/fs/cgroup show it to nobody but the owner. */
#define PRIVATE .second_owner = true
#define SHARE .summed = true, PRIVATE
#define SENSITIVE(id, name, places, text)                                                                    \
	[WORKLOAD_##id] = MEAN(name, places, text, SHARE, .sensitive = true,                                 \
	                       .coarse = &columns[WORKLOAD_COARSE_##id]),                                    \
	[WORKLOAD_COARSE_##id] = MEAN("coarse_" name, places, text, .hidden = true)

/* A gigabyte a second on a disk weighs as much as a CPU. */
#define PER_BYTE 1e-9f

static const struct column columns[WORKLOAD_COLUMN_COUNT] = {
	[WORKLOAD_CGROUP] = { "cgroup", COLUMN_TEXT, .help = "The cgroup at which it begins.",
	                      .filter = true },
	[WORKLOAD_UID] = { "uid", .help = "Its owner.", .filter = true },
	[WORKLOAD_AUDIENCE] = { "audience", .help = "Who may see the row.", .hidden = true },
	[WORKLOAD_KIND] = { "kind", COLUMN_TEXT, MERGE_LAST,
	                    "service, session, container, pod, vm, job or cgroup.", .filter = true },
	[WORKLOAD_NAME] = { "name", COLUMN_TEXT, MERGE_LAST, "What its owner calls it.", .filter = true },
	[WORKLOAD_PROCESSES] = { "processes", COLUMN_INTEGER, MERGE_MAX, "The most processes that it had." },
	[WORKLOAD_CPU] = MEAN("cpu_seconds_per_second", 6, "Time on a CPU.", .weight = 1, .summed = true),
	[WORKLOAD_CPU_LIMIT] = { "cpu_limit_seconds_per_second", COLUMN_REAL, MERGE_LAST,
	                         "The tightest CPU quota over it.", 6 },
	[WORKLOAD_THROTTLED] = MEAN("throttled_seconds_per_second", 6,
	                            "Time for which a quota held it off a CPU, summed over the CPUs.",
	                            .weight = 1, .ranking = RANKING_WAIT, .summed = true),
	[WORKLOAD_WAIT] = MEAN("wait_seconds_per_second", 6, "Time that its threads spent waiting for a CPU.",
	                       .weight = 1, .ranking = RANKING_WAIT, .summed = true),
	[WORKLOAD_WAIT_LONGEST] = { "longest_wait_seconds", COLUMN_REAL, MERGE_MAX,
	                            "The longest single wait for a CPU.", 6, PRIVATE },
	[WORKLOAD_WAIT_P99] = { "wait_p99_seconds", COLUMN_REAL, MERGE_MAX,
	                        "The highest 99th percentile of the waits of one of its processes.", 6,
	                        PRIVATE },
	[WORKLOAD_MEMORY] = { "memory_bytes", COLUMN_INTEGER, MERGE_LAST,
	                      "The memory charged to it, page cache included.", .summed = true },
	[WORKLOAD_MEMORY_PEAK] = { "memory_peak_bytes", COLUMN_INTEGER, MERGE_MAX,
	                           "The highest reading of memory_bytes.", .weight = 1,
	                           .ranking = RANKING_HELD },
	[WORKLOAD_MEMORY_LIMIT] = { "memory_limit_bytes", COLUMN_INTEGER, MERGE_LAST,
	                            "The tightest memory.max over it." },
	[WORKLOAD_LIMIT_HITS] = MEAN("memory_limit_hits_per_second", 2,
	                             "How often it reached its memory.high or memory.max."),
	[WORKLOAD_RECLAIMED] =
		MEAN("memory_reclaimed_bytes_per_second", 0, "Memory that the kernel took back from it.",
	             .weight = PER_BYTE, .ranking = RANKING_DISK, .summed = true),
	[WORKLOAD_OOM_KILLS] = { "oom_kills", COLUMN_INTEGER, MERGE_SUM,
	                         "Its processes that were killed for lack of memory.", .weight = 60,
	                         .summed = true },
	[WORKLOAD_CPU_STALL] =
		MEAN("cpu_stall_ratio", 6, "The share of the time in which some of it waited for a CPU."),
	[WORKLOAD_MEMORY_STALL] =
		MEAN("memory_stall_ratio", 6, "The same for memory.", .weight = 1, .ranking = RANKING_WAIT),
	[WORKLOAD_IO_STALL] =
		MEAN("io_stall_ratio", 6, "The same for disks.", .weight = 1, .ranking = RANKING_WAIT),
	[WORKLOAD_DISK_READ] = MEAN("disk_read_bytes_per_second", 0, "Read from block devices.",
	                            .weight = PER_BYTE, .ranking = RANKING_DISK, .summed = true),
	[WORKLOAD_DISK_WRITE] = MEAN("disk_write_bytes_per_second", 0, "Written to block devices.",
	                             .weight = PER_BYTE, .ranking = RANKING_DISK, .summed = true),
	[WORKLOAD_GPU] = MEAN("gpu_seconds_per_second", 6,
	                      "The load of its busiest engine class, summed over the GPUs.", .weight = 1,
	                      .ranking = RANKING_GPU, SHARE),
	[WORKLOAD_GPU_MEMORY] = { "gpu_memory_bytes", COLUMN_INTEGER, MERGE_LAST, "Its memory on all GPUs.",
	                          .weight = 1e-13f, .ranking = RANKING_GPU, SHARE },
	[WORKLOAD_GPUS] = { "gpus", COLUMN_TEXT, MERGE_LAST,
	                    "The GPUs that it has open, separated by commas.", .blank_is_null = true,
	                    PRIVATE },
	SENSITIVE(INSTRUCTIONS, "instructions_per_second", 0, "Its share of the instructions."),
	SENSITIVE(CYCLES, "cycles_per_second", 0, "Its share of the cycles."),
	SENSITIVE(DRAM, "dram_bytes_per_second", 0, "Its share of the DRAM traffic."),
	SENSITIVE(CPU_POWER, "cpu_power_watts", 3, "Its share of the packages' power."),
	SENSITIVE(GPU_POWER, "gpu_power_watts", 3, "Its share of the GPUs' power."),
	[WORKLOAD_ESTIMATE] =
		FLAG("estimate", "It shared a CPU, so its instructions and cycles are estimates.", PRIVATE),
	[WORKLOAD_SOCKET_ESTIMATE] =
		FLAG("socket_estimate",
	             "It shared a socket, so its DRAM traffic and CPU power are estimates.", PRIVATE),
	[WORKLOAD_GPU_ESTIMATE] =
		FLAG("gpu_estimate", "It shared a GPU, so its GPU power is an estimate.", PRIVATE),
	[WORKLOAD_FROM_TASKS] =
		FLAG("from_tasks", "A cgroup file is missing, so the sum of its processes stands in."),
	[WORKLOAD_ENDED] = { "ended", COLUMN_FLAG, MERGE_LAST, "Its last process has ended." },
};

static const struct sort sorts[] = {
	{ "cpu", WORKLOAD_CPU },
	{ "wait", WORKLOAD_WAIT },
	{ "throttled", WORKLOAD_THROTTLED },
	{ "memory", WORKLOAD_MEMORY },
	{ "read", WORKLOAD_DISK_READ },
	{ "write", WORKLOAD_DISK_WRITE },
	{ "oom", WORKLOAD_OOM_KILLS },
	{ "gpu", WORKLOAD_GPU },
	{ "gpu_memory", WORKLOAD_GPU_MEMORY },
	{ "dram", WORKLOAD_DRAM },
	{ "power", WORKLOAD_CPU_POWER },
	{ "name", WORKLOAD_NAME, .ascending = true },
	{ 0 },
};

const struct table table_workloads = {
	.name = "workloads",
	.noun = "workloads",
	.source = "workloads",
	.lifetime = ROWS_UNTIL_GONE,
	.columns = columns,
	.column_count = WORKLOAD_COLUMN_COUNT,
	.key_count = WORKLOAD_UID + 1,
	.owner = { &columns[WORKLOAD_AUDIENCE], .workload = &columns[WORKLOAD_CGROUP] },
	.second_owner = { &columns[WORKLOAD_UID], .workload = &columns[WORKLOAD_CGROUP] },
	.sorts = sorts,
	.rows_max = WORKLOAD_ROWS_MAX,
	.kept_per_owner = 48,
	.kept = 96,
	.joined_from = &table_cgroups,
};

const struct table table_cgroups = {
	.name = "cgroups",
	.noun = "workloads",
	.source = "workloads",
	.lifetime = ROWS_UNTIL_GONE,
	.columns = columns,
	.column_count = WORKLOAD_COLUMN_COUNT,
	.key_count = WORKLOAD_CGROUP + 1,
	.title = &columns[WORKLOAD_NAME],
	.rows_max = WORKLOAD_ROWS_MAX,
};

void workload_row_init(const char *cgroup, enum workload_kind kind, const char *name, double uid,
                       bool of_user, union field ret[static WORKLOAD_COLUMN_COUNT])
{
	bool private = of_user || kind == KIND_JOB || (kind == KIND_CGROUP && uid != 0);

	for (size_t i = 0; i < WORKLOAD_COLUMN_COUNT; i++)
		ret[i] = field_unknown(&columns[i]);
	ret[WORKLOAD_CGROUP].text = cgroup;
	ret[WORKLOAD_UID].number = uid;
	ret[WORKLOAD_AUDIENCE].number = private ? uid : UID_HOST;
	ret[WORKLOAD_KIND].text = workload_kind_name(kind);
	ret[WORKLOAD_NAME].text = name;
}
