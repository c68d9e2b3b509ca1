#include "store/store.h"

#include <sys/param.h>

/* One tick in ten may come late and land in the next bucket. A bucket with less than this is partial. */
#define WHOLE_SHARE 0.85

void series_add(struct series *series, double sum, double weight, double coverage, uint32_t length_ms)
{
	enum metric_kind kind = series->family->metric->kind;
	struct cell cell = {
		sum,       weight,        sum / weight, sum / weight, (float)(coverage * length_ms),
		length_ms, STATE_RUNNING,
	};

	if (kind == METRIC_GAUGE || kind == METRIC_PEAK) {
		cell.weight = length_ms / 1000.0;
		cell.sum = cell.min * cell.weight;
	}
	cell_merge(&series->open[LEVEL_FINE], &cell, kind);
}

void series_add_missing(struct series *series, enum state reason)
{
	cell_merge(&series->open[LEVEL_FINE], &(struct cell){ .reason = reason },
	           series->family->metric->kind);
}

/* The count that a cell of a rate adds to a total. */
static double count_seen(const struct lens *lens, enum level level, const struct cell *cell)
{
	struct cell seen = lens_apply(lens, level, *cell);

	if (seen.weight == 0)
		return 0;
	return lens->rounded ? cell_value(&seen) * seen.present_ms / 1000 : seen.sum;
}

static void add_to_total(struct series *series, size_t tier, double count)
{
	series->totals[tier] += MAX(count - series->counted_early[tier], 0);
	if (series->totals[tier] >= 0x1p53)
		series->totals[tier] = fmod(series->totals[tier], 0x1p53);
}

static void add_to_totals(struct series *series, enum level level, const struct cell *cell)
{
	for (size_t tier = 0; tier < TIERS_MAX; tier++) {
		const struct lens *lens = &series->family->lenses[tier];

		if (lens->floor != level)
			continue;
		add_to_total(series, tier, count_seen(lens, level, cell));
		series->counted_early[tier] = 0;
	}
}

/* What the finer lens has counted and the coarser has not: it lies in the open buckets between the two. */
static double count_between(const struct series *series, const struct lens *finer, const struct lens *coarser)
{
	double count = 0;

	for (enum level level = finer->floor + 1; level <= coarser->floor; level++)
		count += count_seen(finer, level, &series->open[level]);
	return count;
}

void family_set_lens(struct family *family, size_t tier, struct lens lens)
{
	const struct lens *old = &family->lenses[tier];

	for (size_t i = 0; family->metric->kind == METRIC_RATE && i < family->count; i++) {
		struct series *series = family->series[i];
		double due = count_between(series, &lens, old);

		add_to_total(series, tier, due);
		series->counted_early[tier] =
			MAX(series->counted_early[tier] - due, 0) + count_between(series, old, &lens);
	}
	family->lenses[tier] = lens;
}

/*
 * A bucket becomes part of the next level's. The extremes of a second are those of its samples; the extremes
 * of longer buckets are those of their seconds, which the public tier may see.
 */
static void pass_up(struct series *series, enum level level, struct cell cell)
{
	if (level <= LEVEL_SECONDS) {
		cell_flatten(&cell);
		cell.partial = false;
	}
	cell_merge(&series->open[level + 1], &cell, series->family->metric->kind);
}

static void finish_series(struct series *series, enum level level, int64_t length_ms)
{
	struct cell *cell = &series->open[level];

	if (level == LEVEL_FINE && cell->weight == 0 && cell->reason == STATE_PENDING)
		cell->reason = series_is_live(series) ? *series->leader->gap_reason : STATE_ABSENT;
	cell->partial |= cell->present_ms < WHOLE_SHARE * (double)length_ms;
	series->last[level] = slot_pack(cell, length_ms, series->family->whole_numbers);
	if (series->family->metric->kind == METRIC_RATE)
		add_to_totals(series, level, cell);
	if (level + 1 < LEVEL_COUNT)
		pass_up(series, level, *cell);
	*cell = (struct cell){ 0 };
}

/* Copies every series' last slot into the ring. */
static bool record(struct store *store, enum level level, int64_t bucket)
{
	int row = ring_begin_row(&store->ring, level, bucket);

	if (row < 0)
		return false;
	FOREACH_SERIES(series, store)
		if (series->last[level].reason != STATE_ABSENT)
			*ring_slot(&store->ring, row, series->column) = series->last[level];
	return true;
}

static void close_bucket(struct store *store, enum level level, bool keep);

/*
 * After a gap in time, the bucket that is open is an older one, and ends unfinished. After a step back it is
 * a later one, and keeping it would leave no room for the whole bucket when its time comes again.
 */
static void open_bucket(struct store *store, enum level level, int64_t time_ms)
{
	int64_t bucket = time_ms / level_step_ms(level);

	if (store->levels[level].open_bucket != bucket)
		close_bucket(store, level, store->levels[level].open_bucket < bucket);
	store->levels[level].open_bucket = bucket;
}

