#include "analysis/series_cache.h"

#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/report.h"

#define TIME_MAX 1e11 /* seconds; keeps column numbers far from overflow */
#define STEP_MIN 1e-3
#define SLACK 1e-3 /* of a step: times such as 0.1 * n are not exact */

static const char *const reasons[] = { "absent",   "idle",   "pending",    "unsupported", "denied",
	                               "disabled", "asleep", "busy",       "paused",      "stalled",
	                               "reset",    "failed", "impossible", "saturated" };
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

struct series_cache *cache_new(double step, int capacity)
{
	struct series_cache *cache = must(calloc(1, sizeof(*cache)));

	cache->step = fmin(fmax(step, STEP_MIN), TIME_MAX);
	cache->capacity = MAX(capacity, 1);
	cache->coarser = must(json_object_new_array());
	return cache;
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

void cache_free(struct series_cache *cache)
{
	for (size_t f = 0; cache && f < cache->family_count; f++) {
		struct family *family = &cache->families[f];

		for (size_t i = 0; i < family->count; i++)
			series_release(&family->series[i]);
		free(family->series);
		free(family->name);
		json_object_put(family->positions);
	}
	if (cache)
		json_object_put(cache->coarser);
	free(cache);
}

int64_t cache_column_before(const struct series_cache *cache, double time)
{
	return (int64_t)floor(fmin(fmax(time, 0), TIME_MAX) / cache->step + SLACK) - 1;
}

double cache_true_step(const struct series_cache *cache, int64_t first, int64_t last)
{
	double step = cache->step;

	for (size_t i = 0; i < field_count(cache->coarser); i++) {
		struct json_object *part = field_at(cache->coarser, i);

		if (cache_column_before(cache, field_number(part, "from")) < last &&
		    cache_column_before(cache, field_number(part, "until")) >= first)
			step = fmax(step, field_number(part, "step"));
	}
	return step;
}

static bool holds(const struct series_cache *cache, int64_t column)
{
	return column >= 0 && column <= cache->newest && column > cache->newest - cache->capacity;
}

static void advance(struct series_cache *cache, int64_t newest)
{
	int64_t first = MAX(cache->newest, newest - cache->capacity) + 1;

	for (int64_t column = first; column <= newest; column++)
		for (size_t f = 0; f < cache->family_count; f++)
			for (size_t i = 0; i < cache->families[f].count; i++) {
				struct series *series = &cache->families[f].series[i];

				series->values[column % cache->capacity] = NAN;
				series->reasons[column % cache->capacity] = REASON_PENDING;
			}
	cache->newest = MAX(cache->newest, newest);
}

/* Sets the columns that end within (from, until]. */
static void store(struct series_cache *cache, struct series *series, double from, double until, double value,
                  uint8_t reason)
{
	int64_t first = MAX(cache_column_before(cache, from), cache->newest - cache->capacity) + 1;
	int64_t last = MIN(cache_column_before(cache, until), cache->newest);

	for (int64_t column = first; column <= last; column++) {
		series->values[column % cache->capacity] = fabs(value) < 1e30 ? value : NAN;
		series->reasons[column % cache->capacity] = reason;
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

static char *join_labels(struct json_object *entry)
{
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (struct member member = { 0 }; field_next(entry, &member);)
		if (field_is_label(member.key, member.value))
			fprintf(out, "%s\x1f", json_object_get_string(member.value));
	fclose(out);
	return must(text);
}

/* Entries mostly keep their order from one reply to the next, so `hint` is tried first. NULL at the bound. */
static struct series *series_for(struct series_cache *cache, struct family *family, struct json_object *entry,
                                 size_t hint)
{
	AUTO_FREE char *key = NULL;
	int64_t position;

	if (!json_object_is_type(entry, json_type_object))
		return NULL;
	if (hint < family->count && same_labels(&family->series[hint], entry))
		return &family->series[hint];
	key = join_labels(entry);
	position = field_integer(family->positions, key, -1);
	if (position >= 0)
		return &family->series[position];
	if (cache->series_count == CACHE_SERIES_MAX ||
	    cache->series_count * cache->capacity >= CACHE_POINTS_MAX) {
		cache->full = true;
		return NULL;
	}
	family->positions =
		field_set(family->positions, key, must(json_object_new_int64((int64_t)family->count)));
	family->series = must(reallocarray(family->series, family->count + 1, sizeof(*family->series)));
	series_init(&family->series[family->count], entry, cache->capacity);
	cache->series_count++;
	return &family->series[family->count++];
}

static size_t family_index(const struct series_cache *cache, const char *metric)
{
	size_t i = 0;

	while (i < cache->family_count && strcmp(cache->families[i].name, metric) != 0)
		i++;
	return i;
}

typedef void entry_reader(struct series_cache *, struct series *, struct json_object *entry,
                          struct json_object *reply);

static void add_entries(struct series_cache *cache, struct json_object *reply, entry_reader *read_entry)
{
	for (struct member metric = { 0 }; field_next(field_object(reply, "metrics"), &metric);) {
		size_t index = family_index(cache, metric.key);

		cache->full |= index == CACHE_FAMILIES_MAX;
		if (index == CACHE_FAMILIES_MAX)
			continue;
		if (index == cache->family_count)
			cache->families[cache->family_count++].name = must(strdup(metric.key));
		for (size_t i = 0; i < field_count(metric.value); i++) {
			struct json_object *entry = field_at(metric.value, i);
			struct series *series = series_for(cache, &cache->families[index], entry, i);

			if (series)
				read_entry(cache, series, entry, reply);
		}
	}
}

/* An entry's own time or step goes before the reply's. */
static double inherited(struct json_object *entry, struct json_object *reply, const char *key)
{
	double own = field_number(entry, key);

	return isnan(own) ? field_number(reply, key) : own;
}

static void read_past(struct series_cache *cache, struct series *series, struct json_object *entry,
                      struct json_object *reply)
{
	struct json_object *values = field_get(entry, "values"), *gaps = field_get(entry, "gaps");
	double start = inherited(entry, reply, "start"), step = inherited(entry, reply, "step");

	if (!(start >= 0 && step > 0))
		return;
	series->estimate |= field_is_true(entry, "estimate");
	for (size_t i = 0; i < field_count(values); i++)
		store(cache, series, start + i * step, start + (i + 1) * step,
		      field_as_number(field_at(values, i)), REASON_ABSENT);
	for (size_t i = 0; i < field_count(gaps); i++) {
		struct json_object *gap = field_at(gaps, i);

		if (field_number(gap, "from") >= start)
			store(cache, series, field_number(gap, "from"), field_number(gap, "until"), NAN,
			      reason_of(gap));
	}
}

void cache_add_history(struct series_cache *cache, struct json_object *history)
{
	double end = field_number(history, "start") +
	             field_number(history, "count") * field_number(history, "step");
	struct json_object *coarser = field_array(history, "coarser");

	for (size_t i = 0; i < field_count(coarser); i++)
		json_object_array_add(cache->coarser, json_object_get(field_at(coarser, i)));
	advance(cache, cache_column_before(cache, end));
	add_entries(cache, history, read_past);
}

static void read_present(struct series_cache *cache, struct series *series, struct json_object *entry,
                         struct json_object *sample)
{
	double time = inherited(entry, sample, "time"), interval = inherited(entry, sample, "interval");

	series->now = field_number(entry, "value");
	series->now_reason = isnan(series->now) ? reason_of(entry) : REASON_ABSENT;
	series->estimate = field_is_true(entry, "estimate");
	/* A shorter interval is only part of a column; that one must come from the history. */
	if (interval >= cache->step * (1 - SLACK))
		store(cache, series, time - interval, time, series->now, series->now_reason);
}

void cache_add_sample(struct series_cache *cache, struct json_object *sample)
{
	double time = field_number(sample, "time");

	if (!(time > 0 && time < TIME_MAX))
		return;
	cache->now = time;
	advance(cache, cache_column_before(cache, time));
	for (size_t f = 0; f < cache->family_count; f++)
		for (size_t i = 0; i < cache->families[f].count; i++) {
			cache->families[f].series[i].now = NAN;
			cache->families[f].series[i].now_reason = REASON_ABSENT;
		}
	add_entries(cache, sample, read_present);
}

const struct family *cache_family(const struct series_cache *cache, const char *metric)
{
	static const struct family none;
	size_t index = metric ? family_index(cache, metric) : cache->family_count;

	return index < cache->family_count ? &cache->families[index] : &none;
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
	       (!pick.key2 || !pick.value2 || strcmp(series_label(series, pick.key2), pick.value2) == 0) &&
	       (!pick.except || !field_get(pick.except, series_label(series, pick.key2)));
}

struct reading series_read(const struct series_cache *cache, const struct series *series, int64_t column)
{
	struct reading reading = { NAN, reasons[REASON_ABSENT], !!series, series && series->estimate };

	if (series && column == COLUMN_NOW) {
		reading.value = series->now;
		reading.reason = reasons[series->now_reason];
	} else if (series && holds(cache, column)) {
		reading.value = series->values[column % cache->capacity];
		reading.reason = reasons[series->reasons[column % cache->capacity]];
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

struct reading cache_read(const struct series_cache *cache, struct pick pick, int64_t column)
{
	const struct family *family = cache_family(cache, pick.metric);
	struct reading whole = { .reason = reasons[REASON_ABSENT] };
	struct folding folding = { 0 };

	for (size_t i = 0; i < family->count; i++) {
		struct reading part;

		if (!series_matches(&family->series[i], pick))
			continue;
		part = series_read(cache, &family->series[i], column);
		fold_in(&folding, pick.fold, part);
		if (isnan(part.value) && part.reason != reasons[REASON_ABSENT])
			whole.reason = part.reason;
		whole.estimate |= part.estimate;
		whole.parts++;
	}
	whole.value = fold_out(folding, pick.fold);
	return whole;
}

void cache_trace(const struct series_cache *cache, struct pick pick, int64_t last, int count, float *ret)
{
	const struct family *family = cache_family(cache, pick.metric);
	AUTO_FREE struct folding *foldings = must(calloc(MAX(count, 1), sizeof(*foldings)));

	for (size_t i = 0; i < family->count; i++)
		if (series_matches(&family->series[i], pick))
			for (int x = 0; x < count; x++)
				fold_in(&foldings[x], pick.fold,
				        series_read(cache, &family->series[i], last - (count - 1 - x)));
	for (int x = 0; x < count; x++)
		ret[x] = fold_out(foldings[x], pick.fold);
}

static int compare_labels(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int cache_labels(const struct series_cache *cache, struct pick pick, const char *key, const char **ret,
                 int max)
{
	const struct family *family = cache_family(cache, pick.metric);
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
