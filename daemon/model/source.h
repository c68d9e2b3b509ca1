/* A source as users know it: a name in `status`, a section in the settings, and its metrics. */
#pragma once

#include "model/metric.h"
#include "model/setting.h"
#include "model/state.h"
#include "model/trace_event.h"

#define SOURCE_CAPS_MAX 8

/* A bound on how many things a source follows. While it bites, `status` and the affected answers say so. */
struct cap {
	const char *what;    /* a plural noun: "disks" */
	const char *setting; /* the one that raises it, "system.max_disks"; NULL if there is none */
	const char *affects; /* a glob over the names of metrics and tables: "disk_*" */
};

/* For a source that should run only on devices in use. The server tells its sampler, in `desired`. */
struct demand {
	const char *metric; /* of any source. Its first label is the device's PCI address */
	double threshold;
	enum state hidden_reason;
};

struct source {
	const char *name;
	const char *help;
	const struct metric *metrics;
	size_t metric_count;
	/* Other sources' metrics that it writes too, for devices of its own; ends with NULL. */
	const char *const *borrowed;
	const struct setting *settings; /* `enabled` is implied */
	size_t setting_count;
	const struct cap *caps;
	size_t cap_count;
	const struct trace_event_type *event_types;
	size_t event_type_count;
	const struct demand *demand;       /* optional */
	const char *const *topology_lists; /* those that `topology` has even when empty; ends with NULL */
	bool follows_hidepid; /* it may tell the policy whether /proc hides other users' processes */
	bool locates_callers; /* it tells the policy in which pid namespace and cgroup a caller is */
	bool exclusive;       /* it holds counters that a profiler needs, so a plain `pause` closes it */
};
