/* Workloads for Prometheus: at most a given number of them, and one series for all others. */
#pragma once

#include "session/session.h"

#define WORKLOADS_EXPORTED_DEFAULT 40

/*
 * The answer of `workloads` for the last whole window before `now`, or else for the latest second. NULL if
 * there is none: a daemon without workloads is still up.
 */
struct json_object *workloads_fetch(struct session *session, long count, double window, double now);

/* The answer's rows as a list of `labels` and `row`. No two have the same labels. */
struct json_object *workloads_label(struct json_object *answer);
