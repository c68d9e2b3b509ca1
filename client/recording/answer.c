#include "recording/answer.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/report.h"

/* The rates of a task's row, which the row for the others adds up. */
static const char *const summed_fields[] = {
	"rss_bytes",           "cpu_seconds_per_second", "wait_seconds_per_second",
	"switches_per_second", "preempted_per_second",
};

static const struct order {
	const char *name, *field;
	int direction;
} orders[] = {
	{ "cpu", "cpu_seconds_per_second", -1 },
	{ "wait", "wait_seconds_per_second", -1 },
	{ "switches", "switches_per_second", -1 },
	{ "preempted", "preempted_per_second", -1 },
	{ "rss", "rss_bytes", -1 },
	{ "gpu", "gpu_busy_ratio", -1 },
	{ "pid", "pid", 1 },
	{ "name", "name", 1 },
};

struct row {
	struct json_object *task;
	const char *name;
	double rank;
	size_t position;
};

int answer_refuse(const struct question *question, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(question->error->text, sizeof(question->error->text), format, arguments);
	va_end(arguments);
	return error;
}

static bool matches(struct json_object *pattern, const char *metric)
{
	return json_object_is_type(pattern, json_type_string) &&
	       fnmatch(json_object_get_string(pattern), metric, 0) == 0;
}

bool answer_wants(const struct question *question, const char *metric)
{
	struct json_object *patterns = field_get(question->params, "metrics");

	for (size_t i = 0; i < field_count(patterns); i++)
		if (matches(field_at(patterns, i), metric))
			return true;
	return !patterns || matches(patterns, metric);
}

int64_t answer_time_ms(const struct question *question, const char *key, int64_t fallback_ms)
{
	double seconds = field_number(question->params, key);

	if (isnan(seconds))
		return fallback_ms;
	return recording_ms(seconds) + (seconds <= 0 ? question->now_ms : 0);
}

int answer_describe(const struct question *question)
{
	const char *describe = recording_note_at(&question->recording->describe, INT64_MAX), *comma = "";
	struct scan scan = scan_object(scan_find(span_of(describe ? describe : "{}"), "metrics"));
	struct span key, description;

	fputs("{\"metrics\":{", question->out);
	while (scan_member(&scan, &key, &description)) {
		AUTO_FREE char *name = must(strndup(key.text, key.size));

		if (!answer_wants(question, name))
			continue;
		fprintf(question->out, "%s\"%s\":%.*s", comma, name, (int)description.size, description.text);
		comma = ",";
	}
	fputs("}}", question->out);
	return 0;
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	int by_name = strcmp(a->name, b->name);

	if (by_name != 0)
		return by_name;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static size_t select_rows(struct json_object *tasks, double pid, const struct order *order, struct row *rows)
{
	size_t count = 0;

	for (size_t i = 0; i < field_count(tasks); i++) {
		struct json_object *task = field_at(tasks, i);
		double rank = field_number(task, order->field) * order->direction;

		if (isnan(pid) || field_number(task, "pid") == pid)
			rows[count++] = (struct row){ task, field_string(task, order->field, ""),
				                      isnan(rank) ? INFINITY : rank, i };
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	return count;
}

static void add_to_others(struct json_object *others, struct json_object *task)
{
	if (!others)
		return;
	field_set_number(others, "processes", field_number(others, "processes") + 1);
	for (size_t i = 0; i < ARRAY_SIZE(summed_fields); i++) {
		double sum = field_number(others, summed_fields[i]) + field_number(task, summed_fields[i]);

		if (!isnan(sum))
			field_set_number(others, summed_fields[i], sum);
	}
}

static void write_tasks(const struct question *question, struct json_object *result,
                        const struct order *order)
{
	struct json_object *tasks = field_array(result, "tasks"), *listed = must(json_object_new_array());
	AUTO_FREE struct row *rows = must(calloc(field_count(tasks) + 1, sizeof(*rows)));
	double pid = field_number(question->params, "pid"), limit = field_number(question->params, "limit");
	size_t count = select_rows(tasks, pid, order, rows);

	if (!isnan(pid)) {
		field_set(result, "others", NULL);
		field_set_number(result, "count", (double)count);
	}
	for (size_t i = 0; i < count; i++) {
		if ((double)i >= limit)
			add_to_others(field_object(result, "others"), rows[i].task);
		else if (json_object_array_add(listed, json_object_get(rows[i].task)) < 0)
			report_out_of_memory();
	}
	fputs(field_encode(field_set(result, "tasks", listed)), question->out);
}

int answer_tasks(const struct question *question)
{
	bool threads = field_is_true(question->params, "threads");
	const char *sort = field_string(question->params, "sort", "cpu");
	const char *text =
		recording_note_at(threads ? &question->recording->threads : &question->recording->tasks,
	                          answer_time_ms(question, "time", question->now_ms));
	AUTO_JSON struct json_object *result = text ? json_tokener_parse(text) : NULL;

	if (!result)
		return answer_refuse(question, -EBUSY, "the recording holds no %s",
		                     threads ? "threads; record with --threads" : "tasks");
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		if (strcmp(orders[i].name, sort) == 0) {
			write_tasks(question, result, &orders[i]);
			return 0;
		}
	}
	return answer_refuse(question, -EINVAL,
	                     "sort must be cpu, wait, switches, preempted, rss, gpu, pid or name");
}

/* All that the next page needs to know. */
struct cursor {
	int64_t page, since_ms, until_ms;
};

static bool read_cursor(const char *text, struct cursor *cursor)
{
	int64_t *fields[] = { &cursor->page, &cursor->since_ms, &cursor->until_ms };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *end;

		*fields[i] = strtoll(text, &end, 10);
		if (end == text)
			return false;
		text = end;
	}
	return true;
}

static void write_page(FILE *out, struct span page, const struct cursor *cursor)
{
	double base = recording_number(scan_find(page, "base"));
	double since_ns = ((double)cursor->since_ms - base * 1e3) * 1e6;
	double until_ns = ((double)cursor->until_ms - base * 1e3) * 1e6;
	const char *comma = "";
	struct span event;

	fprintf(out, "\"base\":%s,\"events\":[", units_exact(base).text);
	for (struct scan scan = scan_array(scan_find(page, "events")); scan_element(&scan, &event);) {
		double ns = recording_number(scan_find(event, "ns"));

		if (ns >= since_ns && ns < until_ns) {
			fprintf(out, "%s%.*s", comma, (int)event.size, event.text);
			comma = ",";
		}
	}
	fputc(']', out);
}

int answer_events(const struct question *question)
{
	const struct notes *pages = &question->recording->events;
	struct cursor cursor = { 0, answer_time_ms(question, "since", question->now_ms - 10000),
		                 answer_time_ms(question, "until", question->now_ms) };

	if (pages->count == 0)
		return answer_refuse(question, -EBUSY,
		                     "the recording holds no events; record as root with --events");
	if (field_get(question->params, "cursor") &&
	    (!read_cursor(field_string(question->params, "cursor", ""), &cursor) ||
	     (uint64_t)cursor.page >= pages->count))
		return answer_refuse(question, -EINVAL, "the cursor is not one of this recording");
	fputc('{', question->out);
	write_page(question->out, span_of(pages->items[cursor.page].json), &cursor);
	if ((size_t)++cursor.page == pages->count)
		fputs(",\"cursor\":null}", question->out);
	else
		fprintf(question->out, ",\"cursor\":\"%" PRId64 " %" PRId64 " %" PRId64 "\"}", cursor.page,
		        cursor.since_ms, cursor.until_ms);
	return 0;
}
