/* Answers a table's method from the results of that method that a recording holds. */
#pragma once

#include "common/json/scan.h"
#include "common/query/request.h"
#include "common/table.h"

/*
 * Gives the recorded result that is in force at that time, as checked JSON, or false if there is none.
 * `table` is the one that was asked for, or its details. The text must last until the next call, or the
 * answer's end.
 */
typedef bool recorded_rows_finder(void *user, const struct table *table, int64_t time_ms,
                                  struct span *ret_result);

/* Checks the parameters, and writes the result's members or fails the request. */
int rows_answer_recorded(struct request *request, const struct table *table, recorded_rows_finder *find,
                         void *user);
