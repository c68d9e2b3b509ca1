/* The source `power`: RAPL domains and C-state residency. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

struct power_settings {
	bool core_cstates;
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
};

extern const struct source source_power;
extern const struct sampler sampler_power;
