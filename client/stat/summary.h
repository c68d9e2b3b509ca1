/* Builds stat's report, which is the JSON that hwmonctl-stat(1) describes. */
#pragma once

#include "analysis/span.h"
#include "job/figures.h"
#include "session/window.h"

/* The whole steps inside the time asked about. Sensitive metrics have their own, which can be longer. */
struct spans {
	struct span normal, sensitive;
};

/* Adds the lists that every report has, where they are missing. */
struct json_object *summary_begin(struct json_object *summary, struct window window);
struct window summary_window(struct json_object *summary);

/* The job that a recording was made for, or else its whole time. */
struct json_object *summary_of_recording(struct session *session);

/*
 * A workload's part of the window, from history. Returns 0; -ESRCH with the reason in the notes of *ret; or
 * the session's error.
 */
int summary_of_workload(struct session *session, const char *name, struct window window,
                        struct json_object **ret);

/* A glob that matches just this name. The caller frees it. */
char *summary_exact_glob(const char *name);

/* Adds the machine's figures, the job's share of them, and the findings. Returns 0 or the session's error. */
int summary_complete(struct session *session, struct json_object *summary);

/* The parts of summary_complete(). The first gives the patterns that they read, as the parameter `metrics`.
 */
struct json_object *summary_metrics(bool sensitive);
void summary_add_normal(struct json_object *summary, struct span span);
void summary_add_sensitive(struct json_object *summary, struct span span);
void summary_add_topology(struct json_object *summary, struct json_object *topology, struct span span);
void summary_add_shares(struct session *session, struct json_object *summary, struct spans spans);
/* `session` is NULL if it has failed. */
void summary_add_findings(struct session *session, struct json_object *summary, struct spans spans);

/* For ranks from several hosts: adds the cause that names the slowest, if there is one. */
void summary_add_imbalance(struct json_object *summary);
