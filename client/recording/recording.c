#include "recording/recording.h"

#include <json.h>
#include <math.h>
#include <string.h>

#include "base/report.h"

#define NAME_BYTES_MAX 200
#define KEY_BYTES_MAX 4096
#define SECONDS_MAX 253402300799.0
#define INTERVAL_MS_MAX (INT64_C(31) * 86400 * 1000)
/* About what malloc() and an index add to each allocation. */
#define OVERHEAD_BYTES 64

/* One entry of a sample. */
struct entry {
	char key[KEY_BYTES_MAX];
	size_t key_size;
	struct point point;
	struct extremes extremes;
};

double recording_number(struct span value)
{
	bool numeric = value.size > 0 && (*value.text == '-' || (*value.text >= '0' && *value.text <= '9'));
	/* A value lies inside an object or array, whose punctuation stops strtod(). */
	double number = numeric ? strtod(value.text, NULL) : NAN;

	return isfinite(number) ? number : NAN;
}

int64_t recording_ms(double seconds)
{
	return llround(fmin(fmax(seconds, -SECONDS_MAX), SECONDS_MAX) * 1000);
}

static bool read_time(struct span value, int64_t *ret_ms)
{
	double seconds = recording_number(value);

	*ret_ms = recording_ms(seconds);
	return seconds > 0 && seconds < SECONDS_MAX;
}

static bool read_interval(struct span value, int64_t *ret_ms)
{
	return read_time(value, ret_ms) && *ret_ms > 0 && *ret_ms <= INTERVAL_MS_MAX;
}

static void *allocate(struct recording *recording, size_t size)
{
	recording->memory += size + OVERHEAD_BYTES;
	return must(calloc(1, size));
}

static char *copy(struct recording *recording, struct span text)
{
	return memcpy(allocate(recording, text.size + 1), text.text, text.size);
}

static size_t larger(size_t capacity)
{
	return capacity + capacity / 2 + 4;
}

static void *enlarge(struct recording *recording, void *items, size_t capacity, size_t item_size)
{
	recording->memory += (larger(capacity) - capacity) * item_size;
	return must(reallocarray(items, larger(capacity), item_size));
}

static uint8_t intern_reason(struct recording *recording, struct span reason)
{
	for (uint8_t i = 0; i < RECORDING_REASONS_MAX && reason.size > 0 && reason.size < 32; i++) {
		if (!recording->reasons[i])
			recording->reasons[i] = copy(recording, reason);
		if (span_is(reason, recording->reasons[i]))
			return i;
	}
	return 0;
}

static struct recorded_metric *intern_metric(struct recording *recording, const char *name)
{
	struct recorded_metric *metric;
	void *found;

	if (lh_table_lookup_ex(recording->metric_index, name, &found))
		return found;
	metric = allocate(recording, sizeof(*metric) + strlen(name) + 1);
	memcpy(metric->name, name, strlen(name) + 1);
	if (lh_table_insert(recording->metric_index, metric->name, metric) < 0)
		report_out_of_memory();
	*(recording->last_metric ? &recording->last_metric->next : &recording->first_metric) = metric;
	return recording->last_metric = metric;
}

static struct recorded_series *intern_series(struct recording *recording, const char *name,
                                             const struct entry *entry)
{
	struct recorded_series *series;
	struct recorded_metric *metric;
	void *found;

	if (lh_table_lookup_ex(recording->series_index, entry->key, &found))
		return found;
	if (lh_table_length(recording->series_index) == RECORDING_SERIES_MAX)
		return NULL;
	series = allocate(recording, sizeof(*series) + entry->key_size + 1);
	memcpy(series->key, entry->key, entry->key_size);
	series->labels = series->key + strlen(name) + 1;
	if (lh_table_insert(recording->series_index, series->key, series) < 0)
		report_out_of_memory();
	metric = intern_metric(recording, name);
	*(metric->last ? &metric->last->next : &metric->first) = series;
	return metric->last = series;
}

/* Only a series that needs extremes pays for them. */
static void start_extremes(struct recording *recording, struct recorded_series *series)
{
	series->extremes = allocate(recording, series->capacity * sizeof(*series->extremes));
	for (size_t i = 0; i < series->count; i++)
		series->extremes[i] = (struct extremes){ series->points[i].value, series->points[i].value };
}

