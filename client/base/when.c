#include "base/when.h"

#include <ctype.h>
#include <hwmond/cleanup.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/report.h"

#define DAY 86400
/* The end of the year 9999. */
#define TIME_MAX 253402300799.0
/* A bare number from here on, September 2001, is Unix time. */
#define UNIX_TIME_MIN 1e9

/* A time as written, before a zone gives it a meaning. */
struct written {
	struct tm fields;
	double fraction;
	bool has_zone;
	int zone_seconds;
};

static PRINTF_LIKE(2, 3) int refuse(struct parse_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return -EINVAL;
}

static const char *after_space(const char *text)
{
	return text + strspn(text, " \t");
}

static bool take_word(const char **at, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*at, word, length) != 0 || isalpha((unsigned char)(*at)[length]))
		return false;
	*at = after_space(*at + length);
	return true;
}

static bool take_char(const char **at, char c)
{
	if (**at != c)
		return false;
	++*at;
	return true;
}

static bool take_digits(const char **at, int least, int most, int *ret)
{
	int value = 0, count = 0;

	for (; count < most && isdigit((unsigned char)(*at)[count]); count++)
		value = value * 10 + (*at)[count] - '0';
	if (count < least)
		return false;
	*at += count;
	*ret = value;
	return true;
}

/* Plain decimals only: strtod() alone would take "1e3", "0x1d" and "inf". */
static bool take_decimal(const char **at, double *ret)
{
	size_t length = strspn(*at, "0123456789.");
	char digits[32] = "", *end;

	if (length == 0 || length >= sizeof(digits))
		return false;
	*ret = strtod(memcpy(digits, *at, length), &end);
	*at = after_space(*at + length);
	return *end == '\0';
}

