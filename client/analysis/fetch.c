#include "analysis/fetch.h"

#include <sys/param.h>

int fetch_history(struct session *session, struct series_cache *cache, struct json_object *patterns,
                  int64_t first, int64_t last)
{
	AUTO_JSON struct json_object *params = field_set(NULL, "metrics", json_object_get(patterns));
	AUTO_JSON struct json_object *reply = NULL;
	int r;

	/* In the protocol, a time of 0 is now. */
	first = MAX(first, 1);
	if (first > last)
		return 0;
	field_set_number(params, "since", first * cache->step);
	field_set_number(params, "until", (last + 1) * cache->step);
	field_set_number(params, "step", cache->step);
	r = session_call(session, "history", TAKE(params), &reply);
	if (r == 0)
		cache_add_history(cache, reply);
	return r;
}

struct json_object *fetch_add_pick(struct json_object *params, struct pick pick)
{
	char pattern[128];

	if (pick.key)
		snprintf(pattern, sizeof(pattern), "%s{%s=\"%s\"}", pick.metric, pick.key, pick.value);
	return field_append_string(params, "metrics", pick.key ? pattern : pick.metric);
}

static double round_step(double least)
{
	static const double steps[] = { 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i] >= least)
			return steps[i];
	return ceil(least / 3600) * 3600;
}

int fetch_window(struct session *session, struct json_object *patterns, struct window window, double finest,
                 double columns, struct series_cache **ret, struct span *ret_span)
{
	double step = round_step(fmax(finest, (window.until - window.since) / columns));
	struct json_object *params =
		window_add_to(field_set(NULL, "metrics", json_object_get(patterns)), window);
	AUTO_JSON struct json_object *reply = NULL;
	struct series_axis axis;
	int r = session_call(session, "history", field_set_number(params, "step", step), &reply);

	if (r < 0)
		return r;
	if (!series_axis_of(reply, &axis))
		axis = (struct series_axis){ .step = step };
	axis.count = MIN(axis.count, (size_t)columns + 2);
	*ret = cache_new(axis.step, (int)axis.count);
	cache_add_history(*ret, reply);
	*ret_span = (struct span){ *ret, (*ret)->newest, (int)axis.count };
	return 0;
}
