#include "common/query/history.h"

#include "common/query/entry.h"
#include "common/query/stretches.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#define POINTS_MAX 500000
#define BUCKETS_READ_MAX 4000000
#define LOOKUPS_MAX 16000000
#define STEP_MAX_S (31 * 86400)

const struct param history_params[] = {
	{ "metrics", PARAM_STRINGS }, { "since", PARAM_NUMBER },
	{ "until", PARAM_NUMBER },    { "step", PARAM_NUMBER },
	{ "extremes", PARAM_BOOL },   { "part", PARAM_INTEGER },
	{ "parts", PARAM_INTEGER },   { 0 },
};

/* An axis, and which parts of it come from coarser buckets. */
struct layout {
	struct query_axis axis;
	struct stretches coarser;
};

struct history {
	struct request *request;
	struct query_reader *reader;
	struct metric_selection selection;
	struct query_span span;
	bool extremes;
	struct layout common, own; /* the reply's, and that of the last metric that differed from it */
	int64_t lookups;
	struct query_value *values; /* of one series */
};

static void history_free(struct history *history)
{
	selection_free(&history->selection);
	stretches_free(&history->common.coarser);
	stretches_free(&history->own.coarser);
	free(history->values);
}

static bool have_same_steps(const struct query_axis *a, const struct query_axis *b)
{
	return a->start_ms == b->start_ms && a->step_ms == b->step_ms && a->count == b->count &&
	       a->grain_ms == b->grain_ms;
}

static const struct layout *layout_of(struct history *history, const struct query_metric *metric)
{
	struct query_axis axis = history->reader->read->axis(history->reader, metric, &history->span);

	if (have_same_steps(&axis, &history->common.axis))
		return &history->common;
	if (!have_same_steps(&axis, &history->own.axis)) {
		history->own.axis = axis;
		history->lookups +=
			stretches_find_coarser(history->reader, metric, &axis, &history->own.coarser);
	}
	return &history->own;
}

/* Returns whether the series belongs in the reply: it is live, or has a value in the window. */
static bool read_series(struct history *history, const struct layout *layout, struct query_series *series)
{
	const struct query_axis *axis = &layout->axis;
	const struct stretches *coarser = &layout->coarser;
	bool wanted = series->live;
	size_t next = 0;

	for (int64_t i = 0; i < axis->count; i++) {
		struct query_window window = { axis->start_ms + (i + 1) * axis->step_ms, axis->step_ms };
		int64_t middle_ms = window.end_ms - (window.length_ms + 1) / 2, grain_ms = axis->grain_ms;

		while (next < coarser->count && coarser->items[next].until_ms <= middle_ms)
			next++;
		if (next < coarser->count && coarser->items[next].from_ms <= middle_ms)
			grain_ms = coarser->items[next].step_ms;
		history->values[i] = history->reader->read->value(history->reader, series, window, grain_ms);
		wanted |= !history->values[i].reason;
		series->estimate |= history->values[i].estimate;
	}
	return wanted;
}

static void write_list(struct json_out *out, const char *key, const struct query_metric *metric,
                       const struct query_axis *axis, const struct query_value *values, size_t member)
{
	json_open(out, key, '[');
	for (int64_t i = 0; i < axis->count; i++)
		entry_write_number(out, NULL, metric, *(const double *)((const char *)&values[i] + member),
		                   values[i].exact);
	json_close(out, ']');
}

static void write_coverage(struct json_out *out, const struct query_axis *axis,
                           const struct query_value *values)
{
	bool partial = false;

	for (int64_t i = 0; i < axis->count; i++)
		partial |= entry_is_partial(&values[i]);
	if (!partial)
		return;
	json_open(out, "coverage", '[');
	for (int64_t i = 0; i < axis->count; i++)
		entry_write_coverage(out, NULL, &values[i]);
	json_close(out, ']');
}

