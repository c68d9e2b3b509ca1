#include "stat/summary.h"

#include <stdarg.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/machine.h"
#include "base/report.h"

struct figure {
	const char *name, *title, *unit; /* name and unit are for programs */
	const char *subject;             /* which socket, stack or GPU; NULL or empty for the machine */
	struct pick pick;
};

void summary_say(struct json_object *summary, const char *list, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	field_append_string(summary, list, text);
}

struct json_object *summary_metrics(bool sensitive)
{
	static const char *const patterns[2][8] = {
		{ "cpu_frequency_hertz", "sched_wait_p99_seconds" },
		{ "cpu_instructions_per_second", "cpu_cycles_per_second", "cpu_effective_frequency_hertz",
		  "power_watts", "gpu_power_watts", "gpu_eu_active_ratio", "gpu_eu_stall_ratio" },
	};
	struct json_object *params = sensitive ? NULL : analysis_add_patterns(NULL);

	for (size_t id = 0; !sensitive && id < RESOURCE_COUNT; id++)
		if (resources[id].traffic)
			field_append_string(params, "metrics", resources[id].traffic);
	for (const char *const *pattern = patterns[sensitive]; *pattern; pattern++)
		params = field_append_string(params, "metrics", *pattern);
	return params;
}

/* Six digits hide the noise of the cache's floats. */
static void set_rounded(struct json_object *object, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.6g", value);
	field_set_number(object, key, strtod(text, NULL));
}

/* Returns the row, or NULL where the hardware does not exist. */
static struct json_object *add_measured(struct json_object *summary, struct span span, struct figure figure,
                                        struct statistics whole)
{
	struct reading reading = span_reading(span, figure.pick);
	struct json_object *row;

	if (reading.parts == 0)
		return NULL;
	row = field_set_string(NULL, "name", figure.name);
	json_object_array_add(field_array(summary, "shared"), row);
	field_set_string(row, "title", figure.title);
	if (figure.subject && *figure.subject)
		field_set_string(row, "subject", figure.subject);
	field_set_string(row, "unit", figure.unit);
	set_rounded(row, "mean", whole.mean);
	set_rounded(row, "peak", whole.peak);
	set_rounded(row, "coverage", whole.coverage);
	if (whole.coverage == 0)
		field_set_string(row, "reason", reading.reason);
	if (reading.estimate)
		field_set_bool(row, "estimate", true);
	return row;
}

static struct json_object *add(struct json_object *summary, struct span span, struct figure figure)
{
	return add_measured(summary, span, figure, span_measure(span, figure.pick, INFINITY));
}

/* Servers have many PCIe stacks with nothing plugged in, and only virtual machines have time stolen. */
static bool is_unused(const struct resource *resource, struct statistics whole, struct statistics load)
{
	return whole.peak == 0 && (resource == &resources[RESOURCE_STEAL] ||
	                           (resource == &resources[RESOURCE_PCIE] && load.coverage == 0));
}

/* Returns whether its capacity is only a guess. */
static bool add_instance(struct json_object *summary, struct span span, const struct instance *instance)
{
	const struct resource *resource = instance->resource;
	struct figure figure = { resource->name, resource->title,
		                 resource->traffic ? "bytes_per_second" : "ratio", instance->subject,
		                 resource->traffic ? instance->traffic : instance->load };
	struct statistics whole = span_measure(span, figure.pick, INFINITY);
	struct statistics load = span_measure(span, instance->load, resource->limit);
	struct json_object *row =
		is_unused(resource, whole, load) ? NULL : add_measured(summary, span, figure, whole);
	bool guessed = instance_is_guessed(instance, span);

	if (!row)
		return false;
	set_rounded(row, "limit_ratio", resource->limit);
	set_rounded(row, "mean_ratio", load.mean);
	set_rounded(row, "peak_ratio", load.peak);
	set_rounded(row, "near_limit_ratio", guessed ? NAN : load.near);
	return guessed;
}