static bool take_unit(const char **at, double *ret_seconds)
{
	static const struct {
		const char *names[5];
		double seconds;
	} units[] = {
		{ { "ms", "msec", "millisecond", "milliseconds" }, 1e-3 },
		{ { "s", "sec", "secs", "second", "seconds" }, 1 },
		{ { "m", "min", "mins", "minute", "minutes" }, 60 },
		{ { "h", "hr", "hrs", "hour", "hours" }, 3600 },
		{ { "d", "day", "days" }, DAY },
		{ { "w", "week", "weeks" }, 7 * DAY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (take_word(at, units[i].names[j])) {
				*ret_seconds = units[i].seconds;
				return true;
			}
	return false;
}

static bool take_duration(const char **at, double *ret)
{
	double sum = 0, amount, unit;

	do {
		if (!take_decimal(at, &amount) || !take_unit(at, &unit))
			return false;
		sum += amount * unit;
	} while (isdigit((unsigned char)**at));
	*ret = sum;
	return true;
}

static bool is_number(const char *text, double *ret)
{
	return take_decimal(&text, ret) && !*text;
}

int when_parse_duration(const char *text, double *ret, struct parse_error *error)
{
	const char *at = after_space(text);
	double seconds = 0;

	if (!is_number(at, &seconds) && (!take_duration(&at, &seconds) || *at))
		return refuse(error, "'%.60s' is not a duration; try 500ms, 30s, 10m or 1h30m", text);
	if (seconds > 3650.0 * DAY)
		return refuse(error, "'%.60s' is longer than ten years", text);
	*ret = seconds;
	return 0;
}

static bool take_date(const char **text, struct tm *fields)
{
	const char *at = *text;
	int year, month, day;
	bool dashes;

	if (!take_digits(&at, 4, 4, &year))
		return false;
	dashes = take_char(&at, '-');
	if (!take_digits(&at, 2, 2, &month) || (dashes && !take_char(&at, '-')) ||
	    !take_digits(&at, 2, 2, &day))
		return false;
	*fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	*text = after_space(at);
	return true;
}

/* ISO 8601 may leave the colons out, after its "T". */
static bool take_clock(const char **at, bool iso, struct written *time)
{
	struct tm *fields = &time->fields;
	int digit;

	if (!take_digits(at, 1, 2, &fields->tm_hour) || (!take_char(at, ':') && !iso) ||
	    !take_digits(at, 2, 2, &fields->tm_min))
		return false;
	if (take_char(at, ':') || (iso && isdigit((unsigned char)**at))) {
		double weight = 1;

		if (!take_digits(at, 2, 2, &fields->tm_sec))
			return false;
		if (take_char(at, '.') || take_char(at, ','))
			while (take_digits(at, 1, 1, &digit))
				time->fraction += digit * (weight /= 10);
	}
	*at = after_space(*at);
	if (fields->tm_hour >= 1 && fields->tm_hour <= 12 && take_word(at, "am"))
		fields->tm_hour %= 12;
	else if (fields->tm_hour >= 1 && fields->tm_hour <= 12 && take_word(at, "pm"))
		fields->tm_hour = fields->tm_hour % 12 + 12;
	return true;
}

static bool take_zone(const char **at, struct written *time)
{
	int sign = **at == '-' ? -1 : 1, hours = 0, minutes = 0;

	time->has_zone = **at != '\0';
	if (!time->has_zone || take_word(at, "z") || take_word(at, "utc") || take_word(at, "gmt"))
		return true;
	if ((!take_char(at, '+') && !take_char(at, '-')) || !take_digits(at, 2, 2, &hours))
		return false;
	if ((take_char(at, ':') || isdigit((unsigned char)**at)) && !take_digits(at, 2, 2, &minutes))
		return false;
	time->zone_seconds = sign * (hours * 3600 + minutes * 60);
	*at = after_space(*at);
	return hours < 24 && minutes < 60;
}

static bool same_fields(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday &&
	       a->tm_hour == b->tm_hour && a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

/* Fills in the date `days_back` days before `now`; with a negative number, that of the latest such time. */
static void set_date(struct written *time, double now, int days_back)
{
	time_t moment = (time_t)now + time->zone_seconds;
	struct tm *fields = &time->fields, today = { 0 };

	(time->has_zone ? gmtime_r : localtime_r)(&moment, &today);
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

static int resolve(const char *text, const struct written *time, double *ret, struct parse_error *error)
{
	struct tm normal = time->fields;
	time_t as_utc = timegm(&normal), moment = as_utc - time->zone_seconds;

	if (!same_fields(&normal, &time->fields))
		return refuse(error, "'%.60s' names a day or a time of day that does not exist", text);
	if (!time->has_zone && resolve_local(text, &time->fields, as_utc, &moment, error) < 0)
		return -EINVAL;
	*ret = (double)moment + time->fraction;
	return 0;
}

static int refuse_unreadable(const char *text, const char *rest, struct parse_error *error)
{
	size_t digits = strspn(text, "0123456789");

	if (digits >= 1 && digits <= 2 && text[digits] && strchr("/.-", text[digits]) &&
	    isdigit((unsigned char)text[digits + 1]))
		return refuse(error,
		              "'%.60s' is ambiguous: day and month could be either way round; write "
		              "the date as YYYY-MM-DD",
		              text);
	if (rest > text && strlen(rest) >= 3 && strlen(rest) <= 4 &&
	    !rest[strspn(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
		return refuse(error,
		              "'%.60s' is ambiguous: zones share abbreviations; write an offset such "
		              "as +01:00, or UTC",
		              text);
	return refuse(error,
	              "'%.60s' is not a time; try 10m, 03:12, 'yesterday 03:12' or "
	              "2025-03-01T03:12:00+01:00",
	              text);
}

static int parse_calendar(const char *text, double now, double *ret, struct parse_error *error)
{
	struct written time = { 0 };
	const char *at = text;
	int days_back = take_word(&at, "today") ? 0 : take_word(&at, "yesterday") ? 1 : -1;
	bool dated = days_back < 0 && take_date(&at, &time.fields);
	bool iso = dated && (take_char(&at, 'T') || take_char(&at, 't'));

	if ((*at || iso || at == text) && (!take_clock(&at, iso, &time) || !take_zone(&at, &time) || *at))
		return refuse_unreadable(text, at, error);
	if (!dated)
		set_date(&time, now, days_back);
	return resolve(text, &time, ret, error);
}

static bool is_relative(const char *at, double *ret_ago)
{
	*ret_ago = 0;
	if (take_word(&at, "now"))
		return !*at;
	if (take_char(&at, '-') && is_number(at, ret_ago))
		return true;
	if (!take_duration(&at, ret_ago))
		return false;
	take_word(&at, "ago");
	return !*at;
}

int when_parse(const char *text, double now, double *ret, struct parse_error *error)
{
	double time = 0, ago;

	text = after_space(text);
	if (is_relative(text, &ago)) {
		time = now - ago;
	} else if (is_number(text + (*text == '@'), &time)) {
		if (*text != '@' && time < UNIX_TIME_MIN)
			return refuse(
				error,
				"'%.20s' is ambiguous: a bare number could be a duration, a time of day or a "
				"date; add a unit (%.20ss, %.20sm), or write 03:12 or 2025-03-01",
				text, text, text);
	} else if (parse_calendar(text, now, &time, error) < 0) {
		return -EINVAL;
	}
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
