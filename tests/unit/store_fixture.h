/* A store with one metric of every kind. */
#pragma once

#include "store/store.h"
#include "unit/unit.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define START_MS INT64_C(1800000000000) /* a whole hour */

enum {
	SIZE,
	RATE,
	RATIO,
	PEAK,
	HISTOGRAM,
	MEDIAN
};

static const struct metric test_metrics[] = {
	[SIZE] = { "size_bytes", "bytes", .labels = { "id" }, .kind = METRIC_GAUGE },
	[RATE] = { "things_per_second", "per_second", .labels = { "id" }, .kind = METRIC_RATE },
	[RATIO] = { "busy_ratio", "ratio", .labels = { "id" }, .kind = METRIC_RATIO },
	[PEAK] = { "wait_max_seconds", "seconds", .labels = { "id" }, .kind = METRIC_PEAK },
	[HISTOGRAM] = { "wait_seconds", "seconds", .kind = METRIC_HISTOGRAM },
	[MEDIAN] = { "wait_p50_seconds", "seconds", .kind = METRIC_QUANTILE,
	             .histogram = &test_metrics[HISTOGRAM], .quantile = 0.5 },
};
static const struct source test_source = { "test", .metrics = test_metrics,
	                                   .metric_count = ARRAY_SIZE(test_metrics) };
static const struct ring_limits usual_limits = { { 600, 900, 1080, 1440 }, 512 << 20 };
static const struct lens clear_lens = { LEVEL_FINE };
static const uint8_t idle_reason = STATE_IDLE;

DEFINE_CLEANUP(struct store *, store_free)

static inline struct store *make_store(const struct ring_limits *limits)
{
	struct store *store = store_new(limits);

	assert_non_null(store);
	store_add_source(store, &test_source);
	return store;
}

static inline struct series *live_series(struct store *store, int metric, int id)
{
	char label[16];
	struct series *series = store_series(store, &store->families[metric], label,
	                                     snprintf(label, sizeof(label), "%d", id) + 1);

	assert_non_null(series);
	series->gap_reason = &idle_reason;
	return series;
}

static inline struct reading read_at(const struct store *store, const struct series *series, enum level level,
                                     int64_t start_ms, int64_t length_ms)
{
	return store_read(store, series, &(struct window){ level, start_ms + length_ms, length_ms },
	                  &clear_lens);
}
