/* The source `health`: incidents that the kernel counts, in hardware that no other source watches. */
#pragma once

#include "sources/sampler.h"

enum health_metric {
	HEALTH_MEMORY_ERRORS,
	HEALTH_THROTTLED,
	HEALTH_OOM_KILLS,
	HEALTH_METRIC_COUNT,
};

enum health_cap {
	HEALTH_CAP_PCI,
	HEALTH_CAP_COUNT,
};

extern const struct source source_health;
extern const struct sampler sampler_health;
