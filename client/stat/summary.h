/* Builds stat's report, which is the JSON that hwmonctl-stat(1) describes. */
#pragma once

#include "analysis/span.h"
#include "stat/job.h"

/*
 * Each appends to `shared`. A span is the whole steps inside the time asked about. Sensitive metrics have one
 * of their own, since their step can be longer.
 */
void summary_add_normal(struct json_object *summary, struct span span);
void summary_add_sensitive(struct json_object *summary, struct span span);
/* The patterns that those two and the analysis read, as the parameter `metrics`. */
struct json_object *summary_metrics(bool sensitive);

void summary_add_job(struct json_object *summary, const struct job *job, char **argv);
/* After the job, if there is one. */
void summary_add_findings(struct json_object *summary, struct span normal, struct span sensitive);

PRINTF_LIKE(3, 4) void summary_say(struct json_object *summary, const char *list, const char *format, ...);
void summary_print(FILE *out, struct json_object *summary);
/* The figures as one table. The notes go to standard error. */
void summary_print_csv(FILE *out, struct json_object *summary);