static void write_gaps(struct json_out *out, const struct query_axis *axis, const struct query_value *values)
{
	json_open(out, "gaps", '[');
	for (int64_t first = 0, end = 1; first < axis->count; first = end++) {
		if (!values[first].reason)
			continue;
		while (end < axis->count && values[end].reason &&
		       strcmp(values[end].reason, values[first].reason) == 0)
			end++;
		json_open(out, NULL, '{');
		json_seconds(out, "from", axis->start_ms + first * axis->step_ms);
		json_seconds(out, "until", axis->start_ms + end * axis->step_ms);
		json_string(out, "reason", values[first].reason);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_series(const struct history *history, const struct layout *layout,
                         const struct selection_walk *walk)
{
	const struct query_axis *axis = &layout->axis, *common = &history->common.axis;
	struct json_out *out = history->request->out;

	if (axis->start_ms != common->start_ms || axis->step_ms != common->step_ms) {
		json_seconds(out, "start", axis->start_ms);
		json_seconds(out, "step", axis->step_ms);
		stretches_write(out, "coarser", &layout->coarser);
	}
	write_list(out, "values", &walk->metric, axis, history->values, offsetof(struct query_value, value));
	if (history->extremes) {
		write_list(out, "min", &walk->metric, axis, history->values,
		           offsetof(struct query_value, min));
		write_list(out, "max", &walk->metric, axis, history->values,
		           offsetof(struct query_value, max));
	}
	write_coverage(out, axis, history->values);
	write_gaps(out, axis, history->values);
	if (walk->series.estimate)
		json_boolean(out, "estimate", true);
}

static void write_metric(struct history *history, struct selection_walk *walk)
{
	struct json_out *out = history->request->out;
	const struct layout *layout = NULL;
	bool any = false;

	while (!out->overflow && selection_next(walk)) {
		layout = layout ?: layout_of(history, &walk->metric);
		if (!read_series(history, layout, &walk->series))
			continue;
		entry_open(out, walk, &any);
		write_series(history, layout, walk);
		json_close(out, '}');
	}
	if (any)
		json_close(out, ']');
}

/* Refuses a reply that would be too large before any of it is read, and makes room for the longest series. */
static int prepare(struct history *history)
{
	struct query_reader *reader = history->reader;
	double points = 0, buckets = 0;
	struct selection_walk walk;
	int64_t longest = 0;

	for (size_t i = 0; i < reader->metric_count; i++) {
		struct query_axis axis;
		double series = 0;

		if (!selection_open(&history->selection, reader, i, &walk))
			continue;
		while (selection_next(&walk))
			series++;
		if (series == 0)
			continue;
		axis = reader->read->axis(reader, &walk.metric, &history->span);
		longest = MAX(longest, axis.count);
		points += series * (double)axis.count * (history->extremes ? 3 : 1);
		buckets += series * (double)axis.count * (double)axis.buckets_per_step;
	}
	if (points > POINTS_MAX)
		return request_fail(history->request, ERROR_LIMIT,
		                    "the reply would have %.0f points, and the limit is %d; ask for fewer "
		                    "metrics, a shorter window or a longer step",
		                    points, POINTS_MAX);
	if (buckets > BUCKETS_READ_MAX)
		return request_fail(history->request, ERROR_LIMIT,
		                    "the reply would be made from %.0f buckets, and the limit is %d; ask for "
		                    "fewer metrics or a shorter window",
		                    buckets, BUCKETS_READ_MAX);
	history->values = calloc(longest + 1, sizeof(*history->values));
	if (!history->values)
		return request_fail(history->request, ERROR_INTERNAL,
		                    "there is no memory for the reply; try again later");
	return selection_check(&history->selection, history->request);
}

static int parse(struct history *history)
{
	struct request *request = history->request;
	double step = param_number(request, "step", 0);
	int r;

	if (!(step >= 0 && step <= STEP_MAX_S))
		return request_fail(request, ERROR_PARAMS, "\"step\" is from 0 to %d seconds", STEP_MAX_S);
	history->span.step_ms = step == 0 ? 0 : MAX(llround(step * 1000), 1);
	r = param_window(request, -60, &history->span.since_ms, &history->span.until_ms);
	if (r < 0)
		return r;
	history->extremes = param_bool(request, "extremes");
	history->selection.part = (uint64_t)param_number(request, "part", 0);
	history->selection.parts = (uint64_t)param_number(request, "parts", 1);
	if (history->selection.part >= history->selection.parts)
		return request_fail(request, ERROR_PARAMS,
		                    "\"part\" counts from 0, and is less than \"parts\"");
	return selection_parse(request, history->reader, &history->selection);
}

static void write_layout(struct history *history)
{
	__attribute__((cleanup(stretches_free))) struct stretches finer = { 0 };
	struct query_reader *reader = history->reader;
	struct query_axis *axis = &history->common.axis;
	struct json_out *out = history->request->out;

	*axis = reader->read->axis(reader, NULL, &history->span);
	stretches_find_coarser(reader, NULL, axis, &history->common.coarser);
	stretches_find_finer(reader, &history->span, axis, &finer);
	json_seconds(out, "start", axis->start_ms);
	json_seconds(out, "step", axis->step_ms);
	json_integer(out, "count", (double)axis->count);
	if (reader->tier)
		json_string(out, "tier", reader->tier);
	stretches_write(out, "coarser", &history->common.coarser);
	stretches_write(out, "finer", &finer);
}

int history_answer(struct request *request, struct query_reader *reader)
{
	__attribute__((cleanup(history_free))) struct history history = { request, reader };
	struct selection_walk walk;
	int r = parse(&history);

	if (r < 0 || (r = prepare(&history)) < 0)
		return r;
	history.selection.steps = 0;
	write_layout(&history);
	json_open(request->out, "metrics", '{');
	for (size_t i = 0; i < reader->metric_count; i++) {
		if (selection_open(&history.selection, reader, i, &walk))
			write_metric(&history, &walk);
		if (history.lookups > LOOKUPS_MAX)
			return request_fail(request, ERROR_LIMIT,
			                    "the metrics have too many different steps; ask for fewer");
	}
	json_close(request->out, '}');
	selection_write_left_out(&history.selection, reader, &history.span, request->out);
	return selection_check(&history.selection, request);
}
