/* A table's history, as one caller may see it. */
#pragma once

#include "common/query/rows.h"
#include "server/access/row_policy.h"

/* Reads nothing finer than `floor`, or later than `newest_ms`. Returns 0, or fails the request. */
int rows_past_list(const struct caller *caller, const struct table_history *history, enum level floor,
                   int64_t newest_ms, struct row_listing *listing);
