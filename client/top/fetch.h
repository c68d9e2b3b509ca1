/* Fills a timeline from `history`. */
#pragma once

#include "session/session.h"
#include "top/timeline.h"

/*
 * Fetches the columns from `first` to `last` of the metrics that match a list of patterns, in pieces if one
 * reply cannot hold them. Returns 0 or the session's error.
 */
int fetch_history(struct session *session, struct timeline *timeline, struct json_object *patterns,
                  int64_t first, int64_t last);
