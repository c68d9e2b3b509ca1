#include "recording/reader.h"

#include <math.h>
#include <sys/param.h>

/* finest() looks no further ahead, so that a short window of a long recording stays cheap. */
#define LOOKAHEAD_TICKS 1024

static struct recording_reader *own(struct query_reader *query)
{
	return (struct recording_reader *)query;
}

static bool read_metric(struct query_reader *query, size_t index, struct query_metric *ret)
{
	*ret = own(query)->recording->metrics[index]->about;
	return true;
}

static void read_series(struct query_reader *query, const struct query_metric *metric, size_t index,
                        struct query_series *ret)
{
	const struct recording_reader *reader = own(query);
	const struct recorded_series *series = reader->recording->metrics[metric->index]->series[index];

	ret->handle = series;
	ret->live = !reader->span_is_outside && series->first_tick <= reader->tick &&
	            reader->tick <= series->last_tick;
	ret->estimate = false;
	ret->labels.count = series->label_count;
	ret->labels.names = series->names;
	memcpy(ret->labels.values, series->values, series->label_count * sizeof(*series->values));
}

static struct query_value value_of(const struct recording *recording, const struct point *point)
{
	return (struct query_value){ point->value,
		                     point->min,
		                     point->max,
		                     point->coverage,
		                     isnan(point->value) ? recording->reasons[point->reason] : NULL,
		                     point->estimate,
		                     .exact = true };
}

/* The sample at which loading stopped may have left points behind. */
static bool ends_by(const struct recording *recording, const struct point *point, int64_t end_ms)
{
	return point && point->at.end_ms <= end_ms && point->at.tick < (int64_t)recording->tick_count;
}

static bool is_kind(const struct recorded_series *series, const char *kind)
{
	return series->metric->about.kind && strcmp(series->metric->about.kind, kind) == 0;
}

/*
 * A recording holds neither denominators nor histograms. So a ratio is the mean of its steps, and a quantile
 * is their largest, which bounds that of the merged histograms.
 */
static void combine(struct query_value *largest, const struct recorded_series *series, double mean)
{
	largest->estimate |= is_kind(series, "quantile");
	if (is_kind(series, "peak") || is_kind(series, "quantile"))
		return;
	largest->value = isfinite(mean) ? mean : largest->value;
	largest->exact = false;
}

/* Merges the points that end in the window, starting with `point`. */
static struct query_value merge(struct recording *recording, struct recorded_series *series,
                                const struct point *point, struct query_window window)
{
	struct query_value merged = { NAN, NAN, NAN, 0, recording->reasons[0], .exact = true };
	double sum = 0, measured_ms = 0;
	size_t known = 0, seen = 0;

	for (; ends_by(recording, point, window.end_ms);
	     point = points_next(&series->points, &recording->storage)) {
		struct query_value one = value_of(recording, point);
		double weight_ms = (double)MIN(point->interval_ms, window.length_ms) * one.coverage;

		if (point->repeated)
			continue;
		/* Any cause says more than "pending" does. */
		if (one.reason && (seen == 0 || strcmp(one.reason, "pending") != 0))
			merged.reason = one.reason;
		seen++;
		if (one.reason)
			continue;
		known++;
		measured_ms += weight_ms;
		sum += one.value * weight_ms;
		merged.value = fmax(merged.value, one.value);
		merged.min = fmin(merged.min, one.min);
		merged.max = fmax(merged.max, one.max);
		merged.estimate |= one.estimate;
	}
	if (known > 0)
		merged.reason = NULL;
	if (known > 1)
		combine(&merged, series, sum / measured_ms);
	merged.coverage = fmin(measured_ms / (double)window.length_ms, 1);
	return merged;
}

static struct query_value read_value(struct query_reader *query, const struct query_series *listed,
                                     struct query_window window, int64_t grain_ms)
{
	struct recording *recording = own(query)->recording;
	struct recorded_series *series = (struct recorded_series *)listed->handle;
	const struct point *point = points_seek(&series->points, &recording->storage,
	                                        (struct moment){ window.end_ms - window.length_ms + 1 });

	/* A point that is longer than the step stands for each step that it covers. */
	if (ends_by(recording, point, INT64_MAX) && point->at.end_ms > window.end_ms &&
	    point->interval_ms > window.length_ms &&
	    point->at.end_ms - point->interval_ms <= window.end_ms - window.length_ms / 2)
		return value_of(recording, point);
	return merge(recording, series, point, window);
}

static bool read_latest(struct query_reader *query, const struct query_series *listed,
                        struct query_latest *ret)
{
	const struct recording_reader *reader = own(query);
	struct recording *recording = reader->recording;
	struct recorded_series *series = (struct recorded_series *)listed->handle;
	const struct point *point = listed->live ? points_seek(&series->points, &recording->storage,
	                                                       (struct moment){ .tick = reader->tick })
	                                         : NULL;

	if (!point || point->at.tick != reader->tick)
		return false;
	*ret = (struct query_latest){ value_of(recording, point),
		                      { point->at.end_ms, point->interval_ms },
		                      fmod(point->total, 0x1p53) };
	if (query->newest.length_ms > MAX(recording->ticks[reader->tick].interval_ms, point->interval_ms)) {
		ret->window = query->newest;
		ret->value = read_value(query, listed, query->newest, 0);
	}
	return true;
}

