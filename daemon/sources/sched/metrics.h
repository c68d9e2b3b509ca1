/* The metrics and settings of the source `sched`. */
#pragma once

#include "model/source.h"
#include "sources/isolation.h"

enum sched_metric {
	SCHED_METRIC_SWITCHES,
	SCHED_METRIC_MIGRATIONS,
	SCHED_METRIC_WAKEUPS,
	SCHED_METRIC_WAITING,
	SCHED_METRIC_WAIT_HISTOGRAM,
	SCHED_METRIC_WAIT_P50,
	SCHED_METRIC_WAIT_P99,
	SCHED_METRIC_WAIT_MAX,
	SCHED_METRIC_LOST,
	SCHED_METRIC_HOOK_COST,
	SCHED_METRIC_OVERFLOWS,
	SCHED_METRIC_COUNT,
};

enum sched_method {
	METHOD_AUTO,
	METHOD_BPF,
	METHOD_FTRACE,
};

struct sched_settings {
	int method;
	int64_t max_threads;                   /* 0: chosen from the number of CPUs */
	double overhead_budget, reader_budget; /* 0: none */
	int64_t event_cost_ns;
	int64_t buffer_bytes; /* 0: chosen from the budget */
	int64_t events_bytes;
	int64_t events_age_ms;
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
};

extern const struct metric sched_metrics[SCHED_METRIC_COUNT];
extern const struct source source_sched;
