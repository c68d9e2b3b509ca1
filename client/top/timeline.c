#include "top/timeline.h"

#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/report.h"

#define TIME_MAX 1e11 /* seconds; keeps column numbers far from overflow */
#define STEP_MIN 1e-3
#define SLACK 1e-3 /* of a step: times such as 0.1 * n are not exact */

static const char *const reasons[] = { "absent", "idle", "pending", "unsupported", "denied", "disabled",
	                               "asleep", "busy", "paused",  "stalled",     "reset",  "failed" };
enum {
	REASON_ABSENT,
	REASON_IDLE,
	REASON_PENDING
};

static uint8_t reason_of(struct json_object *entry)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (strcmp(field_string(entry, "reason", ""), reasons[i]) == 0)
			return i;
	return REASON_ABSENT;
}

struct timeline *timeline_new(double step, int capacity)
{
	struct timeline *timeline = must(calloc(1, sizeof(*timeline)));

	timeline->step = fmin(fmax(step, STEP_MIN), TIME_MAX);
	timeline->capacity = MAX(capacity, 1);
	return timeline;
}

static void series_release(struct series *series)
{
	for (int i = 0; i < SERIES_LABELS_MAX; i++) {
		free(series->labels[i].key);
		free(series->labels[i].value);
	}
	free(series->values);
	free(series->reasons);
}

void timeline_free(struct timeline *timeline)
{
	for (size_t f = 0; timeline && f < timeline->family_count; f++) {
		struct family *family = &timeline->families[f];

		for (size_t i = 0; i < family->count; i++)
			series_release(&family->series[i]);
		free(family->series);
		free(family->name);
	}
	free(timeline);
}

int64_t timeline_column_before(const struct timeline *timeline, double time)
{
	return (int64_t)floor(fmin(fmax(time, 0), TIME_MAX) / timeline->step + SLACK) - 1;
}

static bool holds(const struct timeline *timeline, int64_t column)
{
	return column >= 0 && column <= timeline->newest && column > timeline->newest - timeline->capacity;
}

static void advance(struct timeline *timeline, int64_t newest)
{
	int64_t first = MAX(timeline->newest, newest - timeline->capacity) + 1;

	for (int64_t column = first; column <= newest; column++)
		for (size_t f = 0; f < timeline->family_count; f++)
			for (size_t i = 0; i < timeline->families[f].count; i++) {
				struct series *series = &timeline->families[f].series[i];

				series->values[column % timeline->capacity] = NAN;
				series->reasons[column % timeline->capacity] = REASON_PENDING;
			}
	timeline->newest = MAX(timeline->newest, newest);
}

/* Sets the columns that end within (from, until]. */
static void store(struct timeline *timeline, struct series *series, double from, double until, double value,
                  uint8_t reason)
{
	int64_t first =
		MAX(timeline_column_before(timeline, from), timeline->newest - timeline->capacity) + 1;
	int64_t last = MIN(timeline_column_before(timeline, until), timeline->newest);

	for (int64_t column = first; column <= last; column++) {
		series->values[column % timeline->capacity] = fabs(value) < 1e30 ? value : NAN;
		series->reasons[column % timeline->capacity] = reason;
	}
}

static bool same_labels(const struct series *series, struct json_object *entry)
{
	for (int i = 0; i < SERIES_LABELS_MAX && series->labels[i].key; i++)
		if (strcmp(field_string(entry, series->labels[i].key, ""), series->labels[i].value) != 0)
			return false;
	return true;
}

static void series_init(struct series *series, struct json_object *entry, int capacity)
{
	int count = 0;

	*series = (struct series){ .now = NAN, .now_reason = REASON_PENDING };
	series->values = must(calloc(capacity, sizeof(*series->values)));
	series->reasons = must(calloc(capacity, sizeof(*series->reasons)));
	for (int i = 0; i < capacity; i++)
		series->values[i] = NAN;
	for (struct member member = { 0 }; count < SERIES_LABELS_MAX && field_next(entry, &member);) {
		if (!field_is_label(member.key, member.value))
			continue;
		series->labels[count].key = must(strdup(member.key));
		series->labels[count++].value = must(strdup(json_object_get_string(member.value)));
	}
}

