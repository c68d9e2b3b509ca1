#include "settings/value.h"

#include "common/nearest.h"

#include <hwmond/cleanup.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

struct unit {
	const char *names; /* separated by blanks; the first is used in messages */
	double factor;
};

static const struct unit duration_units[] = {
	{ "ms msec", 1 },         { "s sec second seconds", 1e3 }, { "m min minute minutes", 6e4 },
	{ "h hour hours", 36e5 }, { "d day days", 864e5 },         { 0 },
};
static const struct unit size_units[] = {
	{ "B", 1 },
	{ "KiB K KB", 0x1p10 },
	{ "MiB M MB", 0x1p20 },
	{ "GiB G GB", 0x1p30 },
	{ "TiB T TB", 0x1p40 },
	{ 0 },
};
static const struct unit percent_unit[] = { { "%", 0.01 }, { 0 } };

PRINTF_LIKE(2, 3) static int refuse(char *problem, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(problem, VALUE_PROBLEM_MAX, format, args);
	va_end(args);
	return -EINVAL;
}

static bool is_one_of(const char *word, const char *words)
{
	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (length == strlen(word) && strncasecmp(word, words, length) == 0)
			return true;
	}
	return false;
}

/* Plain decimals only: strtod() alone would take "nan" and hexadecimal. Without `units`, none may follow. */
static bool parse_quantity(const char *text, const struct unit *units, double *ret)
{
	const char *rest = text + strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	if (end == text || end != rest)
		return false;
	rest += strspn(rest, " \t");
	while (units && units->names && !is_one_of(rest, units->names))
		units++;
	if (units ? !units->names : *rest != '\0')
		return false;
	*ret = units ? number * units->factor : number;
	return *ret < 0x1p53;
}

static const char *format_quantity(char text[static 32], int64_t value, const struct unit *units)
{
	while (units && units[1].names && value != 0 && fmod((double)value, units[1].factor) == 0)
		units++;
	snprintf(text, 32, "%.0f%.*s", (double)value / (units ? units->factor : 1),
	         units ? (int)strcspn(units->names, " ") : 0, units ? units->names : "");
	return text;
}

static int refuse_choice(const char *const *choices, const char *nearest, char *problem)
{
	char list[VALUE_PROBLEM_MAX / 2] = "";

	for (size_t i = 0; choices[i]; i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
		         i == 0           ? ""
		         : choices[i + 1] ? ", "
		                          : " or ",
		         choices[i]);
	return refuse(problem, "did you mean \"%s\"? It takes %s", nearest, list);
}

static int parse_choice(const char *const *choices, const char *text, int *ret, char *problem)
{
	struct nearest nearest = { .word = text };

	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0) {
			*ret = i;
			return 0;
		}
		nearest_offer(&nearest, choices[i]);
	}
	return refuse_choice(choices, nearest.best, problem);
}

static int parse_bool(const char *text, bool *ret, char *problem)
{
	static const char *const words[] = { "yes", "no", "true", "false", "on", "off", "1", "0", NULL };
	int index = 0, r = parse_choice(words, text, &index, problem);

	if (r == 0)
		*ret = index % 2 == 0;
	return r;
}

static int parse_listed_duration(const char *const *choices, const char *text, int64_t *ret, char *problem)
{
	struct nearest nearest = { .word = text };
	double wanted_ms = 0, best_distance = INFINITY;
	bool numeric = parse_quantity(text, duration_units, &wanted_ms);

	for (size_t i = 0; choices[i]; i++) {
		double choice_ms = 0;

		parse_quantity(choices[i], duration_units, &choice_ms);
		if (!numeric) {
			nearest_offer(&nearest, choices[i]);
		} else if (fabs(choice_ms - wanted_ms) < best_distance) {
			best_distance = fabs(choice_ms - wanted_ms);
			nearest.best = choices[i];
		}
	}
	if (best_distance > 1e-6)
		return refuse_choice(choices, nearest.best, problem);
	*ret = llround(wanted_ms);
	return 0;
}

static int parse_bounded(const struct setting *setting, const char *text, const struct unit *units,
                         const char *expected, int64_t *ret, char *problem)
{
	char nearest[32], min[32], max[32];
	double value = 0;

	if (strcmp(text, "0") != 0 &&
	    (!parse_quantity(text, units, &value) || (!units && value != floor(value))))
		return refuse(problem, "it takes %s, such as the default, \"%s\"", expected,
		              setting->fallback);
	if (setting->max != 0 && (value < (double)setting->min || value > (double)setting->max))
		return refuse(
			problem, "did you mean \"%s\"? It takes %s to %s",
			format_quantity(nearest, value < (double)setting->min ? setting->min : setting->max,
		                        units),
			format_quantity(min, setting->min, units), format_quantity(max, setting->max, units));
	*ret = llround(value);
	return 0;
}

static int parse_share(const char *text, double *ret, char *problem)
{
	double share = 0;

	if (strcasecmp(text, "off") == 0 ||
	    (parse_quantity(text, percent_unit, &share) && share > 0 && share <= 1)) {
		*ret = share;
		return 0;
	}
	if (parse_quantity(text, NULL, &share) && share > 0 && share <= 100)
		return refuse(problem, "did you mean \"%g%%\"? It takes a percentage or off", share);
	return refuse(problem, "it takes a percentage above 0 and up to 100, such as \"3%%\", or \"off\"");
}

static int parse_text(const struct setting *setting, const char *text, char *ret, char *problem)
{
	char directory[PATH_MAX] = "";
	bool relative = setting->type == SETTING_PATH && text[0] != '\0' && text[0] != '/';

	if (relative && !getcwd(directory, sizeof(directory)))
		return refuse(problem, "it takes an absolute path");
	if (strlen(directory) + relative + strlen(text) >= setting->size)
		return refuse(problem, "it takes at most %zu bytes", setting->size - 1);
	/* Settings are compared as bytes, so nothing of an earlier value may stay behind. */
	memset(ret, 0, setting->size);
	snprintf(ret, setting->size, "%s%s%s", directory, relative ? "/" : "", text);
	return setting->check ? setting->check(ret, problem, VALUE_PROBLEM_MAX) : 0;
}

int setting_assign(const struct setting *setting, const char *text, void *base,
                   char problem[static VALUE_PROBLEM_MAX])
{
	void *field = (char *)base + setting->offset;

	switch (setting->type) {
	case SETTING_BOOL:
		return parse_bool(text, field, problem);
	case SETTING_CHOICE:
		return parse_choice(setting->choices, text, field, problem);
	case SETTING_INTEGER:
		return parse_bounded(setting, text, NULL, "a whole number", field, problem);
	case SETTING_DURATION:
		if (setting->choices)
			return parse_listed_duration(setting->choices, text, field, problem);
		return parse_bounded(setting, text, duration_units, "a number with ms, s, m, h or d", field,
		                     problem);
	case SETTING_SIZE:
		return parse_bounded(setting, text, size_units, "a number with KiB, MiB or GiB", field,
		                     problem);
	case SETTING_SHARE:
		return parse_share(text, field, problem);
	case SETTING_NUMBER:
		return parse_quantity(text, NULL, field)
		               ? 0
		               : refuse(problem, "it takes a number, such as \"10.4\"");
	case SETTING_TEXT:
	case SETTING_PATH:
		return parse_text(setting, text, field, problem);
	}
	return -EINVAL;
}
