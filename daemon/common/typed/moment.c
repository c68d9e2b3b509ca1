#include "common/typed/moment.h"

#include "common/typed/quantity.h"
#include "common/typed/take.h"

/* A bare number from here on, September 2001, is Unix time. */
#define UNIX_TIME_MIN 1e9
#define ZONE_NAMES                                                                                           \
	"ACST ADT AEDT AEST AKDT AKST AST AWST BRT BST CDT CEST CET CST EDT EEST EET EST HKT HST IST JST "   \
	"KST MDT MSK MST NZDT NZST PDT PST SAST SGT WET"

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

/* With the year in front, the order is certain whatever separates the parts. */
static bool take_date(const char **text, struct moment *moment)
{
	const char *at = *text;
	int year, month, day, least;
	char separator;

	if (!take_digits(&at, 4, 4, &year))
		return false;
	separator = *at;
	least = take_char(&at, '-') || take_char(&at, '/') || take_char(&at, '.') ? 1 : 2;
	if (!take_digits(&at, least, 2, &month) || (least == 1 && !take_char(&at, separator)) ||
	    !take_digits(&at, least, 2, &day) || isdigit((unsigned char)*at))
		return false;
	moment->fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	moment->has_date = true;
	*text = after_space(at);
	return true;
}

static bool take_month(const char **at, int *ret)
{
	static const char *const months[] = { "jan january", "feb february", "mar march",
		                              "apr april",   "may",          "jun june",
		                              "jul july",    "aug august",   "sep sept september",
		                              "oct october", "nov november", "dec december" };

	for (*ret = 0; *ret < 12; ++*ret)
		if (take_word(at, months[*ret]))
			return true;
	return false;
}

static bool take_number(const char **text, int least, int most, int *ret)
{
	const char *at = *text;

	if (!take_digits(&at, least, most, ret) || isdigit((unsigned char)*at))
		return false;
	*text = after_space(at);
	return true;
}

/* "Dec 28", as logs write it, "28 December" or "Dec 28, 2025". */
static bool take_named_date(const char **text, struct moment *moment)
{
	const char *at = *text;
	int year = 0, month = 0, day = 0;

	if (take_month(&at, &month) ? !take_number(&at, 1, 2, &day)
	                            : !take_number(&at, 1, 2, &day) || !take_month(&at, &month))
		return false;
	if (take_char(&at, ','))
		at = after_space(at);
	moment->lacks_year = !take_number(&at, 4, 4, &year);
	moment->fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month, .tm_mday = day };
	moment->has_date = true;
	*text = at;
	return true;
}

static bool take_day(const char **at, struct moment *moment)
{
	moment->days_back = take_word(at, "today") ? 0 : take_word(at, "yesterday") ? 1 : -1;
	return moment->days_back >= 0;
}

static bool take_half_of_day(const char **at, int *hour)
{
	bool morning = take_word(at, "am a.m. a.m");

	if (!morning && !take_word(at, "pm p.m. p.m"))
		return false;
	/* "15:00 pm" says the same thing twice. "15:00 am" and "0 pm" name no hour. */
	if (morning ? *hour > 12 : *hour == 0)
		*hour = 24;
	else if (*hour <= 12)
		*hour = *hour % 12 + (morning ? 0 : 12);
	return true;
}

/* ISO 8601 may leave the colons out, after its "T". */
static bool take_clock(const char **text, bool iso, struct moment *moment)
{
	struct tm *fields = &moment->fields;
	const char *at = *text;
	bool has_minutes, dotted;
	int digit;

	fields->tm_hour = take_word(text, "noon midday") ? 12 : 0;
	if (*text != at || take_word(text, "midnight"))
		return true;
	if (!take_digits(&at, 1, 2, &fields->tm_hour))
		return false;
	/* "3.30" is a time only with "am" or "pm". */
	dotted = take_char(&at, '.');
	has_minutes = !dotted && (take_char(&at, ':') || iso);
	if ((has_minutes || dotted) && !take_digits(&at, 2, 2, &fields->tm_min))
		return false;
	if (take_char(&at, ':') || (iso && isdigit((unsigned char)*at))) {
		double weight = 1;

		if (!take_digits(&at, 2, 2, &fields->tm_sec))
			return false;
		if (take_char(&at, '.') || take_char(&at, ','))
			while (take_digits(&at, 1, 1, &digit))
				moment->seconds += digit * (weight /= 10);
	}
	at = after_space(at);
	if (!take_half_of_day(&at, &fields->tm_hour) && !has_minutes)
		return false;
	*text = at;
	return true;
}

static void take_zone(const char **text, struct moment *moment)
{
	const char *at = *text;
	int sign = *at == '-' ? -1 : 1, hours = 0, minutes = 0;

	moment->has_zone = take_word(text, "z utc gmt");
	if ((!take_char(&at, '+') && !take_char(&at, '-')) || !take_digits(&at, 2, 2, &hours))
		return;
	if ((take_char(&at, ':') || isdigit((unsigned char)*at)) && !take_digits(&at, 2, 2, &minutes))
		return;
	if (hours >= 24 || minutes >= 60)
		return;
	moment->has_zone = true;
	moment->zone_seconds = sign * (hours * 3600 + minutes * 60);
	*text = after_space(at);
}

static bool starts_with_day_or_month(const char *at)
{
	int number;

	return take_digits(&at, 1, 2, &number) && *at && strchr("/.-", *at) && isdigit((unsigned char)at[1]);
}

static bool is_vague_hour(const char *at)
{
	double number;

	return (take_word(&at, "morning afternoon evening night") || take_decimal(&at, &number)) && !*at;
}

static enum moment_form parse_calendar(const char *at, struct moment *moment)
{
	bool has_day = take_day(&at, moment) || take_date(&at, moment) || take_named_date(&at, moment);
	bool iso = moment->has_date && (take_char(&at, 'T') || take_char(&at, 't'));

	if (has_day && !iso && !*at)
		return MOMENT_CALENDAR;
	if (has_day && take_char(&at, ','))
		at = after_space(at);
	take_word(&at, "at");
	if (!take_clock(&at, iso, moment))
		return has_day && is_vague_hour(at)               ? MOMENT_VAGUE_HOUR
		       : !has_day && starts_with_day_or_month(at) ? MOMENT_DAY_OR_MONTH
		                                                  : MOMENT_UNREADABLE;
	take_zone(&at, moment);
	if (!has_day)
		take_day(&at, moment);
	if (!*at)
		return MOMENT_CALENDAR;
	return take_word(&at, ZONE_NAMES) && !*at ? MOMENT_ZONE_NAME : MOMENT_UNREADABLE;
}

static bool is_relative(const char *at, double *ret_ago)
{
	bool from_now = take_word(&at, "now"), minus = take_char(&at, '-');

	*ret_ago = 0;
	if (from_now && !minus)
		return !*at;
	at = after_space(at);
	if (minus && quantity_parse_number(at, ret_ago))
		return true;
	if (!quantity_take_duration(&at, ret_ago))
		return false;
	take_word(&at, "ago");
	return !*at;
}

struct moment moment_parse(const char *text)
{
	struct moment moment = { 0 };
	double seconds;

	text = after_space(text);
	if (is_relative(text, &seconds))
		return (struct moment){ MOMENT_AGO, seconds };
	if (quantity_parse_number(text + (*text == '@'), &seconds))
		return (struct moment){ *text == '@' || seconds >= UNIX_TIME_MIN ? MOMENT_UNIX
			                                                         : MOMENT_BARE_NUMBER,
			                seconds };
	moment.form = parse_calendar(text, &moment);
	return moment;
}
