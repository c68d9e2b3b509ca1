/* Processes and threads are rows, not series. They are sampled once a second, whatever the period. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TASKS_MAX 131072  /* processes and threads together */
#define TASK_TEXT_MAX 512 /* bytes of each text, with the terminator; longer ones are cut */

/* The fixed part of a row. A rate that was not measured is NAN. */
struct task_figures {
	int32_t pid; /* the process */
	int32_t tid; /* 0 in a process's row, which sums its threads. A lone thread needs no row of its own */
	int32_t parent_pid;
	uint32_t uid;         /* real uid */
	uint64_t start_ticks; /* field 22 of /proc/PID/stat, of the process: with the pid it names one process
	                       */
	uint32_t threads;
	uint8_t guarded; /* setuid, not dumpable or in doubt: not even `uid` may see it */
	char state;      /* as in /proc: 'R', 'S', 'D' */
	int8_t nice;
	uint8_t reserved;
	uint64_t rss_bytes;
	uint64_t voluntary_switches;
	uint64_t preempted_switches;
	double cpu_seconds;
	float cpu_seconds_per_second;
	float wait_seconds_per_second;
	float switches_per_second;
	float preempted_per_second;
};

enum task_text {
	TASK_NAME,
	TASK_CGROUP,
	TASK_AFFINITY, /* a CPU list */
	TASK_CPUS,     /* a CPU list: where it ran in this second */
	TASK_TEXT_COUNT,
};

enum engine_class {
	ENGINE_RENDER,
	ENGINE_COPY,
	ENGINE_VIDEO,
	ENGINE_VIDEO_ENHANCE,
	ENGINE_COMPUTE,
	ENGINE_CLASS_COUNT,
};

static inline const char *engine_class_name(enum engine_class class)
{
	static const char *const names[] = { "render", "copy", "video", "video_enhance", "compute" };

	return names[class];
}

#define GPU_ID_MAX 32

/* One process's use of one GPU. Whatever is unknown is NAN. */
struct task_gpu {
	int32_t pid;
	float busy_ratio[ENGINE_CLASS_COUNT];
	uint64_t start_ticks; /* a row with another start time is another process, and does not get this */
	double memory_bytes;
	char gpu[GPU_ID_MAX]; /* as in the `gpu` label */
};
