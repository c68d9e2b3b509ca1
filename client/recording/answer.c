#include "recording/answer.h"

#include <math.h>

#include "base/field.h"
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

static void write_tasks(struct request *request, struct json_object *result, const struct order *order)
{
	struct json_object *tasks = field_array(result, "tasks"), *listed = must(json_object_new_array());
	AUTO_FREE struct row *rows = must(calloc(field_count(tasks) + 1, sizeof(*rows)));
	double pid = field_number(request->params, "pid"), limit = field_number(request->params, "limit");
	size_t count = select_rows(tasks, pid, order, rows);
	const char *text;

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
	text = field_encode(field_set(result, "tasks", listed));
	json_append(request->out, text + 1, strlen(text) - 2);
}

int answer_tasks(struct request *request, struct recording *recording)
{
	bool threads = field_is_true(request->params, "threads");
	const char *sort = field_string(request->params, "sort", "cpu");
	struct span note = recording_note_at(recording, threads ? NOTE_THREADS : NOTE_TASKS,
	                                     param_time_ms(request, "time", 0));
	AUTO_FREE char *text = must(strndup(note.text, note.size));
	AUTO_JSON struct json_object *result = json_tokener_parse(text);

	if (!result)
		return request_fail(request, ERROR_UNAVAILABLE, "the recording holds no %s",
		                    threads ? "threads; record with --threads" : "tasks");
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		if (strcmp(orders[i].name, sort) == 0) {
			write_tasks(request, result, &orders[i]);
			return 0;
		}
	}
	return request_fail(request, ERROR_PARAMS,
	                    "sort must be cpu, wait, switches, preempted, rss, gpu, pid or name");
}
