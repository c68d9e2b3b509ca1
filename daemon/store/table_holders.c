#include "store/table_holders.h"

#include "base/array.h"
#include "store/table_sums.h"

#include <hwmond/cleanup.h>
#include <sys/param.h>

#define SEARCHED_PER_SECOND 500 /* rows, on average */
#define LEADERS_PER_OWNER 12    /* they are in every bucket, however idle the machine is */
#define SHRUNK_SHARE 0.75

static float enter(struct table_holders *holders, const struct table_rows *rows, const struct held_row *held)
{
	union field row[COLUMNS_MAX];
	struct contender scored;

	row_unpack(rows->table, table_all_columns(rows->table), held->packed, held->size, row);
	scored = ranking_score(rows->table, row);
	if (scored.scores[RANKING_HELD] > 0 &&
	    ARRAY_RESERVE(holders->leaders, holders->capacity, holders->count + 1) == 0)
		holders->leaders[holders->count++] =
			(struct contender){ (void *)held, row_key(rows->table, row, rows->table->key_count),
			                    table_sums_owner(rows->table, row),
			                    .scores[RANKING_HELD] = scored.scores[RANKING_HELD] };
	return scored.scores[RANKING_HELD];
}

/* The leaders compete with the rows that changed, which saves reading the others. Returns whether any did. */
static bool enter_changed(struct table_holders *holders, const struct table_rows *rows)
{
	size_t count = holders->count;
	bool changed = rows->sent_count > 0;
	const struct held_row *held;

	holders->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct contender leader = holders->leaders[i];

		held = leader.item = map_get(&rows->by_key, leader.key);
		if (!held)
			holders->in_doubt = true;
		else if (held->second != rows->second)
			holders->leaders[holders->count++] = leader;
		else
			holders->in_doubt |=
				enter(holders, rows, held) < SHRUNK_SHARE * leader.scores[RANKING_HELD];
	}
	count = holders->count;
	for (size_t i = 0; i < rows->sent_count; i++) {
		size_t leader = 0;

		while (leader < count && holders->leaders[leader].key != rows->sent[i])
			leader++;
		if (leader == count && (held = map_get(&rows->by_key, rows->sent[i])))
			enter(holders, rows, held);
	}
	return changed;
}

static bool ranks_by_holdings(const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].ranking == RANKING_HELD)
			return table->lifetime == ROWS_UNTIL_GONE;
	return false;
}

void table_holders_update(struct table_holders *holders, const struct table_rows *rows)
{
	const struct table *table = rows->table;
	const struct held_row *held;
	bool changed;
	int ranked;

	if (!ranks_by_holdings(table))
		return;
	changed = enter_changed(holders, rows);
	/* Leaders can also shrink by small steps. */
	holders->in_doubt |= ++holders->seconds % 60 == 0;
	if (holders->in_doubt && holders->seconds > rows->by_key.count / SEARCHED_PER_SECOND) {
		holders->count = holders->seconds = 0;
		holders->in_doubt = false;
		for (size_t cursor = 0; (held = map_next(&rows->by_key, &cursor));)
			enter(holders, rows, held);
	} else if (!changed) {
		return;
	}
	ranked = ranking_order(holders->leaders, holders->count,
	                       MIN(table->kept_per_owner, LEADERS_PER_OWNER));
	holders->count = MIN((size_t)MAX(ranked, 0), table->kept);
	if (holders->capacity > 4 * table->kept) {
		struct contender *fewer = reallocarray(holders->leaders, table->kept, sizeof(*fewer));

		if (fewer) {
			holders->leaders = fewer;
			holders->capacity = table->kept;
		}
	}
}