static void add_resources(struct json_object *summary, struct span span, enum resource_id first,
                          enum resource_id last)
{
	for (const struct resource *resource = &resources[first]; resource <= &resources[last]; resource++) {
		int count;
		AUTO_FREE struct instance *instances = resource_instances(resource, span.cache, &count);
		bool guessed = false;

		for (int i = 0; i < count; i++)
			guessed |= add_instance(summary, span, &instances[i]);
		if (guessed)
			summary_say(summary, "notes", "%s", resource->if_guessed);
	}
}

void summary_add_normal(struct json_object *summary, struct span span)
{
	add_resources(summary, span, RESOURCE_CPUS, RESOURCE_CORES);
	add(summary, span,
	    (struct figure){ "cpu_frequency", "Clock (cpufreq)", "hertz",
	                     .pick = { "cpu_frequency_hertz", FOLD_MEAN } });
	add(summary, span,
	    (struct figure){ "wait_p99", "Run-queue wait p99", "seconds",
	                     .pick = { "sched_wait_p99_seconds" } });
	add_resources(summary, span, RESOURCE_CORES + 1, RESOURCE_COUNT - 1);
	add_resources(summary, span, 0, RESOURCE_CPUS - 1);
}

static void add_gpus(struct json_object *summary, struct span span, const char *name, const char *title,
                     const char *metric)
{
	const char *gpus[GPUS_MAX];
	int count = cache_labels(span.cache, PICK(metric), "gpu", gpus, GPUS_MAX);

	for (int i = 0; i < count; i++)
		add(summary, span,
		    (struct figure){ name, title, "ratio", gpus[i], { metric, FOLD_MAX, "gpu", gpus[i] } });
}

static void add_power(struct json_object *summary, struct span span, const char *domain, struct pick pick)
{
	struct json_object *row =
		add(summary, span, (struct figure){ "power", "Power,", "watts", domain, pick });

	if (row)
		set_rounded(row, "energy_joules",
		            field_number(row, "mean") * field_number(summary, "seconds"));
}

void summary_add_sensitive(struct json_object *summary, struct span span)
{
	struct figure ipc = { "ipc", "IPC", "instructions_per_cycle",
		              .pick = { "cpu_instructions_per_second" } };
	const char *domains[PARTS_MAX];
	int count = cache_labels(span.cache, PICK("power_watts"), "domain", domains, PARTS_MAX);

	add_gpus(summary, span, "gpu_eu_active", "EUs active,", "gpu_eu_active_ratio");
	add_gpus(summary, span, "gpu_eu_stall", "EUs stalled,", "gpu_eu_stall_ratio");
	add_measured(summary, span, ipc,
	             span_measure_quotient(span, ipc.pick, PICK("cpu_cycles_per_second")));
	add(summary, span,
	    (struct figure){ "cpu_effective_frequency", "Clock while running", "hertz",
	                     .pick = { "cpu_effective_frequency_hertz", FOLD_MEAN } });
	for (int i = 0; i < count; i++)
		add_power(summary, span, domains[i], PICK("power_watts", FOLD_SUM, "domain", domains[i]));
	add_power(summary, span, "GPU cards", PICK("gpu_power_watts"));
}

void summary_add_job(struct json_object *summary, const struct job *job, char **argv)
{
	struct json_object *own = NULL;
	double cpu = job->user_seconds + job->system_seconds;

	for (; *argv; argv++)
		own = field_append_string(own, "command", *argv);
	field_set_number(own, "exit_status", job->status);
	set_rounded(own, "cpu_seconds", cpu);
	set_rounded(own, "user_seconds", job->user_seconds);
	set_rounded(own, "system_seconds", job->system_seconds);
	field_set_number(own, "voluntary_switches", job->voluntary_switches);
	field_set_number(own, "preempted_switches", job->preempted_switches);
	field_set_number(own, "max_rss_bytes", job->max_rss_bytes);
	set_rounded(own, "wait_seconds", job->wait_seconds);
	set_rounded(own, "wait_coverage",
	            cpu > 0 ? fmin(1, job->seen_cpu_seconds / cpu) : !isnan(job->wait_seconds));
	set_rounded(own, "gpu_seconds", job->gpu_seconds);
	field_set(summary, "job", own);
}
