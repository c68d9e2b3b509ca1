#include "store/table_rows.h"

#include "base/array.h"

#include <math.h>
#include <string.h>

static void unpack(const struct table_rows *rows, const struct held_row *held, uint64_t columns,
                   union field *ret)
{
	row_unpack(rows->table, columns, held->packed, held->size, ret);
}

static void unpack_key(const struct table_rows *rows, const struct held_row *held, union field *ret)
{
	unpack(rows, held, COLUMN_BIT(rows->table->key_count) - 1, ret);
}

static uint64_t key_of(const struct table_rows *rows, const union field *row)
{
	return row_key(rows->table, row, rows->table->key_count);
}

static bool starts_with(const struct table_rows *rows, const struct held_row *held, const union field *key,
                        size_t count)
{
	union field own[COLUMNS_MAX];

	unpack_key(rows, held, own);
	return row_keys_are_equal(rows->table, own, key, count);
}

static struct held_row *find(const struct table_rows *rows, const union field *key)
{
	struct held_row *held = map_get(&rows->by_key, key_of(rows, key));

	return held && starts_with(rows, held, key, rows->table->key_count) ? held : NULL;
}

const struct held_row *table_rows_find(const struct table_rows *rows, const union field *key)
{
	return find(rows, key);
}

static void count_row(struct table_rows *rows, const union field *row, int sign)
{
	row_add_to_sums(rows->table, row, sign, rows->sums);
	if (rows->observer.see)
		rows->observer.see(rows->observer.user, row, sign);
}

const struct held_row *table_rows_first_child(const struct table_rows *children, const union field *parent)
{
	const struct held_row *first =
		children && children->by_parent.count > 0
			? map_get(&children->by_parent, key_of(children->parent, parent))
			: NULL;

	return first && starts_with(children, first, parent, children->parent->table->key_count) ? first
	                                                                                         : NULL;
}

static bool comes_before(const struct table_rows *rows, const struct held_row *held, const union field *row)
{
	union field own[COLUMNS_MAX];
	int order = 0;

	unpack_key(rows, held, own);
	for (size_t i = 0; order == 0 && i < rows->table->key_count; i++)
		order = field_compare(&rows->table->columns[i], own[i], row[i]);
	return order < 0;
}

static int link_child(struct table_rows *rows, struct held_row *held, const union field *row)
{
	uint64_t parent_key = key_of(rows->parent, row);

	held->next = map_get(&rows->by_parent, parent_key);
	if (held->next && !starts_with(rows, held->next, row, rows->parent->table->key_count))
		return -ENOSPC;
	while (rows == rows->parent->nested && held->next && comes_before(rows, held->next, row)) {
		held->previous = held->next;
		held->next = held->next->next;
	}
	if (held->previous)
		held->previous->next = held;
	else if (map_put(&rows->by_parent, parent_key, held) < 0)
		return -ENOMEM;
	if (held->next)
		held->next->previous = held;
	return 0;
}

/* Frees a row that is out of `by_key`. */
static void release(struct table_rows *rows, struct held_row *held)
{
	union field row[COLUMNS_MAX];

	unpack(rows, held, table_all_columns(rows->table), row);
	count_row(rows, row, -1);
	if (held->next)
		held->next->previous = held->previous;
	if (held->previous) {
		held->previous->next = held->next;
	} else if (rows->parent) {
		/* After a removal there is room, so this cannot fail. */
		map_remove(&rows->by_parent, key_of(rows->parent, row));
		if (held->next)
			map_put(&rows->by_parent, key_of(rows->parent, row), held->next);
	}
	free(held);
}

static void drop_alone(struct table_rows *rows, const struct held_row *held)
{
	union field key[COLUMNS_MAX];

	unpack_key(rows, held, key);
	release(rows, map_remove(&rows->by_key, key_of(rows, key)));
}

static void drop(struct table_rows *rows, const struct held_row *held)
{
	const struct held_row *child;
	union field key[COLUMNS_MAX];

	unpack_key(rows, held, key);
	while ((child = table_rows_first_child(rows->details, key)))
		drop_alone(rows->details, child);
	drop_alone(rows, held);
}

void table_rows_destroy(struct table_rows *rows)
{
	const struct held_row *held;
	union field row[COLUMNS_MAX];

	for (size_t cursor = 0; rows->observer.see && (held = map_next(&rows->by_key, &cursor));) {
		unpack(rows, held, table_all_columns(rows->table), row);
		count_row(rows, row, -1);
	}
	map_clear(&rows->by_key, free);
	map_clear(&rows->by_parent, NULL);
	free(rows->sent);
	*rows = (struct table_rows){ rows->table,   rows->parent,   rows->nested,
		                     rows->details, rows->named_in, rows->observer };
}

void table_rows_remove_writer(struct table_rows *rows, const void *writer)
{
	size_t kept = 0;

	if (rows->table->lifetime == ROWS_UNTIL_GONE) {
		table_rows_destroy(rows);
		return;
	}
	for (size_t i = 0; i < rows->sent_count; i++) {
		const struct held_row *held = map_get(&rows->by_key, rows->sent[i]);

		if (held && held->writer == writer)
			drop(rows, held);
		else if (held)
			rows->sent[kept++] = rows->sent[i];
	}
	rows->sent_count = kept;
}

