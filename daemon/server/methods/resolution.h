/* Which level of the store answers for which part of a window. Nothing here looks below the level `floor`. */
#pragma once

#include "common/query/reader.h"
#include "store/store.h"

/* The finest step that is kept for as long as the span reaches back, whether or not it was recorded then. */
struct query_axis resolution_grant(const struct store *store, enum level floor,
                                   const struct query_span *span);

/* As finest() in common/query/reader.h. `started_ms` is when this run of the daemon began. */
int64_t resolution_at(const struct store *store, enum level floor, int64_t started_ms, int64_t time_ms,
                      int64_t *ret_until_ms);
