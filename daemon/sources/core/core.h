/* The source `core`: what each CPU's own counters show. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

struct core_settings {
	struct counters_settings counters;
	double turn_share;
	bool topdown;
	char events[NAMED_EVENTS_TEXT_MAX];
};

extern const struct source source_core;
extern const struct sampler sampler_core;
