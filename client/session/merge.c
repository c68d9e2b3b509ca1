#include "session/merge.h"

#include <math.h>

#include "base/report.h"
#include "base/units.h"
#include "common/json/scan.h"

enum {
	VALUES,
	MINIMA,
	MAXIMA,
	COVERAGE,
	LISTS
};
enum {
	GAPS,
	COARSER,
	FINER,
	RUN_LISTS
};

static const char *const list_keys[LISTS] = { "values", "min", "max", "coverage" };
/* Lists of `from`, `until` and one more member. */
static const char *const run_keys[RUN_LISTS][2] = { { "gaps", "reason" },
	                                            { "coarser", "step" },
	                                            { "finer", "step" } };

struct text {
	char *data;
	size_t size, capacity;
};

struct runs {
	struct run {
		double from, until;
		char what[24];
	} * all;
	size_t count;
};

struct merged {
	char *labels;            /* As members, each followed by a comma. */
	struct series_axis axis; /* The step is 0 until a page has the series. */
	bool own_axis, estimate, has[LISTS];
	struct text lists[LISTS]; /* Each element comes after a comma. */
	struct runs runs[RUN_LISTS];
};

struct merge {
	char *outline;
	struct series_axis axis;
	struct json_object *places; /* Metric, then labels, to an index into `series`; in order of arrival. */
	struct json_object *left_out; /* By what is left out. */
	struct merged *series;
	size_t count, capacity, bytes;
};

struct merge *merge_new(const char *outline, const struct series_axis *axis)
{
	struct merge *merge = must(calloc(1, sizeof(*merge)));

	*merge = (struct merge){ must(strdup(outline)), *axis, must(json_object_new_object()) };
	return merge;
}

static void merged_clear(struct merged *series)
{
	for (size_t i = 0; i < LISTS; i++)
		free(series->lists[i].data);
	for (size_t i = 0; i < RUN_LISTS; i++)
		free(series->runs[i].all);
	free(series->labels);
	*series = (struct merged){ 0 };
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->count; i++)
		merged_clear(&merge->series[i]);
	json_object_put(merge->places);
	json_object_put(merge->left_out);
	free(merge->series);
	free(merge->outline);
	free(merge);
}

/* Appends the bytes and a comma before them. A NUL follows. */
static void append(struct merge *merge, struct text *text, struct span span)
{
	if (text->size + span.size + 2 > text->capacity) {
		text->capacity = (text->size + span.size) * 5 / 4 + 64;
		text->data = must(realloc(text->data, text->capacity));
	}
	text->data[text->size] = ',';
	*(char *)mempcpy(text->data + text->size + 1, span.text, span.size) = '\0';
	text->size += span.size + 1;
	merge->bytes += span.size + 1;
}

static char *labels_of(struct span entry)
{
	char *labels = must(calloc(1, entry.size + 1)), *end = labels;
	struct span key, value;

	for (struct scan scan = scan_object(entry); scan_member(&scan, &key, &value);)
		if (*value.text == '"' && !span_is(key, "reason"))
			end += sprintf(end, "\"%.*s\":%.*s,", (int)key.size, key.text, (int)value.size,
			               value.text);
	return must(realloc(labels, (size_t)(end - labels) + 1));
}

static struct merged *find(struct merge *merge, struct span metric, struct span entry)
{
	AUTO_FREE char *name = must(strndup(metric.text, metric.size)), *labels = labels_of(entry);
	int64_t index = field_integer(field_get(merge->places, name), labels, -1);

	if (index >= 0)
		return &merge->series[index];
	if (!field_get(merge->places, name))
		field_set(merge->places, name, must(json_object_new_object()));
	field_set(field_get(merge->places, name), labels, must(json_object_new_int64((int64_t)merge->count)));
	if (merge->count == merge->capacity) {
		merge->capacity = merge->capacity * 2 + 64;
		merge->series = must(reallocarray(merge->series, merge->capacity, sizeof(*merge->series)));
	}
	merge->bytes += sizeof(*merge->series) + 2 * strlen(labels);
	merge->series[merge->count] = (struct merged){ TAKE(labels) };
	return &merge->series[merge->count++];
}

void merge_set_order(struct merge *merge, const char *snapshot)
{
	struct scan metrics = scan_object(scan_find(span_of(snapshot), "metrics"));

	for (struct span metric, entries, entry; scan_member(&metrics, &metric, &entries);)
		for (struct scan scan = scan_array(entries); scan_element(&scan, &entry);)
			find(merge, metric, entry);
}

