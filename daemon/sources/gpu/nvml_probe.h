/*
 * Asks NVML for its GPUs. NVML numbers them in an order of its own, and the call for a handle can attach the
 * GPU and hang on it, so each number is probed in a lane.
 */
#pragma once

#include "sources/gpu/listing.h"
#include "sources/gpu/nvml.h"
#include "sources/lane.h"

struct nvml_probe {
	const struct nvml *nvml;
	unsigned index;
	struct nvml_device *handle; /* NULL if a call failed */
	struct nvml_pci pci;
	char name[GPU_NAME_MAX], uuid[NVML_UUID_SIZE],
		driver_version[NVML_VERSION_SIZE]; /* empty if unknown */
};

/* A zeroed one is empty. */
struct nvml_probes {
	size_t count; /* of those that have not been taken */
	struct {
		struct lane *lane;
		struct nvml_probe *probe;
	} items[GPUS_MAX];
};

void nvml_probes_start(struct nvml_probes *probes, const struct nvml *nvml, unsigned gpu_count);

/* Takes one that has found its GPU by that time. False if there is none. */
bool nvml_probes_take(struct nvml_probes *probes, int64_t deadline_ns, struct nvml_probe *ret);

/* How many have waited for their GPU for too long. */
size_t nvml_probes_stalled(const struct nvml_probes *probes);

void nvml_probes_clear(struct nvml_probes *probes);
