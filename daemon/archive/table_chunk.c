#include "archive/table_chunk.h"

#include <stdlib.h>
#include <string.h>

/* The columns of a chunk, and for each of the present table's, the position of its namesake there or -1. */
struct stored_layout {
	struct column columns[COLUMNS_MAX];
	struct table table;
	int origins[COLUMNS_MAX];
};

static size_t put(char *body, size_t at, const void *bytes, size_t size)
{
	if (body)
		memcpy(body + at, bytes, size);
	return at + size;
}

size_t table_chunk_encode(const struct table *table, const struct table_bucket *bucket, char *ret)
{
	uint64_t kept = table_kept_columns(table);
	size_t at = put(ret, 0, &bucket->counts, sizeof(bucket->counts));

	at = put(ret, at, table->name, strlen(table->name) + 1);
	at = put(ret, at, &(uint8_t){ __builtin_popcountll(kept) }, 1);
	for (; kept; kept &= kept - 1) {
		const struct column *column = &table->columns[__builtin_ctzll(kept)];

		at = put(ret, at, (uint8_t[]){ column->type, column->summed }, 2);
		at = put(ret, at, column->name, strlen(column->name) + 1);
	}
	return put(ret, at, bucket->packed, bucket->size);
}

/* Returns what follows a terminated text, or NULL. */
static const char *skip_text(const char *at, const char *end)
{
	at = memchr(at, '\0', end - at);
	return at ? at + 1 : NULL;
}

/* Returns what follows the description, or NULL. */
static const char *read_layout(const char *at, const char *end, struct stored_layout *ret)
{
	ret->table = (struct table){ .name = at, .columns = ret->columns };
	at = skip_text(at, end);
	if (!at || at == end || *at == 0 || (uint8_t)*at > COLUMNS_MAX)
		return NULL;
	ret->table.column_count = (uint8_t)*at++;
	for (size_t i = 0; at && i < ret->table.column_count; i++) {
		if (end - at < 2 || (uint8_t)at[0] > COLUMN_TEXT)
			return NULL;
		ret->columns[i] = (struct column){ at + 2, (uint8_t)at[0], .summed = at[1] };
		at = skip_text(at + 2, end);
	}
	return at;
}

static void match_columns(struct stored_layout *layout, const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		layout->origins[i] = -1;
		for (size_t k = 0; k < layout->table.column_count; k++)
			if (strcmp(layout->columns[k].name, column->name) == 0 &&
			    (layout->columns[k].type == COLUMN_TEXT) == (column->type == COLUMN_TEXT))
				layout->origins[i] = (int)k;
	}
}

static const union field *convert(const struct stored_layout *layout, const struct table *table,
                                  const union field *stored, union field *ret)
{
	for (size_t i = 0; i < table->column_count; i++)
		ret[i] = layout->origins[i] >= 0 ? stored[layout->origins[i]]
		                                 : field_unknown(&table->columns[i]);
	return ret;
}

bool table_chunk_restore(struct store *store, enum level level, int64_t number, const char *body, size_t size)
{
	union field stored[COLUMNS_MAX], row[COLUMNS_MAX];
	const char *end = body + size, *packed = NULL;
	struct stored_layout layout;
	struct table_bucket *bucket;
	struct bucket_counts counts;
	struct stored_table *target;
	const struct table *table;
	struct bucket_walk walk;

	if (size > sizeof(counts))
		packed = read_layout(body + sizeof(counts), end, &layout);
	if (!packed || !bucket_walk_open(&layout.table, table_all_columns(&layout.table),
	                                 (const unsigned char *)packed, end - packed, &walk, stored))
		return false;
	memcpy(&counts, body, sizeof(counts));
	target = store_table(store, table_id(&layout.table));
	if (!target || counts.seconds == 0)
		return counts.seconds > 0;
	table = target->rows.table;
	match_columns(&layout, table);
	bucket = table_bucket_new(table, number, counts, convert(&layout, table, stored, row));
	for (uint32_t i = 0; i < counts.rows && bucket_walk_next(&walk, stored); i++)
		if (i < table->kept)
			bucket = table_bucket_add(bucket, table, convert(&layout, table, stored, row));
	if (walk.at != walk.end) {
		free(bucket);
		return false;
	}
	table_history_put(&target->history, level, bucket);
	return true;
}
