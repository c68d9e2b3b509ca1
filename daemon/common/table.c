#include "common/table.h"

#include <math.h>
#include <string.h>

static uint64_t bit_of(const struct table *table, const struct column *column)
{
	return column ? COLUMN_BIT(column - table->columns) : 0;
}

uint64_t table_kept_columns(const struct table *table)
{
	uint64_t kept = (COLUMN_BIT(table->key_count) - 1) | bit_of(table, table->owner.uid) |
	                bit_of(table, table->owner.guarded) | bit_of(table, table->second_owner.uid) |
	                bit_of(table, table->second_owner.guarded);

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].merge != MERGE_NONE)
			kept |= COLUMN_BIT(i);
	return kept;
}

uint64_t table_sensitive_columns(const struct table *table)
{
	uint64_t sensitive = 0;

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].sensitive)
			sensitive |= COLUMN_BIT(i);
	return sensitive;
}

union field field_unknown(const struct column *column)
{
	return column->type == COLUMN_TEXT ? (union field){ .text = NULL } : (union field){ NAN };
}

bool field_is_known(const struct column *column, union field field)
{
	return column->type == COLUMN_TEXT ? field.text != NULL : !isnan(field.number);
}

int field_compare(const struct column *column, union field a, union field b)
{
	if (!field_is_known(column, a) || !field_is_known(column, b))
		return field_is_known(column, a) - field_is_known(column, b);
	if (column->type == COLUMN_TEXT)
		return strcmp(a.text, b.text);
	return (a.number > b.number) - (a.number < b.number);
}

double number_merge(enum column_merge merge, double earlier, double later)
{
	if (merge == MERGE_NONE || merge == MERGE_LAST || isnan(earlier))
		return later;
	if (merge == MERGE_MIN)
		return fmin(earlier, later);
	if (merge == MERGE_MAX || isnan(later))
		return fmax(earlier, later);
	return earlier + later;
}

static void merge_owner(const struct table *table, const struct owner *owner, union field *row,
                        const union field *earlier)
{
	bool changed = owner->uid && field_compare(owner->uid, table_field(table, row, owner->uid),
	                                           table_field(table, earlier, owner->uid)) != 0;

	if (owner->guarded && (changed || table_field(table, earlier, owner->guarded).number > 0))
		row[owner->guarded - table->columns].number = 1;
	else if (changed)
		row[owner->uid - table->columns].number = NAN;
}

void row_merge(const struct table *table, union field *row, const union field *earlier)
{
	for (size_t i = table->key_count; i < table->column_count; i++)
		if (table->columns[i].type != COLUMN_TEXT)
			row[i].number =
				number_merge(table->columns[i].merge, earlier[i].number, row[i].number);
	merge_owner(table, &table->owner, row, earlier);
	merge_owner(table, &table->second_owner, row, earlier);
}

void row_scale_means(const struct table *table, union field *row, double factor)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].merge == MERGE_MEAN)
			row[i].number *= factor;
}

void row_add_to_sums(const struct table *table, const union field *row, int sign, union field *sums)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].summed && !isnan(row[i].number))
			sums[i].number += sign * row[i].number;
}
