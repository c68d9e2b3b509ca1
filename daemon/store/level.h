/* The steps at which history is kept. Bucket number i of a level starts at i * step in wall time. */
#pragma once

#include <stdint.h>

enum level {
	LEVEL_FINE, /* written only while the period is below a second */
	LEVEL_SECONDS,
	LEVEL_TENS,
	LEVEL_MINUTES,
	LEVEL_COUNT,
};

static inline int64_t level_step_ms(enum level level)
{
	static const int64_t steps_ms[LEVEL_COUNT] = { 100, 1000, 10000, 60000 };

	return steps_ms[level];
}

/* The coarsest level whose step divides `length_ms`, which is a multiple of 100. */
static inline enum level level_dividing(int64_t length_ms)
{
	enum level level = LEVEL_MINUTES;

	while (level > LEVEL_FINE && length_ms % level_step_ms(level) != 0)
		level--;
	return level;
}
