/*
 * The recent past of every series, in columns of one step each. It is filled from `history` replies and
 * samples, which may come from a stranger's recording, and does no I/O.
 */
#pragma once

#include <json.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "hwmond/cleanup.h"

#define SERIES_LABELS_MAX 5
#define TIMELINE_FAMILIES_MAX 256
#define TIMELINE_SERIES_MAX 32768
#define TIMELINE_POINTS_MAX (32 << 20)
/* Column n covers [n * step, (n + 1) * step). This one stands for the latest sample, whatever the step. */
#define COLUMN_NOW INT64_MIN

struct series {
	struct {
		char *key, *value;
	} labels[SERIES_LABELS_MAX];
	double now;
	uint8_t now_reason;
	bool estimate;
	float *values;    /* a ring of `capacity` columns */
	uint8_t *reasons; /* beside each value that is NAN */
};

/* The series of one metric. */
struct family {
	char *name;
	struct series *series;
	size_t count;
};

struct timeline {
	double step;
	int capacity;
	int64_t newest; /* column */
	double now;     /* the end of the latest sample; 0 before the first */
	struct family families[TIMELINE_FAMILIES_MAX];
	size_t family_count, series_count;
};

enum fold {
	FOLD_SUM, /* unknown if a part that exists is unknown */
	FOLD_MEAN,
	FOLD_MAX,
};

/* Which series to fold, and how. A filter without a key or a value matches everything. */
struct pick {
	const char *metric;
	enum fold fold;
	const char *key, *value;
	const char *key2, *value2;
};

struct reading {
	double value;       /* NAN if unknown */
	const char *reason; /* then why */
	int parts;          /* matching series; 0 where the hardware does not exist */
	bool estimate;
};

struct timeline *timeline_new(double step, int capacity);
void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* Both skip whatever is malformed or beyond the bounds. */
void timeline_add_history(struct timeline *timeline, struct json_object *history);
void timeline_add_sample(struct timeline *timeline, struct json_object *sample);

/* The last column that ends at or before `time`. */
int64_t timeline_column_before(const struct timeline *timeline, double time);
/* Never NULL: an unknown metric has no series. */
const struct family *timeline_family(const struct timeline *timeline, const char *metric);
struct reading timeline_read(const struct timeline *timeline, struct pick pick, int64_t column);
/* The `count` columns that end with `last`; NAN where unknown. */
void timeline_trace(const struct timeline *timeline, struct pick pick, int64_t last, int count, float *ret);
/* The different values of a label among the picked series, in natural order. Returns how many. */
int timeline_labels(const struct timeline *timeline, struct pick pick, const char *key, const char **ret,
                    int max);

/* Empty if the series has no such label. */
const char *series_label(const struct series *series, const char *key);
bool series_matches(const struct series *series, struct pick pick);
struct reading series_read(const struct timeline *timeline, const struct series *series, int64_t column);
