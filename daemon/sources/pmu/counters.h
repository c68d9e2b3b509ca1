/* What the samplers of core, uncore and power share: from a source's table to its series and its status. */
#pragma once

#include "sources/pmu/pacer.h"
#include "sources/pmu/status.h"
#include "sources/sampler.h"

#define COUNTERS_OPTIONS_MAX 8

/* What outlives a pause. It is the role's `shared`. */
struct counters_shared {
	struct named_library library;
	struct cpu_topology *first_topology; /* as the worker found it, or NULL */
	struct dram_record {
		int socket;
		double bytes_per_second;
	} * dram_records;
	size_t dram_record_count, dram_record_capacity;
};

struct counters_request {
	const struct source *source;
	const struct counters_settings *settings;
	double turn_share;                               /* of the time, for each group that takes turns */
	struct table_word options[COUNTERS_OPTIONS_MAX]; /* for the table's conditions and formulas */
	const char *named_events, *named_metric;         /* NULL for none */
	const char *driver_remedy;                       /* for real hardware without the PMUs */
};

struct counters {
	const struct source *source;
	struct output *out;
	struct machine machine;
	struct event_table *table;
	struct plan plan;
	struct groups groups;
	struct pacer pacer;
	sd_event_source *turn_timer;
	int online_fd;
	uint64_t online_hash;
	struct status_line status;
	char remark[128]; /* a further clause in `status` */
	bool short_of_interrupts;
};

/*
 * Opens all that the machine offers, and declares its series. It returns NULL only without memory: where
 * nothing could be opened, the state in `status` is not `running` and there is nothing to sample.
 */
struct counters *counters_open(const struct sampler_context *context, const struct counters_request *request);
void counters_free(struct counters *counters);
DEFINE_CLEANUP(struct counters *, counters_free)

/* Reads, evaluates and emits. The values stay in the plan's series. Returns 0 or -ESTALE. */
int counters_sample(struct counters *counters, const struct tick *tick);

/* Whether CPUs or PMUs have come or gone since the counters were opened. */
bool counters_outdated(const struct counters *counters);

/* Whether a series of that metric is being measured. */
bool counters_measure(const struct counters *counters, const char *metric);

void counters_send_status(const struct counters *counters);

/* The device events after which PMUs and their masks may differ. */
#define COUNTERS_SUBSYSTEMS "cpu", "event_source"
