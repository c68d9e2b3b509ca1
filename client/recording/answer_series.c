/* Snapshots and history from the recorded points. */
#include <math.h>

#include "base/report.h"
#include "recording/answer.h"

/* The daemon's limit for one reply. */
#define POINTS_MAX 500000

/* What a series did in one step. */
struct merged {
	double value, min, max, coverage;
	uint8_t reason;
	bool estimate;
};

struct steps {
	int64_t start_ms, step_ms, count;
};

static struct short_text seconds(int64_t ms)
{
	return units_exact((double)ms / 1000);
}

static struct merged from_point(const struct recorded_series *series, size_t index)
{
	const struct point *point = &series->points[index];
	bool own = !series->extremes || isnan(point->value);

	return (struct merged){ point->value,
		                own ? point->value : series->extremes[index].min,
		                own ? point->value : series->extremes[index].max,
		                point->coverage,
		                point->reason,
		                point->estimate };
}

/* Merges the points that end in (end_ms - step_ms, end_ms]. */
static struct merged merge(const struct recorded_metric *metric, const struct recorded_series *series,
                           int64_t end_ms, int64_t step_ms)
{
	struct merged merged = { NAN, NAN, NAN };
	double sum = 0, measured_ms = 0;
	size_t known = 0;

	for (size_t i = recording_point_after(series, end_ms - step_ms);
	     i < series->count && series->points[i].end_ms <= end_ms; i++) {
		struct merged one = from_point(series, i);

		if (isnan(one.value)) {
			merged.reason = one.reason;
			continue;
		}
		known++;
		measured_ms += series->points[i].interval_ms * one.coverage;
		sum += one.value * series->points[i].interval_ms * one.coverage;
		merged.value = fmax(merged.value, one.value);
		merged.min = fmin(merged.min, one.min);
		merged.max = fmax(merged.max, one.max);
		merged.estimate |= one.estimate;
	}
	if (known > 1 && metric->merging != MERGING_PEAK && metric->merging != MERGING_QUANTILE)
		merged.value = sum / measured_ms;
	if (known > 1 && metric->merging == MERGING_QUANTILE)
		merged.estimate = true;
	merged.coverage = known > 0 ? fmin(measured_ms / (double)step_ms, 1) : NAN;
	return merged;
}

static void write_tier(const struct question *question)
{
	const char *hello = recording_note_at(&question->recording->hello, 0);
	struct span tier = scan_find(span_of(hello ? hello : "{}"), "tier");

	if (tier.size > 0)
		fprintf(question->out, "\"tier\":%.*s,", (int)tier.size, tier.text);
}

/* A walk over the series that writes the `metrics` object. A metric appears with its first entry. */
struct listing {
	const struct question *question;
	const struct recorded_metric *metric, *opened;
	const struct recorded_series *series;
};

static void open_entry(struct listing *listing)
{
	FILE *out = listing->question->out;

	if (listing->opened == listing->metric)
		fputc(',', out);
	else
		fprintf(out, "%s\"%s\":[", listing->opened ? "]," : "", listing->metric->name);
	listing->opened = listing->metric;
	fprintf(out, "{%s", listing->series->labels);
}

/* Moves to the next series that the question asks for. */
static bool next_series(struct listing *listing)
{
	if (listing->series && (listing->series = listing->series->next))
		return true;
	do
		listing->metric =
			listing->metric ? listing->metric->next : listing->question->recording->first_metric;
	while (listing->metric && !answer_wants(listing->question, listing->metric->name));
	listing->series = listing->metric ? listing->metric->first : NULL;
	return listing->series;
}

static void close_listing(const struct listing *listing)
{
	fputs(listing->opened ? "]}" : "}", listing->question->out);
}

static const struct point *point_in_frame(const struct recorded_series *series, size_t frame)
{
	size_t low = 0, high = series->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (series->points[middle].frame > frame)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == 0 || series->points[low - 1].frame + series->points[low - 1].repeats < frame)
		return NULL;
	return &series->points[low - 1];
}

static double total_up_to(const struct recorded_series *series, const struct point *last)
{
	double total = 0;

	for (const struct point *point = series->points; point <= last; point++)
		if (!isnan(point->value))
			total += point->value * point->interval_ms / 1000;
	return fmod(total, 0x1p53);
}

