#include "server/methods/sample.h"

#include "model/schedule.h"

#include <string.h>
#include <sys/param.h>

void sample_cache_clear(struct sample_cache *cache)
{
	for (size_t i = 0; i < SAMPLE_CACHE_ENTRIES; i++) {
		cache->entries[i].used = 0;
		json_out_free(&cache->entries[i].text);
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

/* While the clock is behind the history, the ring holds what was sampled at these times before the step. */
static struct window readable_window(const struct store *store, enum level floor, int64_t interval_ms)
{
	struct window window = sample_window(store, floor, interval_ms);

	return store->behind_ms > 0 ? store->levels[window.level].last : window;
}

void sample_write_labels(struct json_out *out, const struct series *series)
{
	const char *value = series->labels;

	for (const char *const *label = series->family->metric->labels; *label; label++) {
		size_t length = strlen(value);

		json_string_sized(out, *label, value, length);
		value += length + 1;
	}
}

void sample_write_value(struct json_out *out, const char *key, const struct family *family, double value)
{
	if (family->whole_numbers)
		json_integer(out, key, value);
	else
		json_number(out, key, value);
}

bool coverage_is_whole(double coverage)
{
	return coverage >= 0.9995;
}

static void write_entry(struct json_out *out, const struct store *store, const struct series *series,
                        const struct sample_key *key, const struct window *window)
{
	const struct family *family = series->family;
	struct reading reading = store_read(store, series, window, &family->lenses[key->tier]);

	json_open(out, NULL, '{');
	sample_write_labels(out, series);
	sample_write_value(out, "value", family, reading.value);
	/* A live series for which nothing was recorded is newer than the window. */
	if (reading.reason == STATE_ABSENT && series->leader->last[window->level].flags == 0)
		reading.reason = STATE_PENDING;
	if (reading.reason != STATE_RUNNING)
		json_string(out, "reason", state_name(reading.reason));
	else if (!coverage_is_whole(reading.coverage))
		json_fixed(out, "coverage", MAX(reading.coverage, 0.001), 3);
	if (window->length_ms != key->window.length_ms || window->end_ms != key->window.end_ms) {
		json_seconds(out, "interval", window->length_ms);
		json_seconds(out, "time", window->end_ms);
	}
	if (series->estimate)
		json_boolean(out, "estimate", true);
	if (key->totals && family->metric->kind == METRIC_RATE)
		json_fixed(out, "total", series->totals[key->tier], 6);
	json_close(out, '}');
}

/* Writes the array of a metric's live series, or nothing if it has none. */
static void write_family(struct json_out *out, const struct store *store, const struct family *family,
                         const struct sample_key *key)
{
	enum level floor = family->lenses[key->tier].floor;
	struct window window = floor > key->window.level
	                               ? readable_window(store, floor, key->window.length_ms)
	                               : key->window;
	bool any = false;

	for (size_t i = 0; i < family->count; i++) {
		if (!series_is_live(family->series[i]))
			continue;
		if (!any)
			json_open(out, family->metric->name, '[');
		any = true;
		write_entry(out, store, family->series[i], key, &window);
	}
	if (any)
		json_close(out, ']');
}

static bool keys_are_equal(const struct sample_key *a, const struct sample_key *b)
{
	return a->seq == b->seq && a->retirements == b->retirements && a->tier == b->tier &&
	       a->totals == b->totals && a->window.length_ms == b->window.length_ms &&
	       a->window.end_ms == b->window.end_ms;
}

/* The entry for this key; else the one for the same view of an older tick; else the least recently used. */
static struct cached_sample *cache_entry(struct sample_cache *cache, const struct sample_key *key)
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
		json_out_truncate(&chosen->text, 0);
		memset(chosen->families, 0, sizeof(chosen->families));
	}
	chosen->used = ++cache->clock;
	return chosen;
}

static void write_metrics(struct sample_cache *cache, const struct store *store, struct json_out *out,
                          const struct selection *selection, const struct sample_key *key)
{
	struct cached_sample *cached = cache_entry(cache, key);

	for (size_t i = 0; i < store->family_count; i++) {
		if (store->families[i].count == 0 || !selection_has(selection, i))
			continue;
		if (cached->families[i].end == 0) {
			/* After a line break, the encoder puts no comma. */
			json_append(&cached->text, "\n", 1);
			cached->families[i].start = cached->text.size;
			write_family(&cached->text, store, &store->families[i], key);
			cached->families[i].end = cached->text.size;
		}
		if (cached->families[i].end > cached->families[i].start)
			json_raw(out, NULL, cached->text.data + cached->families[i].start,
			         cached->families[i].end - cached->families[i].start);
	}
	out->overflow |= cached->text.overflow;
}

void sample_write(struct sample_cache *cache, const struct intake *intake, struct json_out *out,
                  enum tier tier, const struct selection *selection, int64_t interval_ms, bool totals)
{
	enum level floor = policy_lens(intake->policy, tier, VISIBILITY_NORMAL).floor;
	struct sample_key key = { tier, totals, readable_window(intake->store, floor, interval_ms),
		                  intake->store->levels[floor].closed, intake->retirements };

	json_integer(out, "seq", (double)key.seq);
	json_seconds(out, "time", key.window.end_ms);
	json_seconds(out, "interval", key.window.length_ms);
	json_string(out, "tier", tier_names[tier]);
	json_open(out, "metrics", '{');
	write_metrics(cache, intake->store, out, selection, &key);
	json_close(out, '}');
}
