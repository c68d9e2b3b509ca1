#include "sources/sched/spread.h"

#include "base/clock.h"

void wait_spread_add(struct wait_spread *sum, const struct wait_spread *part)
{
	sum->count += part->count;
	if (part->longest_ns > sum->longest_ns)
		sum->longest_ns = part->longest_ns;
	for (unsigned bin = 0; bin < SPREAD_BINS; bin++)
		sum->bins[bin] += part->bins[bin];
}

double wait_spread_longest_seconds(const struct wait_spread *spread)
{
	return spread->count > 0 ? (double)spread->longest_ns / NS_PER_S : NAN;
}

double wait_spread_p99_seconds(const struct wait_spread *spread)
{
	double longest = wait_spread_longest_seconds(spread);
	uint64_t above = spread->count / 100; /* waits that are longer than the one that is looked for */

	if (above == 0)
		return longest;
	for (unsigned bin = SPREAD_BINS; bin-- > 0; above -= spread->bins[bin]) {
		double from, until;

		if (spread->bins[bin] <= above)
			continue;
		from = fmin(histogram_bin_start_seconds(SPREAD_FIRST_BIN + bin), longest);
		until = bin + 1 < SPREAD_BINS
		                ? fmin(histogram_bin_start_seconds(SPREAD_FIRST_BIN + bin + 1), longest)
		                : longest;
		return until - (until - from) * ((double)above + 0.5) / spread->bins[bin];
	}
	return fmin(histogram_bin_start_seconds(SPREAD_FIRST_BIN), longest);
}
