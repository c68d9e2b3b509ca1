#include "common/query/describe.h"

#include "common/query/selection.h"

const struct param describe_params[] = { { "metrics", PARAM_STRINGS }, { 0 } };

static void write_text(struct json_out *out, const char *key, const char *text)
{
	if (text)
		json_string(out, key, text);
}

static void write_metric(struct json_out *out, struct selection_walk *walk)
{
	const struct query_metric *metric = &walk->metric;
	size_t live = 0, ended = 0;

	while (selection_next(walk))
		++*(walk->series.live ? &live : &ended);
	json_open(out, metric->name, '{');
	write_text(out, "unit", metric->unit);
	write_text(out, "help", metric->help);
	json_open(out, "labels", '[');
	for (size_t i = 0; i < metric->label_count; i++)
		json_string(out, NULL, metric->labels[i]);
	json_close(out, ']');
	write_text(out, "scope", metric->scope);
	write_text(out, "source", metric->source);
	write_text(out, "kind", metric->kind);
	json_boolean(out, "sensitive", metric->sensitive);
	json_integer(out, "series", (double)live);
	if (ended > 0)
		json_integer(out, "ended_series", (double)ended);
	write_text(out, "estimate", metric->estimate);
	json_close(out, '}');
}

int describe_answer(struct request *request, struct query_reader *reader)
{
	AUTO_SELECTION struct metric_selection selection = { 0 };
	struct selection_walk walk;
	int r = selection_parse(request, reader, &selection);

	if (r < 0)
		return r;
	json_open(request->out, "metrics", '{');
	for (size_t i = 0; i < reader->metric_count; i++)
		if (selection_open(&selection, reader, i, &walk) && !walk.metric.undescribed)
			write_metric(request->out, &walk);
	json_close(request->out, '}');
	selection_write_left_out(&selection, reader, NULL, request->out);
	return selection_check(&selection, request);
}
