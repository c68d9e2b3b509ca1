#include "prometheus/exposition.h"

#include <math.h>
#include <string.h>

#include "base/report.h"
#include "common/tables/workloads.h"
#include "prometheus/family.h"
#include "prometheus/workloads.h"

#define RATE_SUFFIX "_per_second"

static bool same_labels(struct json_object *entry, struct json_object *other)
{
	for (struct member label = { 0 }; field_next(entry, &label);)
		if (field_is_label(label.key, label.value) &&
		    !json_object_equal(label.value, field_get(other, label.key)))
			return false;
	return true;
}

double exposition_gauge(struct json_object *entry, struct json_object *pasts, size_t *position)
{
	size_t count = field_count(pasts);

	for (size_t tried = 0; tried < count; tried++) {
		struct json_object *past = field_at(pasts, (*position)++ % count);
		struct json_object *values = field_array(past, "values");

		if (field_count(values) > 0 && same_labels(entry, past)) {
			double mean = field_as_number(field_at(values, field_count(values) - 1));

			return isnan(mean) ? field_number(entry, "value") : mean;
		}
	}
	return field_number(entry, "value");
}

static void write_metric(FILE *out, const struct exposition_input *input, const char *name)
{
	struct json_object *about = field_object(field_object(input->describe, "metrics"), name);
	struct json_object *entries = field_entries(input->snapshot, name);
	int stem = (int)strlen(name) - (int)strlen(RATE_SUFFIX);
	bool counter = strcmp(field_string(about, "kind", ""), "rate") == 0 && stem > 0 &&
	               strcmp(name + stem, RATE_SUFFIX) == 0;
	struct family family = {
		.out = out,
		.type = counter ? "counter" : "gauge",
		.help = field_string(about, "help", name),
		.estimate = field_string(about, "estimate", NULL),
	};
	size_t position = 0;

	if (counter)
		snprintf(family.name, sizeof(family.name), "hwmond_%.*s_total", stem, name);
	else
		snprintf(family.name, sizeof(family.name), "hwmond_%s", name);
	for (size_t i = 0; i < field_count(entries); i++) {
		struct json_object *entry = field_at(entries, i);

		write_sample(
			&family, entry,
			counter ? field_number(entry, "total")
				: exposition_gauge(entry, field_entries(input->history, name), &position));
	}
}

static void write_daemon(FILE *out, const struct exposition_input *input)
{
	struct family info = { out, "hwmond_info", "gauge",
		               "The daemon's version, and the access tier of these figures." };
	struct family state = { out, "hwmond_source_state", "gauge",
		                "1 for the state that each source is in: running, or the reason why not." };
	AUTO_JSON struct json_object *labels =
		field_set_string(NULL, "version", field_string(input->hello, "version", ""));

	write_sample(&info, field_set_string(labels, "tier", field_string(input->hello, "tier", "")), 1);
	for (struct member source = { 0 }; field_next(field_object(input->status, "sources"), &source);) {
		AUTO_JSON struct json_object *pair = field_set_string(NULL, "source", source.key);

		write_sample(&state, field_set_string(pair, "state", field_string(source.value, "state", "")),
		             1);
	}
}

static struct json_object *task_labels(struct json_object *task)
{
	static const char *const keys[] = { "pid", "uid" };
	struct json_object *labels = field_set_string(NULL, "name", field_string(task, "name", ""));
	char number[24];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		snprintf(number, sizeof(number), "%lld", (long long)field_integer(task, keys[i], -1));
		field_set_string(labels, keys[i], number);
	}
	return labels;
}

static void write_tasks(FILE *out, struct json_object *tasks)
{
	static const struct {
		const char *field, *name, *type, *help;
	} columns[] = {
		{ "cpu_seconds", "cpu_seconds_total", "counter", "CPU time of the process." },
		{ "voluntary_switches", "voluntary_switches_total", "counter",
		  "Times that it gave up a CPU." },
		{ "preempted_switches", "preempted_switches_total", "counter",
		  "Times that it was preempted." },
		{ "rss_bytes", "rss_bytes", "gauge", "Resident memory of the process." },
		{ "gpu_busy_ratio", "gpu_busy_ratio", "gauge",
		  "Its use of its busiest class of GPU engines." },
		{ "gpu_memory_bytes", "gpu_memory_bytes", "gauge", "GPU memory of the process." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		struct family family = { .out = out, .type = columns[i].type, .help = columns[i].help };

		snprintf(family.name, sizeof(family.name), "hwmond_process_%s", columns[i].name);
		for (size_t j = 0; j < field_count(tasks); j++) {
			AUTO_JSON struct json_object *labels = task_labels(field_at(tasks, j));

			if (field_get(field_at(tasks, j), "pid"))
				write_sample(&family, labels,
				             field_number(field_at(tasks, j), columns[i].field));
		}
	}
}

/* Every figure and flag is a gauge, since a workload that comes and goes has no running totals. */
static void write_workloads(FILE *out, struct json_object *answer)
{
	AUTO_JSON struct json_object *entries = workloads_label(answer);

	for (size_t i = WORKLOAD_PROCESSES; i < WORKLOAD_FROM_TASKS; i++) {
		const struct column *column = &table_workloads.columns[i];
		struct family family = { .out = out, .type = "gauge", .help = column->help };

		snprintf(family.name, sizeof(family.name), "hwmond_workload_%s", column->name);
		for (size_t j = 0; j < field_count(entries); j++) {
			struct json_object *entry = field_at(entries, j), *row = field_get(entry, "row");

			write_sample(&family, field_get(entry, "labels"),
			             field_is_true(row, column->name) ? 1 : field_number(row, column->name));
		}
	}
}

/* A counter that appears with its first incident would show no increase, so this is a count over a window. */
static void write_incidents(FILE *out, struct json_object *rows)
{
	static const char *const keys[] = { "kind", "severity", "device", "workload" };
	struct family family = { out, "hwmond_recent_incidents", "gauge",
		                 "Incidents in the last 15 minutes." };
	AUTO_JSON struct json_object *sums = NULL;

	for (size_t i = 0; i < field_count(rows); i++) {
		AUTO_JSON struct json_object *labels = must(json_object_new_object());
		AUTO_FREE char *key = NULL;

		for (size_t k = 0; k < ARRAY_SIZE(keys); k++)
			if (*field_string(field_at(rows, i), keys[k], ""))
				field_set_string(labels, keys[k],
				                 field_string(field_at(rows, i), keys[k], ""));
		key = must(strdup(field_encode(labels)));
		field_set_number(labels, "value",
		                 fmax(field_number(field_get(sums, key), "value"), 0) +
		                         field_number(field_at(rows, i), "count"));
		sums = field_set(sums, key, TAKE(labels));
	}
	for (struct member sum = { 0 }; field_next(sums, &sum);)
		write_sample(&family, sum.value, field_number(sum.value, "value"));
}

void exposition_write(FILE *out, const struct exposition_input *input)
{
	struct family up = { out, "hwmond_up", "gauge", "Whether the daemon answered." };

	write_sample(&up, NULL, input->snapshot != NULL);
	if (!input->snapshot)
		return;
	write_daemon(out, input);
	for (struct member metric = { 0 }; field_next(field_object(input->snapshot, "metrics"), &metric);)
		if (is_name(metric.key))
			write_metric(out, input, metric.key);
	write_incidents(out, field_array(input->incidents, "incidents"));
	write_tasks(out, field_array(input->tasks, "tasks"));
	write_workloads(out, input->workloads);
}
