/* One NVIDIA GPU, and the calls that read it. Each of them wakes it. */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/gpu/listing.h"
#include "sources/gpu/nvml.h"
#include "sources/gpu/sleep.h"

#define NVML_PROCESSES_MAX 1024 /* for each GPU */

struct nvml_card {
	struct drm_card identity;
	char name[GPU_NAME_MAX];
	int device_fd;              /* its directory in sysfs, or negative where there is none */
	struct nvml_device *handle; /* NULL while NVML is shut down, or if it does not offer this GPU */
	bool asleep;
	struct pace pace;
	struct gpu_figures figures;

	uint64_t samples_until_us;
	size_t use_count;
	struct task_gpu uses[NVML_PROCESSES_MAX];
};

/* Reads load, clock and power, and with `everything` the rest, which blocks for 40 ms. */
void nvml_card_read(struct nvml_card *card, const struct nvml *nvml, bool everything);

/* Fills in `uses`. Call it once a second. */
void nvml_card_read_processes(struct nvml_card *card, const struct nvml *nvml, int root_fd);
