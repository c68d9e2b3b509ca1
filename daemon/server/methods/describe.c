#include "server/methods/service.h"

static void describe_family(struct json_out *out, const struct family *family)
{
	const struct metric *metric = family->metric;
	size_t live = 0;

	for (size_t i = 0; i < family->count; i++)
		live += series_is_live(family->series[i]);
	json_open(out, metric->name, '{');
	json_string(out, "unit", metric->unit);
	json_string(out, "help", metric->help);
	json_open(out, "labels", '[');
	for (const char *const *label = metric->labels; *label; label++)
		json_string(out, NULL, *label);
	json_close(out, ']');
	json_string(out, "scope", metric->scope);
	json_string(out, "source", family->source->name);
	json_string(out, "kind", metric_kind_name(metric->kind));
	json_boolean(out, "sensitive", metric->visibility != VISIBILITY_NORMAL);
	json_integer(out, "series", (double)live);
	if (metric->estimate)
		json_string(out, "estimate", metric->estimate);
	json_close(out, '}');
}

static int run_describe(struct call *call)
{
	const struct store *store = call->service->store;
	struct selection selection = call_selection(call);

	if (!call->service->ingest->ready)
		return CALL_WAIT;
	json_open(call->out, "metrics", '{');
	for (size_t i = 0; i < store->family_count; i++)
		if (selection_has(&selection, i))
			describe_family(call->out, &store->families[i]);
	json_close(call->out, '}');
	return 0;
}

const struct method method_describe = { "describe", RIGHT_READ, run_describe,
	                                PARAMS({ "metrics", PARAM_STRINGS }) };
