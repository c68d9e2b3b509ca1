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
