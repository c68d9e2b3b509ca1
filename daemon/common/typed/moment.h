/* A time as people type it. What the clock and the local zone make of it is left to the caller. */
#pragma once

#include <stdbool.h>
#include <time.h>

enum moment_form {
	MOMENT_UNREADABLE,
	MOMENT_AGO,      /* `seconds` before now */
	MOMENT_UNIX,     /* `seconds` since 1970 */
	MOMENT_CALENDAR, /* `fields` and what follows them; they may name a day or an hour that does not exist
	                  */
	/* These could mean more than one thing. */
	MOMENT_BARE_NUMBER,
	MOMENT_DAY_OR_MONTH,
	MOMENT_ZONE_NAME,
	MOMENT_VAGUE_HOUR,
};

struct moment {
	enum moment_form form;
	double seconds; /* On the calendar, the fraction of a second. */
	struct tm fields;
	bool has_date, lacks_year;
	int days_back; /* Without a date; negative for the latest such time of day. */
	bool has_zone;
	int zone_seconds;
};

/* "now", "10m", "10m ago", "now-10m", "03:12", "3pm", "yesterday at noon", "Dec 28 03:12", ISO 8601 or Unix
 * seconds. */
struct moment moment_parse(const char *text);
