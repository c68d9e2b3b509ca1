#include "base/array.h"
#include "store/store.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/param.h>

struct store *store_new(const struct ring_limits *limits)
{
	AUTO_FREE struct store *store = calloc(1, sizeof(*store));

	if (!store || ring_init(&store->ring, limits) < 0)
		return NULL;
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		store->levels[level] = (struct store_level){ -1, { level, 0, level_step_ms(level) } };
	return TAKE(store);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	for (struct family *family = store->families; family < store->families + store->family_count;
	     family++) {
		for (size_t i = 0; i < family->count; i++)
			free(family->series[i]);
		free(family->series);
	}
	FOREACH_TABLE(stored, store) {
		table_rows_destroy(&stored->rows);
		table_history_destroy(&stored->history);
	}
	map_clear(&store->by_labels, NULL);
	ring_destroy(&store->ring);
	free(store->columns);
	free(store);
}

struct family *store_add_source(struct store *store, const struct source *source)
{
	struct family *first = &store->families[store->family_count];

	assert(store->family_count + source->metric_count <= FAMILIES_MAX);
	store->family_count += source->metric_count;
	for (size_t i = 0; i < source->metric_count; i++) {
		const struct metric *metric = &source->metrics[i];

		first[i] = (struct family){
			.metric = metric,
			.source = source,
			.histogram = metric->histogram ? first + (metric->histogram - source->metrics) : NULL,
			.whole_numbers = metric->kind == METRIC_GAUGE && strcmp(metric->unit, "bytes") == 0,
		};
	}
	return first;
}

struct family *store_family(struct store *store, const char *name)
{
	for (size_t i = 0; i < store->family_count; i++)
		if (strcmp(store->families[i].metric->name, name) == 0)
			return &store->families[i];
	return NULL;
}

static int add_column(struct store *store, struct series *series)
{
	size_t old_capacity = store->column_capacity;

	if (ARRAY_RESERVE(store->columns, store->column_capacity,
	                  (store->ring.block_end + 1) * RING_BLOCK_COLUMNS) < 0)
		return -ENOMEM;
	memset(store->columns + old_capacity, 0,
	       (store->column_capacity - old_capacity) * sizeof(*store->columns));
	series->column = ring_add_column(&store->ring);
	if (series->column < 0)
		return series->column;
	store->columns[series->column] = series;
	store->series_count++;
	return 0;
}

static struct series *add_series(struct store *store, struct family *family, const char *labels, size_t size)
{
	AUTO_FREE struct series *series = calloc(1, sizeof(*series) + size);

	if (!series || ARRAY_RESERVE(family->series, family->capacity, family->count + 1) < 0)
		return NULL;
	*series = (struct series){ family, .leader = series, .column = -1, .labels_size = size };
	series->born_ms = series->alive_ms = store->running_ms;
	memcpy(series->labels, labels, size);
	if (!family->histogram && add_column(store, series) < 0)
		return NULL;
	family->series[family->count++] = series;
	return TAKE(series);
}

static struct series *histogram_series(struct store *store, struct family *family)
{
	while (family->count < HISTOGRAM_BINS) {
		struct series *bin = add_series(store, family, "", 0);

		if (!bin)
			return NULL;
		bin->leader = family->series[0];
	}
	for (struct family *other = store->families; other < store->families + store->family_count; other++)
		if (other->histogram == family && other->count == 0 && add_series(store, other, "", 0))
			other->series[0]->leader = family->series[0];
	return family->series[0];
}

static uint64_t key_of(const struct family *family, const char *labels, size_t size)
{
	return map_hash(labels, size) ^ (uintptr_t)family;
}

static void unindex(struct store *store, struct series *series)
{
	uint64_t key = key_of(series->family, series->labels, series->labels_size);
	struct series *other = map_get(&store->by_labels, key);

	if (other == series) {
		map_remove(&store->by_labels, key);
		if (series->same_hash)
			map_put(&store->by_labels, key, series->same_hash);
		return;
	}
	for (; other; other = other->same_hash)
		if (other->same_hash == series)
			other->same_hash = series->same_hash;
}

