/* "What held work back, and who caused it?" why, stat, top and the web page only present the answer. */
#pragma once

#include "analysis/rule.h"

/*
 * Finds the causes of lost time. The caller owns *ret, which is what `hwmonctl why --json` prints. Returns 0
 * or the session's error.
 */
int analysis_explain(struct session *session, const struct question *question, struct json_object **ret);

/* The same from the question's job alone, where there is no history to ask. */
struct json_object *analysis_explain_job(const struct question *question);

/* Remarks on the load, from series alone. Shortages come first. */
struct findings analysis_find(const struct evidence *evidence);

/* Adds the patterns of all that those remarks read of the normal span to the parameter `metrics`. */
struct json_object *analysis_add_patterns(struct json_object *params);
