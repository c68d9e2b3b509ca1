/* A trace in Chrome's JSON format, which Perfetto opens. docs/recordings.md says what goes where. */
#pragma once

#include "base/series.h"
#include "base/units.h"

/* Times in the file count from `origin`: microseconds since 1970 would leave a double no room for fractions.
 */
struct timeline {
	FILE *out;
	int64_t origin; /* Unix seconds. */
	size_t written;
};

/* Perfetto groups tracks by process, so each group poses as one. */
enum timeline_group {
	TIMELINE_CPUS = 1,
	TIMELINE_GPUS,
	TIMELINE_FIRST_SOURCE,
};

void timeline_begin(struct timeline *timeline);
/* Adds the origin to `about`, and writes that as the file's metadata. */
void timeline_end(struct timeline *timeline, struct json_object *about);

/* Starts an event, which the caller goes on with members that begin with a comma, and closes with '}'. */
void timeline_open(struct timeline *timeline, char phase, const char *name, int group, int track, int64_t ns);
/* `track` 0 names the group itself. */
void timeline_name(struct timeline *timeline, int group, int track, const char *name);
void timeline_write_string(struct timeline *timeline, const char *text);
void timeline_write_microseconds(struct timeline *timeline, const char *key, int64_t ns);

struct timeline_counters;

/* Borrows `describe`, which says in which source's group each metric belongs. */
struct timeline_counters *timeline_counters_new(struct timeline *timeline, struct json_object *describe);
void timeline_counters_free(struct timeline_counters *counters);
DEFINE_CLEANUP(struct timeline_counters *, timeline_counters_free)
/* Adds the steps of a history that no earlier one had. */
void timeline_counters_add(struct timeline_counters *counters, struct json_object *history);
/* Marks the end of each track's last value, and returns the number of tracks. */
size_t timeline_counters_finish(struct timeline_counters *counters);

struct timeline_slices;

struct timeline_tally {
	size_t switches, wakeups, gpu_switches, losses, throttlings;
	double first_time; /* Of the first event, in Unix seconds. */
};

struct timeline_slices *timeline_slices_new(struct timeline *timeline);
void timeline_slices_free(struct timeline_slices *slices);
DEFINE_CLEANUP(struct timeline_slices *, timeline_slices_free)
/* Takes the pages of the method `events`, in order. */
void timeline_slices_add(struct timeline_slices *slices, struct json_object *page);
/* Ends the slices that are still open. */
struct timeline_tally timeline_slices_finish(struct timeline_slices *slices);
