/* The source `core`: what each CPU's own counters show. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

struct core_settings {
	bool topdown;
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
	char events[NAMED_EVENTS_TEXT_MAX];
};

extern const struct source source_core;
extern const struct sampler sampler_core;
