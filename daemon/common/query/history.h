#pragma once

#include "common/query/reader.h"
#include "common/query/request.h"

extern const struct param history_params[];

/* Writes the result's members and returns 0, or returns request_fail(). */
int history_answer(struct request *request, struct query_reader *reader);
