#include "server/methods/sample.h"

#include "model/schedule.h"

#include <sys/param.h>

void sample_cache_clear(struct sample_cache *cache)
{
	for (size_t i = 0; i < SAMPLE_CACHE_ENTRIES; i++) {
		cache->entries[i].used = 0;
		snapshot_text_free(&cache->entries[i].text);
	}
}

struct window sample_window(const struct store *store, enum level floor, int64_t interval_ms)
{
	const struct window *tick = &store->levels[LEVEL_FINE].last;
	int64_t length_ms = time_ceil(MAX(interval_ms, 1), level_step_ms(floor));

	if (floor == LEVEL_FINE && length_ms <= tick->length_ms)
		return *tick;
	return (struct window){ level_dividing(length_ms), time_floor(tick->end_ms, length_ms), length_ms };
}

static bool keys_are_equal(const struct sample_key *a, const struct sample_key *b)
{
	return a->seq == b->seq && a->retirements == b->retirements && a->tier == b->tier &&
	       a->totals == b->totals && a->window.length_ms == b->window.length_ms &&
	       a->window.end_ms == b->window.end_ms;
}

/* The entry for this key; else the one for the same view of an older tick; else the least recently used. */
struct snapshot_text *sample_cache_text(struct sample_cache *cache, const struct sample_key *key)
{
	struct cached_sample *chosen = cache->entries;

	for (struct cached_sample *entry = cache->entries; entry < cache->entries + SAMPLE_CACHE_ENTRIES;
	     entry++) {
		if (entry->used && entry->key.tier == key->tier && entry->key.totals == key->totals &&
		    entry->key.window.length_ms == key->window.length_ms) {
			chosen = entry;
			break;
		}
		chosen = entry->used < chosen->used ? entry : chosen;
	}
	if (!chosen->used || !keys_are_equal(&chosen->key, key)) {
		chosen->key = *key;
		snapshot_text_forget(&chosen->text);
	}
	chosen->used = ++cache->clock;
	return &chosen->text;
}
