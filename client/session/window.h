/* A stretch of the past, and ways to read all of it however long it is. */
#pragma once

#include "base/series.h"
#include "session/session.h"

struct window {
	double since, until;
};

/*
 * From the values of --since and --until, either of which may be NULL. Without --since it is `length` seconds
 * long, or starts with the recording. Exits with EXIT_USAGE if the times are wrong.
 */
struct window window_parse(const struct session *session, const char *since, const char *until,
                           double length);

struct json_object *window_add_to(struct json_object *params, struct window window);

/* Steps `first` and later of `history` are new. Returns 0, or a positive exit status that ends the walk. */
typedef int window_history_visitor(void *context, struct json_object *history, const struct series_axis *axis,
                                   size_t first);
typedef int window_events_visitor(void *context, struct json_object *page);

/*
 * These fetch the window in pieces of a bounded size, in order of time. They return 0, an exit status (the
 * visitor's, or after a message), or the session's negative error. `params` has history's other parameters,
 * and is changed. Without a `step` there, each part of the window comes in the finest step that is kept for
 * it.
 */
int window_walk_history(struct session *session, struct window window, struct json_object *params,
                        window_history_visitor *visit, void *context);

/*
 * The steps that a history of the window would have: none, or up to ten million. `step` may be NAN. It tells
 * the user about parts that are kept only in longer steps. Returns 0 or an exit status.
 */
int window_find_steps(struct session *session, struct window window, double step, struct series_axis *ret);
/* Walks exactly those steps, in one piece if they fit. */
int window_walk_steps(struct session *session, const struct series_axis *steps, struct json_object *params,
                      window_history_visitor *visit, void *context);

int window_walk_events(struct session *session, struct window window, window_events_visitor *visit,
                       void *context);

/* Waits, for a few seconds at most, until the daemon has sampled up to `time`. */
void window_await(struct session *session, double time);