void table_rows_begin(struct table_rows *rows, const void *writer)
{
	if (rows->table->lifetime != ROWS_UNTIL_GONE) {
		table_rows_remove_writer(rows, writer);
		return;
	}
	for (size_t i = 0; i < rows->sent_count; i++) {
		const struct held_row *held = map_get(&rows->by_key, rows->sent[i]);

		if (held && held->gone)
			drop(rows, held);
	}
	rows->sent_count = 0;
	rows->second++;
}

/* Puts `held` where `old` is, among the rows of the same parent. */
static int take_place(struct table_rows *rows, struct held_row *held, struct held_row *old,
                      const union field *row)
{
	if (!rows->parent)
		return 0;
	if (!old)
		return link_child(rows, held, row);
	held->previous = old;
	held->next = old->next;
	if (old->next)
		old->next->previous = held;
	old->next = held;
	return 0;
}

int table_rows_put(struct table_rows *rows, const void *writer, const union field *row)
{
	const struct table *table = rows->table;
	unsigned char packed[ROW_PACKED_MAX];
	size_t size = row_pack(table, table_all_columns(table), row, packed);
	uint64_t key = key_of(rows, row);
	struct held_row *old = map_get(&rows->by_key, key), *held;
	bool sent_before = old && old->second == rows->second;
	int r;

	if ((old ? !starts_with(rows, old, row, table->key_count) : rows->by_key.count >= table->rows_max) ||
	    (!sent_before && rows->sent_count >= table->rows_max))
		return -ENOSPC;
	held = malloc(sizeof(*held) + size);
	if (!held || ARRAY_RESERVE(rows->sent, rows->sent_capacity, rows->sent_count + 1) < 0 ||
	    map_put(&rows->by_key, key, held) < 0) {
		free(held);
		return -ENOMEM;
	}
	*held = (struct held_row){ .writer = writer, .second = rows->second, .size = size };
	memcpy(held->packed, packed, size);
	r = take_place(rows, held, old, row);
	if (r < 0) {
		free(map_remove(&rows->by_key, key));
		return r;
	}
	count_row(rows, row, 1);
	if (!sent_before)
		rows->sent[rows->sent_count++] = key;
	if (old)
		release(rows, old);
	return 0;
}

void table_rows_remove(struct table_rows *rows, const union field *key)
{
	struct held_row *held = find(rows, key);

	if (held && held->second == rows->second)
		held->gone = true;
	else if (held)
		drop(rows, held);
}

static void gather(const struct table_rows *rows, const union field *nested, union field *row)
{
	for (size_t i = 0; i < rows->table->column_count; i++) {
		const struct column *column = &rows->table->columns[i];

		for (uint64_t rest = column->gathers; rest; rest &= rest - 1)
			row[i].number = number_merge(column->gathered_by, row[i].number,
			                             nested[__builtin_ctzll(rest)].number);
	}
}

void table_rows_put_names(const struct table_rows *rows, union field *row)
{
	const struct table_rows *names = rows->named_in;
	union field named[COLUMNS_MAX];

	for (size_t i = 1; names && i < rows->table->column_count; i++) {
		const struct held_row *held =
			rows->table->columns[i].named_in ? find(names, &row[i - 1]) : NULL;

		if (!held)
			continue;
		unpack(names, held, COLUMN_BIT(names->table->title - names->table->columns + 1) - 1, named);
		row[i] = table_field(names->table, named, names->table->title);
	}
}

void table_rows_read(const struct table_rows *rows, const struct held_row *held, union field *ret)
{
	const struct table *table = rows->table;
	union field nested[COLUMNS_MAX];

	unpack(rows, held, table_all_columns(table), ret);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->gathers)
			ret[i].number = NAN;
		else if (column->momentary && held->second != rows->second)
			ret[i] = column->type == COLUMN_TEXT ? (union field){ .text = "" }
			                                     : (union field){ 0 };
	}
	for (const struct held_row *child = table_rows_first_child(rows->nested, ret); child;
	     child = child->next) {
		unpack(rows->nested, child, table_all_columns(rows->nested->table), nested);
		gather(rows, nested, ret);
	}
	table_rows_put_names(rows, ret);
}

const struct held_row *table_rows_next_active(const struct table_rows *rows, struct active_cursor *cursor)
{
	const struct held_row *held;
	union field key[COLUMNS_MAX];

	while (cursor->sent < rows->sent_count)
		if ((held = map_get(&rows->by_key, rows->sent[cursor->sent++])))
			return held;
	/* A process can keep a GPU busy without running itself. */
	while (rows->nested && (held = map_next(&rows->nested->by_parent, &cursor->nested))) {
		unpack_key(rows->nested, held, key);
		held = find(rows, key);
		if (held && held->second != rows->second)
			return held;
	}
	return NULL;
}
