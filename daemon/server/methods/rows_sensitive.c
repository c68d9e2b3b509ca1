#include "server/methods/rows_sensitive.h"

void stand_in_free(struct stand_in *stand_in)
{
	map_clear(&stand_in->by_key, NULL);
	free(stand_in->rows);
}

static const struct table_bucket *find_bucket(const struct caller *caller,
                                              const struct table_history *history, int64_t end_ms,
                                              struct query_window *ret)
{
	for (enum level level = caller->sensitive_lens.floor; level < LEVEL_COUNT; level++) {
		int64_t step_ms = level_step_ms(level), number = (end_ms - 1) / step_ms;
		const struct table_bucket *bucket = table_history_get(history, level, number)
		                                            ?: table_history_get(history, level, number - 1);

		if (bucket && policy_step_reveals(caller, level, bucket->counts.seconds)) {
			*ret = (struct query_window){ (bucket->number + 1) * step_ms, step_ms };
			return bucket;
		}
	}
	return NULL;
}

void stand_in_find(struct stand_in *stand_in, const struct caller *caller,
                   const struct table_history *history, struct row_listing *listing)
{
	const struct table *table = history->table;
	const struct table_bucket *bucket;
	struct bucket_walk walk;
	union field *row;

	if (!table_sensitive_columns(table))
		return;
	stand_in->table = table;
	listing->unknown_sums |= table_sensitive_columns(table);
	bucket = find_bucket(caller, history, listing->step.end_ms, &listing->sensitive_step);
	if (!bucket)
		return;
	row = stand_in->rows = calloc(bucket->counts.rows + 1, table->column_count * sizeof(*row));
	listing->incomplete |= !row;
	if (!row)
		return;
	for (walk = table_bucket_walk(bucket, table, row); bucket_walk_next(&walk, row);
	     row += table->column_count) {
		policy_coarsen_row(caller, table, row);
		listing->incomplete |=
			map_put(&stand_in->by_key, row_key(table, row, table->key_count), row) < 0;
	}
}

void stand_in_apply(const struct stand_in *stand_in, union field *row)
{
	const struct table *table = stand_in->table;
	const union field *coarse;

	if (!table)
		return;
	coarse = map_get(&stand_in->by_key, row_key(table, row, table->key_count));
	if (coarse && !row_keys_are_equal(table, coarse, row, table->key_count))
		coarse = NULL;
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].sensitive)
			row[i] = coarse ? coarse[i] : field_unknown(&table->columns[i]);
}
