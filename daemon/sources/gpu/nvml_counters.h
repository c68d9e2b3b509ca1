/*
 * An NVIDIA GPU's performance counters. From Hopper on they come from GPM, which turns two samples into means
 * for the time between them. Older GPUs give only their traffic.
 */
#pragma once

#include "sources/gpu/nvml_mig.h"

struct gpm_pair {
	struct nvml_gpm_sample *older, *newer;
	int64_t taken_ns; /* of `older`; 0 if it is empty */
};

/* A zeroed one is ready. */
struct nvml_counters {
	bool asked, has_gpm;
	struct gpm_pair whole, instances[GPU_INSTANCES_MAX];
	struct gpu_figures figures;
};

/* Call it once a second. Without GPM it blocks for 40 ms. */
void nvml_counters_read(struct nvml_counters *counters, const struct nvml *nvml, struct nvml_device *device,
                        const struct gpu_layout *layout);

/* Gives the samples back, and the figures this reason. It does not reach the GPU. */
void nvml_counters_release(struct nvml_counters *counters, const struct nvml *nvml, enum state reason);
