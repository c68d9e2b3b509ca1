/* The store as one tier may see it, for common/query/. */
#pragma once

#include "common/query/reader.h"
#include "server/methods/service.h"

struct store_reader {
	struct query_reader query;
	const struct service *service;
	enum tier tier;
	struct window newest;
};

/* Its snapshot shows the newest `interval_ms`; 0 means as fine as the tier allows. */
struct store_reader store_reader_of(const struct service *service, enum tier tier, int64_t interval_ms);

/* After each tick, so that a later history can say what it lacks. */
void store_reader_note_caps(struct service *service);

/* A bit for each source that has a selected metric. */
uint32_t store_reader_sources(const struct store_reader *reader, const struct metric_selection *selection);

/* Writes the members of a snapshot, from the service's cache where it can. */
void store_reader_write_snapshot(struct store_reader *reader, struct sample_cache *cache,
                                 struct json_out *out, struct metric_selection *selection, bool totals);
