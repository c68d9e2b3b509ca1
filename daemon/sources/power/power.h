/* The source `power`: RAPL domains and C-state residency. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

struct power_settings {
	struct counters_settings counters;
	bool core_cstates;
};

extern const struct source source_power;
extern const struct sampler sampler_power;

/* Whether perf cannot give RAPL here, so that root's files in powercap may have to be read. */
bool power_needs_powercap(int root_fd, const struct power_settings *settings);
