/*
 * Says on standard error why an answer is empty or short. These ask the session, so its last text does not
 * survive. `patterns` is a list, or NULL for all metrics.
 */
#pragma once

#include "session/window.h"

/* Returns 0, or EXIT_USAGE after a message if a pattern names no metric at all. */
int explain_unknown_names(struct session *session, struct json_object *patterns);

/*
 * Explains each pattern that has no value in `answer`, the text of a snapshot, sample, history or
 * description, which the caller owns. Returns as explain_unknown_names() does.
 */
int explain_patterns(struct session *session, struct json_object *patterns, const char *answer);

/* The same before there is an answer, by the present series. Returns 0 or an exit status. */
int explain_patterns_now(struct session *session, struct json_object *patterns);

/* Prints `lead`, which says what is missing, and the state of the source that it would come from. */
void explain_by_source(struct session *session, const char *lead, const char *name);

/* For a window of which nothing came back. */
void explain_no_history(struct session *session, double since, double until);
/* Says so if the window starts before what is kept. Returns false if it also ends before that. */
bool explain_reach(struct session *session, struct window window);

/* For a list of tasks without a row. `pid` is the one asked for, or 0. `past` is for a time that has gone. */
void explain_no_tasks(struct session *session, long pid, bool past);
void explain_no_process(struct session *session, long pid);
