/* Fills a cache from `history`. */
#pragma once

#include "analysis/series_cache.h"
#include "session/session.h"

/* Fetches these columns of the metrics that match a list of patterns. Returns 0 or the session's error. */
int fetch_history(struct session *session, struct series_cache *cache, struct json_object *patterns,
                  int64_t first, int64_t last);
