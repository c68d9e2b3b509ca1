/* Walks the series of a snapshot or a history. */
#pragma once

#include "base/field.h"

/* `for (struct series_walk walk = { result }; series_next(&walk);)` */
struct series_walk {
	struct json_object *result;
	const char *metric;
	struct json_object *entry;
	size_t index; /* Among the metric's entries. */
	struct member member;
};

bool series_next(struct series_walk *walk);
size_t series_count(struct json_object *result);

struct series_text {
	char text[1024];
};

/* "cpu=0 kind=idle", and "sched_switches_per_second{cpu=0,kind=idle}". Both may hold foreign text. */
struct series_text series_labels(const struct series_walk *walk);
struct series_text series_name(const struct series_walk *walk);

/* In a history: the entry's own start and step, or else the result's. */
double series_start(const struct series_walk *walk);
double series_step(const struct series_walk *walk);
/* Why there is no value at `time`. */
const char *series_gap_reason(const struct series_walk *walk, double time);

/* The steps of a history. series_axis_of() is false if it has none, or none that make sense. */
struct series_axis {
	double start, step;
	size_t count;
};

bool series_axis_of(struct json_object *history, struct series_axis *ret);
/* start + index * step, without the noise of binary fractions. */
double series_axis_time(const struct series_axis *axis, size_t index);

/* One step of a history as a snapshot, which the caller owns. */
struct json_object *series_sample_at(struct json_object *history, const struct series_axis *axis,
                                     size_t index);
