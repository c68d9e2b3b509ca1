#include "recorder/trigger.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/series.h"
#include "common/query/pattern.h"
#include "common/typed/quantity.h"

#define COMPARISONS_MAX 16
#define WORD_BYTES_MAX 128
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum reduction {
	REDUCE_NONE,
	REDUCE_SUM,
	REDUCE_AVG,
	REDUCE_MIN,
	REDUCE_MAX
};
static const char *const reduction_names[] = { "", "sum", "avg", "min", "max" };

static const struct relation {
	const char *symbol;
	bool below, equal, above;
} relations[] = {
	{ ">=", .equal = true, .above = true },
	{ "<=", .below = true, .equal = true },
	{ "==", .equal = true },
	{ "!=", .below = true, .above = true },
	{ ">", .above = true },
	{ "<", .below = true },
};

static const struct suffix {
	const char *text;
	enum units units;
	double factor;
} suffixes[] = {
	{ "%", UNITS_RATIO, 0.01 },    { "s", UNITS_SECONDS, 1 },
	{ "ms", UNITS_SECONDS, 1e-3 }, { "us", UNITS_SECONDS, 1e-6 },
	{ "µs", UNITS_SECONDS, 1e-6 }, { "ns", UNITS_SECONDS, 1e-9 },
	{ "B", UNITS_BYTES, 1 },       { "B/s", UNITS_BYTES_PER_SECOND, 1 },
	{ "/s", UNITS_PER_SECOND, 1 }, { "Hz", UNITS_HERTZ, 1 },
	{ "W", UNITS_WATTS, 1 },       { "C", UNITS_CELSIUS, 1 },
};

struct comparison {
	bool after_or;
	enum reduction reduction;
	struct pattern *selector;
	const char *metric;
	const struct relation *relation;
	double threshold;
};

struct trigger {
	struct comparison comparisons[COMPARISONS_MAX];
	size_t count;
	double hold_seconds;
	double held_seconds, last_time;
	struct series_text cause;
};

struct parser {
	const char *at;
	struct parse_error *error;
};

static bool expected(struct parser *parser, const char *what)
{
	if (*parser->at)
		snprintf(parser->error->text, sizeof(parser->error->text), "expected %s at '%.40s'", what,
		         parser->at);
	else
		snprintf(parser->error->text, sizeof(parser->error->text), "expected %s at the end", what);
	return false;
}

static void advance(struct parser *parser, size_t size)
{
	parser->at += size;
	parser->at += strspn(parser->at, " \t\n");
}

static bool take(struct parser *parser, const char *token)
{
	size_t size = strlen(token);

	if (strncasecmp(parser->at, token, size) != 0 ||
	    (isalpha((unsigned char)*token) && strspn(parser->at, NAME_CHARACTERS) != size))
		return false;
	advance(parser, size);
	return true;
}

static bool take_selector(struct parser *parser, struct comparison *comparison)
{
	struct pattern_problem problem;

	if (pattern_parse_selector(&parser->at, &comparison->selector, &problem) < 0) {
		snprintf(parser->error->text, sizeof(parser->error->text), "%.200s", problem.text);
		return false;
	}
	comparison->metric = pattern_name(comparison->selector);
	return true;
}

