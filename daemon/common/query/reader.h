/*
 * Where snapshot, history and describe get their series: from the daemon's store, through the caller's lens,
 * or from a recording. A reader serves one request, and hands out nothing that the caller may not see.
 */
#pragma once

#include "common/query/left_out.h"
#include "common/query/pattern.h"

#define QUERY_CAPS_MAX 64

/* Names need no escaping. A text that is not known is NULL. */
struct query_metric {
	size_t index;
	const char *name, *unit, *help, *scope, *source, *kind, *estimate;
	const char *const *labels;
	size_t label_count, series_count;
	bool sensitive, whole_numbers, has_total;
	bool undescribed; /* a recording has its values only */
};

struct query_series {
	const void *handle;
	struct labels labels;
	bool live, estimate;
};

struct query_window {
	int64_t end_ms, length_ms;
};

struct query_value {
	double value, min, max; /* NAN if there is none */
	double coverage;
	const char *reason; /* NULL if there is a value */
	bool estimate;
	bool exact; /* the numbers are as a recording has them, and keep all their digits */
};

struct query_latest {
	struct query_value value;
	struct query_window window;
	double total;
};

/* What a request for history asks for. */
struct query_span {
	int64_t since_ms, until_ms;
	int64_t step_ms; /* 0 for the reader's default */
};

/* What it is granted: `count` steps, each made of buckets of `grain_ms`. */
struct query_axis {
	int64_t start_ms, step_ms, count, grain_ms;
	int64_t wanted_ms;        /* the step that was asked for, or the default */
	int64_t buckets_per_step; /* what one step of one series costs */
};

struct query_cap {
	struct left_out left_out;
	/* For the reader's affects(). */
	const char *source;
	size_t index;
};

struct query_reader {
	const struct query_functions *read;
	const char *tier;
	size_t metric_count;
	/* What a snapshot shows. */
	double seq;
	struct query_window newest;
};

struct query_functions {
	/* False for a metric that is served to nobody. */
	bool (*metric)(struct query_reader *reader, size_t index, struct query_metric *ret);
	void (*series)(struct query_reader *reader, const struct query_metric *metric, size_t index,
	               struct query_series *ret);

	/* False if the snapshot lacks the series. */
	bool (*latest)(struct query_reader *reader, const struct query_series *series,
	               struct query_latest *ret);

	/* For one metric, or with NULL for the reply as a whole. */
	struct query_axis (*axis)(struct query_reader *reader, const struct query_metric *metric,
	                          const struct query_span *span);
	/* The finest step that is held at that time, or 0. It stays the same up to *ret_until_ms, which is
	 * later. */
	int64_t (*finest)(struct query_reader *reader, const struct query_metric *metric, int64_t time_ms,
	                  int64_t *ret_until_ms);
	/* `grain_ms` is the axis's, or a coarser step from finest(). Then the window gets that of the buckets
	 * around it. */
	struct query_value (*value)(struct query_reader *reader, const struct query_series *series,
	                            struct query_window window, int64_t grain_ms);

	/* The caps that bite on the present, or on a span of history. Returns their number. */
	size_t (*caps)(struct query_reader *reader, const struct query_span *span,
	               struct query_cap ret[static QUERY_CAPS_MAX]);
	bool (*affects)(struct query_reader *reader, const struct query_cap *cap,
	                const struct query_metric *metric);
};

static inline int64_t query_axis_end_ms(const struct query_axis *axis)
{
	return axis->start_ms + axis->count * axis->step_ms;
}
