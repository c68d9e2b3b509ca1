#include "server/methods/resolution.h"

#include "model/schedule.h"

#include <sys/param.h>

#define DEFAULT_STEP_MS 1000

static int64_t newest_ms(const struct store *store)
{
	return store->levels[LEVEL_FINE].last.end_ms;
}

static int64_t oldest_kept_ms(const struct store *store, enum level level)
{
	int64_t step_ms = level_step_ms(level);

	return time_floor(newest_ms(store), step_ms) - store->ring.rows[level] * step_ms;
}

static bool serves(const struct store *store, enum level level, int64_t since_ms, int64_t step_ms)
{
	/* Fine buckets exist only for the time that sampling ran fast. */
	if (level == LEVEL_FINE && (step_ms % 1000 == 0 || store->ring.newest[level] < since_ms / 100))
		return false;
	/* By the time that "15 minutes ago" arrives here, the ring may have moved on by a bucket. */
	return since_ms + level_step_ms(level) >= oldest_kept_ms(store, level);
}

struct query_axis resolution_grant(const struct store *store, enum level floor, const struct query_span *span)
{
	struct query_axis axis = { .wanted_ms = time_ceil(span->step_ms ?: DEFAULT_STEP_MS, 100) };
	enum level level = floor;
	int64_t since_ms, end_ms;

	while (level < LEVEL_MINUTES && !serves(store, level, span->since_ms, axis.wanted_ms))
		level++;
	axis.step_ms = time_ceil(axis.wanted_ms, level_step_ms(level));
	since_ms = MAX(span->since_ms, oldest_kept_ms(store, level));
	/* A coarser level gives the same steps with less reading. */
	if (oldest_kept_ms(store, level_dividing(axis.step_ms)) <= since_ms)
		level = level_dividing(axis.step_ms);
	axis.start_ms = time_floor(since_ms, axis.step_ms);
	end_ms = MIN(time_ceil(span->until_ms, axis.step_ms), time_floor(newest_ms(store), axis.step_ms));
	axis.count = MAX(end_ms - axis.start_ms, 0) / axis.step_ms;
	axis.grain_ms = level_step_ms(level);
	axis.buckets_per_step = axis.step_ms / axis.grain_ms;
	return axis;
}

static int row_at(const struct store *store, enum level level, int64_t time_ms)
{
	return ring_find_row(&store->ring, level, time_ms / level_step_ms(level));
}

/*
 * Whether a bucket knows more than its parts on the level below. It does if those were lost in a crash or
 * have expired. It does not if they are missing because the daemon was not running, and then it must not fill
 * the gap.
 */
static bool adds_to_parts(const struct store *store, enum level level, int64_t started_ms, int64_t time_ms)
{
	int64_t step_ms = level_step_ms(level), part_ms = level_step_ms(level - 1), held_ms = 0;
	int64_t start_ms = time_floor(time_ms, step_ms);
	int row = row_at(store, level, time_ms);

	for (int64_t at_ms = start_ms; at_ms < start_ms + step_ms; at_ms += part_ms)
		held_ms += row_at(store, level - 1, at_ms) >= 0 ? part_ms : 0;
	if (held_ms == 0)
		return true;
	if (time_ms >= started_ms && time_ms >= oldest_kept_ms(store, level - 1))
		return false;
	/* A late tick may count in the bucket after its own. */
	held_ms += MIN(part_ms, 1000) * 3 / 2;
	FOREACH_SERIES(series, store)
		if (slot_unpack(ring_slot(&store->ring, row, series->column), step_ms).covered_ms >
		    (float)held_ms)
			return true;
	return false;
}

/* When a level that holds nothing at `time_ms` may next hold something. */
static int64_t next_chance_ms(const struct store *store, enum level level, int64_t time_ms)
{
	int64_t step_ms = level_step_ms(level), newest = store->ring.newest[level];

	if (time_ms / step_ms >= newest)
		return INT64_MAX;
	return MAX(time_ms / step_ms + 1, newest + 1 - store->ring.rows[level]) * step_ms;
}

int64_t resolution_at(const struct store *store, enum level floor, int64_t started_ms, int64_t time_ms,
                      int64_t *ret_until_ms)
{
	*ret_until_ms = INT64_MAX;
	for (enum level level = floor; level < LEVEL_COUNT; level++) {
		int64_t step_ms = level_step_ms(level);

		if (row_at(store, level, time_ms) < 0) {
			*ret_until_ms = MIN(*ret_until_ms, next_chance_ms(store, level, time_ms));
			continue;
		}
		*ret_until_ms = MIN(*ret_until_ms, time_floor(time_ms, step_ms) + step_ms);
		return level == floor || adds_to_parts(store, level, started_ms, time_ms) ? step_ms : 0;
	}
	return 0;
}
