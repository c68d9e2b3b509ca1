#include "common/typed/quantity.h"

#include "common/typed/take.h"

#define DAY 86400

struct unit {
	const char *names;
	double factor;
};

static const struct unit durations[] = {
	{ "us \u00b5s \u03bcs usec microsecond microseconds", 1e-6 },
	{ "ms msec msecs millisecond milliseconds", 1e-3 },
	{ "s sec secs second seconds", 1 },
	{ "m min mins minute minutes", 60 },
	{ "h hr hrs hour hours", 3600 },
	{ "d day days", DAY },
	{ "w wk wks week weeks", 7 * DAY },
	{ 0 },
};
/* Before ISO 8601's "T", an M is a month, which has no fixed length. */
static const struct unit iso_days[] = { { "d", DAY }, { "w", 7 * DAY }, { 0 } };
static const struct unit iso_hours[] = { { "h", 3600 }, { "m", 60 }, { "s", 1 }, { 0 } };
static const struct unit sizes[] = {
	{ "b byte bytes", 1 },
	{ "k ki kb kib kilobyte kilobytes kibibyte kibibytes", 0x1p10 },
	{ "m mi mb mib megabyte megabytes mebibyte mebibytes", 0x1p20 },
	{ "g gi gb gib gigabyte gigabytes gibibyte gibibytes", 0x1p30 },
	{ "t ti tb tib terabyte terabytes tebibyte tebibytes", 0x1p40 },
	{ 0 },
};

static bool take_term(const char **text, const struct unit *units, double *sum)
{
	const char *at = *text;
	double amount = 1;

	if (!take_decimal(&at, &amount) && !take_word(&at, "a an"))
		return false;
	while (units->names && !take_word(&at, units->names))
		units++;
	if (!units->names)
		return false;
	*sum += amount * units->factor;
	*text = at;
	return true;
}

static bool take_sum(const char **text, const struct unit *units, double *ret)
{
	const char *at = *text;
	bool any = false;
	double sum = 0;

	while (take_term(&at, units, &sum)) {
		any = true;
		*text = at;
		*ret = sum;
		if (take_char(&at, ','))
			at = after_space(at);
		take_word(&at, "and");
	}
	return any;
}

/* Here a letter may follow a unit, so take_word() will not do. */
static bool take_iso_terms(const char **text, const struct unit *units, double *sum)
{
	const char *start = *text;
	double amount;

	for (const char *at = start; take_decimal(&at, &amount); *text = ++at) {
		const struct unit *unit = units;

		while (unit->names && *unit->names != tolower((unsigned char)*at))
			unit++;
		if (!unit->names)
			break;
		*sum += amount * unit->factor;
	}
	return *text != start;
}

static bool take_iso_duration(const char **text, double *ret)
{
	const char *at = *text;
	double sum = 0;
	bool whole;

	if (!take_char(&at, 'P'))
		return false;
	whole = take_iso_terms(&at, iso_days, &sum);
	if (take_char(&at, 'T'))
		whole = take_iso_terms(&at, iso_hours, &sum);
	if (whole) {
		*text = after_space(at);
		*ret = sum;
	}
	return whole;
}

bool quantity_take_duration(const char **at, double *ret_seconds)
{
	return take_sum(at, durations, ret_seconds) || take_iso_duration(at, ret_seconds);
}

bool quantity_parse_number(const char *text, double *ret)
{
	text = after_space(text);
	return take_decimal(&text, ret) && !*text;
}

bool quantity_parse_percent(const char *text, double *ret)
{
	double percent;

	text = after_space(text);
	if (!take_decimal(&text, &percent) || !take_word(&text, "% percent") || *text)
		return false;
	*ret = percent / 100;
	return true;
}

bool quantity_parse_duration(const char *text, double *ret_seconds)
{
	text = after_space(text);
	return quantity_take_duration(&text, ret_seconds) && !*text;
}

bool quantity_parse_size(const char *text, double *ret_bytes)
{
	text = after_space(text);
	return take_sum(&text, sizes, ret_bytes) && !*text;
}
