/* A table's present rows, as one caller may see them. */
#pragma once

#include "common/query/rows.h"
#include "server/access/row_policy.h"

/* Returns the number of rows whose details were asked for, and are not being sampled. */
size_t rows_latest_list(const struct caller *caller, const struct stored_table *stored,
                        struct row_listing *listing);
