/* Builds stat's report, which is the JSON that hwmonctl-stat(1) describes. */
#pragma once

#include "stat/job.h"
#include "top/timeline.h"

/* The whole steps that lie inside the time asked about. */
struct window {
	struct timeline *timeline; /* NULL if there is none */
	int64_t last;
	int count;
};

/* Each appends to `shared`. Sensitive metrics have a window of their own, since their step can be longer. */
void summary_add_normal(struct json_object *summary, struct window window, struct json_object *topology);
void summary_add_sensitive(struct json_object *summary, struct window window);
/* The patterns that those two read, as the parameter `metrics`. */
struct json_object *summary_metrics(bool sensitive);

void summary_add_job(struct json_object *summary, const struct job *job, char **argv);
/* Last: draws `findings` from the rest. */
void summary_add_findings(struct json_object *summary);

PRINTF_LIKE(3, 4) void summary_say(struct json_object *summary, const char *list, const char *format, ...);
void summary_print(FILE *out, struct json_object *summary);
