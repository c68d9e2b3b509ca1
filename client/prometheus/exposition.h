/* Turns the daemon's answers into Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/field.h"

#define RECENT_INCIDENTS_SECONDS 900

/* The results of the methods of the same names. Any may be NULL, or have any shape. */
struct exposition_input {
	struct json_object *hello, *describe, *status;
	struct json_object *snapshot; /* with totals */
	struct json_object *history;  /* if given, gauges take their last value from here */
	struct json_object *tasks, *workloads;
	struct json_object *incidents; /* of the last RECENT_INCIDENTS_SECONDS */
};

/*
 * The last value in the history of this entry, else its own. Both lists are mostly in the same order, so the
 * search goes on from `position`.
 */
double exposition_gauge(struct json_object *entry, struct json_object *pasts, size_t *position);

/* Without a snapshot, that is only `hwmond_up 0`. */
void exposition_write(FILE *out, const struct exposition_input *input);