static void close_bucket(struct store *store, enum level level, bool keep)
{
	struct store_level *state = &store->levels[level];
	int64_t bucket = state->open_bucket, step_ms = level_step_ms(level);
	bool recorded;

	if (bucket < 0)
		return;
	/* A level that has no bucket yet cannot tell by itself that the clock is behind. */
	keep &= level == LEVEL_SECONDS || state->has_recorded_part;
	if (level + 1 < LEVEL_COUNT)
		open_bucket(store, level + 1, bucket * step_ms);
	FOREACH_SERIES(series, store)
		finish_series(series, level, step_ms);
	*state = (struct store_level){ -1, { level, (bucket + 1) * step_ms, step_ms }, state->closed + 1 };
	recorded = keep && record(store, level, bucket);
	if (level + 1 < LEVEL_COUNT)
		store->levels[level + 1].has_recorded_part |= recorded;
	FOREACH_TABLE(stored, store) {
		if (stored->join.close)
			stored->join.close(stored->join.user, level);
		table_history_close(&stored->history, level, recorded ? bucket : -1);
	}
	if (store->on_bucket)
		store->on_bucket(store->user, level, bucket, recorded);
}

static void watch_clock(struct store *store, int64_t start_ms, int64_t length_ms)
{
	bool behind = false;

	for (enum level level = 0; level < LEVEL_COUNT; level++)
		behind |= start_ms / level_step_ms(level) <= store->ring.newest[level];
	store->behind_ms = behind ? store->behind_ms + length_ms : 0;
	if (store->behind_ms < CLOCK_PATIENCE_MS)
		return;
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		ring_rewind(&store->ring, level, start_ms / level_step_ms(level));
	store->behind_ms = 0;
}

static void keep_second(struct stored_table *stored)
{
	if (stored->fresh)
		table_history_add_second(&stored->history, &stored->rows, stored->span);
	stored->fresh = false;
}

void store_keep_late_second(struct store *store, struct stored_table *stored)
{
	FOREACH_TABLE(joined, store)
		if (stored->fresh && joined->rows.table->joined_from == stored->rows.table &&
		    joined->join.run) {
			joined->join.run(joined->join.user);
			keep_second(joined);
		}
	keep_second(stored);
}

void store_close_tick(struct store *store, int64_t end_ms, int64_t length_ms)
{
	struct store_level *fine = &store->levels[LEVEL_FINE];
	int64_t start_ms = end_ms - length_ms, fine_ms = level_step_ms(LEVEL_FINE);

	store->running_ms += length_ms;
	open_bucket(store, LEVEL_SECONDS, start_ms);
	watch_clock(store, start_ms, length_ms);
	FOREACH_SERIES(series, store) {
		finish_series(series, LEVEL_FINE, length_ms);
		if (series_is_live(series))
			series->alive_ms = store->running_ms;
	}
	FOREACH_TABLE(stored, store)
		if (stored->join.run)
			stored->join.run(stored->join.user);
	FOREACH_TABLE(stored, store)
		keep_second(stored);
	fine->last = (struct window){ LEVEL_FINE, end_ms, length_ms };
	fine->closed++;
	for (int64_t time_ms = start_ms; length_ms < 1000 && time_ms < end_ms; time_ms += fine_ms)
		record(store, LEVEL_FINE, time_ms / fine_ms);
	for (enum level level = LEVEL_SECONDS; level < LEVEL_COUNT && end_ms % level_step_ms(level) == 0;
	     level++)
		close_bucket(store, level, true);
}

int64_t store_oldest_ms(const struct store *store, enum level level)
{
	const struct ring *ring = &store->ring;

	for (int64_t bucket = ring->newest[level] - ring->rows[level] + 1; bucket <= ring->newest[level];
	     bucket++)
		if (ring_find_row(ring, level, bucket) >= 0)
			return bucket * level_step_ms(level);
	return -1;
}

static void resume_level(struct store *store, enum level level)
{
	const struct ring *ring = &store->ring;
	enum level lower = level - 1;
	int64_t parts = level_step_ms(level) / level_step_ms(lower), bucket = ring->newest[lower] / parts;

	if (ring->newest[lower] < 0 || bucket <= ring->newest[level])
		return;
	store->levels[level].open_bucket = bucket;
	store->levels[level].has_recorded_part = true;
	for (int64_t part = bucket * parts; part <= ring->newest[lower]; part++) {
		int row = ring_find_row(ring, lower, part);

		FOREACH_TABLE(stored, store)
			table_history_reopen(&stored->history, level, part);
		FOREACH_SERIES(series, store)
			if (row >= 0)
				pass_up(series, lower,
				        slot_unpack(ring_slot(ring, row, series->column),
				                    level_step_ms(lower)));
	}
}

void store_resume(struct store *store)
{
	resume_level(store, LEVEL_TENS);
	resume_level(store, LEVEL_MINUTES);
}