/* Entries keep their order from one reply to the next, so the search starts at `hint`. NULL at the bound. */
static struct series *series_for(struct timeline *timeline, struct family *family, struct json_object *entry,
                                 size_t hint)
{
	if (!json_object_is_type(entry, json_type_object))
		return NULL;
	for (size_t i = 0; i < family->count; i++)
		if (same_labels(&family->series[(hint + i) % family->count], entry))
			return &family->series[(hint + i) % family->count];
	if (timeline->series_count == TIMELINE_SERIES_MAX ||
	    timeline->series_count * timeline->capacity >= TIMELINE_POINTS_MAX)
		return NULL;
	family->series = must(reallocarray(family->series, family->count + 1, sizeof(*family->series)));
	series_init(&family->series[family->count], entry, timeline->capacity);
	timeline->series_count++;
	return &family->series[family->count++];
}

static size_t family_index(const struct timeline *timeline, const char *metric)
{
	size_t i = 0;

	while (i < timeline->family_count && strcmp(timeline->families[i].name, metric) != 0)
		i++;
	return i;
}

typedef void entry_reader(struct timeline *, struct series *, struct json_object *entry,
                          struct json_object *reply);

static void add_entries(struct timeline *timeline, struct json_object *reply, entry_reader *read_entry)
{
	for (struct member metric = { 0 }; field_next(field_object(reply, "metrics"), &metric);) {
		size_t index = family_index(timeline, metric.key);

		if (index == TIMELINE_FAMILIES_MAX)
			continue;
		if (index == timeline->family_count)
			timeline->families[timeline->family_count++].name = must(strdup(metric.key));
		for (size_t i = 0; i < field_count(metric.value); i++) {
			struct json_object *entry = field_at(metric.value, i);
			struct series *series = series_for(timeline, &timeline->families[index], entry, i);

			if (series)
				read_entry(timeline, series, entry, reply);
		}
	}
}

/* An entry's own time or step goes before the reply's. */
static double inherited(struct json_object *entry, struct json_object *reply, const char *key)
{
	double own = field_number(entry, key);

	return isnan(own) ? field_number(reply, key) : own;
}

static void read_past(struct timeline *timeline, struct series *series, struct json_object *entry,
                      struct json_object *reply)
{
	struct json_object *values = field_get(entry, "values"), *gaps = field_get(entry, "gaps");
	double start = inherited(entry, reply, "start"), step = inherited(entry, reply, "step");

	if (!(start >= 0 && step > 0))
		return;
	series->estimate |= field_is_true(entry, "estimate");
	for (size_t i = 0; i < field_count(values); i++)
		store(timeline, series, start + i * step, start + (i + 1) * step,
		      field_as_number(field_at(values, i)), REASON_ABSENT);
	for (size_t i = 0; i < field_count(gaps); i++) {
		struct json_object *gap = field_at(gaps, i);

		if (field_number(gap, "from") >= start)
			store(timeline, series, field_number(gap, "from"), field_number(gap, "until"), NAN,
			      reason_of(gap));
	}
}

void timeline_add_history(struct timeline *timeline, struct json_object *history)
{
	double end = field_number(history, "start") +
	             field_number(history, "count") * field_number(history, "step");

	advance(timeline, timeline_column_before(timeline, end));
	add_entries(timeline, history, read_past);
}

static void read_present(struct timeline *timeline, struct series *series, struct json_object *entry,
                         struct json_object *sample)
{
	double time = inherited(entry, sample, "time"), interval = inherited(entry, sample, "interval");

	series->now = field_number(entry, "value");
	series->now_reason = isnan(series->now) ? reason_of(entry) : REASON_ABSENT;
	series->estimate = field_is_true(entry, "estimate");
	/* A shorter interval is only part of a column; that one must come from the history. */
	if (interval >= timeline->step * (1 - SLACK))
		store(timeline, series, time - interval, time, series->now, series->now_reason);
}

void timeline_add_sample(struct timeline *timeline, struct json_object *sample)
{
	double time = field_number(sample, "time");

	if (!(time > 0 && time < TIME_MAX))
		return;
	timeline->now = time;
	advance(timeline, timeline_column_before(timeline, time));
	for (size_t f = 0; f < timeline->family_count; f++)
		for (size_t i = 0; i < timeline->families[f].count; i++) {
			timeline->families[f].series[i].now = NAN;
			timeline->families[f].series[i].now_reason = REASON_ABSENT;
		}
	add_entries(timeline, sample, read_present);
}