/* If it is the last point once more, that one is noted as repeated. */
static bool is_new(struct point *last, const struct point *point)
{
	if (point->end_ms == last->end_ms && point->frame - last->frame <= UINT16_MAX)
		last->repeats = (uint16_t)(point->frame - last->frame);
	return point->end_ms > last->end_ms && point->frame != last->frame;
}

static void add_point(struct recording *recording, struct recorded_series *series, const struct entry *entry)
{
	double value = entry->point.value;
	struct extremes extremes = { isnan(entry->extremes.min) ? value : entry->extremes.min,
		                     isnan(entry->extremes.max) ? value : entry->extremes.max };

	if (series->count > 0 && !is_new(&series->points[series->count - 1], &entry->point))
		return;
	if (series->count == series->capacity) {
		series->points = enlarge(recording, series->points, series->capacity, sizeof(struct point));
		if (series->extremes)
			series->extremes =
				enlarge(recording, series->extremes, series->capacity, sizeof(extremes));
		series->capacity = larger(series->capacity);
	}
	if (!series->extremes && !isnan(value) && (extremes.min != value || extremes.max != value))
		start_extremes(recording, series);
	if (series->extremes)
		series->extremes[series->count] = extremes;
	series->points[series->count++] = entry->point;
}

static bool add_label(struct entry *entry, struct span key, struct span value)
{
	static const char *const reserved[] = { "values", "gaps", "start", "step", "total" };
	size_t room = sizeof(entry->key) - entry->key_size;
	int size;

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (span_is(key, reserved[i]))
			return true;
	size = snprintf(entry->key + entry->key_size, room, "\"%.*s\":%.*s,", (int)key.size, key.text,
	                (int)value.size, value.text);
	entry->key_size += (size_t)size;
	return (size_t)size < room;
}

static bool read_member(struct recording *recording, struct entry *entry, struct span key, struct span value)
{
	struct point *point = &entry->point;
	int64_t interval_ms;

	if (span_is(key, "value")) {
		point->value = recording_number(value);
	} else if (span_is(key, "min")) {
		entry->extremes.min = recording_number(value);
	} else if (span_is(key, "max")) {
		entry->extremes.max = recording_number(value);
	} else if (span_is(key, "coverage")) {
		point->coverage = (float)fmax(fmin(recording_number(value), 1), 0);
	} else if (span_is(key, "estimate")) {
		point->estimate = span_is(value, "true");
	} else if (span_is(key, "reason")) {
		point->reason = intern_reason(recording, scan_inside(value));
	} else if (span_is(key, "time")) {
		return read_time(value, &point->end_ms);
	} else if (span_is(key, "interval")) {
		if (!read_interval(value, &interval_ms))
			return false;
		point->interval_ms = (uint32_t)interval_ms;
	} else if (*value.text == '"') {
		return add_label(entry, key, value);
	}
	return true;
}

static int add_entry(struct recording *recording, const char *name, const struct frame *frame,
                     struct span json)
{
	struct recorded_series *series;
	struct span key, value;
	struct entry entry;

	entry.key_size = (size_t)snprintf(entry.key, sizeof(entry.key), "%s\n", name);
	entry.extremes = (struct extremes){ NAN, NAN };
	entry.point = (struct point){ .end_ms = frame->end_ms,
		                      .value = NAN,
		                      .coverage = 1,
		                      .interval_ms = (uint32_t)frame->interval_ms,
		                      .frame = (uint32_t)recording->frame_count };
	if (*json.text != '{')
		return -EBADMSG;
	for (struct scan scan = scan_object(json); scan_member(&scan, &key, &value);)
		if (!read_member(recording, &entry, key, value))
			return -EBADMSG;
	series = intern_series(recording, name, &entry);
	if (!series)
		return -ENOBUFS;
	add_point(recording, series, &entry);
	return 0;
}

static int add_metrics(struct recording *recording, const struct frame *frame, struct span metrics)
{
	struct span key, entries, entry;

	for (struct scan scan = scan_object(metrics); scan_member(&scan, &key, &entries);) {
		char name[NAME_BYTES_MAX] = "";

		if (key.size >= sizeof(name))
			return -EBADMSG;
		memcpy(name, key.text, key.size);
		for (struct scan list = scan_array(entries); scan_element(&list, &entry);) {
			int r = add_entry(recording, name, frame, entry);

			if (r < 0)
				return r;
		}
	}
	return 0;
}

