/* A recording, checked and held in memory. docs/recordings.md has the format. Times are Unix milliseconds. */
#pragma once

#include <hwmond/cleanup.h>
#include <stdint.h>

#include "base/when.h"
#include "common/json/scan.h"

#define RECORDING_FORMAT "hwmond-recording"
#define RECORDING_VERSION 1
#define RECORDING_MEMORY_MAX (UINT64_C(1) << 30)
#define RECORDING_SERIES_MAX 100000
#define RECORDING_REASONS_MAX 64

/* How steps combine, from the `kind` in describe. */
enum merging {
	MERGING_MEAN, /* For a ratio too, whose numerators and denominators are not recorded. */
	MERGING_RATE,
	MERGING_PEAK,
	MERGING_QUANTILE, /* The largest, which bounds the quantile of the merged histograms. */
};

struct frame {
	int64_t end_ms, interval_ms;
	double seq;
};

struct point {
	int64_t end_ms;
	double value; /* NAN if unknown. */
	uint32_t interval_ms;
	float coverage;
	/* It appears in this frame and the next `repeats`: a 10 s mean does in ten 1 s samples. */
	uint32_t frame;
	uint16_t repeats;
	uint8_t reason; /* An index into recording.reasons. */
	bool estimate;
};

struct extremes {
	double min, max;
};

struct recorded_series {
	struct recorded_series *next;
	const char *labels; /* JSON members, each followed by a comma. */
	struct point *points;
	struct extremes *extremes; /* Beside the points, or NULL if each is its own minimum and maximum. */
	size_t count, capacity;
	char key[]; /* The metric's name, a newline and the labels. */
};

struct recorded_metric {
	struct recorded_metric *next;
	struct recorded_series *first, *last;
	enum merging merging;
	char name[]; /* As between the quotes in JSON. */
};

/* Results that are kept as text, in order of time. */
struct notes {
	struct note {
		int64_t time_ms;
		char *json;
	} * items;
	size_t count, capacity;
};

struct recording {
	bool simulated;
	struct notes hello, describe, topology, status, tasks, threads, events;
	struct frame *frames; /* At least one. */
	size_t frame_count, frame_capacity;
	struct recorded_metric *first_metric, *last_metric;
	char *reasons[RECORDING_REASONS_MAX]; /* As between the quotes in JSON. The first is "absent". */

	size_t skipped_samples;     /* Those that were not later than the one before. */
	struct parse_error warning; /* Why only a part was read; empty for a whole file. */

	struct lh_table *metric_index, *series_index;
	uint64_t memory;
};

/* Returns 0, or a negative errno with a message that continues "FILE ...". */
int recording_load(int fd, struct recording **ret, struct parse_error *error);
void recording_free(struct recording *recording);
DEFINE_CLEANUP(struct recording *, recording_free)

/* For the loader. They take checked JSON objects, and return 0, -EBADMSG, or -ENOBUFS for too many series. */
struct recording *recording_new(void);
int recording_add_sample(struct recording *recording, struct span sample);
int recording_add_note(struct recording *recording, struct notes *notes, struct span json);

/* The first frame or point that ends after `time_ms`, or the count. */
size_t recording_frame_after(const struct recording *recording, int64_t time_ms);
size_t recording_point_after(const struct recorded_series *series, int64_t time_ms);
/* The last note up to `time_ms`, or else the first; NULL if there is none. */
const char *recording_note_at(const struct notes *notes, int64_t time_ms);

/* A checked JSON value as a finite number, or NAN. */
double recording_number(struct span value);
/* Seconds as milliseconds, held within the years that a recording can name. */
int64_t recording_ms(double seconds);
