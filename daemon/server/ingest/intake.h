/* Where the workers' records end up. */
#pragma once

#include "server/access/policy.h"
#include "server/ingest/lookups.h"
#include "store/store.h"

struct fetched_event {
	const struct trace_event_type *type;
	struct trace_event event;
};

/* The one page of events that is being fetched from the workers. */
struct event_fetch {
	const void *requester; /* NULL if none is */
	uint64_t request;
	int64_t since_ns, until_ns, wall_offset_ns;
	int64_t complete_until_ns;
	struct fetched_event *events;
	size_t count, capacity;
};

struct intake {
	const struct general_settings *settings;
	struct policy *policy; /* it learns of hidepid from a worker */
	struct store *store;
	struct family *families[SOURCES_MAX]; /* each source's first */
	uint64_t retirements;                 /* it grows when series leave snapshots between ticks */
	uint64_t refused_series;

	struct event_fetch fetch;
	struct lookups lookups;

	/* A sampler begins to deliver the tick that ends at `time_ms`. Returns the end of the open tick. */
	int64_t (*tick_begins)(void *user, int64_t time_ms);
	void *user;
};
