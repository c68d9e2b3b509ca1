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
#define CACHE_FAMILIES_MAX 384
#define CACHE_SERIES_MAX 262144
#define CACHE_POINTS_MAX (32 << 20)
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
	struct json_object *positions; /* by the labels' values */
};

struct series_cache {
	double step;
	int capacity;
	int64_t newest; /* column */
	double now;     /* the end of the latest sample; 0 before the first */
	struct family families[CACHE_FAMILIES_MAX];
	size_t family_count, series_count;
	bool full;                   /* some series did not fit */
	struct json_object *coarser; /* the parts that the history had only in longer steps */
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
	struct json_object *except; /* optional: its keys are the values of `key2` to leave out */
};

/* PICK("power_watts", FOLD_SUM, "domain", "package") */
#define PICK(...) ((struct pick){ __VA_ARGS__ })

struct reading {
	double value;       /* NAN if unknown */
	const char *reason; /* then why */
	int parts;          /* matching series; 0 where the hardware does not exist */
	bool estimate;
};

struct series_cache *cache_new(double step, int capacity);
void cache_free(struct series_cache *cache);
DEFINE_CLEANUP(struct series_cache *, cache_free)

/* Both skip whatever is malformed, and what is beyond the bounds, which sets `full`. */
void cache_add_history(struct series_cache *cache, struct json_object *history);
void cache_add_sample(struct series_cache *cache, struct json_object *sample);

/* The last column that ends at or before `time`. */
int64_t cache_column_before(const struct series_cache *cache, double time);
/* The longest step behind these columns. After a crash, several columns can repeat one minute's mean. */
double cache_true_step(const struct series_cache *cache, int64_t first, int64_t last);
/* Never NULL: an unknown metric has no series. */
const struct family *cache_family(const struct series_cache *cache, const char *metric);
struct reading cache_read(const struct series_cache *cache, struct pick pick, int64_t column);
/* The `count` columns that end with `last`; NAN where unknown. */
void cache_trace(const struct series_cache *cache, struct pick pick, int64_t last, int count, float *ret);
/* The different values of a label among the picked series, in natural order. Returns how many. */
int cache_labels(const struct series_cache *cache, struct pick pick, const char *key, const char **ret,
                 int max);

/* Empty if the series has no such label. */
const char *series_label(const struct series *series, const char *key);
bool series_matches(const struct series *series, struct pick pick);
struct reading series_read(const struct series_cache *cache, const struct series *series, int64_t column);
