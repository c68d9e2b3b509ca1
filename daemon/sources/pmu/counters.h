/* What the samplers of core, uncore and power share: from a source's table to its series and its status. */
#pragma once

#include "sources/pmu/event_table.h"
#include "sources/pmu/groups.h"
#include "sources/pmu/named.h"
#include "sources/sampler.h"

#define COUNTERS_OPTIONS_MAX 8
#define VERDICT_DETAIL_MAX 480
#define COUNTERS_SOCKETS_MAX 64

/* What outlives a pause. It is the role's `shared`. */
struct counters_shared {
	struct named_library library;
	struct dram_record {
		int socket;
		double bytes_per_second;
	} dram_records[COUNTERS_SOCKETS_MAX];
	size_t dram_record_count;
};

struct counters_request {
	const struct source *source;
	const char *exclude_cpus;
	struct table_word options[COUNTERS_OPTIONS_MAX]; /* for the table's conditions and formulas */
	const char *named_events, *named_metric;         /* NULL for none */
	const char *driver_remedy;                       /* for real hardware without the PMUs */
};

/* A source's line in `status`, before it is sent. */
struct verdict {
	enum state state;
	const char *remedy;
	char detail[VERDICT_DETAIL_MAX];
};

struct counters {
	struct output *out;
	struct machine machine;
	struct event_table *table;
	struct plan plan;
	struct groups groups;
	int online_fd;
	uint64_t online_hash;
	struct verdict verdict;
};

/*
 * Opens all that the machine offers, and declares its series. It returns NULL only without memory: where
 * nothing could be opened, the verdict's state is not `running` and there is nothing to sample.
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

/* Appends to the detail; clauses are separated by semicolons. */
void verdict_add(struct verdict *verdict, const char *format, ...) PRINTF_LIKE(2, 3);
void verdict_send(const struct verdict *verdict, struct output *out);

/* The device events after which PMUs and their masks may differ. */
#define COUNTERS_SUBSYSTEMS "cpu", "event_source"
