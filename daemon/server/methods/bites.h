/* When each cap bit, so that a history says what it lacks even after the cap has let go. */
#pragma once

#include "common/query/reader.h"

/* Beyond this many for one cap, the oldest two become one. */
#define BITES_PER_CAP 8

/* A zeroed one knows of none. */
struct bites {
	struct bitten_cap {
		struct query_cap cap;
		struct bite {
			int64_t from_ms, until_ms;
			uint64_t count;
		} bites[BITES_PER_CAP];
		size_t bite_count;
	} caps[QUERY_CAPS_MAX];
	size_t count;
	bool begun; /* the workers have had time to report their caps */
};

/* The cap left that many out during the window. Its texts must last, and tell it from the others. */
void bites_note(struct bites *bites, const struct query_cap *cap, struct query_window window);

/* The caps that bit during the span, each with the most that it left out. Returns their number. */
size_t bites_during(const struct bites *bites, const struct query_span *span,
                    struct query_cap ret[static QUERY_CAPS_MAX]);
