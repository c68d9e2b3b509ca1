/* What a table's history keeps of one step: the busiest few rows of each owner, and the sums of all. */
#pragma once

#include "model/row.h"

/* History files hold these bytes as they are. */
struct bucket_counts {
	uint32_t seconds;    /* that were measured */
	uint32_t population; /* all rows, kept or not */
	uint32_t rows;
};

struct table_bucket {
	int64_t number;
	struct bucket_counts counts;
	uint32_t size;
	unsigned char packed[]; /* a double for each summed column, then the kept columns of each row */
};

/* Starts one without rows. NULL for lack of memory. */
struct table_bucket *table_bucket_new(const struct table *table, int64_t number, struct bucket_counts counts,
                                      const union field *sums);

/* Returns the longer bucket. For lack of memory it frees the old one and returns NULL, which it accepts too.
 */
struct table_bucket *table_bucket_add(struct table_bucket *bucket, const struct table *table,
                                      const union field *row);

struct bucket_walk {
	const struct table *table;
	uint64_t columns;
	const unsigned char *at, *end;
};

/* Reads the sums from packed bytes, in which each row has `columns`. False if they are too few. */
bool bucket_walk_open(const struct table *table, uint64_t columns, const unsigned char *packed, size_t size,
                      struct bucket_walk *ret, union field *ret_sums);

/* False after the last row, or at bytes that are none: then `at` is not `end`. */
bool bucket_walk_next(struct bucket_walk *walk, union field *ret);

static inline struct bucket_walk table_bucket_walk(const struct table_bucket *bucket,
                                                   const struct table *table, union field *ret_sums)
{
	struct bucket_walk walk;

	bucket_walk_open(table, table_kept_columns(table), bucket->packed, bucket->size, &walk, ret_sums);
	return walk;
}
