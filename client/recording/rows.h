/* A recording's rows, for common/query/. */
#pragma once

#include "common/query/request.h"
#include "recording/recording.h"

/* Answers the table's method. Returns 0 or request_fail(). */
int recorded_rows_answer(struct request *request, struct recording *recording, const struct table *table);
