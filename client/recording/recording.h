/* A recording, checked and indexed. docs/recordings.md has the format. Times are Unix milliseconds. */
#pragma once

#include "base/when.h"
#include "common/query/reader.h"
#include "common/table.h"
#include "recording/notes.h"
#include "recording/points.h"

#define RECORDING_FORMAT "hwmond-recording"
#define RECORDING_VERSION 1
#define RECORDING_METRICS_MAX 4096
#define RECORDING_REASONS_MAX 64
#define RECORDING_NAME_MAX 200

/* One sample, without its values. */
struct recorded_tick {
	int64_t end_ms;
	double seq;
	uint32_t interval_ms;
	uint32_t held_ms; /* The interval, or the coarser step of the history whose values it repeats. */
};

struct recorded_series {
	struct recorded_metric *metric;
	const char **names, **values; /* Of its labels. */
	size_t label_count;
	int64_t first_tick, last_tick;
	struct points points;
};

/* Names of metrics and labels are as between the quotes in JSON. */
struct recorded_metric {
	struct query_metric about;
	const char *labels[LABELS_MAX];
	struct recorded_series **series;
	size_t series_capacity;
	uint64_t caps; /* A bit for each of the recording's that affects it. */
	int64_t last_ms;
	/* Where its points are longer than their samples, as a sensitive metric's are for the public. */
	struct {
		int64_t interval_ms, from_ms, until_ms;
	} slow;
};

/* A cap that bit while the recording was made. */
struct recorded_cap {
	const char *key;
	struct left_out left_out;
	bool on_all_metrics;
	struct points counts;
};

enum note_kind {
	NOTE_HELLO,
	NOTE_DESCRIBE,
	NOTE_TOPOLOGY,
	NOTE_STATUS,
	NOTE_EVENTS,
	NOTE_JOB, /* The header, for its `command`, and then each line of that type. */
	NOTE_KIND_COUNT,
};

/* The results of a table's method: those that list its own rows, and those that list its details. */
struct recorded_table {
	const struct table *table;
	struct notes rows, details;
};

struct recording {
	bool simulated;
	const char *tier;            /* NULL if it is not known. */
	struct recorded_tick *ticks; /* At least one. */
	size_t tick_count, tick_capacity;
	struct recorded_metric **metrics; /* The described ones first, in the daemon's order. */
	size_t metric_count, metric_capacity;
	struct recorded_cap caps[QUERY_CAPS_MAX];
	size_t cap_count;
	const char *reasons[RECORDING_REASONS_MAX]; /* The first is "absent". */
	struct notes notes[NOTE_KIND_COUNT];
	struct recorded_table *tables; /* One for each declared table, and then a zeroed one. */

	size_t skipped_samples;     /* Those that were not later than the one before. */
	double read_ratio;          /* The share of the samples that was read. */
	struct parse_error warning; /* Why only a part was read; empty for a whole file. */

	struct storage storage;
	struct lh_table *metric_index, *series_index;
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);
DEFINE_CLEANUP(struct recording *, recording_free)

/* The first tick that ends after `time_ms`, or the count. */
size_t recording_tick_after(const struct recording *recording, int64_t time_ms);

static inline const struct recorded_tick *recording_last_tick(const struct recording *recording)
{
	return &recording->ticks[recording->tick_count - 1];
}

static inline int64_t recording_start_ms(const struct recording *recording)
{
	return recording->ticks->end_ms - recording->ticks->interval_ms;
}

static inline struct span recording_note_at(struct recording *recording, enum note_kind kind, int64_t time_ms)
{
	return notes_text_at(&recording->notes[kind], &recording->storage, time_ms);
}

/* For a declared table, or its details. */
struct notes *recording_rows_of(struct recording *recording, const struct table *table);

/* The rest is for loading. */

/* Copies that last as long as the recording: of any text, and of what a JSON string means (else NULL). */
const char *recording_copy(struct recording *recording, struct span text);
const char *recording_copy_string(struct recording *recording, struct span string);

/* Finds or adds it. NULL if the name is too long, or there are too many. */
struct recorded_metric *recording_metric(struct recording *recording, struct span name);
struct recorded_metric *recording_find_metric(const struct recording *recording, const char *name);
/* Returns the metric's own copy of the label's name, or NULL if it has too many. */
const char *recording_label(struct recording *recording, struct recorded_metric *metric, struct span name);

/*
 * Finds or adds the series. `key` is the metric's name, a newline and the labels as a JSON object of strings.
 * NULL if that has too many.
 */
struct recorded_series *recording_series(struct recording *recording, struct recorded_metric *metric,
                                         const char *key);
void recording_add_point(struct recording *recording, struct recorded_series *series,
                         const struct recorded_tick *tick, const struct point *point);
