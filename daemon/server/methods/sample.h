/* Encodes snapshots, each metric once for every tick, tier and interval, and only if someone asks. */
#pragma once

#include "common/json/write.h"
#include "server/ingest/intake.h"

#define SAMPLE_CACHE_ENTRIES 6

/* The metrics that a request means. */
struct selection {
	uint64_t families[FAMILIES_MAX / 64];
	uint32_t sources; /* one bit for each that has a selected metric */
};

static inline bool selection_has(const struct selection *selection, size_t family)
{
	return selection->families[family / 64] >> family % 64 & 1;
}

struct sample_key {
	enum tier tier;
	bool totals;
	struct window window;
	uint64_t seq, retirements;
};

struct cached_sample {
	struct sample_key key;
	uint64_t used; /* 0 if the entry is free */
	struct json_out text;
	struct {
		uint32_t start, end; /* both 0 until it is encoded */
	} families[FAMILIES_MAX];
};

struct sample_cache {
	struct cached_sample entries[SAMPLE_CACHE_ENTRIES];
	uint64_t clock;
	struct selection everything; /* what a request without patterns means; empty until the first */
};

void sample_cache_clear(struct sample_cache *cache);

/* The newest whole window of at least `interval_ms` that is made of buckets no finer than `floor`. */
struct window sample_window(const struct store *store, enum level floor, int64_t interval_ms);

/* Writes the members of a snapshot of the newest `interval_ms`; 0 means as fine as the tier allows. */
void sample_write(struct sample_cache *cache, const struct intake *intake, struct json_out *out,
                  enum tier tier, const struct selection *selection, int64_t interval_ms, bool totals);

/* The parts that `history` shares. */
void sample_write_labels(struct json_out *out, const struct series *series);
void sample_write_value(struct json_out *out, const char *key, const struct family *family, double value);
bool coverage_is_whole(double coverage);
