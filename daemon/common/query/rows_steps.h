/* A window of a table, answered step by step. */
#pragma once

#include "common/query/rows.h"

/* Hands over the steps of the listing's window. Returns 0, or fails the request. */
typedef int rows_lister(void *user, struct row_listing *listing);

/* Each step starts from a copy of `blank`. Writes the result's members, or fails the request. */
int rows_write_steps(const struct row_listing *blank, rows_lister *list, void *user);
