#include "job/figures.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/report.h"

const struct timeline_about job_timelines[JOB_TIMELINE_COUNT] = {
	[TIMELINE_CPU] = { "job_cpu", "CPUs that the job used", "count" },
	[TIMELINE_WAIT] = { "job_wait", "Its threads waiting for a CPU", "count" },
	[TIMELINE_MEMORY] = { "job_memory", "Its memory", "bytes" },
	[TIMELINE_GPU] = { "job_gpu", "GPUs that it kept busy", "count" },
};

static double rounded(double value, int digits)
{
	char text[32];

	snprintf(text, sizeof(text), "%.*g", digits, value);
	return strtod(text, NULL);
}

struct json_object *figure_set(struct json_object *object, const char *key, double value)
{
	return field_set_number(object, key, rounded(value, 6));
}

void figure_add(struct json_object *object, const char *key, double amount)
{
	if (!isnan(amount))
		field_set_number(object, key, rounded(fmax(field_number(object, key), 0) + amount, 14));
}

void figure_raise(struct json_object *object, const char *key, double amount)
{
	if (!isnan(amount))
		field_set_number(object, key, fmax(field_number(object, key), amount));
}

void figure_set_cpus(struct json_object *object, const char *key, const cpu_set_t *cpus)
{
	char text[CPU_SETSIZE * sizeof("1023,")] = "", *at = text;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool continues = cpu > 0 && CPU_ISSET(cpu - 1, cpus);

		if (CPU_ISSET(cpu, cpus) && !(continues && CPU_ISSET(cpu + 1, cpus)))
			at += sprintf(at, "%s%d", continues ? "-" : at > text ? "," : "", cpu);
	}
	if (*text)
		field_set_string(object, key, text);
	else
		field_set(object, key, NULL);
}

void figure_say(struct json_object *object, const char *list, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	field_append_string(object, list, text);
}

struct sorted {
	double key;
	size_t position;
	struct json_object *item;
};

static int compare(const void *first, const void *second)
{
	const struct sorted *a = first, *b = second;

	return (a->key > b->key) - (a->key < b->key)
	               ?: (a->position > b->position) - (a->position < b->position);
}

void figures_sort(struct json_object *list, const char *key, bool ascending)
{
	size_t count = field_count(list);
	AUTO_FREE struct sorted *sorted = must(calloc(count + 1, sizeof(*sorted)));

	for (size_t i = 0; i < count; i++) {
		double value = field_number(field_at(list, i), key);

		sorted[i] = (struct sorted){ isnan(value) ? INFINITY
			                     : ascending  ? value
			                                  : -value,
			                     i, json_object_get(field_at(list, i)) };
	}
	qsort(sorted, count, sizeof(*sorted), compare);
	for (size_t i = 0; i < count; i++)
		json_object_array_put_idx(list, i, sorted[i].item);
}

void figures_add_timeline(struct json_object *summary, const struct timeline_about *about, double start,
                          double step, const float *values, int count)
{
	AUTO_JSON struct json_object *timeline = field_set_string(NULL, "name", about->name);
	bool known = false;

	field_set_string(timeline, "title", about->title);
	field_set_string(timeline, "unit", about->unit);
	field_set_number(timeline, "start", start);
	field_set_number(timeline, "step", step);
	for (int i = 0; i < count; i++) {
		char text[32];

		snprintf(text, sizeof(text), "%.4g", values[i]);
		known |= isfinite(values[i]);
		field_append(timeline, "values",
		             isfinite(values[i]) ? must(json_object_new_double_s(strtod(text, NULL), text))
		                                 : NULL);
	}
	if (known)
		field_append(summary, "timelines", TAKE(timeline));
}

struct json_object *figures_find(struct json_object *list, const char *name)
{
	for (size_t i = 0; i < field_count(list); i++)
		if (strcmp(field_string(field_at(list, i), "name", ""), name) == 0)
			return field_at(list, i);
	return NULL;
}
