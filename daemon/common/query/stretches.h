/* The parts of a window that are held at another step than that of its answer. */
#pragma once

#include "common/json/write.h"
#include "common/query/reader.h"

struct stretch {
	int64_t from_ms, until_ms, step_ms;
};

/* In order of time. A zeroed one is empty. */
struct stretches {
	struct stretch *items;
	size_t count, capacity;
	bool incomplete; /* there was no memory for more */
};

void stretches_free(struct stretches *stretches);

/* The parts of the axis of which only coarser buckets are held. Returns the number of look-ups. */
int64_t stretches_find_coarser(struct query_reader *reader, const struct query_metric *metric,
                               const struct query_axis *axis, struct stretches *ret);
/* The parts of the span that are held more finely than the axis shows, but no more finely than was asked for.
 */
void stretches_find_finer(struct query_reader *reader, const struct query_span *span,
                          const struct query_axis *axis, struct stretches *ret);

/* Writes nothing for an empty list. */
void stretches_write(struct json_out *out, const char *key, const struct stretches *stretches);
