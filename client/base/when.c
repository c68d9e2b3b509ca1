#include "base/when.h"

#include <hwmond/cleanup.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/report.h"
#include "common/typed/moment.h"
#include "common/typed/quantity.h"

#define DAY 86400
/* The end of the year 9999. */
#define TIME_MAX 253402300799.0

static PRINTF_LIKE(2, 3) int refuse(struct parse_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return -EINVAL;
}

int when_parse_duration(const char *text, double *ret, struct parse_error *error)
{
	double seconds = 0;

	if (!quantity_parse_number(text, &seconds) && !quantity_parse_duration(text, &seconds))
		return refuse(error, "'%.60s' is not a duration; try 500ms, 30s, 10m or 1h30m", text);
	if (seconds > 3650.0 * DAY)
		return refuse(error, "'%.60s' is longer than ten years", text);
	*ret = seconds;
	return 0;
}

static bool same_fields(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday &&
	       a->tm_hour == b->tm_hour && a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

static void set_date(struct moment *time, double now)
{
	int days_back = time->days_back;
	time_t moment = (time_t)now + time->zone_seconds;
	struct tm *fields = &time->fields, today = { 0 };

	(time->has_zone ? gmtime_r : localtime_r)(&moment, &today);
	if (time->lacks_year) {
		fields->tm_year = today.tm_year -
		                  (fields->tm_mon * 32 + fields->tm_mday > today.tm_mon * 32 + today.tm_mday);
		return;
	}
	if (days_back < 0)
		days_back = (fields->tm_hour * 60 + fields->tm_min) * 60 + fields->tm_sec >
		            (today.tm_hour * 60 + today.tm_min) * 60 + today.tm_sec;
	today.tm_mday -= days_back;
	timegm(&today);
	fields->tm_year = today.tm_year;
	fields->tm_mon = today.tm_mon;
	fields->tm_mday = today.tm_mday;
}

static struct short_text format_offset(long seconds)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%c%02ld:%02ld", seconds < 0 ? '-' : '+',
	         labs(seconds) / 3600, labs(seconds) / 60 % 60);
	return result;
}

/* Tries the offsets in force a day before and a day after. Around a change of the clocks, none or both fit.
 */
static int resolve_local(const char *text, const struct tm *fields, time_t as_utc, time_t *ret,
                         struct parse_error *error)
{
	long offsets[2];
	size_t count = 0;

	for (int side = -1; side <= 1; side += 2) {
		time_t nearby = as_utc + side * DAY, candidate;
		struct tm local = { 0 };

		localtime_r(&nearby, &local);
		candidate = as_utc - local.tm_gmtoff;
		if (localtime_r(&candidate, &local) && same_fields(&local, fields))
			offsets[count++] = local.tm_gmtoff;
	}
	if (count == 0)
		return refuse(error, "'%.60s' does not exist here: the clocks went forward over it", text);
	if (count == 2 && offsets[0] != offsets[1])
		return refuse(error,
		              "'%.60s' is ambiguous: the clocks went back, so it came twice; add %s for the "
		              "first or %s for the second",
		              text, format_offset(offsets[0]).text, format_offset(offsets[1]).text);
	*ret = as_utc - offsets[0];
	return 0;
}

static int resolve(const char *text, const struct moment *time, double *ret, struct parse_error *error)
{
	struct tm normal = time->fields;
	time_t as_utc = timegm(&normal), moment = as_utc - time->zone_seconds;

	if (!same_fields(&normal, &time->fields))
		return refuse(error, "'%.60s' names a day or a time of day that does not exist", text);
	if (!time->has_zone && resolve_local(text, &time->fields, as_utc, &moment, error) < 0)
		return -EINVAL;
	*ret = (double)moment + time->seconds;
	return 0;
}

static int place(const char *text, struct moment moment, double now, double *ret, struct parse_error *error)
{
	switch (moment.form) {
	case MOMENT_AGO:
		*ret = now - moment.seconds;
		return 0;
	case MOMENT_UNIX:
		*ret = moment.seconds;
		return 0;
	case MOMENT_CALENDAR:
		if (!moment.has_date || moment.lacks_year)
			set_date(&moment, now);
		return resolve(text, &moment, ret, error);
	case MOMENT_BARE_NUMBER:
		return refuse(error,
		              "'%.20s' is ambiguous: a bare number could be a duration, a time of day or a "
		              "date; add a unit (%.20ss, %.20sm), or write 03:12 or 2025-03-01",
		              text, text, text);
	case MOMENT_DAY_OR_MONTH:
		return refuse(error,
		              "'%.60s' is ambiguous: day and month could be either way round; write "
		              "the date as YYYY-MM-DD",
		              text);
	case MOMENT_ZONE_NAME:
		return refuse(error,
		              "'%.60s' is ambiguous: zones share abbreviations; write an offset such "
		              "as +01:00, or UTC",
		              text);
	case MOMENT_VAGUE_HOUR:
		return refuse(error, "'%.60s' is ambiguous: write the time of day as 15:00 or 3pm", text);
	default:
		return refuse(error,
		              "'%.60s' is not a time; try 10m, 03:12, 3pm, 'yesterday 03:12' or "
		              "2025-03-01T03:12:00+01:00",
		              text);
	}
}

int when_parse(const char *text, double now, double *ret, struct parse_error *error)
{
	double time = 0;

	if (place(text, moment_parse(text), now, &time, error) < 0)
		return -EINVAL;
	if (!(time > 0 && time <= TIME_MAX))
		return refuse(error, "'%.60s' is not between 1970 and 9999 (Unix times are in seconds)",
		              text);
	*ret = time;
	return 0;
}

double when_parse_option(const char *option, const char *text, double now)
{
	struct parse_error error;
	double time = 0;

	if (when_parse(text, now, &time, &error) < 0)
		exit(report(EXIT_USAGE, "%s: %s", option, error.text));
	return time;
}

static struct short_text format_local(double time, bool date, bool fraction)
{
	struct short_text result = { "-" };
	struct tm local;
	long long ms;
	size_t length;

	if (!(time >= 0 && time <= TIME_MAX))
		return result;
	ms = (long long)(time * 1000 + 0.5);
	if (!localtime_r(&(time_t){ (time_t)(ms / 1000) }, &local))
		return result;
	length = strftime(result.text, sizeof(result.text), date ? "%F %T" : "%T", &local);
	if (fraction)
		snprintf(result.text + length, sizeof(result.text) - length, ".%03lld", ms % 1000);
	return result;
}

struct short_text when_format(double time, bool fraction)
{
	return format_local(time, true, fraction);
}

struct short_text when_format_clock(double time, bool fraction)
{
	return format_local(time, false, fraction);
}

static double read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double when_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

double when_monotonic(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

double when_own_cpu(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}
