/* Turns a table of counters, such as /proc/diskstats, into series for the devices in it that matter most. */
#pragma once

#include "sources/system/collector.h"
#include "sources/system/device_list.h"

/* One series of each device. */
struct device_series {
	enum system_metric metric;
	const char *direction; /* the second label, if the metric has one */
	unsigned counter;
	double scale;
	enum {
		DEVICE_RATE,    /* the counter over time */
		DEVICE_SUM,     /* the same for the counter and `other` together */
		DEVICE_SHARE,   /* the same for a counter of time */
		DEVICE_OF_LINK, /* the counter over what the link can carry. It starts once that is known */
		DEVICE_MEAN,    /* the counter over `other` */
	} form;
	unsigned other;
};

struct device_table {
	const char *path;
	const char *host_path; /* optional: preferred below a --sysroot */
	bool (*parse)(const char *line, struct device_row *ret);
	void (*inspect)(int root_fd, const char *ignore, struct device_facts *facts);
	bool has_partitions, has_links;
	struct device_column columns[DEVICE_COUNTERS_MAX];
	const struct device_series *series;
	size_t series_count;
	const struct cap *cap;

	/* Optional: called when the followed devices, or what is known of them, may have changed. */
	void (*describe)(struct output *out, const struct device_list *list);
};

/* A collector's three functions. `ignore` outlives the state. */
void *devices_open(const struct collector_context *context, const struct device_table *table,
                   const char *ignore, size_t limit);
int devices_sample(void *state, const struct tick *tick);
void devices_close(void *state);
