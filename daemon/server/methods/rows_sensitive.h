/* For a single step that is too short for the caller's sensitive columns: a longer step stands in for them.
 */
#pragma once

#include "common/query/rows.h"
#include "server/access/row_policy.h"

/* A zeroed one stands in for nothing, and leaves the rows alone. */
struct stand_in {
	const struct table *table;
	union field *rows;
	struct map by_key;
};

#define AUTO_STAND_IN __attribute__((cleanup(stand_in_free)))
void stand_in_free(struct stand_in *stand_in);

/* Finds the step around the listing's present one, or else the one before that, and tells the listing. */
void stand_in_find(struct stand_in *stand_in, const struct caller *caller,
                   const struct table_history *history, struct row_listing *listing);

/* Replaces the row's sensitive columns. To be called before the policy sees the row. */
void stand_in_apply(const struct stand_in *stand_in, union field *row);
