/* The policy for the rows of tables. Every row passes here before it is filtered, sorted or served. */
#pragma once

#include "server/access/policy.h"

enum row_verdict {
	ROW_HIDDEN,
	ROW_GLIMPSED, /* only what ps shows is left, and its nested rows are hidden */
	ROW_MASKED,   /* the columns of its second owner have been made unknown */
	ROW_WHOLE,
};

/* Unless the row is hidden, it is changed into what the caller may see, with the pids that the caller knows.
 */
enum row_verdict policy_row(const struct caller *caller, const struct table *table, union field *row);

/* Whether the caller may see the sensitive columns of a step, of which `seconds` were measured. */
bool policy_step_reveals(const struct caller *caller, enum level level, uint32_t seconds);

/* For a row of history: gives an ordinary user its `coarse` columns in place of the sensitive ones. */
void policy_coarsen_row(const struct caller *caller, const struct table *table, union field *row);

/* Rounds a row's sensitive columns for the caller, or unless their step is `revealed` makes them unknown. */
void policy_blur_row(const struct caller *caller, const struct table *table, bool revealed, union field *row);
