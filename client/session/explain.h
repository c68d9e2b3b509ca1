/* Says on standard error why an answer is empty. These ask the session, so its last text does not survive. */
#pragma once

#include "session/session.h"

/*
 * Explains each of the `patterns` (a list; NULL stands for all metrics) that has nothing in `answer`, the
 * text of a snapshot, sample, history or description, which the caller owns. Returns 0, or EXIT_USAGE if a
 * pattern names no metric at all.
 */
int explain_patterns(struct session *session, struct json_object *patterns, const char *answer);

/* The same before there is an answer, by the present series. Returns 0 or an exit status. */
int explain_patterns_now(struct session *session, struct json_object *patterns);

void explain_no_history(struct session *session, double since, double until);
void explain_no_process(struct session *session, long pid);
