#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_now_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t clock_monotonic_ms(void)
{
	return clock_now_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

static inline int64_t clock_wall_ms(void)
{
	return clock_now_ns(CLOCK_REALTIME) / NS_PER_MS;
}

/* One reading of both clocks, for logic that takes the time as an argument. */
struct now {
	int64_t monotonic_ns, wall_offset_ns;
};

static inline struct now clock_read(void)
{
	for (;;) {
		int64_t before = clock_now_ns(CLOCK_MONOTONIC), wall = clock_now_ns(CLOCK_REALTIME);

		/* Being preempted between the readings would pass for a clock step. */
		if (clock_now_ns(CLOCK_MONOTONIC) - before < NS_PER_MS)
			return (struct now){ before, wall - before };
	}
}

/* Wall time minus CLOCK_MONOTONIC. It changes only when the clock is set or the machine sleeps. */
static inline int64_t clock_wall_offset_ns(void)
{
	return clock_read().wall_offset_ns;
}

static inline int64_t now_monotonic_ms(const struct now *now)
{
	return now->monotonic_ns / NS_PER_MS;
}

static inline int64_t now_wall_ms(const struct now *now)
{
	return (now->monotonic_ns + now->wall_offset_ns) / NS_PER_MS;
}
