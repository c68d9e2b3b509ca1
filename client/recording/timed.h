/* The times of a recording, and lists that are in their order. */
#pragma once

#include <math.h>

#include "common/json/scan.h"

/* The end of the year 9999. */
#define TIMED_SECONDS_MAX 253402300799.0
#define TIMED_INTERVAL_MS_MAX (INT64_C(31) * 86400 * 1000)

/* Seconds as milliseconds, held within the years that a recording can name. */
static inline int64_t timed_ms(double seconds)
{
	return llround(fmin(fmax(seconds, -TIMED_SECONDS_MAX), TIMED_SECONDS_MAX) * 1000);
}

/* False unless the value is a time after 1970. */
static inline bool timed_read(struct span value, int64_t *ret_ms)
{
	double seconds = scan_number(value);

	*ret_ms = timed_ms(seconds);
	return *ret_ms > 0 && seconds < TIMED_SECONDS_MAX;
}

static inline bool timed_read_interval(struct span value, uint32_t *ret_ms)
{
	int64_t interval_ms;

	if (!timed_read(value, &interval_ms) || interval_ms > TIMED_INTERVAL_MS_MAX)
		return false;
	*ret_ms = (uint32_t)interval_ms;
	return true;
}

/* Each item begins with its time. Returns the first that is later than `time_ms`, or the count. */
static inline size_t timed_first_after(const void *items, size_t count, size_t item_size, int64_t time_ms)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const int64_t *)((const char *)items + middle * item_size) > time_ms)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}
