/* What the entries of a snapshot and of a history have in common. */
#pragma once

#include "common/query/selection.h"

/* Opens the series' object and writes its labels. The first entry also opens the metric's list. */
static inline void entry_open(struct json_out *out, const struct selection_walk *walk, bool *list_is_open)
{
	if (!*list_is_open)
		json_open(out, walk->metric.name, '[');
	*list_is_open = true;
	json_open(out, NULL, '{');
	for (size_t i = 0; i < walk->series.labels.count; i++)
		json_string(out, walk->series.labels.names[i], walk->series.labels.values[i]);
}

static inline void entry_write_number(struct json_out *out, const char *key,
                                      const struct query_metric *metric, double number, bool exact)
{
	if (exact)
		json_exact(out, key, number);
	else if (metric->whole_numbers)
		json_integer(out, key, number);
	else
		json_number(out, key, number);
}

static inline bool entry_is_partial(const struct query_value *value)
{
	return !value->reason && value->coverage < 0.9995;
}

static inline void entry_write_coverage(struct json_out *out, const char *key,
                                        const struct query_value *value)
{
	if (value->reason)
		json_null(out, key);
	else
		json_fixed(out, key, value->coverage < 0.001 ? 0.001 : value->coverage, 3);
}
