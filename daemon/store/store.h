/*
 * The series, the tables and their history. Samples are added to the open tick; closing the tick sums them up
 * through the levels. The store does no I/O, reads no clock and knows no JSON.
 */
#pragma once

#include "base/map.h"
#include "model/source.h"
#include "store/ring.h"
#include "store/table_history.h"

#define FAMILIES_MAX 384
#define TIERS_MAX 3
#define TABLES_MAX 16

/* The last columns are kept for metrics with few series, so that 20,000 interfaces cannot crowd out a GPU. */
#define RESERVED_COLUMNS 8192
#define SMALL_FAMILY_MAX 512

/* Series whose device is gone keep their history: this many, or as many as there are live ones. */
#define RETIRED_MIN 1024

/* After the clock was set back, history waits for it to catch up. After this long, the clock wins. */
#define CLOCK_PATIENCE_MS 600000

/* How much of the data a reader gets. Only the policy makes one. */
struct lens {
	enum level floor; /* nothing finer is read, not even through extremes or totals */
	bool rounded;     /* to three significant digits, bucket by bucket */
	bool whole_only;  /* a bucket that stands for part of its step reads as pending */
};

struct series {
	struct family *family;
	/*
	 * While the series is live, this points to why a tick may lack its value. It is NULL once retired.
	 * The bins of a histogram and its quantiles share the state of their `leader`, which is otherwise the
	 * series itself.
	 */
	const uint8_t *gap_reason;
	struct series *leader;
	unsigned users; /* whoever keeps a pointer counts itself here, so that the series is not freed */
	int column;     /* -1 for a quantile, which has no slots */
	bool estimate;
	uint32_t saved_in; /* for the archive */
	int64_t born_ms, alive_ms;
	struct series *same_hash;
	double totals[TIERS_MAX];
	double counted_early[TIERS_MAX]; /* the part of the open bucket that a finer lens put in the total */
	struct cell open[LEVEL_COUNT];
	struct slot last[LEVEL_COUNT];
	size_t labels_size;
	char labels[]; /* the values, each terminated */
};

/* The series of one metric, in the order in which they first appeared. A histogram's are its bins. */
struct family {
	const struct metric *metric;
	const struct source *source;
	struct family *histogram; /* for a quantile */
	bool whole_numbers;
	struct lens lenses[TIERS_MAX]; /* a total is kept for each; see family_set_lens() */
	struct series **series;
	size_t count, capacity;
};

/* A stretch of wall time, made of whole buckets of one level. */
struct window {
	enum level level;
	int64_t end_ms, length_ms;
};

struct store_level {
	int64_t open_bucket;    /* -1 if none */
	struct window last;     /* the newest that was closed. At LEVEL_FINE that is the last tick */
	uint64_t closed;        /* how many were */
	bool has_recorded_part; /* the open bucket has one on the level below */
};

/* Makes a table's rows from other tables and from series, once a tick is complete and before history takes
 * it. */
struct table_join {
	void (*run)(void *user);
	void (*close)(void *user,
	              enum level level); /* the series' bucket is closed, and the table's is next */
	void *user;
};

struct stored_table {
	uint64_t id;
	struct table_rows rows;
	struct table_history history;
	int64_t time_ms; /* the end of the second that the rows are of; 0 while there is none */
	struct row_span span;
	bool fresh;             /* that second is not in the history yet */
	struct table_join join; /* for a table with `joined_from` */
};

struct store {
	struct stored_table tables[TABLES_MAX];
	size_t table_count;
	struct family families[FAMILIES_MAX];
	size_t family_count;
	struct map by_labels;
	struct series **columns;
	size_t column_capacity, series_count;
	struct ring ring;
	struct store_level levels[LEVEL_COUNT];
	int64_t running_ms; /* the sum of all ticks */
	int64_t crowded_ms; /* 1 + running_ms when no retired series was left to make room */
	int64_t behind_ms;  /* how long the clock has been behind the history */

	/* Optional: a bucket of LEVEL_SECONDS or above was closed, and unless the clock is behind, recorded.
	 */
	void (*on_bucket)(void *user, enum level level, int64_t bucket, bool recorded);
	void *user;
};

#define FOREACH_SERIES(series_, store)                                                                       \
	for (size_t column_ = 0; column_ < (store)->ring.block_end * RING_BLOCK_COLUMNS; column_++)          \
		for (struct series * (series_) = (store)->columns[column_]; (series_); (series_) = NULL)

#define FOREACH_TABLE(stored_, store)                                                                        \
	for (typeof (&(store)->tables[0])(stored_) = (store)->tables;                                        \
	     (stored_) < (store)->tables + (store)->table_count; (stored_)++)

static inline bool series_is_live(const struct series *series)
{
	return series->leader->gap_reason;
}

/* catalog.c */

struct store *store_new(const struct ring_limits *limits);
void store_free(struct store *store);

/* Adds a family for each metric, in order, and returns the first. */
struct family *store_add_source(struct store *store, const struct source *source);
struct family *store_family(struct store *store, const char *name);

/*
 * Finds the series, or adds it as a retired one. `labels` has a terminated value for each of the metric's.
 * For a histogram it is the first bin. NULL when the store is full, even without its retired series.
 */
struct series *store_series(struct store *store, struct family *family, const char *labels,
                            size_t labels_size);

/* Frees retired series whose history has run out, and the shortest-lived ones when there are too many. */
void store_prune(struct store *store);

/* tables.c */

/* Adds its child tables too. */
int store_add_table(struct store *store, const struct table *table);

/* The one with this table_id(), or NULL. */
struct stored_table *store_table(struct store *store, uint64_t id);

/* For series and tables alike. Keeps as much of the newest history as still fits. */
int store_set_limits(struct store *store, const struct ring_limits *limits);

/* store.c */

/* The value is sum / weight, and stands for `length_ms`, of which the share `coverage` was measured. */
void series_add(struct series *series, double sum, double weight, double coverage, uint32_t length_ms);
void series_add_missing(struct series *series, enum state reason);

/* `length_ms` is 100, 200, 500 or 1000, and divides `end_ms`. */
void store_close_tick(struct store *store, int64_t end_ms, int64_t length_ms);

/* Before a table's rows are replaced: if they came too late for their own tick, history takes them now. */
void store_keep_late_second(struct store *store, struct stored_table *stored);

/* Changes a tier's lens. Its totals go on from where they are: nothing is counted twice, and nothing is lost.
 */
void family_set_lens(struct family *family, size_t tier, struct lens lens);

/* Whether the level has recorded the bucket that `time_ms` falls in. A level can have holes. */
static inline bool store_holds(const struct store *store, enum level level, int64_t time_ms)
{
	return time_ms >= 0 && ring_find_row(&store->ring, level, time_ms / level_step_ms(level)) >= 0;
}

/* The start of the oldest bucket that the level holds, or -1. */
int64_t store_oldest_ms(const struct store *store, enum level level);

/* After rows were put back into the ring: reopens the buckets that were unfinished when they were saved. */
void store_resume(struct store *store);

/* read.c */

struct reading {
	double value, min, max; /* NAN if there is none */
	double coverage;
	enum state reason;
};

/* The window's level is no finer than the lens's floor. */
struct reading store_read(const struct store *store, const struct series *series, const struct window *window,
                          const struct lens *lens);

/* The bucket as it looks through the lens. `level` is the one that it was closed at. */
struct cell lens_apply(const struct lens *lens, enum level level, struct cell cell);
