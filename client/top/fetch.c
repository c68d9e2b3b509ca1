#include "top/fetch.h"

#include <sys/param.h>

#define PIECES_MAX 64

int fetch_history(struct session *session, struct timeline *timeline, struct json_object *patterns,
                  int64_t first, int64_t last)
{
	int64_t piece = last - first + 1, smallest = MAX(piece / PIECES_MAX, 1);

	/* In the protocol, a time of 0 is now. */
	first = MAX(first, 1);
	while (first <= last) {
		int64_t end = MIN(first + piece, last + 1);
		struct json_object *params = field_set(NULL, "metrics", json_object_get(patterns));
		AUTO_JSON struct json_object *reply = NULL;
		int r;

		field_set_number(params, "since", first * timeline->step);
		field_set_number(params, "until", end * timeline->step);
		field_set_number(params, "step", timeline->step);
		r = session_call(session, "history", params, &reply);
		if (r == -E2BIG && piece > smallest) {
			piece /= 2;
			continue;
		}
		if (r < 0)
			return r;
		timeline_add_history(timeline, reply);
		first = end;
	}
	return 0;
}
