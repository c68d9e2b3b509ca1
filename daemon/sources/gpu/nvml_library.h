/* Finds and loads libnvidia-ml. */
#pragma once

#include "sources/gpu/nvml.h"
#include "sources/sampler.h"

#define NVIDIA_DRIVER_DIRECTORY "sys/bus/pci/drivers/nvidia"

struct nvml_library {
	struct nvml calls;
	char problem[256]; /* empty if it loaded */
};

/* Whether the library is installed, told without running any of its code. The source is the role's first. */
bool nvml_wanted(const struct role_context *context);

/* The library is never unloaded. Loading it touches no GPU. */
void nvml_library_load(const char *name, struct nvml_library *library);