static void write_value(struct listing *listing, const struct frame *shown, bool merging,
                        const struct point *point)
{
	const struct recorded_series *series = listing->series;
	bool as_recorded = !merging || point->interval_ms >= shown->interval_ms;
	struct merged merged = as_recorded
	                               ? from_point(series, (size_t)(point - series->points))
	                               : merge(listing->metric, series, shown->end_ms, shown->interval_ms);
	FILE *out = listing->question->out;

	open_entry(listing);
	fprintf(out, "\"value\":%s", units_exact(merged.value).text);
	if (!isfinite(merged.value))
		fprintf(out, ",\"reason\":\"%s\"", listing->question->recording->reasons[merged.reason]);
	else if (merged.coverage < 1)
		fprintf(out, ",\"coverage\":%.6g", merged.coverage);
	if (merged.estimate)
		fputs(",\"estimate\":true", out);
	if (as_recorded && (point->interval_ms != shown->interval_ms || point->end_ms != shown->end_ms))
		fprintf(out, ",\"interval\":%s,\"time\":%s", seconds(point->interval_ms).text,
		        seconds(point->end_ms).text);
	if (listing->metric->merging == MERGING_RATE && field_is_true(listing->question->params, "totals"))
		fprintf(out, ",\"total\":%s", units_exact(total_up_to(series, point)).text);
	fputc('}', out);
}

void answer_sample(const struct question *question, size_t index, int64_t interval_ms)
{
	struct frame shown = question->recording->frames[index];
	struct listing listing = { question };
	bool merging = interval_ms > shown.interval_ms;

	if (merging)
		shown = (struct frame){ round_up_to(shown.end_ms, interval_ms), interval_ms, shown.seq };
	fprintf(question->out, "\"seq\":%s,\"time\":%s,\"interval\":%s,",
	        units_exact(isnan(shown.seq) ? (double)index + 1 : shown.seq).text,
	        seconds(shown.end_ms).text, seconds(shown.interval_ms).text);
	write_tier(question);
	fputs("\"metrics\":{", question->out);
	while (next_series(&listing)) {
		const struct point *point = point_in_frame(listing.series, index);

		if (point)
			write_value(&listing, &shown, merging, point);
	}
	close_listing(&listing);
}

static struct steps cover(int64_t since_ms, int64_t until_ms, int64_t step_ms)
{
	int64_t start_ms = since_ms / step_ms * step_ms;

	return (struct steps){ start_ms, step_ms,
		               until_ms > since_ms ? (round_up_to(until_ms, step_ms) - start_ms) / step_ms
		                                   : 0 };
}

/* The steps of the answer: none finer than a frame in the window, and none outside the recording. */
static struct steps plan(const struct question *question)
{
	const struct recording *recording = question->recording;
	const struct frame *first = recording->frames, *last = first + recording->frame_count - 1;
	int64_t since_ms = answer_time_ms(question, "since", question->now_ms - 60000);
	int64_t until_ms = answer_time_ms(question, "until", question->now_ms);
	int64_t wanted_ms = recording_ms(fmax(field_number(question->params, "step"), 0.001)), finest_ms = 0;

	if (since_ms < first->end_ms - first->interval_ms)
		since_ms = first->end_ms - first->interval_ms;
	if (until_ms > last->end_ms)
		until_ms = last->end_ms;
	for (const struct frame *frame = first + recording_frame_after(recording, since_ms);
	     frame <= last && frame->end_ms - frame->interval_ms < until_ms; frame++)
		if (frame->interval_ms > finest_ms)
			finest_ms = frame->interval_ms;
	return cover(since_ms, until_ms, round_up_to(wanted_ms, finest_ms ? finest_ms : last->interval_ms));
}

/* The steps of one series, which are coarser if its points are. None if it has no point in the window. */
static struct steps plan_series(const struct recorded_series *series, const struct steps *steps)
{
	int64_t until_ms = steps->start_ms + steps->count * steps->step_ms, longest_ms = 0, last_ms = 0;