static bool is_removable(const struct series *series)
{
	return !series_is_live(series) && series->users == 0 && series->column >= 0 &&
	       series->family->metric->kind != METRIC_HISTOGRAM;
}

/* Removes what was last alive before `expired_ms`, and up to `quota` that lived no longer than `lifetime_ms`.
 */
static void remove_series(struct store *store, int64_t expired_ms, int64_t lifetime_ms, size_t quota)
{
	for (struct family *family = store->families; family < store->families + store->family_count;
	     family++) {
		size_t kept = 0;

		for (size_t i = 0; i < family->count; i++) {
			struct series *series = family->series[i];
			bool brief = quota > 0 && series->alive_ms - series->born_ms <= lifetime_ms;

			if (!is_removable(series) || (!brief && series->alive_ms >= expired_ms)) {
				family->series[kept++] = series;
				continue;
			}
			quota -= brief;
			unindex(store, series);
			store->columns[series->column] = NULL;
			store->series_count--;
			ring_remove_column(&store->ring, series->column);
			free(series);
		}
		family->count = kept;
	}
}

/* Removes up to `count` retired series, the shortest-lived first. */
static void remove_briefest(struct store *store, size_t count)
{
	size_t goal = store->series_count - count;

	for (int64_t lifetime_ms = 1000; store->series_count > goal && lifetime_ms < INT64_MAX / 4;
	     lifetime_ms *= 4)
		remove_series(store, INT64_MIN, lifetime_ms, store->series_count - goal);
}

static size_t count_removable(const struct store *store)
{
	size_t count = 0;

	FOREACH_SERIES(series, store)
		count += is_removable(series);
	return count;
}

/* A device that is there matters more than the past of one that is gone. */
static bool make_room(struct store *store, const struct family *family)
{
	size_t most = RING_COLUMNS_MAX - (family->count < SMALL_FAMILY_MAX ? 0 : RESERVED_COLUMNS);

	if (store->series_count >= most && store->crowded_ms != store->running_ms + 1) {
		size_t removable = count_removable(store);

		remove_briefest(store, MIN(removable, store->series_count - most + RESERVED_COLUMNS));
		/* Thousands of series can be refused in one tick, and one search for them all is enough. */
		if (store->series_count >= most)
			store->crowded_ms = store->running_ms + 1;
	}
	return store->series_count < most;
}

struct series *store_series(struct store *store, struct family *family, const char *labels,
                            size_t labels_size)
{
	uint64_t key = key_of(family, labels, labels_size);
	struct series *first = map_get(&store->by_labels, key), *series;

	if (family->metric->kind == METRIC_HISTOGRAM)
		return histogram_series(store, family);
	for (series = first; series; series = series->same_hash)
		if (series->family == family && series->labels_size == labels_size &&
		    memcmp(series->labels, labels, labels_size) == 0)
			return series;
	series = family->histogram || !make_room(store, family)
	                 ? NULL
	                 : add_series(store, family, labels, labels_size);
	if (!series)
		return NULL;
	/* One that cannot be indexed stays retired, and is pruned in time. */
	if (first) {
		series->same_hash = first->same_hash;
		first->same_hash = series;
	} else if (map_put(&store->by_labels, key, series) < 0) {
		return NULL;
	}
	return series;
}

void store_prune(struct store *store)
{
	int64_t expired_ms =
		store->running_ms - store->ring.rows[LEVEL_MINUTES] * level_step_ms(LEVEL_MINUTES);
	size_t retired = 0, expired = 0, allowed;

	FOREACH_SERIES(series, store)
		if (is_removable(series)) {
			retired++;
			expired += series->alive_ms < expired_ms;
		}
	if (expired > 0)
		remove_series(store, expired_ms, 0, 0);
	retired -= expired;
	allowed = MAX(RETIRED_MIN, store->series_count - retired);
	if (retired > allowed)
		remove_briefest(store, retired - allowed * 3 / 4);
}
