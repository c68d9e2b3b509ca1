/* Times and durations as people type them. All are seconds; times count from 1970. */
#pragma once

#include <stdbool.h>

#include "base/units.h"

struct parse_error {
	char text[256];
};

/* "90", "250ms", "10m", "1h30m", "2 days". Returns 0 or -EINVAL. */
int when_parse_duration(const char *text, double *ret, struct parse_error *error);

/*
 * The forms of common/typed/moment.h, in the local zone unless they name another. A time of day alone is the
 * latest one up to `now`. Returns 0, or -EINVAL, also for a time that could mean two things.
 */
int when_parse(const char *text, double now, double *ret, struct parse_error *error);
/* The same for the value of an option. Exits with EXIT_USAGE. */
double when_parse_option(const char *option, const char *text, double now);

/* Local time: "2025-03-01 03:12:00" and "03:12:00". `fraction` adds milliseconds. NAN is "-". */
struct short_text when_format(double time, bool fraction);
struct short_text when_format_clock(double time, bool fraction);

double when_now(void);
double when_monotonic(void);
/* The CPU time that this process has used. */
double when_own_cpu(void);
