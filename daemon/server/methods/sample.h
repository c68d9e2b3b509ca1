/* Keeps snapshots, so that each metric is encoded once for every tick, tier and interval. */
#pragma once

#include "common/query/snapshot.h"
#include "server/ingest/intake.h"

#define SAMPLE_CACHE_ENTRIES 6

struct sample_key {
	enum tier tier;
	bool totals;
	struct window window;
	uint64_t seq, retirements;
};

struct cached_sample {
	struct sample_key key;
	uint64_t used; /* 0 if the entry is free */
	struct snapshot_text text;
};

struct sample_cache {
	struct cached_sample entries[SAMPLE_CACHE_ENTRIES];
	uint64_t clock;
};

void sample_cache_clear(struct sample_cache *cache);

/* The newest whole window of at least `interval_ms` that is made of buckets no finer than `floor`. */
struct window sample_window(const struct store *store, enum level floor, int64_t interval_ms);

/* What has been encoded for this key so far. */
struct snapshot_text *sample_cache_text(struct sample_cache *cache, const struct sample_key *key);
