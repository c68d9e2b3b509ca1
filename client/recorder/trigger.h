/* The conditions of `hwmonctl record --when`. docs/recordings.md has the grammar. */
#pragma once

#include "base/field.h"
#include "base/when.h"

struct trigger;

/* Returns 0 or -EINVAL. */
int trigger_parse(const char *text, struct trigger **ret, struct parse_error *error);
void trigger_free(struct trigger *trigger);
DEFINE_CLEANUP(struct trigger *, trigger_free)

/* Refuses metrics and labels that `describe` does not have, since those would never fire. */
int trigger_check(const struct trigger *trigger, struct json_object *describe, struct parse_error *error);

/* Adds the metrics that it looks at to `params`, and returns that. */
struct json_object *trigger_add_metrics(const struct trigger *trigger, struct json_object *params);

/* The metric of the first comparison that no series of `sample` matches, or NULL. */
const char *trigger_unmatched(const struct trigger *trigger, struct json_object *sample);

/* Takes the samples in order. Returns NULL, or, when it fires, the value that made it. */
const char *trigger_feed(struct trigger *trigger, struct json_object *sample);
