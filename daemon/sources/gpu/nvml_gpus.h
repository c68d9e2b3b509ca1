/* What the two samplers of the NVML worker share. That of `gpu` runs NVML and does every reading. */
#pragma once

#include "sources/gpu/nvml_card.h"
#include "sources/gpu/nvml_library.h"
#include "sources/gpu/nvml_probe.h"

struct nvml_gpu {
	struct drm_card identity;
	struct nvml_probe
		probed;         /* its handle is NULL while NVML is shut down, or has not offered this GPU */
	struct nvml_card *card; /* the reader's */
	struct gpu_reader reader;
	bool lacks_gpm; /* as of the last reading that ended */
};

struct nvml_gpus {
	struct nvml_library library;
	bool expected;       /* there are GPUs, or will be once the sampler of `gpu` is open */
	bool wants_counters; /* the sampler of `gpuperf` is open */
	size_t count;
	struct nvml_gpu *items[GPUS_MAX];
};

extern const struct sampler nvml_counter_sampler;