	for (size_t i = recording_point_after(series, steps->start_ms);
	     i < series->count && series->points[i].end_ms - series->points[i].interval_ms < until_ms; i++) {
		last_ms = series->points[i].end_ms;
		if (series->points[i].interval_ms > longest_ms)
			longest_ms = series->points[i].interval_ms;
	}
	if (longest_ms == 0)
		return (struct steps){ 0 };
	if (steps->step_ms >= longest_ms)
		return *steps;
	return cover(steps->start_ms, last_ms < until_ms ? last_ms : until_ms, longest_ms);
}

static void write_list(FILE *out, const char *key, const struct merged *merged, int64_t count, size_t offset)
{
	fprintf(out, "\"%s\":[", key);
	for (int64_t i = 0; i < count; i++) {
		double number = *(const double *)((const char *)&merged[i] + offset);

		if (i > 0)
			fputc(',', out);
		if (offset == offsetof(struct merged, coverage) && !isnan(number))
			fprintf(out, "%.6g", number);
		else
			fputs(units_exact(number).text, out);
	}
	fputc(']', out);
}

static void write_gaps(const struct question *question, const struct merged *merged,
                       const struct steps *steps)
{
	const char *before = "";

	fputs(",\"gaps\":[", question->out);
	for (int64_t from = 0, until; from < steps->count; from = until) {
		until = from + 1;
		if (isfinite(merged[from].value))
			continue;
		while (until < steps->count && !isfinite(merged[until].value) &&
		       merged[until].reason == merged[from].reason)
			until++;
		fprintf(question->out, "%s{\"from\":%s,\"until\":%s,\"reason\":\"%s\"}", before,
		        seconds(steps->start_ms + from * steps->step_ms).text,
		        seconds(steps->start_ms + until * steps->step_ms).text,
		        question->recording->reasons[merged[from].reason]);
		before = ",";
	}
	fputc(']', question->out);
}

static void write_values(struct listing *listing, const struct steps *steps, bool own_steps)
{
	AUTO_FREE struct merged *merged = must(calloc((size_t)steps->count, sizeof(*merged)));
	FILE *out = listing->question->out;
	bool partial = false, estimate = false;

	for (int64_t i = 0; i < steps->count; i++) {
		merged[i] = merge(listing->metric, listing->series,
		                  steps->start_ms + (i + 1) * steps->step_ms, steps->step_ms);
		partial |= isfinite(merged[i].value) && merged[i].coverage < 1;
		estimate |= merged[i].estimate;
	}
	open_entry(listing);
	if (own_steps)
		fprintf(out, "\"start\":%s,\"step\":%s,", seconds(steps->start_ms).text,
		        seconds(steps->step_ms).text);
	write_list(out, "values", merged, steps->count, offsetof(struct merged, value));
	if (field_is_true(listing->question->params, "extremes")) {
		fputc(',', out);
		write_list(out, "min", merged, steps->count, offsetof(struct merged, min));
		fputc(',', out);
		write_list(out, "max", merged, steps->count, offsetof(struct merged, max));
	}
	if (partial) {
		fputc(',', out);
		write_list(out, "coverage", merged, steps->count, offsetof(struct merged, coverage));
	}
	write_gaps(listing->question, merged, steps);
	fputs(estimate ? ",\"estimate\":true}" : "}", out);
}

int answer_history(const struct question *question)
{
	struct steps steps = plan(question);
	struct listing listing = { question };
	int64_t points = 0;

	fprintf(question->out, "{\"start\":%s,\"step\":%s,\"count\":%lld,", seconds(steps.start_ms).text,
	        seconds(steps.step_ms).text, (long long)steps.count);
	write_tier(question);
	fputs("\"metrics\":{", question->out);
	while (steps.count > 0 && next_series(&listing)) {
		struct steps own = plan_series(listing.series, &steps);

		points += own.count * (field_is_true(question->params, "extremes") ? 3 : 1);
		if (points > POINTS_MAX)
			return answer_refuse(
				question, -E2BIG,
				"that is more than %d points; ask for fewer metrics, a shorter window "
				"or a longer step",
				POINTS_MAX);
		if (own.count > 0)
			write_values(&listing, &own, own.step_ms != steps.step_ms);
	}
	close_listing(&listing);
	fputc('}', question->out);
	return 0;
}