static void survey(struct recording_reader *reader, int64_t since_ms, int64_t until_ms)
{
	const struct recording *recording = reader->recording;
	const struct recorded_tick *last = recording_last_tick(recording);

	for (const struct recorded_tick *tick = recording->ticks + recording_tick_after(recording, since_ms);
	     tick <= last && tick->end_ms - tick->interval_ms < until_ms; tick++) {
		reader->shortest_ms = MIN(reader->shortest_ms ?: INT64_MAX, tick->interval_ms);
		reader->longest_ms = MAX(reader->longest_ms, tick->interval_ms);
	}
	if (reader->longest_ms == 0)
		reader->shortest_ms = reader->longest_ms = last->interval_ms;
	reader->span_is_outside = since_ms >= last->end_ms || until_ms <= recording_start_ms(recording);
}

/* The default step is the recorded one. A last step that the recording only begins is kept, as no more comes.
 */
static struct query_axis read_axis(struct query_reader *query, const struct query_metric *about,
                                   const struct query_span *span)
{
	struct recording_reader *reader = own(query);
	const struct recording *recording = reader->recording;
	const struct recorded_metric *metric = about ? recording->metrics[about->index] : NULL;
	int64_t since_ms = MAX(span->since_ms, recording_start_ms(recording));
	int64_t until_ms = MIN(span->until_ms, recording_last_tick(recording)->end_ms), end_ms;
	struct query_axis axis = { .buckets_per_step = 1 };

	if (reader->longest_ms == 0)
		survey(reader, since_ms, until_ms);
	axis.wanted_ms = span->step_ms ?: reader->shortest_ms;
	axis.grain_ms = span->step_ms % reader->longest_ms == 0 ? reader->longest_ms : reader->shortest_ms;
	axis.step_ms = roundup(axis.wanted_ms, axis.grain_ms);
	if (metric && metric->slow.from_ms < until_ms && metric->slow.until_ms > since_ms &&
	    axis.step_ms % metric->slow.interval_ms != 0) {
		axis.grain_ms = metric->slow.interval_ms;
		axis.step_ms = roundup(axis.step_ms, axis.grain_ms);
		until_ms = MIN(until_ms, metric->last_ms);
	}
	axis.start_ms = since_ms - since_ms % axis.step_ms;
	end_ms = roundup(until_ms, axis.step_ms);
	if (!reader->span_is_outside)
		axis.count = MAX(end_ms - axis.start_ms, 0) / axis.step_ms;
	return axis;
}

static int64_t read_finest(struct query_reader *query, const struct query_metric *metric, int64_t time_ms,
                           int64_t *ret_until_ms)
{
	const struct recording *recording = own(query)->recording;
	const struct recorded_tick *last = recording_last_tick(recording);
	const struct recorded_tick *tick = recording->ticks + recording_tick_after(recording, time_ms);

	*ret_until_ms = tick > last ? INT64_MAX : tick->end_ms - tick->interval_ms;
	if (*ret_until_ms > time_ms)
		return 0;
	for (int i = 0; i < LOOKAHEAD_TICKS && tick < last && tick[1].held_ms == tick->held_ms &&
	                tick[1].end_ms - tick[1].interval_ms <= tick->end_ms;
	     i++)
		tick++;
	*ret_until_ms = tick->end_ms;
	return tick->held_ms;
}

/* Each with the most that it left out. */
static size_t read_caps(struct query_reader *query, const struct query_span *span,
                        struct query_cap ret[static QUERY_CAPS_MAX])
{
	struct recording *recording = own(query)->recording;
	int64_t since_ms = span ? span->since_ms : query->newest.end_ms - query->newest.length_ms;
	int64_t until_ms = span ? span->until_ms : query->newest.end_ms;
	size_t count = 0;

	for (size_t i = 0; i < recording->cap_count; i++) {
		struct points *counts = &recording->caps[i].counts;
		struct query_cap cap = { recording->caps[i].left_out, .index = i };

		for (const struct point *point =
		             points_seek(counts, &recording->storage, (struct moment){ since_ms + 1 });
		     point && point->at.end_ms - point->interval_ms < until_ms;
		     point = points_next(counts, &recording->storage))
			cap.left_out.count = MAX(cap.left_out.count, (uint64_t)point->value);
		if (cap.left_out.count > 0)
			ret[count++] = cap;
	}
	return count;
}

static bool cap_affects(struct query_reader *query, const struct query_cap *cap,
                        const struct query_metric *metric)
{
	const struct recording *recording = own(query)->recording;

	return recording->caps[cap->index].on_all_metrics ||
	       recording->metrics[metric->index]->caps >> cap->index & 1;
}

static const struct query_functions functions = { read_metric, read_series, read_latest, read_axis,
	                                          read_finest, read_value,  read_caps,   cap_affects };

struct recording_reader recording_reader_of(struct recording *recording, size_t tick, int64_t interval_ms)
{
	const struct recorded_tick *shown = &recording->ticks[tick];
	struct query_window newest = { shown->end_ms, shown->interval_ms };

	if (interval_ms > newest.length_ms)
		newest = (struct query_window){ roundup(newest.end_ms, interval_ms), interval_ms };
	return (struct recording_reader){ { &functions, recording->tier, recording->metric_count, shown->seq,
		                            newest },
		                          recording,
		                          (int64_t)tick };
}
