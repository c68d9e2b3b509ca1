/* Some columns of a cache, and what a figure came to in them. */
#pragma once

#include "analysis/series_cache.h"

struct span {
	const struct series_cache *cache; /* NULL if there is no data */
	int64_t last;                     /* a column, or COLUMN_NOW with a count of 1 */
	int count;
};

/* All but `coverage` are NAN if no column has a value. */
struct statistics {
	double mean, peak;
	double near;     /* the share of the columns with a value that reach the limit */
	double coverage; /* the share of the columns that have a value */
};

/* A value for each column, NAN where unknown. The caller frees them. */
float *span_trace(struct span span, struct pick pick);

struct statistics statistics_of(const float *values, int count, double limit);
struct statistics span_measure(struct span span, struct pick pick, double limit);

/* Each column's quotient. The mean is the quotient of the sums, so that idle columns weigh little. */
struct statistics span_measure_quotient(struct span span, struct pick numerator, struct pick denominator);

/* The middle column's, for its parts, estimate and reason. */
struct reading span_reading(struct span span, struct pick pick);

struct highest {
	const struct series *series; /* NULL if none has a value */
	double mean;
};

/* The picked series that has the highest mean. */
struct highest span_highest(struct span span, struct pick pick);

static inline double span_mean(struct span span, struct pick pick)
{
	return span_measure(span, pick, INFINITY).mean;
}
