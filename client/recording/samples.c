#include "recording/samples.h"

#include "recording/timed.h"

#define KEY_BYTES_MAX 4096
#define REASON_BYTES_MAX 32
#define CAP_TEXT_MAX 64

struct sample {
	struct recording *recording;
	struct recorded_tick tick;
	size_t entries;
};

struct entry {
	char key[KEY_BYTES_MAX]; /* As recording_series() takes it. */
	size_t key_size;
	struct point point;
};

static uint8_t intern_reason(struct recording *recording, struct span value)
{
	char reason[REASON_BYTES_MAX];

	if (scan_copy(value, reason, sizeof(reason)) == 0)
		return 0;
	for (uint8_t i = 0; i < RECORDING_REASONS_MAX; i++) {
		if (!recording->reasons[i])
			recording->reasons[i] = recording_copy(recording, span_of(reason));
		if (strcmp(reason, recording->reasons[i]) == 0)
			return i;
	}
	return 0;
}

/* Answers put these beside the labels. */
static bool is_reserved(struct span key)
{
	return span_is(key, "values") || span_is(key, "gaps") || span_is(key, "start") ||
	       span_is(key, "step") || span_is(key, "total") || span_is(key, "coarser");
}

static bool add_label(struct entry *entry, struct span key, struct span value)
{
	char *at = entry->key + entry->key_size;

	if (entry->key_size + key.size + value.size + sizeof(",\"\":}") > sizeof(entry->key))
		return false;
	if (at[-1] != '{')
		*at++ = ',';
	/* With its quotes. */
	at = mempcpy(at, key.text - 1, key.size + 2);
	*at++ = ':';
	entry->key_size = (size_t)((char *)mempcpy(at, value.text, value.size) - entry->key);
	return true;
}

static bool read_member(struct recording *recording, struct entry *entry, struct span key, struct span value)
{
	struct point *point = &entry->point;

	if (span_is(key, "value"))
		point->value = scan_number(value);
	else if (span_is(key, "min"))
		point->min = scan_number(value);
	else if (span_is(key, "max"))
		point->max = scan_number(value);
	else if (span_is(key, "coverage"))
		point->coverage = (float)fmax(fmin(scan_number(value), 1), 0);
	else if (span_is(key, "estimate"))
		point->estimate = span_is(value, "true");
	else if (span_is(key, "reason"))
		point->reason = intern_reason(recording, value);
	else if (span_is(key, "time"))
		return timed_read(value, &point->at.end_ms);
	else if (span_is(key, "interval"))
		return timed_read_interval(value, &point->interval_ms);
	else if (*value.text == '"' && !is_reserved(key))
		return add_label(entry, key, value);
	return true;
}

static struct point point_of_tick(const struct sample *sample, double value)
{
	return (struct point){ { sample->tick.end_ms, (int64_t)sample->recording->tick_count },
		               value,
		               value,
		               value,
		               sample->tick.interval_ms,
		               .coverage = 1 };
}

static int add_entry(struct sample *sample, struct recorded_metric *metric, struct span json)
{
	struct recorded_series *series;
	struct span key, value;
	struct entry entry;

	entry.key_size = (size_t)(stpcpy(stpcpy(entry.key, metric->about.name), "\n{") - entry.key);
	entry.point = point_of_tick(sample, NAN);
	if (*json.text != '{')
		return -EILSEQ;
	for (struct scan scan = scan_object(json); scan_member(&scan, &key, &value);)
		if (!read_member(sample->recording, &entry, key, value))
			return -EILSEQ;
	memcpy(entry.key + entry.key_size, "}", 2);
	if (isnan(entry.point.min))
		entry.point.min = entry.point.value;
	if (isnan(entry.point.max))
		entry.point.max = entry.point.value;
	if (++sample->entries > SAMPLE_SERIES_MAX ||
	    !(series = recording_series(sample->recording, metric, entry.key)))
		return -ENOBUFS;
	recording_add_point(sample->recording, series, &sample->tick, &entry.point);
	return 0;
}

