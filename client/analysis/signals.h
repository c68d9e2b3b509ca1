/* Reads a rule's signals over the window of an inquiry, each part of it in the finest step that is kept. */
#pragma once

#include "analysis/episodes.h"
#include "analysis/rule.h"

struct slices {
	struct slice *list; /* the caller frees it */
	size_t count;
};

/* One slice, without heat, for each part of the window that is kept in one step. None if nothing is. */
int signals_find_parts(struct inquiry *inquiry, struct slices *ret);

int signals_read(struct inquiry *inquiry, const struct rule *rule, struct slices parts, struct slices *ret);

/* Adds the patterns of the rule's signals to the parameter `metrics`. Returns NULL if both are empty. */
struct json_object *signals_add_patterns(const struct rule *rule, struct json_object *params);

/* How many columns of these patterns come to about `points` values. */
int signals_count_columns(struct session *session, struct json_object *params, double points, double *ret);
