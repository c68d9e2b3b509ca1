/* A recording's series, for common/query/. */
#pragma once

#include "recording/recording.h"

struct recording_reader {
	struct query_reader query;
	struct recording *recording;
	int64_t tick;
	/* What is known of the request's span, once longest_ms is above 0. */
	int64_t shortest_ms, longest_ms; /* Of its samples. */
	bool span_is_outside;
};

/*
 * Its snapshot shows the tick as it was recorded. If `interval_ms` is longer than the tick, it shows the
 * aligned interval around it.
 */
struct recording_reader recording_reader_of(struct recording *recording, size_t tick, int64_t interval_ms);
