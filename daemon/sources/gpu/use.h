/* What a process does on a GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
#define GPU_INSTANCE_LIST_MAX 31

/* One process's use of one GPU. Whatever is unknown is NAN. */
struct task_gpu {
	int32_t pid;
	float busy_ratio[ENGINE_CLASS_COUNT];
	uint64_t start_ticks; /* a row with another start time is another process, and does not get this */
	double memory_bytes;
	char gpu[GPU_ID_MAX];                 /* as in the `gpu` label */
	char instance[GPU_INSTANCE_LIST_MAX]; /* "3" or "0,1"; empty unless the GPU is divided */
	bool estimate; /* its compute load is a share of a larger one, or its jobs may be on another GPU */
	bool has_jobs; /* the next two are known */
	float jobs_per_second, wait_seconds_per_second;
};
