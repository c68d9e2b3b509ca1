/* Fills a cache from `history`. */
#pragma once

#include "analysis/span.h"
#include "session/window.h"

/* Fetches these columns of the metrics that match a list of patterns. Returns 0 or the session's error. */
int fetch_history(struct session *session, struct series_cache *cache, struct json_object *patterns,
                  int64_t first, int64_t last);

/* Adds the pattern for a pick to the parameter `metrics`. */
struct json_object *fetch_add_pick(struct json_object *params, struct pick pick);

/*
 * Fetches the steps that overlap a window into a new cache, which the caller owns. The step is the shortest
 * round one from `finest` up that gives at most `columns` columns, or the nearest that is kept.
 */
int fetch_window(struct session *session, struct json_object *patterns, struct window window, double finest,
                 double columns, struct series_cache **ret, struct span *ret_span);
