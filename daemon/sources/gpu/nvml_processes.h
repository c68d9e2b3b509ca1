/* Joins NVML's two lists of a GPU's processes, which give memory, with its samples of their load. */
#pragma once

#include "model/task.h"
#include "sources/gpu/nvml.h"

#include <stddef.h>

#define NVML_PROCESSES_MAX 1024 /* for each GPU */

/* A zeroed one is empty. */
struct nvml_processes {
	uint64_t sampled_until_us; /* wall time */
	size_t count;
	uint32_t left_out;
	struct task_gpu uses[NVML_PROCESSES_MAX];
};

/* Call it once a second. */
void nvml_processes_read(struct nvml_processes *processes, const struct nvml *nvml,
                         struct nvml_device *device, int root_fd);
