/* A table's bucket while it is open: each active row's values so far, and the sums of all rows. */
#pragma once

#include "base/map.h"
#include "store/table_bucket.h"

/* Rows that one open bucket follows. Beyond that the least busy go, but each owner keeps its busiest. */
#define FOLLOWED_MAX 8192

/* The time that rows are of. The two differ where a worker was late. */
struct row_span {
	uint32_t seconds; /* by the schedule */
	double elapsed;   /* as measured */
};

/* A zeroed one is empty. Means are multiplied by the time that elapsed. */
struct table_sums {
	struct map rows;
	union field totals[COLUMNS_MAX];
	struct row_span span;
	uint32_t population; /* of the last second; 0 for a table whose rows do not last */
	uint32_t evicted;
};

void table_sums_clear(struct table_sums *sums);

/* A number for whoever's share of the history the row counts towards. */
uint64_t table_sums_owner(const struct table *table, const union field *row);

/* Merges the row with what it had before. It does not count towards the totals. */
void table_sums_add_row(struct table_sums *sums, const struct table *table, const union field *row);
void table_sums_add_totals(struct table_sums *sums, const struct table *table, const union field *totals);

/* The rows, one by one, for changing their numbers. The cursor starts at 0. */
union field *table_sums_next(struct table_sums *sums, size_t *cursor, uint64_t *ret_key);

/* Gives all rows of a log this time. */
void table_sums_stamp(struct table_sums *sums, const struct table *table, double time);

/* Adds all of `later`, and leaves it empty. */
void table_sums_take(struct table_sums *sums, const struct table *table, struct table_sums *later);

/* NULL if there is nothing to keep, or no memory. */
struct table_bucket *table_sums_make_bucket(const struct table_sums *sums, const struct table *table,
                                            int64_t number);
