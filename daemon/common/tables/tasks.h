/* Processes, their threads and their use of GPUs. They are sampled once a second, whatever the period. */
#pragma once

#include "common/table.h"

#define TASKS_MAX 131072 /* that the scheduler's tracker and the search for GPU clients follow */
#define TASK_ROWS_MAX 2097152

/*
 * Of processes and of threads. A lone thread needs no row of its own. A row of short processes that ended has
 * no pid, and in place of a start time a number that stands for what they have in common.
 */
enum task_column {
	TASK_PID,
	TASK_START,
	TASK_TID, /* the pid, in a process's row */
	TASK_UID,
	TASK_GUARDED,
	TASK_NAME,
	TASK_RSS,
	TASK_CPU,
	TASK_WAIT,
	TASK_SWITCHES,
	TASK_PREEMPTED,
	TASK_GPU_BUSY,
	TASK_GPU_MEMORY,
	TASK_GPU_WAIT,
	TASK_PARENT,
	TASK_STATE,
	TASK_NICE,
	TASK_THREADS,
	TASK_CGROUP,
	TASK_AFFINITY,
	TASK_CPUS,
	TASK_CPU_TOTAL,
	TASK_VOLUNTARY_TOTAL,
	TASK_PREEMPTED_TOTAL,
	TASK_ESTIMATE,
	TASK_LACKS_THREADS,
	TASK_WORKLOAD_CGROUP,
	TASK_WORKLOAD,
	TASK_DISK_READ,
	TASK_DISK_WRITE,
	TASK_WAIT_LONGEST,
	TASK_WAIT_P99,
	TASK_RSS_PEAK,
	TASK_ENDED,
	TASK_COMMAND_LINE,
	TASK_PLACE,
	TASK_COLUMN_COUNT,
};

enum gpu_use_column {
	GPU_USE_PID,
	GPU_USE_START,
	GPU_USE_GPU,
	GPU_USE_MEMORY,
	GPU_USE_RENDER,
	GPU_USE_COPY,
	GPU_USE_VIDEO,
	GPU_USE_VIDEO_ENHANCE,
	GPU_USE_COMPUTE,
	GPU_USE_INSTANCE,
	GPU_USE_JOBS,
	GPU_USE_WAIT,
	GPU_USE_ESTIMATE,
	GPU_USE_COLUMN_COUNT,
};

extern const struct table table_tasks, table_threads, table_gpu_uses;
