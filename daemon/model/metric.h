/* A metric is declared once. `describe`, the policy, the store and the reference all read that declaration.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define METRIC_LABELS_MAX 5
#define LABEL_VALUE_MAX 128 /* bytes, with the terminator; longer values are cut */

/* How samples combine into a longer step. */
enum metric_kind {
	METRIC_GAUGE,     /* a level: the mean over time */
	METRIC_RATE,      /* a count over the time it took. Named X_per_second; it also has a running total */
	METRIC_RATIO,     /* the sum of the numerators over the sum of the denominators */
	METRIC_PEAK,      /* the largest */
	METRIC_HISTOGRAM, /* durations in HISTOGRAM_BINS bins. Never served itself; it has no labels */
	METRIC_QUANTILE,  /* worked out from `histogram` when asked for; a source does not emit it */
};

/* The zero value denies: a metric that declares no visibility is served to nobody, and fails a test. */
enum visibility {
	VISIBILITY_UNDECLARED,
	VISIBILITY_NORMAL,    /* public at access.public_step */
	VISIBILITY_SENSITIVE, /* public at access.sensitive_step: power, OA, per-CPU core counters */
};

/* What `status` makes of a rate. */
enum metric_account {
	ACCOUNT_NONE,
	ACCOUNT_LOSS, /* events that the source lost */
	ACCOUNT_COST, /* CPU seconds that hwmond causes */
};

struct range {
	double lowest, highest;
	double slack; /* a value this far outside counts as the nearer end */
};

struct metric {
	const char *name;
	const char *unit;  /* the name's ending: "bytes_per_second", "ratio", "hertz" */
	const char *help;  /* one or two sentences */
	const char *scope; /* "host", "cpu", "core", "socket", "node", "device" or "gpu" */
	const char *labels[METRIC_LABELS_MAX + 1];
	enum metric_kind kind;
	enum visibility visibility;
	enum metric_account account;
	bool capacity;         /* a fixed size or limit, which is never rounded */
	struct range possible; /* optional: where that of its unit, in possible.c, does not fit */
	const char *estimate;  /* when and why its values are estimates, if they can be */
	const struct metric *histogram;
	double quantile;
};

/* Bin 0 is below 256 ns. From there each doubling has two bins, [2^n, 1.5 * 2^n) and the rest, to about 3 s.
 */
#define HISTOGRAM_BINS 48

static inline unsigned histogram_bin(uint64_t duration_ns)
{
	unsigned top = 63 - __builtin_clzll(duration_ns | 1), bin;

	if (top < 8)
		return 0;
	bin = 1 + 2 * (top - 8) + (duration_ns >> (top - 1) & 1);
	return bin < HISTOGRAM_BINS ? bin : HISTOGRAM_BINS - 1;
}

static inline double histogram_bin_start_seconds(unsigned bin)
{
	return bin == 0 ? 0 : ldexp(bin % 2 ? 1e-9 : 1.5e-9, 8 + (int)(bin - 1) / 2);
}

static inline const char *metric_kind_name(enum metric_kind kind)
{
	static const char *const names[] = { "gauge", "rate", "ratio", "peak", "histogram", "quantile" };

	return names[kind];
}