/* What a suffix such as "ms", "k" or "GiB/s" multiplies by; NAN if it does not suit the metric. */
static double factor_of(const char *suffix, enum units units)
{
	static const char prefixes[] = "KMGTP";
	/* Elsewhere the case matters: "ms" is no megasecond, and "Mb/s" is in bits. */
	bool any_case = units == UNITS_BYTES;
	const char *prefix =
		strchr(prefixes, any_case || *suffix == 'k' ? toupper((unsigned char)*suffix) : *suffix);
	double factor = 1;

	if (prefix && *prefix) {
		factor = pow(suffix[1] == 'i' ? 1024 : 1000, (double)(prefix - prefixes + 1));
		suffix += suffix[1] == 'i' ? 2 : 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (suffixes[i].units == units &&
		    (any_case ? strcasecmp : strcmp)(suffix, suffixes[i].text) == 0)
			return factor * suffixes[i].factor;
	return *suffix ? NAN : factor;
}

static bool at_keyword(const struct parser *parser)
{
	struct parser ahead = *parser;

	return take(&ahead, "and") || take(&ahead, "or") || take(&ahead, "for");
}

static bool take_threshold(struct parser *parser, struct comparison *comparison)
{
	char suffix[WORD_BYTES_MAX] = "", *end;
	double number = strtod(parser->at, &end), factor;
	const char *start = parser->at;
	size_t size;

	if (end == parser->at || !isfinite(number))
		return expected(parser, "a number");
	advance(parser, (size_t)(end - parser->at));
	size = at_keyword(parser) ? 0 : strcspn(parser->at, " \t\n&|");
	memcpy(suffix, parser->at, size < sizeof(suffix) ? size : sizeof(suffix) - 1);
	factor = factor_of(suffix, units_of(comparison->metric));
	if (isnan(factor) && units_of(comparison->metric) == UNITS_SECONDS &&
	    quantity_take_duration(&start, &comparison->threshold)) {
		parser->at = start;
		advance(parser, 0);
		return true;
	}
	if (isnan(factor))
		return expected(parser, "a unit that suits the metric");
	/* Dividing keeps 70% equal to the 0.7 of a sample. */
	comparison->threshold = factor < 1 ? number / round(1 / factor) : number * factor;
	advance(parser, size);
	return true;
}

static bool take_comparison(struct parser *parser, struct comparison *comparison)
{
	for (size_t i = 1; i < ARRAY_SIZE(reduction_names) && !comparison->reduction; i++)
		if (take(parser, reduction_names[i]))
			comparison->reduction = (enum reduction)i;
	if (comparison->reduction && !take(parser, "("))
		return expected(parser, "(");
	if (!take_selector(parser, comparison))
		return false;
	if (comparison->reduction && !take(parser, ")"))
		return expected(parser, ")");
	for (size_t i = 0; i < ARRAY_SIZE(relations) && !comparison->relation; i++)
		if (take(parser, relations[i].symbol))
			comparison->relation = &relations[i];
	return comparison->relation ? take_threshold(parser, comparison)
	                            : expected(parser, ">, >=, <, <=, == or !=");
}

static bool take_expression(struct parser *parser, struct trigger *trigger)
{
	bool after_or = false;

	advance(parser, 0);
	do {
		if (trigger->count == COMPARISONS_MAX)
			return expected(parser, "at most 16 comparisons");
		trigger->comparisons[trigger->count].after_or = after_or;
		if (!take_comparison(parser, &trigger->comparisons[trigger->count++]))
			return false;
		after_or = take(parser, "or") || take(parser, "||");
	} while (after_or || take(parser, "and") || take(parser, "&&"));
	if (take(parser, "for"))
		return when_parse_duration(parser->at, &trigger->hold_seconds, parser->error) == 0;
	return !*parser->at || expected(parser, "'and', 'or' or 'for'");
}

int trigger_parse(const char *text, struct trigger **ret, struct parse_error *error)
{
	AUTO(trigger_free) struct trigger *trigger = must(calloc(1, sizeof(*trigger)));

	if (!take_expression(&(struct parser){ text, error }, trigger))
		return -EINVAL;
	*ret = TAKE(trigger);
	return 0;
}

void trigger_free(struct trigger *trigger)
{
	for (size_t i = 0; trigger && i < trigger->count; i++)
		pattern_free(trigger->comparisons[i].selector);
	free(trigger);
}

static bool has_label(struct json_object *labels, const char *label)
{
	for (size_t i = 0; i < field_count(labels); i++)
		if (field_at(labels, i) && strcmp(json_object_get_string(field_at(labels, i)), label) == 0)
			return true;
	return false;
}

int trigger_check(const struct trigger *trigger, struct json_object *describe, struct parse_error *error)
{
	for (const struct comparison *c = trigger->comparisons; c < trigger->comparisons + trigger->count;
	     c++) {
		struct json_object *description = field_object(field_object(describe, "metrics"), c->metric);

		if (!description) {
			snprintf(error->text, sizeof(error->text),
			         "there is no metric '%s'; 'hwmonctl describe' lists them", c->metric);
			return -EINVAL;
		}
		for (size_t i = 0; pattern_label(c->selector, i); i++) {
			if (has_label(field_array(description, "labels"), pattern_label(c->selector, i)))
				continue;
			snprintf(error->text, sizeof(error->text), "%.80s has no label '%.40s', only %.100s",
			         c->metric, pattern_label(c->selector, i),
			         field_encode(field_array(description, "labels")));
			return -EINVAL;
		}
	}
	return 0;
}

struct json_object *trigger_add_metrics(const struct trigger *trigger, struct json_object *params)
{
	for (size_t i = 0; i < trigger->count; i++)
		params = field_append_string(params, "metrics", trigger->comparisons[i].metric);
	return params;
}

static bool next_selected(const struct comparison *comparison, struct series_walk *walk)
{
	const char *names[LABELS_MAX];
	struct labels labels = { .names = names };

	while (series_next(walk)) {
		if (!pattern_names(comparison->selector, walk->metric, NULL, NULL))
			continue;
		for (labels.count = 0;
		     (names[labels.count] = pattern_label(comparison->selector, labels.count));
		     labels.count++)
			labels.values[labels.count] = field_string(walk->entry, names[labels.count], "");
		if (pattern_matches(comparison->selector, &labels, NULL))
			return true;
	}
	return false;
}

const char *trigger_unmatched(const struct trigger *trigger, struct json_object *sample)
{
	for (size_t i = 0; i < trigger->count; i++)
		if (!next_selected(&trigger->comparisons[i], &(struct series_walk){ sample }))
			return trigger->comparisons[i].metric;
	return NULL;
}

static bool passes(const struct comparison *comparison, double value)
{
	return (comparison->relation->below && value < comparison->threshold) ||
	       (comparison->relation->equal && value == comparison->threshold) ||
	       (comparison->relation->above && value > comparison->threshold);
}

/* Unknown if any of the series is. */
static double reduce(const struct comparison *comparison, struct json_object *sample)
{
	double sum = 0, count = 0, least = NAN, most = NAN;

	for (struct series_walk walk = { sample }; next_selected(comparison, &walk); count++) {
		double value = field_number(walk.entry, "value");

		sum += value;
		least = fmin(least, value);
		most = fmax(most, value);
	}
	if (count == 0 || isnan(sum))
		return NAN;
	return (double[]){
		[REDUCE_SUM] = sum, [REDUCE_AVG] = sum / count, [REDUCE_MIN] = least, [REDUCE_MAX] = most
	}[comparison->reduction];
}

static bool holds(const struct comparison *comparison, struct json_object *sample, struct series_text *cause)
{
	enum units units = units_of(comparison->metric);

	if (comparison->reduction) {
		double value = reduce(comparison, sample);

		snprintf(cause->text, sizeof(cause->text), "%s(%s) is %s",
		         reduction_names[comparison->reduction], comparison->metric,
		         units_format(value, units).text);
		return passes(comparison, value);
	}
	for (struct series_walk walk = { sample }; next_selected(comparison, &walk);) {
		double value = field_number(walk.entry, "value");

		if (passes(comparison, value)) {
			snprintf(cause->text, sizeof(cause->text), "%.500s is %s", series_name(&walk).text,
			         units_format(value, units).text);
			return true;
		}
	}
	return false;
}

/* "and" binds more tightly than "or". */
static bool evaluate(struct trigger *trigger, struct json_object *sample)
{
	bool so_far = true;

	for (size_t i = 0; i < trigger->count; i++) {
		if (trigger->comparisons[i].after_or && so_far)
			return true;
		so_far = (so_far || trigger->comparisons[i].after_or) &&
		         holds(&trigger->comparisons[i], sample, &trigger->cause);
	}
	return so_far;
}

const char *trigger_feed(struct trigger *trigger, struct json_object *sample)
{
	double time = field_number(sample, "time"), interval = field_number(sample, "interval");
	bool holding = evaluate(trigger, sample);

	if (!holding || !(fabs(time - interval - trigger->last_time) < interval / 2))
		trigger->held_seconds = 0;
	trigger->last_time = time;
	if (!holding)
		return NULL;
	trigger->held_seconds += interval;
	return trigger->held_seconds < trigger->hold_seconds - 1e-6 ? NULL : trigger->cause.text;
}
