/* Turns NVML's calls for one GPU into figures. */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/gpu/nvml.h"

/* Reads load, clock and power, and with `everything` the rest. */
void nvml_figures_read(const struct nvml *nvml, struct nvml_device *device, bool everything,
                       struct gpu_figures *figures);
