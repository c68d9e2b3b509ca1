/* Every row of a table of counters, as disks and interfaces come and go, and which of them deserve series. */
#pragma once

#include "base/map.h"
#include "sources/system/device_counters.h"
#include "sources/system/relations.h"

#define DEVICE_SERIES_MAX 8
#define DEVICE_ROWS_MAX 131072
#define DEVICE_MISSES_MAX 3 /* a table that changes while it is read can skip a row */

struct device {
	struct device_facts facts;
	bool ignored, inspected;
	bool listed;     /* in the latest reading */
	bool counting;   /* and not all zeros there */
	bool wanted;     /* it has counted lately, and nothing leaves it out but maybe the cap */
	bool chosen;     /* the cap lets it in */
	unsigned misses; /* readings in a row in which it was not counting */
	unsigned absences;
	uint64_t now[DEVICE_COUNTERS_MAX];

	/* The rest is the caller's, and starts at zero. */
	double recent_rate, total_bytes; /* how busy it is, and has ever been */
	bool followed, has_before;
	struct device_counters before;
	int series[DEVICE_SERIES_MAX];
};

struct device_list {
	int root_fd;
	const char *ignore;
	bool ignores_stacked, has_partitions;
	void (*inspect)(int root_fd, const char *ignore, struct device_facts *facts);

	struct device **items; /* in order of arrival */
	size_t count, capacity;
	size_t overflow;    /* rows of the latest reading that found no room */
	bool facts_changed; /* the caller clears it */

	struct map by_name;
	const struct device *disk; /* the last row that was not named like a partition */
	size_t next_inspection;
};

/* A reading is these three. Beginning forgets devices that have long been absent and are not followed. */
void device_list_begin(struct device_list *list);
void device_list_add_row(struct device_list *list, const struct device_row *row);

/*
 * Asks sysfs about new devices, and about so many known ones, in turn. Then sets `wanted`, and returns how
 * many are.
 */
size_t device_list_end(struct device_list *list, size_t inspections);

/* Sets `chosen` for at most `limit` of the wanted devices: hardware first, then the busiest. */
void device_list_choose(struct device_list *list, size_t wanted, size_t limit);

void device_list_clear(struct device_list *list);