static void add_run(struct merge *merge, struct runs *runs, double from, double until, struct span what)
{
	struct run *last = runs->count > 0 ? &runs->all[runs->count - 1] : NULL;

	if (!(from < until) || what.size == 0 || what.size >= sizeof(last->what) ||
	    (last && until <= last->until))
		return;
	if (last && from <= last->until && span_is(what, last->what)) {
		last->until = until;
		return;
	}
	from = last ? fmax(from, last->until) : from;
	runs->all = must(reallocarray(runs->all, runs->count + 1, sizeof(*runs->all)));
	/* Once here, and about as much again as text. */
	merge->bytes += 2 * sizeof(*runs->all);
	runs->all[runs->count] = (struct run){ from, until };
	memcpy(runs->all[runs->count++].what, what.text, what.size);
}

static double next_middle(const struct merged *series)
{
	return series->axis.start + ((double)series->axis.count + 0.5) * series->axis.step;
}

/* A series that has ended is missing from the pages in which it has no value. */
static void pad(struct merge *merge, struct merged *series, double until)
{
	double from = series_axis_time(&series->axis, series->axis.count);

	until = fmin(until, series_axis_time(&merge->axis, merge->axis.count) + series->axis.step);
	for (; next_middle(series) < until; series->axis.count++)
		for (size_t i = 0; i < LISTS; i++)
			if (series->has[i])
				append(merge, &series->lists[i], span_of("null"));
	add_run(merge, &series->runs[GAPS], from, series_axis_time(&series->axis, series->axis.count),
	        span_of("\"absent\""));
}

static struct span whole_coverage(const char *value)
{
	return span_of(*value == 'n' ? "null" : "1");
}

/* A page has no such list if all its steps were wholly measured. */
static void start_coverage(struct merge *merge, struct merged *series)
{
	series->has[COVERAGE] = true;
	for (const char *at = series->lists[VALUES].data; at; at = strchr(at + 1, ','))
		append(merge, &series->lists[COVERAGE], whole_coverage(at + 1));
}

/* A page's step is longer than the series' if history has just lost its finer steps. Values then repeat. */
static void add_steps(struct merge *merge, struct merged *series, const struct span lists[LISTS],
                      const struct series_axis *page)
{
	double end = series_axis_time(&merge->axis, merge->axis.count) + series->axis.step;
	struct span elements[LISTS];
	struct scan scans[LISTS];

	for (size_t i = 0; i < LISTS; i++)
		scans[i] = scan_array(lists[i]);
	for (size_t index = 1; scan_element(&scans[VALUES], &elements[VALUES]); index++) {
		double until = fmin(page->start + (double)index * page->step, end);

		for (size_t i = VALUES + 1; i < LISTS; i++)
			if (series->has[i] && !scan_element(&scans[i], &elements[i]))
				elements[i] = i == COVERAGE ? whole_coverage(elements[VALUES].text)
				                            : elements[VALUES];
		for (; next_middle(series) < until; series->axis.count++)
			for (size_t i = 0; i < LISTS; i++)
				if (series->has[i])
					append(merge, &series->lists[i], elements[i]);
	}
}

static void add_entry(struct merge *merge, struct merged *series, struct span entry, struct series_axis page)
{
	struct span lists[LISTS] = { 0 }, runs[RUN_LISTS] = { 0 }, key, value;
	double own_step = NAN;

	for (struct scan scan = scan_object(entry); scan_member(&scan, &key, &value);) {
		for (size_t i = 0; i < LISTS; i++)
			lists[i] = span_is(key, list_keys[i]) ? value : lists[i];
		for (size_t i = 0; i < RUN_LISTS; i++)
			runs[i] = span_is(key, run_keys[i][0]) ? value : runs[i];
		page.start = span_is(key, "start") ? scan_number(value) : page.start;
		own_step = span_is(key, "step") ? scan_number(value) : own_step;
		series->estimate |= span_is(key, "estimate");
	}
	page.step = own_step > page.step ? own_step : page.step;
	if (series->axis.step == 0) {
		series->own_axis = own_step > merge->axis.step;
		series->axis.step = series->own_axis ? own_step : merge->axis.step;
		series->axis.start = series->own_axis ? floor(merge->axis.start / own_step + 1e-6) * own_step
		                                      : merge->axis.start;
		series->has[VALUES] = true;
		series->has[MINIMA] = series->has[MAXIMA] = lists[MINIMA].size > 0;
	}
	if (lists[COVERAGE].size > 0 && !series->has[COVERAGE])
		start_coverage(merge, series);
	if (!(page.start >= 0 && page.step > 0))
		return;
	pad(merge, series, page.start);
	add_steps(merge, series, lists, &page);
	for (size_t i = 0; i < RUN_LISTS; i++)
		for (struct scan scan = scan_array(runs[i]); scan_element(&scan, &value);)
			add_run(merge, &series->runs[i], scan_number(scan_find(value, "from")),
			        scan_number(scan_find(value, "until")), scan_find(value, run_keys[i][1]));
}

