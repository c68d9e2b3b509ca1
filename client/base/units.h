/* Numbers as text. */
#pragma once

/* Returned by value, so that `printf("%s", units_format(x, unit).text)` needs no buffer. */
struct short_text {
	char text[48];
};

enum units {
	UNITS_COUNT,            /* 1.25M */
	UNITS_PER_SECOND,       /* 1.25M/s */
	UNITS_RATIO,            /* 12.5% */
	UNITS_BYTES,            /* 1.25 GiB */
	UNITS_BYTES_PER_SECOND, /* 1.25 GB/s */
	UNITS_SECONDS,          /* 125 us, 2h05m */
	UNITS_HERTZ,
	UNITS_WATTS,
	UNITS_JOULES,
	UNITS_CELSIUS,
};

/* The unit in which a metric's or a task field's name ends. Seconds per second count as a ratio. */
enum units units_of(const char *name);

/* About three significant digits, in ASCII. NAN is "-". */
struct short_text units_format(double value, enum units units);

/* A JSON number that reads back as the same double, or "null". */
struct short_text units_exact(double value);
