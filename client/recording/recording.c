#include "recording/recording.h"

#include <json.h>
#include <sys/param.h>

#include "base/report.h"
#include "common/tables/list.h"
#include "recording/timed.h"

/* With the index and the trees of a few answers, this keeps a replay under 512 MiB. */
#define BULK_MEMORY_MAX (160u << 20)
/* json-c's hash tables are between a third and two thirds full. */
#define HASH_ENTRY_BYTES (3 * sizeof(struct lh_entry))

struct recording *recording_new(void)
{
	struct recording *recording = must(calloc(1, sizeof(*recording)));
	size_t table_count = 0;

	while (tables[table_count])
		table_count++;
	recording->tables =
		storage_allocate(&recording->storage, (table_count + 1) * sizeof(*recording->tables));
	for (size_t i = 0; i < table_count; i++)
		recording->tables[i].table = tables[i];
	recording->storage.memory_max = BULK_MEMORY_MAX;
	recording->metric_index = must(lh_kchar_table_new(64, NULL));
	recording->series_index = must(lh_kchar_table_new(1024, NULL));
	recording->reasons[0] = "absent";
	return recording;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	lh_table_free(recording->metric_index);
	lh_table_free(recording->series_index);
	for (size_t i = 0; i < recording->metric_count; i++) {
		struct recorded_metric *metric = recording->metrics[i];

		for (size_t k = 0; k < metric->about.series_count; k++)
			points_free(&metric->series[k]->points);
		free(metric->series);
	}
	for (size_t i = 0; i < recording->cap_count; i++)
		points_free(&recording->caps[i].counts);
	for (size_t i = 0; i < NOTE_KIND_COUNT; i++)
		notes_free(&recording->notes[i]);
	for (struct recorded_table *recorded = recording->tables; recorded->table; recorded++) {
		notes_free(&recorded->rows);
		notes_free(&recorded->details);
	}
	free(recording->metrics);
	free(recording->ticks);
	storage_free(&recording->storage);
	free(recording);
}

size_t recording_tick_after(const struct recording *recording, int64_t time_ms)
{
	return timed_first_after(recording->ticks, recording->tick_count, sizeof(*recording->ticks), time_ms);
}

struct notes *recording_rows_of(struct recording *recording, const struct table *table)
{
	struct recorded_table *recorded = recording->tables;

	while (recorded->table != table && recorded->table->details != table)
		recorded++;
	return recorded->table == table ? &recorded->rows : &recorded->details;
}

const char *recording_copy(struct recording *recording, struct span text)
{
	return memcpy(storage_allocate(&recording->storage, text.size + 1), text.text, text.size);
}

const char *recording_copy_string(struct recording *recording, struct span string)
{
	char *copy;

	if (string.size == 0 || *string.text != '"')
		return NULL;
	copy = storage_allocate(&recording->storage, string.size);
	scan_copy(string, copy, string.size);
	return copy;
}

static void add_to_index(struct recording *recording, struct lh_table *index, const char *key, void *value)
{
	recording->storage.index_bytes += HASH_ENTRY_BYTES;
	if (lh_table_insert(index, key, value) < 0)
		report_out_of_memory();
}

struct recorded_metric *recording_find_metric(const struct recording *recording, const char *name)
{
	void *found;

	return lh_table_lookup_ex(recording->metric_index, name, &found) ? found : NULL;
}

struct recorded_metric *recording_metric(struct recording *recording, struct span name)
{
	struct recorded_metric *metric;
	char text[RECORDING_NAME_MAX];

	if (name.size >= sizeof(text))
		return NULL;
	*(char *)mempcpy(text, name.text, name.size) = '\0';
	metric = recording_find_metric(recording, text);
	if (metric || recording->metric_count == RECORDING_METRICS_MAX)
		return metric;
	metric = storage_allocate(&recording->storage, sizeof(*metric));
	metric->about = (struct query_metric){ .index = recording->metric_count,
		                               .name = recording_copy(recording, name),
		                               .labels = metric->labels,
		                               .undescribed = true };
	add_to_index(recording, recording->metric_index, metric->about.name, metric);
	STORAGE_RESERVE(&recording->storage, recording->metrics, recording->metric_capacity,
	                recording->metric_count + 1);
	return recording->metrics[recording->metric_count++] = metric;
}

const char *recording_label(struct recording *recording, struct recorded_metric *metric, struct span name)
{
	for (size_t i = 0; i < metric->about.label_count; i++)
		if (span_is(name, metric->labels[i]))
			return metric->labels[i];
	if (metric->about.label_count == LABELS_MAX || name.size >= RECORDING_NAME_MAX)
		return NULL;
	return metric->labels[metric->about.label_count++] = recording_copy(recording, name);
}

static struct recorded_series *new_series(struct recording *recording, struct recorded_metric *metric,
                                          struct span labels)
{
	const char *names[LABELS_MAX], *values[LABELS_MAX];
	struct recorded_series *series;
	struct span name, value;
	size_t count = 0;

	for (struct scan scan = scan_object(labels); scan_member(&scan, &name, &value); count++) {
		if (count == LABELS_MAX || !(names[count] = recording_label(recording, metric, name)))
			return NULL;
		values[count] = recording_copy_string(recording, value);
	}
	series = storage_allocate(&recording->storage, sizeof(*series) + 2 * count * sizeof(char *));
	series->names = memcpy(series + 1, names, count * sizeof(char *));
	series->values = memcpy(series->names + count, values, count * sizeof(char *));
	series->label_count = count;
	series->metric = metric;
	series->first_tick = INT64_MAX;
	return series;
}

struct recorded_series *recording_series(struct recording *recording, struct recorded_metric *metric,
                                         const char *key)
{
	struct recorded_series *series;
	void *found;

	if (lh_table_lookup_ex(recording->series_index, key, &found))
		return found;
	series = new_series(recording, metric, span_of(strchr(key, '\n') + 1));
	if (!series)
		return NULL;
	add_to_index(recording, recording->series_index, recording_copy(recording, span_of(key)), series);
	STORAGE_RESERVE(&recording->storage, metric->series, metric->series_capacity,
	                metric->about.series_count + 1);
	return metric->series[metric->about.series_count++] = series;
}

void recording_add_point(struct recording *recording, struct recorded_series *series,
                         const struct recorded_tick *tick, const struct point *point)
{
	struct recorded_metric *metric = series->metric;

	points_add(&series->points, &recording->storage, point);
	series->first_tick = MIN(series->first_tick, point->at.tick);
	series->last_tick = point->at.tick;
	metric->last_ms = MAX(metric->last_ms, point->at.end_ms);
	if (point->interval_ms <= tick->interval_ms)
		return;
	if (metric->slow.interval_ms == 0)
		metric->slow.from_ms = tick->end_ms - tick->interval_ms;
	metric->slow.interval_ms = MAX(metric->slow.interval_ms, point->interval_ms);
	metric->slow.until_ms = tick->end_ms;
}
