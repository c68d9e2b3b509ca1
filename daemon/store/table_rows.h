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

/* It is told of each row that comes, with a sign of 1, and of each that goes or is replaced, with -1. */
struct row_observer {
	void (*see)(void *user, const union field *row, int sign);
	void *user;
};

/* Set the members before `by_key`, and zero the rest. */
struct table_rows {
	const struct table *table;
	struct table_rows *parent, *nested, *details;
	const struct table_rows *named_in; /* the table that its columns name */
	struct row_observer observer;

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

/* NULL if there is no row with this key. */
const struct held_row *table_rows_find(const struct table_rows *rows, const union field *key);

/* Puts in the names that another table has for what the row refers to. */
void table_rows_put_names(const struct table_rows *rows, union field *row);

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
