/* Building blocks of a job's report, which is the JSON that hwmonctl-stat(1) describes. */
#pragma once

#include <sched.h>

#include "base/field.h"

/* With six digits, which hide the noise of sums and floats. Creates the object, as field_set() does. */
struct json_object *figure_set(struct json_object *object, const char *key, double value);
/* These leave the member as it is if `amount` is NAN, and take a missing member for nothing. */
void figure_add(struct json_object *object, const char *key, double amount);
void figure_raise(struct json_object *object, const char *key, double amount);
/* Such as "0-3,8"; null for an empty set. */
void figure_set_cpus(struct json_object *object, const char *key, const cpu_set_t *cpus);

/* Adds a sentence to a list such as `notes`. */
PRINTF_LIKE(3, 4) void figure_say(struct json_object *object, const char *list, const char *format, ...);

/* Sorts a list of objects by one member, with unknown ones last. */
void figures_sort(struct json_object *list, const char *key, bool ascending);

struct timeline_about {
	const char *name, *title;
	const char *unit; /* as a metric's name ends */
};

enum {
	TIMELINE_CPU,
	TIMELINE_WAIT,
	TIMELINE_MEMORY,
	TIMELINE_GPU,
	JOB_TIMELINE_COUNT,
};

extern const struct timeline_about job_timelines[JOB_TIMELINE_COUNT];

/* Appends to `timelines`, unless no value is known. */
void figures_add_timeline(struct json_object *summary, const struct timeline_about *about, double start,
                          double step, const float *values, int count);
/* The first object of a list such as `timelines` or `shared` that has this `name`, or NULL. */
struct json_object *figures_find(struct json_object *list, const char *name);

static inline const char *plural(double count, const char *ending)
{
	return count == 1 ? "" : ending;
}
