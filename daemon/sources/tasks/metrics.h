/* The metrics and settings of the source `tasks`. */
#pragma once

#include "model/source.h"

#include <stdbool.h>

enum tasks_metric {
	TASKS_METRIC_PROCESSES,
	TASKS_METRIC_THREADS,
	TASKS_METRIC_COUNT,
};

struct tasks_settings {
	int64_t sweep_ms;
	int64_t max_tasks;
	bool inspect, command_lines;
};

extern const struct metric tasks_metrics[TASKS_METRIC_COUNT];
extern const struct cap tasks_cap;
extern const struct source source_tasks;
