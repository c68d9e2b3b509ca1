/* The rows that a table has now. */
#pragma once

#include "base/map.h"
#include "model/row.h"

struct held_row {
	struct held_row *next, *previous; /* in a child table: the others of the same parent */
	const void *writer;
	uint32_t second; /* in which it was last sent */
	uint16_t size;
	bool gone;
	unsigned char packed[];
};

/* Set the first four members, and zero the rest. */
struct table_rows {
	const struct table *table;
	struct table_rows *parent, *nested, *details;

	struct map by_key;
	struct map by_parent; /* the first row of each */
	uint32_t second;
	uint64_t *sent; /* the keys of the rows of this second */
	size_t sent_count, sent_capacity;
	union field sums[COLUMNS_MAX]; /* of the summed columns, as each row was last sent */
};

void table_rows_destroy(struct table_rows *rows);

/* A writer starts a second. What was shown for the last time goes, and momentary columns go back to 0. */
void table_rows_begin(struct table_rows *rows, const void *writer);

/* Adds or replaces a row. -ENOSPC beyond the table's bound. */
int table_rows_put(struct table_rows *rows, const void *writer, const union field *row);

/* Removes the row with this key, and its details. One that was sent in this second stays until its end. */
void table_rows_remove(struct table_rows *rows, const union field *key);
void table_rows_remove_writer(struct table_rows *rows, const void *writer);

/* The row as it is in this second, with what it gathers from its nested rows. */
void table_rows_read(const struct table_rows *rows, const struct held_row *held, union field *ret);

/* The first row of a child table that belongs to this row of its parent, or NULL. Nested rows are in order.
 */
const struct held_row *table_rows_first_child(const struct table_rows *children, const union field *parent);

/* Walks, from a zeroed cursor, the rows that were sent in this second or that have nested rows. */
struct active_cursor {
	size_t sent, nested;
};
const struct held_row *table_rows_next_active(const struct table_rows *rows, struct active_cursor *cursor);
