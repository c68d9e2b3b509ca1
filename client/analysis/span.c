#include "analysis/span.h"

#include "base/report.h"

float *span_trace(struct span span, struct pick pick)
{
	float *values = must(calloc(span.count + 1, sizeof(*values)));

	if (span.cache)
		cache_trace(span.cache, pick, span.last, span.count, values);
	return values;
}

struct statistics statistics_of(const float *values, int count, double limit)
{
	double sum = 0, peak = NAN, near = 0, known = 0;

	for (int i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		sum += values[i];
		peak = fmax(peak, values[i]);
		near += values[i] >= (float)limit;
		known++;
	}
	return known > 0 ? (struct statistics){ sum / known, peak, near / known, known / count }
	                 : (struct statistics){ NAN, NAN, NAN, 0 };
}

struct statistics span_measure(struct span span, struct pick pick, double limit)
{
	AUTO_FREE float *values = span_trace(span, pick);

	return statistics_of(values, span.count, limit);
}

struct statistics span_measure_quotient(struct span span, struct pick numerator, struct pick denominator)
{
	AUTO_FREE float *values = span_trace(span, numerator);
	AUTO_FREE float *divisors = span_trace(span, denominator);
	double sum = 0, divisor_sum = 0;
	struct statistics statistics;

	for (int i = 0; i < span.count; i++) {
		bool known = divisors[i] > 0 && !isnan(values[i]);

		sum += known ? values[i] : 0;
		divisor_sum += known ? divisors[i] : 0;
		values[i] = known ? values[i] / divisors[i] : NAN;
	}
	statistics = statistics_of(values, span.count, INFINITY);
	statistics.mean = divisor_sum > 0 ? sum / divisor_sum : NAN;
	return statistics;
}

struct reading span_reading(struct span span, struct pick pick)
{
	return cache_read(span.cache, pick, span.last - span.count / 2);
}

struct highest span_highest(struct span span, struct pick pick)
{
	const struct family *family = cache_family(span.cache, pick.metric);
	AUTO_FREE float *values = must(calloc(span.count + 1, sizeof(*values)));
	struct highest highest = { NULL, NAN };

	for (const struct series *series = family->series; series && series < family->series + family->count;
	     series++) {
		double mean;

		if (!series_matches(series, pick))
			continue;
		for (int i = 0; i < span.count; i++)
			values[i] = series_read(span.cache, series, span.last - i).value;
		mean = statistics_of(values, span.count, INFINITY).mean;
		if (!isnan(mean) && !(mean <= highest.mean))
			highest = (struct highest){ series, mean };
	}
	return highest;
}
