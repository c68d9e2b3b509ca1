#include "server/ingest/table_writer.h"

#include <errno.h>
#include <string.h>

static bool may_write(const struct table_writer *writer, const struct stored_table *stored)
{
	const char *source = stored->rows.table->source;

	return writer->source && !stored->rows.table->joined_from &&
	       (!source || strcmp(source, writer->source->name) == 0);
}

void table_writer_begin_second(struct table_writer *writer, struct store *store)
{
	writer->in_second = true;
	writer->refused = 0;
	FOREACH_TABLE(stored, store) {
		if (!may_write(writer, stored))
			continue;
		store_keep_late_second(store, stored);
		table_rows_begin(&stored->rows, writer);
	}
}

void table_writer_end_second(struct table_writer *writer, struct store *store, int64_t time_ms,
                             struct row_span span)
{
	FOREACH_TABLE(stored, store)
		if (writer->in_second && may_write(writer, stored)) {
			stored->time_ms = time_ms;
			stored->span = span;
			stored->fresh = stored->rows.table->lifetime != ROWS_LOGGED;
		}
	writer->in_second = false;
}

static struct stored_table *unpack(const struct table_writer *writer, struct store *store, uint64_t id,
                                   bool key_only, const void *packed, size_t size, union field *ret)
{
	struct stored_table *stored = store_table(store, id);
	const struct table *table;

	if (!stored || !may_write(writer, stored))
		return NULL;
	table = stored->rows.table;
	return row_unpack(table, COLUMN_BIT(key_only ? table->key_count : table->column_count) - 1, packed,
	                  size, ret) == (ssize_t)size
	               ? stored
	               : NULL;
}

int table_writer_put(struct table_writer *writer, struct store *store, uint64_t id, const void *packed,
                     size_t size)
{
	union field row[COLUMNS_MAX];
	struct stored_table *stored = unpack(writer, store, id, false, packed, size, row);

	if (!stored)
		return -EBADMSG;
	if (stored->rows.table->lifetime == ROWS_LOGGED) {
		table_rows_put_names(&stored->rows, row);
		table_history_log(&stored->history, row);
	} else if (writer->in_second) {
		writer->refused += table_rows_put(&stored->rows, writer, row) < 0;
	}
	return 0;
}

int table_writer_remove(struct table_writer *writer, struct store *store, uint64_t id, const void *packed,
                        size_t size)
{
	union field key[COLUMNS_MAX];
	struct stored_table *stored = unpack(writer, store, id, true, packed, size, key);

	if (!stored)
		return -EBADMSG;
	table_rows_remove(&stored->rows, key);
	return 0;
}

void table_writer_withdraw(struct table_writer *writer, struct store *store, bool closed)
{
	writer->in_second = false;
	writer->refused = 0;
	FOREACH_TABLE(stored, store) {
		if (!may_write(writer, stored) ||
		    (!closed && stored->rows.table->lifetime == ROWS_UNTIL_GONE))
			continue;
		table_rows_remove_writer(&stored->rows, writer);
		if (closed && stored->rows.by_key.count == 0) {
			stored->time_ms = 0;
			stored->fresh = false;
		}
	}
}
