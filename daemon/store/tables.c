#include "store/store.h"

#include <assert.h>

static struct table_rows *add(struct store *store, const struct table *table, struct table_rows *parent)
{
	struct stored_table *stored = &store->tables[store->table_count];

	if (!table)
		return NULL;
	assert(store->table_count < TABLES_MAX && table->column_count <= COLUMNS_MAX);
	store->table_count++;
	*stored = (struct stored_table){ table_id(table), { table, parent }, { table }, .span = { 1, 1 } };
	return &stored->rows;
}

static void link_names(struct store *store)
{
	FOREACH_TABLE(stored, store)
		for (size_t i = 0; i < stored->rows.table->column_count; i++) {
			const struct table *table = stored->rows.table->columns[i].named_in;
			const struct stored_table *names = table ? store_table(store, table_id(table)) : NULL;

			if (names)
				stored->rows.named_in = &names->rows;
		}
}

int store_add_table(struct store *store, const struct table *table)
{
	struct stored_table *stored = &store->tables[store->table_count];
	struct table_rows *rows = add(store, table, NULL);

	rows->nested = add(store, table->nested, rows);
	rows->details = add(store, table->details, rows);
	add(store, table->joined_from, NULL);
	link_names(store);
	return table_history_set_lengths(&stored->history, store->ring.limits.rows);
}

struct stored_table *store_table(struct store *store, uint64_t id)
{
	FOREACH_TABLE(stored, store)
		if (stored->id == id)
			return stored;
	return NULL;
}

int store_set_limits(struct store *store, const struct ring_limits *limits)
{
	int r = ring_set_limits(&store->ring, limits);

	FOREACH_TABLE(stored, store)
		r = r < 0 ? r : table_history_set_lengths(&stored->history, limits->rows);
	return r;
}
