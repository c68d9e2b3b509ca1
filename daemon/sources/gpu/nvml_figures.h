/* Turns NVML's calls for one GPU into figures. */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/gpu/nvml.h"

#define NVML_LOAD FIGURE(GPU_ENGINE_BUSY, "sm", "compute")

/*
 * Reads load, clock and power, and with `everything` the rest. A GPU that MIG has `divided` has no load here.
 * Returns whether the driver has given the GPU up.
 */
bool nvml_figures_read(const struct nvml *nvml, struct nvml_device *device, bool everything, bool divided,
                       struct gpu_figures *figures);

/* Also for a MIG instance. Returns NVML's result. An old driver leaves `version` and `reserved` at 0. */
int nvml_memory_read(const struct nvml *nvml, struct nvml_device *device, struct nvml_memory_v2 *ret);
