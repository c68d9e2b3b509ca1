/* How long the single waits of a thread, process or workload were. A zeroed spread is empty. */
#pragma once

#include "model/metric.h"

/* Waits below 16.4 us are only counted. Then no bin can gain 65,536 waits of one thread in a second. */
#define SPREAD_FIRST_BIN 13
#define SPREAD_BINS 32

struct wait_spread {
	uint64_t count, longest_ns;
	uint32_t bins[SPREAD_BINS]; /* as in a metric's histogram, from SPREAD_FIRST_BIN on */
};

static inline void wait_spread_note(struct wait_spread *spread, uint64_t wait_ns)
{
	unsigned bin = histogram_bin(wait_ns);

	spread->count++;
	if (wait_ns > spread->longest_ns)
		spread->longest_ns = wait_ns;
	if (bin >= SPREAD_FIRST_BIN)
		spread->bins[bin < SPREAD_FIRST_BIN + SPREAD_BINS ? bin - SPREAD_FIRST_BIN
		                                                  : SPREAD_BINS - 1]++;
}

void wait_spread_add(struct wait_spread *sum, const struct wait_spread *part);

/* Both are NAN without a wait. The percentile is an upper bound while it is below 16.4 us. */
double wait_spread_longest_seconds(const struct wait_spread *spread);
double wait_spread_p99_seconds(const struct wait_spread *spread);
