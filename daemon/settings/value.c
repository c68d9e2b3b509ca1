#include "settings/value.h"

#include "common/nearest.h"
#include "common/typed/quantity.h"

#include <hwmond/cleanup.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

/* How a whole number is read, and how messages write it. */
struct scale {
	bool (*parse)(const char *text, double *ret);
	const char *expected;
	struct unit {
		const char *name;
		int64_t factor;
	} units[6];
};

static bool parse_whole(const char *text, double *ret)
{
	return quantity_parse_number(text, ret) && *ret == floor(*ret);
}

static bool parse_milliseconds(const char *text, double *ret)
{
	if (!quantity_parse_duration(text, ret))
		return false;
	*ret *= 1000;
	return true;
}

static const struct scale counts = { parse_whole, "a whole number in plain digits", { { "", 1 } } };
static const struct scale durations = {
	parse_milliseconds,
	"a number with ms, s, m, h or d",
	{ { "ms", 1 }, { "s", 1000 }, { "m", 60000 }, { "h", 3600000 }, { "d", 86400000 } },
};
static const struct scale sizes = {
	quantity_parse_size,
	"a number with KiB, MiB or GiB",
	{ { "B", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 }, { "TiB", 1LL << 40 } },
};

PRINTF_LIKE(2, 3) static int refuse(char *problem, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(problem, VALUE_PROBLEM_MAX, format, args);
	va_end(args);
	return -EINVAL;
}

static const char *format_quantity(char text[static 32], int64_t value, const struct scale *scale)
{
	const struct unit *unit = scale->units;

	while (unit[1].name && value != 0 && value % unit[1].factor == 0)
		unit++;
	snprintf(text, 32, "%lld%s", (long long)(value / unit->factor), unit->name);
	return text;
}

static int refuse_choice(const char *const *choices, const struct nearest *nearest, char *problem)
{
	char list[VALUE_PROBLEM_MAX / 2] = "";

	for (size_t i = 0; choices[i]; i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
		         i == 0           ? ""
		         : choices[i + 1] ? ", "
		                          : " or ",
		         choices[i]);
	if (!*nearest->word)
		return refuse(problem, "it is empty, and takes %s", list);
	return refuse(problem, "did you mean \"%s\"? It takes %s", nearest->best, list);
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
	return refuse_choice(choices, &nearest, problem);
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
	bool numeric = parse_milliseconds(text, &wanted_ms);

	for (size_t i = 0; choices[i]; i++) {
		double choice_ms = 0;

		parse_milliseconds(choices[i], &choice_ms);
		if (!numeric) {
			nearest_offer(&nearest, choices[i]);
		} else if (fabs(choice_ms - wanted_ms) < best_distance) {
			best_distance = fabs(choice_ms - wanted_ms);
			nearest.best = choices[i];
		}
	}
	if (best_distance > 1e-6)
		return refuse_choice(choices, &nearest, problem);
	*ret = llround(wanted_ms);
	return 0;
}

static int parse_bounded(const struct setting *setting, const char *text, const struct scale *scale,
                         int64_t *ret, char *problem)
{
	char nearest[32], min[32], max[32];
	double value = 0;

	if (strcmp(text, "0") != 0 && (!scale->parse(text, &value) || value >= 0x1p53))
		return refuse(problem, "it takes %s, such as the default, \"%s\"", scale->expected,
		              setting->fallback);
	if (setting->max != 0 && (value < (double)setting->min || value > (double)setting->max))
		return refuse(
			problem, "did you mean \"%s\"? It takes %s to %s",
			format_quantity(nearest, value < (double)setting->min ? setting->min : setting->max,
		                        scale),
			format_quantity(min, setting->min, scale), format_quantity(max, setting->max, scale));
	*ret = llround(value);
	return 0;
}

static int parse_share(const char *text, double *ret, char *problem)
{
	double share = 0;

	if (strcasecmp(text, "off") == 0 ||
	    (quantity_parse_percent(text, &share) && share > 0 && share <= 1)) {
		*ret = share;
		return 0;
	}
	if (quantity_parse_number(text, &share) && share > 0 && share <= 100)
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
		return parse_bounded(setting, text, &counts, field, problem);
	case SETTING_DURATION:
		if (setting->choices)
			return parse_listed_duration(setting->choices, text, field, problem);
		return parse_bounded(setting, text, &durations, field, problem);
	case SETTING_SIZE:
		return parse_bounded(setting, text, &sizes, field, problem);
	case SETTING_SHARE:
		return parse_share(text, field, problem);
	case SETTING_NUMBER:
		return quantity_parse_number(text, field)
		               ? 0
		               : refuse(problem, "it takes a number, such as \"10.4\"");
	case SETTING_TEXT:
	case SETTING_PATH:
		return parse_text(setting, text, field, problem);
	}
	return -EINVAL;
}
