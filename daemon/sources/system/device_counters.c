#include "sources/system/device_counters.h"

#include "base/counter.h"

#include <math.h>
#include <stddef.h>

/* Many drivers fetch their counters only every second or two, so a short tick can hold that much. */
#define BATCH_SECONDS 2

static double growth(uint64_t before, uint64_t now, const struct device_column *column, double seconds)
{
	/* Beyond half the range, a step back is likelier than a wrap. */
	double most = now >= before ? column->most_per_second * seconds
	                            : fmin(column->most_wrap_per_second * seconds, 0x1p31);
	uint64_t step;

	return counter_step(before, now, COUNTER_BITS(32), (uint64_t)fmin(most, 0x1p63), &step) ? (double)step
	                                                                                        : NAN;
}

/* Some drivers show 0 for a while, and then the old total again. That return is no traffic. */
static bool is_return(uint64_t fell_from, uint64_t before, uint64_t now)
{
	return fell_from > 0 && now >= fell_from && now - fell_from < fell_from - before;
}

void device_counters_advance(struct device_counters *counters, const uint64_t now[static DEVICE_COUNTERS_MAX],
                             const struct device_column columns[static DEVICE_COUNTERS_MAX], double seconds,
                             double ret[static DEVICE_COUNTERS_MAX])
{
	bool restarted = false;

	for (size_t i = 0; i < DEVICE_COUNTERS_MAX; i++) {
		uint64_t before = counters->values[i];

		ret[i] = now[i] == before ? 0 : growth(before, now[i], &columns[i], seconds + BATCH_SECONDS);
		restarted |= now[i] < before && isnan(ret[i]);
	}
	for (size_t i = 0; i < DEVICE_COUNTERS_MAX; i++) {
		uint64_t before = counters->values[i];

		if (now[i] == before)
			continue;
		/* Beside a fall that can be no wrap, no other fall is trusted to be one. */
		if (now[i] < before ? restarted : is_return(counters->fell_from[i], before, now[i]))
			ret[i] = NAN;
		counters->fell_from[i] = now[i] < before && restarted ? before : 0;
		counters->values[i] = now[i];
	}
}
