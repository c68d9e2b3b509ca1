/*
 * Where a sampler puts what it measured. Nothing here fails in a way that the sampler must handle: a series
 * that could not be declared has a negative id, which every function accepts and ignores.
 */
#pragma once

#include "common/table.h"
#include "model/place.h"
#include "model/source.h"
#include "model/state.h"
#include "model/trace_event.h"

#include <hwmond/cleanup.h>
#include <json-c/json_object.h>

#define SAMPLER_SERIES_MAX 131072

struct output;

DEFINE_CLEANUP(struct json_object *, json_object_put)

/*
 * Declares a series of a metric that the source has or borrows, with a value for each of its labels, and
 * returns its id: output_series(out, &metrics[DRAM], LABELS("0", "read")). Declare each once: in `open`, or
 * when its device appears. Closing the sampler forgets the ids; the history stays, and continues under the
 * same labels.
 */
int output_series(struct output *out, const struct metric *metric, const char *const *labels);
#define LABELS(...) ((const char *const[]){ __VA_ARGS__ })
#define LABEL_NUMBER(number) output_label_number((char[24]){ 0 }, number)
const char *output_label_number(char text[static 24], int64_t number);

/* Marks the series' values as estimates. Its metric says why. */
void output_estimate(struct output *out, int series);

/* The device is gone. The series leaves snapshots, and its id is free again. */
void output_retire(struct output *out, int series);

/*
 * One value for each series and tick, from `sample` only. A series that gets none is null. So is one whose
 * value cannot be true (model/possible.h), with the reason `impossible`. `coverage` is the share of the tick
 * that was measured, 1 unless counters are multiplexed or tracing is throttled.
 */
void output_gauge(struct output *out, int series, double value); /* also for METRIC_PEAK */

/* `count` things in `seconds` of measuring: the rate is count / seconds. Do not scale the count up. */
void output_rate(struct output *out, int series, double count, double seconds, double coverage);

/* A denominator of 0 gives null, with the reason `idle`. */
void output_ratio(struct output *out, int series, double numerator, double denominator, double coverage);

void output_histogram(struct output *out, int series, const uint64_t bins[static HISTOGRAM_BINS],
                      double seconds, double coverage);
void output_missing(struct output *out, int series, enum state reason);

/* How many things one of the source's caps keeps out now. Repeating is free, and closing sets it to 0. */
void output_left_out(struct output *out, const struct cap *cap, uint32_t count);

/*
 * The source's line in `status`: what runs or what is wrong, and the command that mends it (or NULL). Anyone
 * can read it, so it holds no measurement. Repeating the same state is free; a change is logged.
 */
void output_state(struct output *out, enum state state, const char *remedy, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Sets the state and yields a negative errno, for `return output_fail(out, STATE_ABSENT, ...)`. */
#define output_fail(out, state, remedy, ...) (output_state(out, state, remedy, __VA_ARGS__), -ENODEV)

/*
 * This sampler's part of the `topology` result, in place of its previous part. Parts are merged: objects by
 * key, and arrays of objects by "id". The caller keeps its reference.
 */
void output_topology(struct output *out, struct json_object *part);

/*
 * A row with a field for each of the table's columns. The table's `lifetime` says which rows to send. Unless
 * it is a log, that is done on whole seconds only. Closing the sampler removes its rows.
 */
void output_row(struct output *out, const struct table *table, const union field *row);

/* Removes a row and its details. One that is sent and reported gone in the same tick is shown for that
 * second. */
void output_row_gone(struct output *out, const struct table *table, const union field *key);

/* Whether /proc hides other users' processes, and the group that it exempts ((uint32_t)-1 for none). */
void output_hidepid(struct output *out, bool hidden, uint32_t exempt_gid);

/* Answers one of `desired.callers`. */
void output_caller(struct output *out, const struct found_caller *caller, const char *cgroup);

/* From `events` only. False means that the page is full and this event was not taken. */
bool output_event(struct output *out, const struct trace_event *event);
