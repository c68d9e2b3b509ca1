/* A trace in Chrome's JSON format, which Perfetto opens. docs/recordings.md says what goes where. */
#pragma once

#include "base/series.h"
#include "common/json/write.h"

/* Times in the file count from `origin`: microseconds since 1970 would leave a double no room for fractions.
 */
struct perfetto {
	FILE *out;
	int64_t origin; /* Unix seconds. */
	size_t written;
	struct json_out event; /* The one that is open. */
};

/* Perfetto groups tracks by process, so each group poses as one. */
enum perfetto_group {
	PERFETTO_CPUS = 1,
	PERFETTO_GPUS,
	PERFETTO_FIRST_SOURCE,
};

void perfetto_begin(struct perfetto *trace);
/* Adds the origin to `about`, and writes that as the file's metadata. */
void perfetto_end(struct perfetto *trace, struct json_object *about);

/* Starts an event, and returns where its further members go. */
struct json_out *perfetto_open(struct perfetto *trace, char phase, const char *name, int group, int track,
                               int64_t ns);
void perfetto_close(struct perfetto *trace);
/* `track` 0 names the group itself. */
void perfetto_name(struct perfetto *trace, int group, int track, const char *name);
void perfetto_write_microseconds(struct json_out *event, const char *key, int64_t ns);
/* An arrow joins the two events that have the same number. `end` is flow_out or flow_in. */
void perfetto_write_flow(struct json_out *out, const char *end, size_t flow);

struct perfetto_counters;

/* Borrows `describe`, which says in which source's group each metric belongs. */
struct perfetto_counters *perfetto_counters_new(struct perfetto *trace, struct json_object *describe);
void perfetto_counters_free(struct perfetto_counters *counters);
DEFINE_CLEANUP(struct perfetto_counters *, perfetto_counters_free)
/* Adds the steps of a history that no earlier one had. */
void perfetto_counters_add(struct perfetto_counters *counters, struct json_object *history);
/* Marks the end of each track's last value, and returns the number of tracks. */
size_t perfetto_counters_finish(struct perfetto_counters *counters);

struct perfetto_slices;

struct perfetto_tally {
	size_t switches, wakeups, gpu_switches, gpu_jobs, losses, throttlings;
	double first_time; /* Of the first event, in Unix seconds. */
};

struct perfetto_slices *perfetto_slices_new(struct perfetto *trace);
void perfetto_slices_free(struct perfetto_slices *slices);
DEFINE_CLEANUP(struct perfetto_slices *, perfetto_slices_free)
/* Takes the pages of the method `events`, in order. */
void perfetto_slices_add(struct perfetto_slices *slices, struct json_object *page);
/* Ends the slices that are still open. */
struct perfetto_tally perfetto_slices_finish(struct perfetto_slices *slices);
