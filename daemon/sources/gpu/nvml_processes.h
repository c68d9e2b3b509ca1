/* Joins NVML's two lists of a GPU's processes, which give memory, with its samples of their load. */
#pragma once

#include "sources/gpu/nvml_mig.h"
#include "sources/gpu/use.h"

#include <stddef.h>

#define NVML_PROCESSES_MAX 1024 /* for each GPU */

/* A zeroed one is empty. */
struct nvml_processes {
	uint64_t sampled_until_us; /* wall time */
	size_t count;
	uint32_t left_out;
	struct task_gpu uses[NVML_PROCESSES_MAX];
};

/* Call it once a second. Under MIG it gives the instance of each process, and no load. */
void nvml_processes_read(struct nvml_processes *processes, const struct nvml *nvml,
                         struct nvml_device *device, const struct nvml_mig *mig, int root_fd);
