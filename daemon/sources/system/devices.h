/*
 * Follows a bounded number of the rows in a table of counters, as disks and interfaces come and go.
 *
 * A device is followed once it has counted something. Every new name costs the ring memory for as long as its
 * history is kept, so virtual devices get in at a limited rate, and give way to hardware.
 */
#pragma once

#include "sources/system/collector.h"
#include "sources/system/proc.h"

#define DEVICE_SERIES_MAX 7
#define DEVICE_MISSES_MAX 3         /* a table that changes while it is read can skip a row */
#define DEVICE_ADMISSION_SECONDS 60 /* once as many virtual devices came as may be followed: one each */
#define DEVICE_SEARCH_SECONDS 10    /* how often hardware is looked for among those that were refused */

/* One series of each device. */
struct device_series {
	enum system_metric metric;
	const char *direction; /* the second label, if the metric has one */
	unsigned counter;
	double scale;
	enum {
		DEVICE_RATE,  /* the counter over time */
		DEVICE_SHARE, /* the same for a counter of time, so at most 1 */
		DEVICE_MEAN,  /* the counter over `per` */
	} form;
	unsigned per;
};

struct device_table {
	const char *path;
	const char *host_path; /* optional: preferred below a --sysroot */
	const char *class;     /* in /sys/class */
	bool (*parse)(const char *line, struct device_row *ret);
	bool has_partitions;
	const struct device_series *series;
	size_t series_count;
};

/* A collector's three functions. `ignore` outlives the state. */
void *devices_open(const struct collector_context *context, const struct device_table *table,
                   const char *ignore, size_t limit);
int devices_sample(void *state, const struct tick *tick);
void devices_close(void *state);
