/*
 * A GPU's MIG instances. NVML has a handle for each compute instance, and several of those can share a GPU
 * instance, which is what has memory and counters and what hwmond lists. Handles are reused when the
 * administrator divides the GPU anew, so they hold for one reading.
 */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/gpu/layout.h"
#include "sources/gpu/nvml.h"

#define NVML_MIG_DEVICES_MAX 16

/* A zeroed one is that of a GPU without MIG. */
struct nvml_mig {
	struct gpu_layout layout;
	double shares[GPU_INSTANCES_MAX]; /* of the GPU's multiprocessors */
	size_t device_count;
	struct {
		struct nvml_device *handle;
		unsigned instance_id;
	} devices[NVML_MIG_DEVICES_MAX];
};

static inline bool nvml_mig_is_on(const struct nvml_mig *mig)
{
	return mig->layout.partitioning[0] != '\0';
}

/* Lists the instances and reads their memory. Returns whether they have changed. */
bool nvml_mig_read(struct nvml_mig *mig, const struct nvml *nvml, struct nvml_device *device,
                   struct gpu_figures *figures);
