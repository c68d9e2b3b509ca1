#include "server/methods/rows_latest.h"

static void write_nested(struct json_out *out, const struct table *nested, const void *first)
{
	uint64_t columns = table_all_columns(nested);
	union field row[COLUMNS_MAX];

	json_open(out, nested->name, '[');
	for (const struct held_row *held = first; held; held = held->next) {
		row_unpack(nested, columns, held->packed, held->size, row);
		json_open(out, NULL, '{');
		rows_write_fields(out, nested, row, columns);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void list_details(const struct caller *caller, const struct table_rows *details,
                         const struct held_row *first, struct row_listing *listing)
{
	union field row[COLUMNS_MAX];

	for (const struct held_row *held = first; held; held = held->next) {
		table_rows_read(details, held, row);
		if (policy_row(caller, details->table, row) != ROW_HIDDEN)
			rows_add(listing, row, table_all_columns(details->table), NULL);
	}
}

size_t rows_latest_list(const struct caller *caller, const struct stored_table *stored,
                        struct row_listing *listing)
{
	const struct table_rows *rows = &stored->rows;
	const struct table *table = rows->table;
	const struct table_rows *details = listing->question.listed != table ? rows->details : NULL;
	const struct held_row *held, *first;
	struct row_rest rest = { 0 };
	union field row[COLUMNS_MAX];
	size_t lacking = 0;

	listing->write_nested = write_nested;
	rows_begin_step(listing, (struct query_window){ stored->time_ms, 1000 }, 1);
	for (size_t cursor = 0; (held = map_next(&rows->by_key, &cursor));) {
		table_rows_read(rows, held, row);
		if (policy_row(caller, table, row) == ROW_HIDDEN) {
			row_add_to_sums(table, row, 1, rest.sums);
			rest.count++;
		} else if (details && table->lacks_details &&
		           table_field(table, row, table->lacks_details).number > 0) {
			lacking += rows_question_selects(&listing->question, row);
		} else if (details && (first = table_rows_first_child(details, row))) {
			list_details(caller, details, first, listing);
		} else {
			rows_add(listing, row, table_all_columns(table),
			         table_rows_first_child(rows->nested, row));
		}
	}
	rows_end_step(listing, &rest);
	return lacking;
}