static void drop_unfinished_frame(struct recording *recording)
{
	for (struct recorded_metric *metric = recording->first_metric; metric; metric = metric->next)
		for (struct recorded_series *series = metric->first; series; series = series->next)
			if (series->count > 0 &&
			    series->points[series->count - 1].frame == recording->frame_count)
				series->count--;
}

static int64_t latest_ms(const struct recording *recording)
{
	return recording->frame_count ? recording->frames[recording->frame_count - 1].end_ms : 0;
}

int recording_add_sample(struct recording *recording, struct span sample)
{
	struct frame frame = { .seq = recording_number(scan_find(sample, "seq")) };
	int r;

	if (!read_time(scan_find(sample, "time"), &frame.end_ms) ||
	    !read_interval(scan_find(sample, "interval"), &frame.interval_ms) ||
	    frame.interval_ms >= frame.end_ms)
		return -EBADMSG;
	if (frame.end_ms <= latest_ms(recording)) {
		recording->skipped_samples++;
		return 0;
	}
	r = add_metrics(recording, &frame, scan_find(sample, "metrics"));
	if (r < 0) {
		drop_unfinished_frame(recording);
		return r;
	}
	if (recording->frame_count == recording->frame_capacity) {
		recording->frames =
			enlarge(recording, recording->frames, recording->frame_capacity, sizeof(frame));
		recording->frame_capacity = larger(recording->frame_capacity);
	}
	recording->frames[recording->frame_count++] = frame;
	return 0;
}

int recording_add_note(struct recording *recording, struct notes *notes, struct span json)
{
	int64_t time_ms = latest_ms(recording);

	if ((notes == &recording->tasks || notes == &recording->threads) &&
	    !read_time(scan_find(json, "time"), &time_ms))
		return -EBADMSG;
	if (notes->count > 0 && time_ms < notes->items[notes->count - 1].time_ms)
		return 0;
	if (notes->count == notes->capacity) {
		notes->items = enlarge(recording, notes->items, notes->capacity, sizeof(*notes->items));
		notes->capacity = larger(notes->capacity);
	}
	notes->items[notes->count++] = (struct note){ time_ms, copy(recording, json) };
	return 0;
}

struct recording *recording_new(void)
{
	struct recording *recording = must(calloc(1, sizeof(*recording)));

	recording->metric_index = must(lh_kchar_table_new(64, NULL));
	recording->series_index = must(lh_kchar_table_new(1024, NULL));
	intern_reason(recording, span_of("absent"));
	return recording;
}

static void free_metric(struct recorded_metric *metric)
{
	for (struct recorded_series *series = metric->first, *next; series; series = next) {
		next = series->next;
		free(series->points);
		free(series->extremes);
		free(series);
	}
	free(metric);
}

static void free_notes(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->items[i].json);
	free(notes->items);
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	lh_table_free(recording->metric_index);
	lh_table_free(recording->series_index);
	for (struct recorded_metric *metric = recording->first_metric, *next; metric; metric = next) {
		next = metric->next;
		free_metric(metric);
	}
	for (size_t i = 0; i < RECORDING_REASONS_MAX; i++)
		free(recording->reasons[i]);
	free_notes(&recording->hello);
	free_notes(&recording->describe);
	free_notes(&recording->topology);
	free_notes(&recording->status);
	free_notes(&recording->tasks);
	free_notes(&recording->threads);
	free_notes(&recording->events);
	free(recording->frames);
	free(recording);
}

/* Frames, points and notes all begin with their time. */
static size_t first_after(const void *items, size_t count, size_t item_size, int64_t time_ms)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const int64_t *)((const char *)items + middle * item_size) > time_ms)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

size_t recording_frame_after(const struct recording *recording, int64_t time_ms)
{
	return first_after(recording->frames, recording->frame_count, sizeof(struct frame), time_ms);
}

size_t recording_point_after(const struct recorded_series *series, int64_t time_ms)
{
	return first_after(series->points, series->count, sizeof(struct point), time_ms);
}

const char *recording_note_at(const struct notes *notes, int64_t time_ms)
{
	size_t after = first_after(notes->items, notes->count, sizeof(struct note), time_ms);

	return notes->count ? notes->items[after ? after - 1 : 0].json : NULL;
}
