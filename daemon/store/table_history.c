#include "store/table_history.h"

#include <hwmond/cleanup.h>
#include <sys/param.h>

void table_history_put(struct table_history *history, enum level level, struct table_bucket *bucket)
{
	struct table_level *state = &history->levels[level];

	if (!bucket || state->length == 0) {
		free(bucket);
		return;
	}
	free(state->buckets[bucket->number % state->length]);
	state->buckets[bucket->number % state->length] = bucket;
}

const struct table_bucket *table_history_get(const struct table_history *history, enum level level,
                                             int64_t number)
{
	const struct table_level *state = &history->levels[level];
	const struct table_bucket *bucket =
		state->length && number >= 0 ? state->buckets[number % state->length] : NULL;

	return bucket && bucket->number == number ? bucket : NULL;
}

static int set_length(struct table_history *history, enum level level, uint32_t length)
{
	struct table_level *state = &history->levels[level];
	struct table_bucket **fresh = calloc(length, sizeof(*fresh));
	AUTO_FREE struct table_bucket **old = fresh ? state->buckets : NULL;
	uint32_t old_length = state->length;

	if (!fresh)
		return -ENOMEM;
	state->buckets = fresh;
	state->length = length;
	for (uint32_t i = 0; i < old_length; i++) {
		const struct table_bucket *rival = old[i] ? fresh[old[i]->number % length] : NULL;

		if (old[i] && (!rival || rival->number < old[i]->number))
			table_history_put(history, level, old[i]);
		else
			free(old[i]);
	}
	return 0;
}

int table_history_set_lengths(struct table_history *history, const uint32_t lengths[static LEVEL_COUNT])
{
	int r = 0;

	for (enum level level = LEVEL_SECONDS; r == 0 && history->table->kept > 0 && level < LEVEL_COUNT;
	     level++)
		if (lengths[level] != history->levels[level].length)
			r = set_length(history, level, lengths[level]);
	return r;
}

void table_history_destroy(struct table_history *history)
{
	for (struct table_level *state = history->levels; state < history->levels + LEVEL_COUNT; state++) {
		for (uint32_t i = 0; i < state->length; i++)
			free(state->buckets[i]);
		free(state->buckets);
		table_sums_clear(&state->open);
	}
	free(history->holders.leaders);
}

/* What it holds does not count, or every row that is sent would be followed. */
static bool is_busy(const struct table *table, const union field *row)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].weight > 0 && table->columns[i].ranking != RANKING_HELD &&
		    row[i].number > 0)
			return true;
	return false;
}

static void add_holders(struct table_history *history, const struct table_rows *rows, double elapsed)
{
	struct table_sums *open = &history->levels[LEVEL_SECONDS].open;
	struct table_holders *holders = &history->holders;
	union field row[COLUMNS_MAX];

	table_holders_update(holders, rows);
	for (const struct contender *leader = holders->leaders;
	     leader && leader < holders->leaders + holders->count; leader++)
		if (!map_get(&open->rows, leader->key)) {
			table_rows_read(rows, leader->item, row);
			row_scale_means(history->table, row, elapsed);
			table_sums_add_row(open, history->table, row);
		}
}

void table_history_add_second(struct table_history *history, const struct table_rows *rows,
                              struct row_span span)
{
	const struct table *table = history->table;
	struct table_sums *open = &history->levels[LEVEL_SECONDS].open;
	union field row[COLUMNS_MAX], totals[COLUMNS_MAX] = { 0 };
	struct active_cursor cursor = { 0 };
	const struct held_row *held;

	if (table->kept == 0)
		return;
	while ((held = table_rows_next_active(rows, &cursor))) {
		table_rows_read(rows, held, row);
		row_add_to_sums(table, row, 1, totals);
		row_scale_means(table, row, span.elapsed);
		if (held->gone || is_busy(table, row))
			table_sums_add_row(open, table, row);
	}
	add_holders(history, rows, span.elapsed);
	/* Rows that were not sent still have these values. */
	for (size_t i = 0; table->lifetime == ROWS_UNTIL_GONE && i < table->column_count; i++)
		if (!table->columns[i].momentary && !table->columns[i].gathers)
			totals[i] = rows->sums[i];
	row_scale_means(table, totals, span.elapsed);
	table_sums_add_totals(open, table, totals);
	open->population = rows->by_key.count;
	open->span.seconds += span.seconds;
	open->span.elapsed += span.elapsed;
}

void table_history_log(struct table_history *history, const union field *row)
{
	struct table_sums *open = &history->levels[LEVEL_SECONDS].open;

	table_sums_add_row(open, history->table, row);
	table_sums_add_totals(open, history->table, row);
	open->span = (struct row_span){ 1, 1 };
}

void table_history_close(struct table_history *history, enum level level, int64_t number)
{
	struct table_sums *open = &history->levels[level].open;

	/* A row's time is the end of the second that holds it, so that adjoining windows list it once. */
	if (history->table->lifetime == ROWS_LOGGED && level == LEVEL_SECONDS) {
		if (number < 0)
			return;
		table_sums_stamp(open, history->table, (double)number + 1);
	}
	if (number >= 0)
		table_history_put(history, level, table_sums_make_bucket(open, history->table, number));
	if (level + 1 < LEVEL_COUNT)
		table_sums_take(&history->levels[level + 1].open, history->table, open);
	table_sums_clear(open);
}

void table_history_reopen(struct table_history *history, enum level level, int64_t part_number)
{
	const struct table_bucket *bucket = table_history_get(history, level - 1, part_number);
	const struct table *table = history->table;
	struct table_sums part = { 0 };
	union field row[COLUMNS_MAX];

	if (!bucket)
		return;
	for (struct bucket_walk walk = table_bucket_walk(bucket, table, part.totals);
	     bucket_walk_next(&walk, row);) {
		row_scale_means(table, row, bucket->counts.seconds);
		table_sums_add_row(&part, table, row);
	}
	row_scale_means(table, part.totals, bucket->counts.seconds);
	part.span = (struct row_span){ bucket->counts.seconds, bucket->counts.seconds };
	part.population = bucket->counts.population;
	part.evicted = bucket->counts.population - MIN(bucket->counts.rows, bucket->counts.population);
	table_sums_take(&history->levels[level].open, table, &part);
}
