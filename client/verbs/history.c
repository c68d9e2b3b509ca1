#include <math.h>

#include "base/aligned.h"
#include "base/when.h"
#include "session/window.h"
#include "verbs/grid.h"
#include "verbs/output.h"

#define TREND_WIDTH 30

static const char usage[] =
	"Usage: hwmonctl history [OPTION...] [PATTERN...]\n"
	"Prints past values of the metrics that match a glob pattern.\n\n"
	"  --since TIME      10m, 03:12, 'yesterday 03:12' or ISO 8601 (default: a minute before --until)\n"
	"  --until TIME      default: now\n"
	"  --step DURATION   default: 1s, or more if the window reaches further back\n"
	"  --extremes        add the minimum and maximum of each step\n"
	"  --summary         one row for each series; the default beyond 12 series\n"
	"  --json, --csv\n";

static const struct {
	const char *key, *suffix;
} lists[] = { { "values", "" }, { "min", "min" }, { "max", "max" } };

/* One list of a history, and the column that shows it. */
struct strand {
	struct json_object *list;
	double start, step;
	size_t column;
};

static void print_steps(struct json_object *history, bool csv)
{
	AUTO_FREE struct strand *strands =
		must(calloc(series_count(history) + 1, sizeof(*strands) * ARRAY_SIZE(lists)));
	AUTO(grid_free) struct grid *grid = NULL;
	struct series_axis axis;
	size_t count = 0;

	if (!series_axis_of(history, &axis))
		return;
	grid = grid_new(csv, axis.step != floor(axis.step));
	for (struct series_walk walk = { history }; series_next(&walk);)
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
			if (field_array(walk.entry, lists[i].key))
				strands[count++] =
					(struct strand){ field_array(walk.entry, lists[i].key),
					                 series_start(&walk), series_step(&walk),
					                 grid_column(grid, &walk, lists[i].suffix) };
	for (size_t row = 0; row < axis.count && !ferror(stdout); row++) {
		for (const struct strand *strand = strands; strand < strands + count; strand++) {
			double index =
				(series_axis_time(&axis, row) + axis.step / 2 - strand->start) / strand->step;

			if (index >= 0 && index < (double)field_count(strand->list))
				grid_set(grid, strand->column,
				         field_as_number(field_at(strand->list, (size_t)index)));
		}
		grid_end_row(grid, series_axis_time(&axis, row + 1));
	}
	grid_flush(grid);
}

static double fold(struct json_object *list, size_t from, size_t to, double (*pick)(double, double))
{
	double picked = NAN;

	for (size_t i = from; i < to; i++)
		picked = pick(picked, field_as_number(field_at(list, i)));
	return picked;
}

/* Each character is the largest value in its part of the window; a gap is blank. */
static void add_trend(struct aligned *table, struct json_object *values)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	size_t count = field_count(values), width = count < TREND_WIDTH ? count : TREND_WIDTH, used = 0;
	double top = fold(values, 0, count, fmax);
	char trend[TREND_WIDTH * 3 + 1] = "";

	for (size_t i = 0; i < width; i++) {
		double value = fold(values, i * count / width, (i + 1) * count / width, fmax);
		size_t level = value > 0 ? (size_t)(value / top * 7 + 0.5) : 0;

		used += (size_t)snprintf(trend + used, sizeof(trend) - used, "%s",
		                         isnan(value) ? " " : (MB_CUR_MAX > 1 ? blocks : ascii)[level]);
	}
	aligned_add(table, trend);
}

static double extreme(struct json_object *entry, const char *key, double (*pick)(double, double))
{
	struct json_object *list = field_array(entry, field_array(entry, key) ? key : "values");

	return fold(list, 0, field_count(list), pick);
}

static double mean(struct json_object *values)
{
	double sum = 0, known = 0;

	for (size_t i = 0; i < field_count(values); i++) {
		double value = field_as_number(field_at(values, i));

		if (!isnan(value)) {
			sum += value;
			known++;
		}
	}
	return known > 0 ? sum / known : NAN;
}

static void print_summary(struct json_object *history)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("llrrrl");
	struct series_axis axis;

	if (!series_axis_of(history, &axis))
		return;
	printf("%s to %s, in steps of %s\n", when_format(axis.start, false).text,
	       when_format(series_axis_time(&axis, axis.count), false).text,
	       units_format(axis.step, UNITS_SECONDS).text);
	aligned_add_titles(table, "METRIC|LABELS|MIN|MEAN|MAX|TREND");
	for (struct series_walk walk = { history }; series_next(&walk);) {
		struct json_object *values = field_array(walk.entry, "values");
		enum units units = units_of(walk.metric);

		aligned_add(table, walk.metric);
		aligned_add(table, series_labels(&walk).text);
		aligned_add(table, units_format(extreme(walk.entry, "min", fmin), units).text);
		aligned_add(table, units_format(mean(values), units).text);
		aligned_add(table, units_format(extreme(walk.entry, "max", fmax), units).text);
		if (isnan(mean(values)))
			aligned_add(table, series_gap_reason(&walk, series_start(&walk)));
		else
			add_trend(table, values);
	}
	aligned_print(table, stdout);
}

static void print_csv(struct json_object *history)
{
	print_steps(history, true);
}

static void print_table(struct json_object *history)
{
	if (series_count(history) > GRID_TABLE_COLUMNS_MAX)
		print_summary(history);
	else
		print_steps(history, false);
}

int verb_history(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' }, { "until", required_argument, NULL, 'u' },
		{ "step", required_argument, NULL, 'p' },  { "extremes", no_argument, NULL, 'e' },
		{ "summary", no_argument, NULL, 'm' },     { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },         { 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	void (*print)(struct json_object *) = print_table;
	const char *since = NULL, *until = NULL;
	struct window window;
	int r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1) {
		if (r == 's')
			since = optarg;
		else if (r == 'u')
			until = optarg;
		else if (r == 'p')
			params = field_set_number(params, "step", verb_duration("--step", optarg));
		else if (r == 'e')
			params = field_set_bool(params, "extremes", true);
		else
			print = r == 'j' ? NULL : r == 'c' ? print_csv : print_summary;
	}
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	window = window_parse(session, since, until, 60);
	params = window_add_to(output_add_patterns(params, invocation), window);
	return output_call(session, "history", params, print);
}