static void add_left_out(struct merge *merge, struct span list)
{
	struct span item;

	for (struct scan scan = scan_array(list); scan_element(&scan, &item);) {
		AUTO_FREE char *text = must(strndup(item.text, item.size));
		char what[128];

		scan_copy(scan_find(item, "what"), what, sizeof(what));
		merge->left_out = field_set_string(merge->left_out, what, text);
	}
}

int merge_add(struct merge *merge, const char *page)
{
	struct span whole = span_of(page), metric, entries, entry;
	struct series_axis axis = { scan_number(scan_find(whole, "start")),
		                    scan_number(scan_find(whole, "step")) };

	if (strstr(page, "\"left_out\""))
		add_left_out(merge, scan_find(whole, "left_out"));
	for (struct scan metrics = scan_object(scan_find(whole, "metrics"));
	     scan_member(&metrics, &metric, &entries);)
		for (struct scan scan = scan_array(entries); scan_element(&scan, &entry);) {
			add_entry(merge, find(merge, metric, entry), entry, axis);
			if (merge->bytes > MERGE_BYTES_MAX)
				return -EFBIG;
		}
	return 0;
}

static void write_runs(FILE *out, const struct runs *runs, const char *const keys[2])
{
	fprintf(out, "\"%s\":[", keys[0]);
	for (size_t i = 0; i < runs->count; i++)
		fprintf(out, "%s{\"from\":%s,\"until\":%s,\"%s\":%s}", i > 0 ? "," : "",
		        units_exact(runs->all[i].from).text, units_exact(runs->all[i].until).text, keys[1],
		        runs->all[i].what);
	fputc(']', out);
}

static void write_series(FILE *out, const struct merged *series)
{
	fprintf(out, "{%s", series->labels);
	if (series->own_axis)
		fprintf(out, "\"start\":%s,\"step\":%s,", units_exact(series->axis.start).text,
		        units_exact(series->axis.step).text);
	for (size_t i = 0; i < LISTS; i++)
		if (series->has[i])
			fprintf(out, "\"%s\":[%s],", list_keys[i],
			        series->lists[i].data ? series->lists[i].data + 1 : "");
	write_runs(out, &series->runs[GAPS], run_keys[GAPS]);
	for (size_t i = GAPS + 1; i < RUN_LISTS; i++)
		if (series->runs[i].count > 0) {
			fputc(',', out);
			write_runs(out, &series->runs[i], run_keys[i]);
		}
	fputs(series->estimate ? ",\"estimate\":true}" : "}", out);
}

/* Returns whether the metric has a series. */
static bool write_metric(FILE *out, struct merge *merge, const struct member *metric, bool follows)
{
	double end = series_axis_time(&merge->axis, merge->axis.count);
	bool any = false;

	for (struct member place = { 0 }; field_next(metric->value, &place);) {
		struct merged *series = &merge->series[json_object_get_int64(place.value)];

		if (series->axis.step == 0)
			continue;
		if (any)
			fputc(',', out);
		else
			fprintf(out, "%s\"%s\":[", follows ? "," : "", metric->key);
		any = true;
		/* A step of its own that reaches past the end may not be complete yet. */
		pad(merge, series, end - series->axis.step * 0.499);
		write_series(out, series);
		merged_clear(series);
	}
	fputs(any ? "]" : "", out);
	return any;
}

char *merge_finish(struct merge *merge)
{
	const char *before = ",\"left_out\":[";
	struct span key, value;
	char *text = NULL;
	bool any = false;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fputc('{', out);
	for (struct scan scan = scan_object(span_of(merge->outline)); scan_member(&scan, &key, &value);)
		if (!span_is(key, "metrics") && !span_is(key, "left_out"))
			fprintf(out, "\"%.*s\":%.*s,", (int)key.size, key.text, (int)value.size, value.text);
	fputs("\"metrics\":{", out);
	for (struct member metric = { 0 }; field_next(merge->places, &metric);)
		any |= write_metric(out, merge, &metric, any);
	fputc('}', out);
	for (struct member item = { 0 }; field_next(merge->left_out, &item); before = ",")
		fprintf(out, "%s%s", before, json_object_get_string(item.value));
	fputs(merge->left_out ? "]}" : "}", out);
	if (ferror(out) || fclose(out) != 0)
		report_out_of_memory();
	return text;
}