static int add_metrics(struct sample *sample, struct span metrics)
{
	struct span name, entries, entry;
	int r = 0;

	for (struct scan scan = scan_object(metrics); r == 0 && scan_member(&scan, &name, &entries);) {
		struct recorded_metric *metric = recording_metric(sample->recording, name);

		if (!metric)
			return name.size < RECORDING_NAME_MAX ? -ENOBUFS : -EILSEQ;
		for (struct scan list = scan_array(entries); r == 0 && scan_element(&list, &entry);)
			r = add_entry(sample, metric, entry);
	}
	return r;
}

static const char *copy_short_string(struct recording *recording, struct span string)
{
	char text[CAP_TEXT_MAX];

	scan_copy_printable(string, text, sizeof(text));
	return *text ? recording_copy(recording, span_of(text)) : NULL;
}

static struct recorded_cap *add_cap(struct recording *recording, const char *key, struct span entry)
{
	struct span metrics = scan_find(entry, "metrics"), name;
	struct recorded_cap *cap = &recording->caps[recording->cap_count];

	cap->key = recording_copy(recording, span_of(key));
	cap->left_out.what = copy_short_string(recording, scan_find(entry, "what")) ?: "series";
	cap->left_out.setting = copy_short_string(recording, scan_find(entry, "setting"));
	cap->on_all_metrics = metrics.size == 0;
	for (struct scan scan = scan_array(metrics); scan_element(&scan, &name);) {
		struct recorded_metric *metric = recording_metric(recording, scan_inside(name));

		if (metric)
			metric->caps |= UINT64_C(1) << recording->cap_count;
	}
	recording->cap_count++;
	return cap;
}

/* Two sources can leave out the same kind of thing, so a cap is known by its metrics too. */
static struct recorded_cap *intern_cap(struct recording *recording, struct span entry)
{
	struct span what = scan_find(entry, "what"), metrics = scan_find(entry, "metrics");
	char key[KEY_BYTES_MAX];

	snprintf(key, sizeof(key), "%.*s%.*s", (int)what.size, what.text, (int)metrics.size, metrics.text);
	for (size_t i = 0; i < recording->cap_count; i++)
		if (strcmp(recording->caps[i].key, key) == 0)
			return &recording->caps[i];
	return recording->cap_count < QUERY_CAPS_MAX ? add_cap(recording, key, entry) : NULL;
}

static int add_left_out(struct sample *sample, struct span list)
{
	struct span entry;

	for (struct scan scan = scan_array(list); scan_element(&scan, &entry);) {
		struct point point = point_of_tick(sample, scan_number(scan_find(entry, "count")));
		struct recorded_cap *cap = intern_cap(sample->recording, entry);

		if (!cap || !(point.value >= 0 && point.value <= 0x1p53))
			return -EILSEQ;
		points_add(&cap->counts, &sample->recording->storage, &point);
	}
	return 0;
}

int samples_add(struct recording *recording, struct span json)
{
	struct span key, value, time = { 0 }, interval = { 0 }, metrics = { 0 }, left_out = { 0 };
	struct sample sample = { recording, { .seq = (double)recording->tick_count + 1 } };
	struct recorded_tick *tick = &sample.tick;
	int r;

	for (struct scan scan = scan_object(json); scan_member(&scan, &key, &value);)
		if (span_is(key, "time"))
			time = value;
		else if (span_is(key, "interval"))
			interval = value;
		else if (span_is(key, "metrics"))
			metrics = value;
		else if (span_is(key, "left_out"))
			left_out = value;
		else if (span_is(key, "seq") && !isnan(scan_number(value)))
			tick->seq = scan_number(value);
		else if (span_is(key, "coarser") && !timed_read_interval(value, &tick->held_ms))
			return -EILSEQ;
	if (!timed_read(time, &tick->end_ms) || !timed_read_interval(interval, &tick->interval_ms) ||
	    tick->interval_ms >= tick->end_ms)
		return -EILSEQ;
	if (tick->held_ms < tick->interval_ms)
		tick->held_ms = tick->interval_ms;
	if (recording->tick_count > 0 && tick->end_ms <= recording_last_tick(recording)->end_ms) {
		recording->skipped_samples++;
		return 0;
	}
	r = add_metrics(&sample, metrics);
	if (r < 0 || (r = add_left_out(&sample, left_out)) < 0)
		return r;
	STORAGE_RESERVE(&recording->storage, recording->ticks, recording->tick_capacity,
	                recording->tick_count + 1);
	recording->ticks[recording->tick_count++] = *tick;
	return 0;
}
