/* Writes a recording of what a session serves. Functions return 0, or an exit status after a message. */
#pragma once

#include "base/child.h"
#include "session/window.h"

struct recorder_options {
	const char *path;
	bool force, quiet, threads, events;
	long tasks;                   /* How many of the busiest to keep with each sample. */
	struct json_object *patterns; /* NULL for all metrics. */
};

struct recorder;

/* Creates the file, so that a wrong path shows before any waiting. Borrows `session` and `options`. */
int recorder_new(struct session *session, const struct recorder_options *options, struct recorder **ret);
/* Removes the file if it holds no sample. */
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free)

/* Writes the header, with the members of `header`, which it consumes, and what describes the machine. */
int recorder_begin(struct recorder *recorder, struct json_object *header);

/* Saves history at `step`, or at the finest if that is NAN. Stops early once `interrupt` has ended. */
int recorder_add_past(struct recorder *recorder, struct window window, double step, struct child *interrupt);
/* Saves a sample that a subscription delivered, with the tasks and the status of the moment. */
int recorder_add_sample(struct recorder *recorder, struct json_object *sample);

/* Saves what job/job.h reports. It replaces any earlier one. Takes NULL. */
int recorder_add_job(struct recorder *recorder, struct json_object *job);

/* Adds the events, if they are wanted, and the job, if there is one. Then it marks the end and says what was
 * saved. */
int recorder_finish(struct recorder *recorder, struct json_object *job);
