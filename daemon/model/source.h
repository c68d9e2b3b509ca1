/* A source as users know it: a name in `status`, a section in the settings, and its metrics. */
#pragma once

#include "model/metric.h"
#include "model/setting.h"

#define SOURCES_MAX 12

struct source {
	const char *name;
	const char *help;
	const struct metric *metrics;
	size_t metric_count;
	const struct setting *settings; /* `enabled` is implied */
	size_t setting_count;
	bool exclusive; /* it holds counters that a profiler needs, so a plain `pause` closes it */
};
