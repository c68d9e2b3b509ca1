#include "verbs/digest.h"

#include <math.h>
#include <sys/param.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/report.h"
#include "base/when.h"

#define TREND_WIDTH 30

struct figures {
	double min, max, sum, weight;
	double seen_until;
	double trend[TREND_WIDTH]; /* The largest value in each part of the window. */
};

struct digest {
	struct series_axis steps;
	size_t width;
	struct json_object *places; /* Names of series to indexes into `figures`. */
	struct json_object *series; /* A snapshot whose entries have labels, `reason` and that `index`. */
	struct figures *figures;
	size_t count, capacity;
};

struct digest *digest_new(const struct series_axis *steps)
{
	struct digest *digest = must(calloc(1, sizeof(*digest)));

	*digest = (struct digest){ *steps, MIN(steps->count, TREND_WIDTH),
		                   .series = field_set(NULL, "metrics", must(json_object_new_object())) };
	return digest;
}

void digest_free(struct digest *digest)
{
	if (!digest)
		return;
	json_object_put(digest->places);
	json_object_put(digest->series);
	free(digest->figures);
	free(digest);
}

static struct figures *add_series(struct digest *digest, const struct series_walk *walk)
{
	struct json_object *entry = field_set_number(NULL, "index", (double)digest->count);
	struct figures *figures;

	for (struct member member = { 0 }; field_next(walk->entry, &member);)
		if (field_is_label(member.key, member.value))
			field_set(entry, member.key, json_object_get(member.value));
	field_set_string(entry, "reason", series_gap_reason(walk, series_start(walk)));
	field_append(field_object(digest->series, "metrics"), walk->metric, entry);
	digest->places = field_set_number(digest->places, series_name(walk).text, (double)digest->count);
	if (digest->count == digest->capacity) {
		digest->capacity = digest->capacity * 2 + 64;
		digest->figures = must(reallocarray(digest->figures, digest->capacity, sizeof(*figures)));
	}
	figures = &digest->figures[digest->count++];
	*figures = (struct figures){ NAN, NAN };
	for (size_t i = 0; i < TREND_WIDTH; i++)
		figures->trend[i] = NAN;
	return figures;
}

/* The part of the trend that holds the step at `time`. */
static size_t part_at(const struct digest *digest, double time)
{
	double step = fmin(fmax((time - digest->steps.start) / digest->steps.step, 0),
	                   (double)digest->steps.count - 1);

	return (((size_t)step + 1) * digest->width - 1) / digest->steps.count;
}

static void add_values(const struct digest *digest, struct figures *figures, const struct series_walk *walk)
{
	struct json_object *values = field_array(walk->entry, "values");
	struct json_object *minima = field_array(walk->entry, "min") ?: values;
	struct json_object *maxima = field_array(walk->entry, "max") ?: values;
	double start = series_start(walk), step = series_step(walk), margin = digest->steps.step / 2;

	for (size_t i = 0; i < field_count(values); i++) {
		double from = start + (double)i * step, value = field_as_number(field_at(values, i));

		if (isnan(value) || !(from + step / 2 > figures->seen_until))
			continue;
		figures->seen_until = from + step;
		figures->min = fmin(figures->min, field_as_number(field_at(minima, i)));
		figures->max = fmax(figures->max, field_as_number(field_at(maxima, i)));
		figures->sum += value * (step / digest->steps.step);
		figures->weight += step / digest->steps.step;
		for (size_t part = part_at(digest, from + margin),
		            last = part_at(digest, from + step - margin);
		     part <= last; part++)
			figures->trend[part] = fmax(figures->trend[part], value);
	}
}

void digest_add(struct digest *digest, struct json_object *piece)
{
	for (struct series_walk walk = { piece }; series_next(&walk);) {
		int64_t index = field_integer(digest->places, series_name(&walk).text, -1);

		add_values(digest, index >= 0 ? &digest->figures[index] : add_series(digest, &walk), &walk);
	}
}

static const struct figures *figures_of(const struct digest *digest, const struct series_walk *walk)
{
	return &digest->figures[field_integer(walk->entry, "index", 0)];
}

static double mean(const struct figures *figures)
{
	return figures->weight > 0 ? figures->sum / figures->weight : NAN;
}

struct json_object *digest_means(struct digest *digest)
{
	for (struct series_walk walk = { digest->series }; series_next(&walk);)
		field_set_number(walk.entry, "value", mean(figures_of(digest, &walk)));
	return digest->series;
}

/* A gap is blank. */
static void add_trend(struct aligned *table, const double *values, size_t width)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	char trend[TREND_WIDTH * 3 + 1] = "";
	size_t used = 0;
	double top = 0;

	for (size_t i = 0; i < width; i++)
		top = fmax(top, values[i]);
	for (size_t i = 0; i < width; i++) {
		size_t level = values[i] > 0 ? (size_t)(values[i] / top * 7 + 0.5) : 0;

		used += (size_t)snprintf(trend + used, sizeof(trend) - used, "%s",
		                         isnan(values[i]) ? " " : (MB_CUR_MAX > 1 ? blocks : ascii)[level]);
	}
	aligned_add(table, trend);
}

void digest_print_table(struct digest *digest)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("llrrrl");

	printf("%s to %s, in steps of %s\n", when_format(digest->steps.start, false).text,
	       when_format(series_axis_time(&digest->steps, digest->steps.count), false).text,
	       units_format(digest->steps.step, UNITS_SECONDS).text);
	aligned_add_titles(table, "METRIC|LABELS|MIN|MEAN|MAX|TREND");
	for (struct series_walk walk = { digest->series }; series_next(&walk);) {
		const struct figures *figures = figures_of(digest, &walk);
		enum units units = units_of(walk.metric);

		aligned_add(table, walk.metric);
		aligned_add(table, series_labels(&walk).text);
		aligned_add(table, units_format(figures->min, units).text);
		aligned_add(table, units_format(mean(figures), units).text);
		aligned_add(table, units_format(figures->max, units).text);
		if (isnan(mean(figures)))
			aligned_add(table, field_string(walk.entry, "reason", ""));
		else
			add_trend(table, figures->trend, digest->width);
	}
	aligned_print(table, stdout);
}

void digest_print_csv(struct digest *digest)
{
	static const char columns[] = "since,until,metric,labels,min,mean,max,reason";
	AUTO_JSON struct json_object *row = field_set_number(NULL, "since", digest->steps.start);

	field_set_number(row, "until", series_axis_time(&digest->steps, digest->steps.count));
	puts(columns);
	for (struct series_walk walk = { digest->series }; series_next(&walk);) {
		const struct figures *figures = figures_of(digest, &walk);

		field_set_string(field_set_string(row, "metric", walk.metric), "labels",
		                 series_labels(&walk).text);
		field_set_number(field_set_number(row, "min", figures->min), "max", figures->max);
		field_set_string(row, "reason",
		                 isnan(mean(figures)) ? field_string(walk.entry, "reason", "") : "");
		csv_print_row(stdout, field_set_number(row, "mean", mean(figures)), columns);
	}
}
