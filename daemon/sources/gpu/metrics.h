/* The metrics and settings that the DRM worker and the NVML worker share. */
#pragma once

#include "model/source.h"
#include "sources/isolation.h"

enum gpu_metric {
	GPU_BUSY,
	GPU_ENGINE_BUSY,
	GPU_ENGINE_WAIT,
	GPU_ENGINE_SEMAPHORE,
	GPU_IDLE_RESIDENCY,
	GPU_SUSPENDED,
	GPU_INTERRUPTS,
	GPU_FREQUENCY,
	GPU_REQUESTED_FREQUENCY,
	GPU_FREQUENCY_LIMIT,
	GPU_MEMORY_FREQUENCY,
	GPU_MEMORY_USED,
	GPU_MEMORY_TOTAL,
	GPU_SYSTEM_MEMORY_USED,
	GPU_MEMORY_BUSY,
	GPU_POWER,
	GPU_POWER_LIMIT,
	GPU_TEMPERATURE,
	GPU_FAN_SPEED,
	GPU_FAN_DUTY,
	GPU_THROTTLED,
	GPU_PCIE_SPEED,
	GPU_PCIE_LANES,
	GPU_PCIE_BYTES,
	GPU_METRIC_COUNT,
};

enum gpu_cap {
	GPU_CAP_GPUS,
	GPU_CAP_CLIENTS,
	GPU_CAP_SEARCH,
	GPU_CAP_COUNT,
};

#define GPU_LIBRARY_PATH_MAX 1024

struct gpu_settings {
	bool processes;
	char nvml_library[GPU_LIBRARY_PATH_MAX];
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
};

extern const struct metric gpu_metrics[GPU_METRIC_COUNT];
extern const struct cap gpu_caps[GPU_CAP_COUNT];
extern const struct source source_gpu;
