#include "common/query/snapshot.h"

#include "common/query/entry.h"

#include <math.h>

#define INTERVAL_MAX_S 3600
/* A subscription keeps these patterns for as long as it lasts. */
#define SUBSCRIPTION_PATTERN_BYTES_MAX 4096

const struct param snapshot_params[] = { { "metrics", PARAM_STRINGS }, { "totals", PARAM_BOOL }, { 0 } };
const struct param subscribe_params[] = {
	{ "metrics", PARAM_STRINGS },
	{ "interval", PARAM_NUMBER },
	{ "totals", PARAM_BOOL },
	{ 0 },
};

void snapshot_text_forget(struct snapshot_text *text)
{
	json_out_truncate(&text->text, 0);
	json_out_truncate(&text->all, 0);
	free(TAKE(text->metrics));
}

void snapshot_text_free(struct snapshot_text *text)
{
	json_out_free(&text->text);
	json_out_free(&text->all);
	free(TAKE(text->metrics));
}

static void write_latest(struct json_out *out, const struct selection_walk *walk,
                         const struct query_latest *latest, bool totals)
{
	const struct query_window *newest = &walk->reader->newest;
	const struct query_value *value = &latest->value;

	entry_write_number(out, "value", &walk->metric, value->value, value->exact);
	if (value->reason)
		json_string(out, "reason", value->reason);
	else if (entry_is_partial(value))
		entry_write_coverage(out, "coverage", value);
	if (latest->window.length_ms != newest->length_ms || latest->window.end_ms != newest->end_ms) {
		json_seconds(out, "interval", latest->window.length_ms);
		json_seconds(out, "time", latest->window.end_ms);
	}
	if (walk->series.estimate || value->estimate)
		json_boolean(out, "estimate", true);
	if (totals && walk->metric.has_total)
		json_fixed(out, "total", latest->total, 6);
}

/* Writes the list of a metric's series, or nothing if it has none. */
static void write_metric(struct json_out *out, struct query_reader *reader,
                         struct metric_selection *selection, size_t metric, bool totals)
{
	struct selection_walk walk;
	struct query_latest latest;
	bool any = false;

	if (!selection_open(selection, reader, metric, &walk))
		return;
	while (selection_next(&walk)) {
		if (!reader->read->latest(reader, &walk.series, &latest))
			continue;
		entry_open(out, &walk, &any);
		write_latest(out, &walk, &latest, totals);
		json_close(out, '}');
	}
	if (any)
		json_close(out, ']');
}

static void copy_metric(struct json_out *out, struct query_reader *reader, struct snapshot_text *shared,
                        size_t metric, bool totals)
{
	__typeof__(shared->metrics) place = &shared->metrics[metric];

	if (place->end == 0) {
		/* After a line break, the encoder puts no comma. */
		json_append(&shared->text, "\n", 1);
		place->start = shared->text.size;
		write_metric(&shared->text, reader, &(struct metric_selection){ 0 }, metric, totals);
		place->end = shared->text.size;
	}
	if (place->end > place->start)
		json_raw(out, NULL, shared->text.data + place->start, place->end - place->start);
	out->overflow |= shared->text.overflow;
}

static void write_selected(struct json_out *out, struct query_reader *reader,
                           struct metric_selection *selection, bool totals, struct snapshot_text *shared)
{
	if (shared && !shared->metrics)
		shared->metrics = calloc(reader->metric_count + 1, sizeof(*shared->metrics));
	for (size_t i = 0; i < reader->metric_count; i++) {
		enum extent extent = selection_extent(selection, i);

		if (extent == EXTENT_ALL && shared && shared->metrics)
			copy_metric(out, reader, shared, i, totals);
		else if (extent != EXTENT_NONE)
			write_metric(out, reader, selection, i, totals);
	}
}

static void lend_all(struct json_out *out, struct query_reader *reader, bool totals, struct json_out *all)
{
	if (all->size == 0)
		write_selected(all, reader, &(struct metric_selection){ 0 }, totals, NULL);
	json_lend(out, all->data, all->size);
	out->overflow |= all->overflow;
}

void snapshot_write(struct json_out *out, struct query_reader *reader, struct metric_selection *selection,
                    bool totals, struct snapshot_text *shared)
{
	json_integer(out, "seq", reader->seq);
	json_seconds(out, "time", reader->newest.end_ms);
	json_seconds(out, "interval", reader->newest.length_ms);
	if (reader->tier)
		json_string(out, "tier", reader->tier);
	json_open(out, "metrics", '{');
	if (shared && !selection->extents)
		lend_all(out, reader, totals, &shared->all);
	else
		write_selected(out, reader, selection, totals, shared);
	json_close(out, '}');
	selection_write_left_out(selection, reader, NULL, out);
}

int subscribe_parse(struct request *request, struct query_reader *reader,
                    struct metric_selection *ret_selection, int64_t *ret_interval_ms)
{
	double seconds = param_number(request, "interval", 1);
	struct selection_walk walk;
	int r;

	if (!(seconds > 0 && seconds <= INTERVAL_MAX_S))
		return request_fail(request, ERROR_PARAMS, "\"interval\" is above 0 and at most %d seconds",
		                    INTERVAL_MAX_S);
	r = selection_parse(request, reader, ret_selection);
	if (r < 0)
		return r;
	if (ret_selection->text_size > SUBSCRIPTION_PATTERN_BYTES_MAX)
		return request_fail(
			request, ERROR_LIMIT,
			"a subscription's patterns with labels can have %d bytes in all; join them with =~",
			SUBSCRIPTION_PATTERN_BYTES_MAX);
	/* Patterns that are too slow are refused now, and not dropped sample by sample. */
	for (size_t i = 0; i < reader->metric_count; i++)
		if (selection_extent(ret_selection, i) == EXTENT_SOME &&
		    selection_open(ret_selection, reader, i, &walk))
			while (selection_next(&walk))
				;
	r = selection_check(ret_selection, request);
	selection_rest(ret_selection);
	*ret_interval_ms = llround(seconds * 1000);
	return r;
}
