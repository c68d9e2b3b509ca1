#include "analysis/signals.h"

#include "analysis/fetch.h"
#include "base/report.h"

#define PARTS_KEPT_MAX 16
#define SIGNAL_POINTS 16000 /* of one rule in one part */
/* Beyond these, as with a series for each CPU, a rule gets a quarter of its points. */
#define SERIES_FEW 32
#define COLUMNS_MIN 12
#define COLUMNS_MOST 4000

static void append(struct slices *slices, struct slice slice)
{
	if (!(slice.window.since < slice.window.until))
		return;
	if (slices->count % 256 == 0)
		slices->list = must(reallocarray(slices->list, slices->count + 256, sizeof(slice)));
	slices->list[slices->count++] = slice;
}

int signals_find_parts(struct inquiry *inquiry, struct slices *ret)
{
	struct window window = inquiry->question.window;
	struct json_object *params = window_add_to(field_append_string(NULL, "metrics", "-"), window), *finer;
	AUTO_JSON struct json_object *outline = NULL;
	int r = session_call(inquiry->session, "history", field_set_number(params, "step", 1), &outline);
	double step = fmax(field_number(outline, "step"), 1), at = field_number(outline, "start"), end;

	*ret = (struct slices){ 0 };
	if (r < 0)
		return r;
	/* The latest seconds are not yet part of a long step, but are among the finer parts. */
	end = fmin(at + row_amount(outline, "count") * step, window.until);
	at = fmax(at, window.since);
	finer = field_array(outline, "finer");
	for (size_t i = 0; i < field_count(finer) && i < PARTS_KEPT_MAX; i++) {
		struct json_object *part = field_at(finer, i);
		double since = fmax(ceil(field_number(part, "from") / step) * step, at);
		double until = fmin(field_number(part, "until"), window.until);

		if (!(since < until))
			continue;
		append(ret, (struct slice){ { at, fmin(since, end) }, step });
		append(ret, (struct slice){ { since, until }, fmax(field_number(part, "step"), 1) });
		at = until;
	}
	append(ret, (struct slice){ { at, end }, step });
	return 0;
}

static struct signal signal_at(const struct rule *rule, size_t index)
{
	struct signal signal = index < SIGNALS_MAX ? rule->signals[index] : (struct signal){ 0 };

	if (signal.resource)
		return (struct signal){ signal.resource->load, signal.resource->limit, true,
			                .resource = signal.resource };
	return signal;
}

struct json_object *signals_add_patterns(const struct rule *rule, struct json_object *params)
{
	for (size_t i = 0; signal_at(rule, i).pick.metric; i++)
		params = fetch_add_pick(params, signal_at(rule, i).pick);
	return params;
}

int signals_count_columns(struct session *session, struct json_object *params, double points, double *ret)
{
	AUTO_JSON struct json_object *description = NULL;
	int r = session_call(session, "describe", json_object_get(params), &description);
	double series = 1;

	for (struct member metric = { 0 }; field_next(field_object(description, "metrics"), &metric);)
		series += row_amount(metric.value, "series") + row_amount(metric.value, "ended_series");
	*ret = fmin(fmax(points / series / (series > SERIES_FEW ? 4 : 1), COLUMNS_MIN), COLUMNS_MOST);
	return r == -ENOTCONN ? r : 0;
}

static void add_heat(struct inquiry *inquiry, struct signal signal, struct span span, double *heats)
{
	AUTO_FREE float *values = span_trace(span, signal.pick);
	double step = span.cache->step;
	double scale = signal.level ? 1 : question_leniency(&inquiry->question, step, step);

	if (signal.resource && signal.resource->if_guessed && span_reading(span, signal.pick).estimate) {
		inquiry_note(inquiry, "%s", signal.resource->if_guessed);
		return;
	}
	for (int i = 0; i < span.count; i++)
		if (!signal.fallback || isnan(heats[i]))
			heats[i] = fmax(heats[i], values[i] * scale / (float)signal.floor);
}

static int read_part(struct inquiry *inquiry, const struct rule *rule, struct json_object *params,
                     double columns, struct slice part, struct slices *slices)
{
	AUTO(cache_free) struct series_cache *cache = NULL;
	AUTO_FREE double *heats = NULL;
	struct span span;
	int r = fetch_window(inquiry->session, field_get(params, "metrics"), part.window, part.step, columns,
	                     &cache, &span);

	if (r < 0)
		return r;
	heats = must(calloc(span.count + 1, sizeof(*heats)));
	for (int i = 0; i < span.count; i++)
		heats[i] = NAN;
	for (size_t i = 0; signal_at(rule, i).pick.metric; i++)
		add_heat(inquiry, signal_at(rule, i), span, heats);
	for (int i = 0; i < span.count; i++) {
		int64_t column = span.last - span.count + 1 + i;
		struct window window = { fmax(column * cache->step, part.window.since),
			                 fmin((column + 1) * cache->step, part.window.until) };

		append(slices, (struct slice){ window, cache_true_step(cache, column, column), heats[i] });
	}
	return 0;
}

int signals_read(struct inquiry *inquiry, const struct rule *rule, struct slices parts, struct slices *ret)
{
	AUTO_JSON struct json_object *params = signals_add_patterns(rule, NULL);
	double columns;
	int r = signals_count_columns(inquiry->session, params, SIGNAL_POINTS, &columns);

	*ret = (struct slices){ 0 };
	for (size_t i = 0; r == 0 && i < parts.count; i++)
		r = read_part(inquiry, rule, params, columns, parts.list[i], ret);
	return r;
}