const struct family *timeline_family(const struct timeline *timeline, const char *metric)
{
	static const struct family none;
	size_t index = metric ? family_index(timeline, metric) : timeline->family_count;

	return index < timeline->family_count ? &timeline->families[index] : &none;
}

const char *series_label(const struct series *series, const char *key)
{
	for (int i = 0; i < SERIES_LABELS_MAX && series->labels[i].key; i++)
		if (strcmp(series->labels[i].key, key) == 0)
			return series->labels[i].value;
	return "";
}

bool series_matches(const struct series *series, struct pick pick)
{
	return (!pick.key || !pick.value || strcmp(series_label(series, pick.key), pick.value) == 0) &&
	       (!pick.key2 || !pick.value2 || strcmp(series_label(series, pick.key2), pick.value2) == 0);
}

struct reading series_read(const struct timeline *timeline, const struct series *series, int64_t column)
{
	struct reading reading = { NAN, reasons[REASON_ABSENT], !!series, series && series->estimate };

	if (series && column == COLUMN_NOW) {
		reading.value = series->now;
		reading.reason = reasons[series->now_reason];
	} else if (series && holds(timeline, column)) {
		reading.value = series->values[column % timeline->capacity];
		reading.reason = reasons[series->reasons[column % timeline->capacity]];
	}
	return reading;
}

struct folding {
	double value;
	int known;
	bool spoilt;
};

static void fold_in(struct folding *folding, enum fold fold, struct reading part)
{
	if (isnan(part.value)) {
		folding->spoilt |= fold == FOLD_SUM && part.reason != reasons[REASON_ABSENT] &&
		                   part.reason != reasons[REASON_IDLE];
		return;
	}
	folding->value = fold == FOLD_MAX ? MAX(folding->value, part.value) : folding->value + part.value;
	folding->known++;
}

static double fold_out(struct folding folding, enum fold fold)
{
	if (folding.known == 0 || folding.spoilt)
		return NAN;
	return fold == FOLD_MEAN ? folding.value / folding.known : folding.value;
}

struct reading timeline_read(const struct timeline *timeline, struct pick pick, int64_t column)
{
	const struct family *family = timeline_family(timeline, pick.metric);
	struct reading whole = { .reason = reasons[REASON_ABSENT] };
	struct folding folding = { 0 };

	for (size_t i = 0; i < family->count; i++) {
		struct reading part;

		if (!series_matches(&family->series[i], pick))
			continue;
		part = series_read(timeline, &family->series[i], column);
		fold_in(&folding, pick.fold, part);
		if (isnan(part.value) && part.reason != reasons[REASON_ABSENT])
			whole.reason = part.reason;
		whole.estimate |= part.estimate;
		whole.parts++;
	}
	whole.value = fold_out(folding, pick.fold);
	return whole;
}

void timeline_trace(const struct timeline *timeline, struct pick pick, int64_t last, int count, float *ret)
{
	const struct family *family = timeline_family(timeline, pick.metric);
	AUTO_FREE struct folding *foldings = must(calloc(MAX(count, 1), sizeof(*foldings)));

	for (size_t i = 0; i < family->count; i++)
		if (series_matches(&family->series[i], pick))
			for (int x = 0; x < count; x++)
				fold_in(&foldings[x], pick.fold,
				        series_read(timeline, &family->series[i], last - count + 1 + x));
	for (int x = 0; x < count; x++)
		ret[x] = fold_out(foldings[x], pick.fold);
}

static int compare_labels(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int timeline_labels(const struct timeline *timeline, struct pick pick, const char *key, const char **ret,
                    int max)
{
	const struct family *family = timeline_family(timeline, pick.metric);
	int count = 0;

	for (size_t i = 0; i < family->count && count < max; i++) {
		const char *value = series_label(&family->series[i], key);
		int seen = 0;

		while (seen < count && strcmp(ret[seen], value) != 0)
			seen++;
		if (seen == count && series_matches(&family->series[i], pick))
			ret[count++] = value;
	}
	qsort(ret, count, sizeof(*ret), compare_labels);
	return count;
}
