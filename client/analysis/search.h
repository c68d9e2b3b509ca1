/* Runs one rule that has a cause over the window of an inquiry, and finds when each finding began and ended.
 */
#pragma once

#include "analysis/signals.h"

/* `parts` is from signals_find_parts(). Sets `measured` if the rule had data. Returns the session's error. */
int search_run(struct inquiry *inquiry, const struct rule *rule, struct slices parts, struct findings *ret);
