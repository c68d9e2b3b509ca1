/* Services, sessions, containers, pods, virtual machines and jobs. They do not nest, so their rows add up. */
#pragma once

#include "common/workload.h"

#define WORKLOAD_ROWS_MAX 65536

enum workload_column {
	WORKLOAD_CGROUP,
	WORKLOAD_UID,
	WORKLOAD_AUDIENCE,
	WORKLOAD_KIND,
	WORKLOAD_NAME,
	WORKLOAD_PROCESSES,
	WORKLOAD_CPU,
	WORKLOAD_CPU_LIMIT,
	WORKLOAD_THROTTLED,
	WORKLOAD_WAIT,
	WORKLOAD_WAIT_LONGEST,
	WORKLOAD_WAIT_P99,
	WORKLOAD_MEMORY,
	WORKLOAD_MEMORY_PEAK,
	WORKLOAD_MEMORY_LIMIT,
	WORKLOAD_LIMIT_HITS,
	WORKLOAD_RECLAIMED,
	WORKLOAD_OOM_KILLS,
	WORKLOAD_CPU_STALL,
	WORKLOAD_MEMORY_STALL,
	WORKLOAD_IO_STALL,
	WORKLOAD_DISK_READ,
	WORKLOAD_DISK_WRITE,
	WORKLOAD_GPU,
	WORKLOAD_GPU_MEMORY,
	WORKLOAD_GPUS,
	WORKLOAD_INSTRUCTIONS,
	WORKLOAD_CYCLES,
	WORKLOAD_DRAM,
	WORKLOAD_CPU_POWER,
	WORKLOAD_GPU_POWER,
	WORKLOAD_ESTIMATE,
	WORKLOAD_SOCKET_ESTIMATE,
	WORKLOAD_GPU_ESTIMATE,
	WORKLOAD_FROM_TASKS,
	WORKLOAD_ENDED,
	WORKLOAD_COARSE_INSTRUCTIONS,
	WORKLOAD_COARSE_CYCLES,
	WORKLOAD_COARSE_DRAM,
	WORKLOAD_COARSE_CPU_POWER,
	WORKLOAD_COARSE_GPU_POWER,
	WORKLOAD_COLUMN_COUNT,
};

/* What is served. The server joins it from `table_cgroups`, the tasks and the counters. */
extern const struct table table_workloads;

/* What the source reads from the kernel's files, in the same columns. It has no method and no history. */
extern const struct table table_cgroups;

/*
 * Starts a row whose figures are unknown, and decides who may see it. `of_user` says that a user chose its
 * name. Such a workload, a job and any other cgroup that runs a user's processes are that user's alone.
 */
void workload_row_init(const char *cgroup, enum workload_kind kind, const char *name, double uid,
                       bool of_user, union field ret[static WORKLOAD_COLUMN_COUNT]);

/*
 * Two columns of another table that name a workload, at the indexes `at` and `at + 1`. The sampler fills them
 * with `cgroup` and `name` from workload_of(). The server puts in a better name if it knows one.
 */
#define WORKLOAD_COLUMNS(at, name, text, ...)                                                                \
	[at] = { name "_cgroup", COLUMN_TEXT, MERGE_LAST, "Where that workload begins.", .hidden = true },   \
	[at + 1] = { name, COLUMN_TEXT, MERGE_LAST, text, .named_in = &table_cgroups, __VA_ARGS__ }
