/* A source as users know it: a name in `status`, a section in the settings, and its metrics. */
#pragma once

#include "model/metric.h"
#include "model/setting.h"

#define SOURCES_MAX 12

#define SOURCE_CAPS_MAX 8

/* A bound on how many things a source follows. While it bites, `status` and the affected answers say so. */
struct cap {
	const char *what;    /* a plural noun: "disks" */
	const char *setting; /* the one that raises it, "system.max_disks"; NULL if there is none */
	const char *affects; /* a glob over the names of metrics and tables: "disk_*" */
};

struct source {
	const char *name;
	const char *help;
	const struct metric *metrics;
	size_t metric_count;
	const struct setting *settings; /* `enabled` is implied */
	size_t setting_count;
	const struct cap *caps;
	size_t cap_count;
	bool exclusive; /* it holds counters that a profiler needs, so a plain `pause` closes it */
};
