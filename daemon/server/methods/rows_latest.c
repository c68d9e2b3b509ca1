#include "server/methods/rows_latest.h"

#include "server/methods/rows_sensitive.h"

#include <string.h>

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

/* What the policy takes from the row goes to the rest. */
static enum row_verdict judge(const struct caller *caller, const struct table *table, union field *row,
                              struct row_rest *rest)
{
	union field whole[COLUMNS_MAX];
	enum row_verdict verdict;

	memcpy(whole, row, table->column_count * sizeof(*row));
	verdict = policy_row(caller, table, row);
	if (verdict != ROW_WHOLE && !caller->confined) {
		row_add_to_sums(table, whole, 1, rest->sums);
		if (verdict == ROW_HIDDEN)
			rest->count++;
		else
			row_add_to_sums(table, row, -1, rest->sums);
	}
	policy_blur_row(caller, table, true, row);
	return verdict;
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
	AUTO_STAND_IN struct stand_in stand_in = { 0 };
	const struct held_row *held;
	struct row_rest rest = { 0 };
	union field row[COLUMNS_MAX];
	size_t lacking = 0;

	listing->write_nested = write_nested;
	rows_begin_step(listing, (struct query_window){ stored->time_ms, 1000 }, 1);
	if (!policy_step_reveals(caller, LEVEL_SECONDS, 1))
		stand_in_find(&stand_in, caller, &stored->history, listing);
	for (size_t cursor = 0; (held = map_next(&rows->by_key, &cursor));) {
		const struct held_row *first_detail, *first_nested;
		enum row_verdict verdict;

		/* The key is used before the policy changes it. */
		table_rows_read(rows, held, row);
		first_detail = table_rows_first_child(details, row);
		first_nested = table_rows_first_child(rows->nested, row);
		stand_in_apply(&stand_in, row);
		verdict = judge(caller, table, row, &rest);
		if (verdict == ROW_HIDDEN)
			continue;
		if (details && table->lacks_details &&
		    table_field(table, row, table->lacks_details).number > 0)
			lacking += rows_question_selects(&listing->question, row);
		else if (details && first_detail)
			list_details(caller, details, first_detail, listing);
		else
			rows_add(listing, row, table_all_columns(table),
			         verdict == ROW_GLIMPSED ? NULL : first_nested);
	}
	rows_end_step(listing, &rest);
	return lacking;
}
