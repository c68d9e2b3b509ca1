#pragma once

#include "model/source.h"

enum {
	WORKLOADS_METRIC_THROTTLED,
	WORKLOADS_METRIC_STALL,
	WORKLOADS_METRIC_COUNT,
};

struct workloads_settings {
	int64_t max_cgroups;
};

extern const struct source source_workloads;
