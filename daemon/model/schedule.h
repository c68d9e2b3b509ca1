/*
 * Ticks fall on multiples of the period in wall time, so processes agree on them without talking. Every
 * period divides a second, and a new one starts on a whole second.
 */
#pragma once

#include <stdint.h>

struct schedule {
	uint32_t period_ms;
	uint32_t next_period_ms;
	int64_t next_from_ms;
};

/* The longest period that is no longer than `wanted_ms`, or else the shortest. */
static inline uint32_t schedule_clamp(int64_t wanted_ms)
{
	return wanted_ms >= 1000 ? 1000 : wanted_ms >= 500 ? 500 : wanted_ms >= 200 ? 200 : 100;
}

static inline int64_t time_floor(int64_t time, int64_t step)
{
	return time - (time % step + step) % step;
}

static inline int64_t time_ceil(int64_t time, int64_t step)
{
	return time_floor(time + step - 1, step);
}

/* The first tick after `after_ms`. A change that is due, or that a clock step left far ahead, is adopted. */
static inline int64_t schedule_advance(struct schedule *schedule, int64_t after_ms)
{
	if (after_ms >= schedule->next_from_ms || schedule->next_from_ms - after_ms > 2000)
		schedule->period_ms = schedule->next_period_ms;
	return time_floor(after_ms, schedule->period_ms) + schedule->period_ms;
}

/* A smaller change of the clock is taken for jitter. */
#define CLOCK_STEP_MIN_MS 200

/* The same, but should the clock have been set back meanwhile, the first tick after `wall_ms`. */
static inline int64_t schedule_next(struct schedule *schedule, int64_t after_ms, int64_t wall_ms)
{
	return schedule_advance(schedule, after_ms > wall_ms + CLOCK_STEP_MIN_MS ? wall_ms : after_ms);
}
