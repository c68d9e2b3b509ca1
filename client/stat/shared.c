/* The machine's figures, which the job shares with all else that ran. */
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/machine.h"
#include "base/report.h"
#include "stat/summary.h"

#define TIMELINE_POINTS 240

struct figure {
	const char *name, *title, *unit; /* name and unit are for programs */
	const char *subject;             /* which socket, stack or GPU; NULL or empty for the machine */
	struct pick pick;
};

/* A figure that each device has. `pick.key` and `pick.key2` name the labels that tell the devices apart. */
static const struct device_figure {
	bool sensitive;
	bool is_trouble; /* it is left out while it is 0 */
	const char *name, *title, *unit;
	struct pick pick;
} device_figures[] = {
	// clang-format off
	{ false, true, "gpu_job_wait", "Jobs queued,", "count", { "gpu_job_wait_seconds_per_second", FOLD_SUM, "gpu" } },
	{ false, true, "fabric_errors", "Errors, port", "errors_per_second",
	  { "fabric_errors_per_second", FOLD_SUM, "device", NULL, "port" } },
	{ false, true, "fabric_waits", "Transmit waits, port", "ticks_per_second",
	  { "fabric_transmit_waits_per_second", FOLD_SUM, "device", NULL, "port" } },
	{ false, true, "fabric_congestion", "Congestion notices, port", "notices_per_second",
	  { "fabric_congestion_notices_per_second", FOLD_SUM, "device", NULL, "port" } },
	{ true, false, "gpu_eu_active", "EUs active,", "ratio", { "gpu_eu_active_ratio", FOLD_MAX, "gpu" } },
	{ true, false, "gpu_eu_stall", "EUs stalled,", "ratio", { "gpu_eu_stall_ratio", FOLD_MAX, "gpu" } },
	{ true, false, "gpu_eu_occupancy", "EU occupancy,", "ratio", { "gpu_eu_occupancy_ratio", FOLD_MAX, "gpu" } },
	{ true, false, "gpu_tensor", "Tensor cores,", "ratio",
	  { "gpu_pipe_active_ratio", FOLD_MAX, "gpu", NULL, "pipe", "tensor" } },
	{ true, false, "gpu_fp64", "FP64 units,", "ratio",
	  { "gpu_pipe_active_ratio", FOLD_MAX, "gpu", NULL, "pipe", "fp64" } },
	{ true, false, "gpu_memory_bandwidth", "Memory bandwidth,", "ratio",
	  { "gpu_memory_utilization_ratio", FOLD_MAX, "gpu" } },
	{ true, false, "gpu_instance", "GPU instance", "ratio",
	  { "gpu_instance_busy_ratio", FOLD_MAX, "gpu", NULL, "instance" } },
	{ true, false, "gpu_pcie", "PCIe traffic,", "bytes_per_second",
	  { "gpu_pcie_bytes_per_second", FOLD_SUM, "gpu" } },
	{ true, false, "gpu_link", "GPU links,", "bytes_per_second", { "gpu_link_bytes_per_second", FOLD_SUM, "gpu" } },
	// clang-format on
};

struct json_object *summary_metrics(bool sensitive)
{
	static const char *const patterns[2][8] = {
		{ "cpu_frequency_hertz", "sched_wait_p99_seconds", "sched_wait_seconds_per_second" },
		{ "cpu_instructions_per_second", "cpu_cycles_per_second", "cpu_effective_frequency_hertz",
		  "power_watts", "gpu_power_watts", "cpu_busy_ratio", "gpu_busy_ratio" },
	};
	struct json_object *params = sensitive ? NULL : analysis_add_patterns(NULL);

	for (size_t id = 0; !sensitive && id < RESOURCE_COUNT; id++)
		if (resources[id].traffic)
			field_append_string(params, "metrics", resources[id].traffic);
	for (const char *const *pattern = patterns[sensitive]; *pattern; pattern++)
		params = field_append_string(params, "metrics", *pattern);
	for (size_t i = 0; i < ARRAY_SIZE(device_figures); i++)
		if (device_figures[i].sensitive == sensitive)
			field_append_string(params, "metrics", device_figures[i].pick.metric);
	return params;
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
	figure_set(row, "mean", whole.mean);
	figure_set(row, "peak", whole.peak);
	figure_set(row, "coverage", whole.coverage);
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
	figure_set(row, "limit_ratio", resource->limit);
	figure_set(row, "mean_ratio", load.mean);
	figure_set(row, "peak_ratio", load.peak);
	figure_set(row, "near_limit_ratio", guessed ? NAN : load.near);
	return guessed;
}

/* The load of the busiest instance, as means over as many steps as it takes to fit. */
static void add_timeline(struct json_object *summary, struct span span, const struct resource *resource)
{
	AUTO_FREE float *values = span_trace(span, resource->load);
	int stride = (span.count + TIMELINE_POINTS - 1) / TIMELINE_POINTS, count = 0;
	char title[96];

	if (!(statistics_of(values, span.count, 1).peak > 0))
		return;
	for (int first = 0; first < span.count; first += stride)
		values[count++] =
			(float)statistics_of(values + first, (int)fmin(stride, span.count - first), 1).mean;
	snprintf(title, sizeof(title), "%s%s", resource->subjects[0] ? "Busiest " : "",
	         resource->subjects[0] ? resource->label : resource->title);
	figures_add_timeline(summary, &(struct timeline_about){ resource->name, title, "ratio" },
	                     (double)(span.last - span.count + 1) * span.cache->step,
	                     stride * span.cache->step, values, count);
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
			figure_say(summary, "notes", "%s", resource->if_guessed);
		else
			add_timeline(summary, span, resource);
	}
}

static void add_device(struct json_object *summary, struct span span, const struct device_figure *about,
                       struct pick pick)
{
	struct statistics whole = span_measure(span, pick, INFINITY);
	bool has_part = pick.value2 != about->pick.value2;
	char subject[128];

	snprintf(subject, sizeof(subject), "%s%s%s", pick.value, has_part ? "/" : "",
	         has_part ? pick.value2 : "");
	if (!about->is_trouble || whole.peak > 0)
		add_measured(summary, span,
		             (struct figure){ about->name, about->title, about->unit, subject, pick }, whole);
}

static void add_devices(struct json_object *summary, struct span span, bool sensitive)
{
	for (const struct device_figure *about = device_figures;
	     about < device_figures + ARRAY_SIZE(device_figures); about++) {
		const char *devices[GPUS_MAX], *parts[PARTS_MAX] = { about->pick.value2 };
		int count = about->sensitive == sensitive ? cache_labels(span.cache, about->pick,
		                                                         about->pick.key, devices, GPUS_MAX)
		                                          : 0;

		for (int i = 0; i < count; i++) {
			struct pick pick = about->pick;
			int part_count = 1;

			pick.value = devices[i];
			if (pick.key2 && !pick.value2)
				part_count = cache_labels(span.cache, pick, pick.key2, parts, PARTS_MAX);
			for (int k = 0; k < part_count; k++) {
				pick.value2 = parts[k];
				add_device(summary, span, about, pick);
			}
		}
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
	add(summary, span,
	    (struct figure){ "waiting", "Threads waiting for a CPU", "count",
	                     .pick = { "sched_wait_seconds_per_second" } });
	add_resources(summary, span, RESOURCE_CORES + 1, RESOURCE_COUNT - 1);
	add_resources(summary, span, 0, RESOURCE_CPUS - 1);
	add_devices(summary, span, false);
}

static void add_power(struct json_object *summary, struct span span, const char *domain, struct pick pick)
{
	struct json_object *row =
		add(summary, span, (struct figure){ "power", "Power,", "watts", domain, pick });

	if (row)
		figure_set(row, "energy_joules",
		           field_number(row, "mean") * field_number(summary, "seconds"));
}

void summary_add_sensitive(struct json_object *summary, struct span span)
{
	struct figure ipc = { "ipc", "IPC", "instructions_per_cycle",
		              .pick = { "cpu_instructions_per_second" } };
	const char *domains[PARTS_MAX];
	int count = cache_labels(span.cache, PICK("power_watts"), "domain", domains, PARTS_MAX);

	add_devices(summary, span, true);
	add_measured(summary, span, ipc,
	             span_measure_quotient(span, ipc.pick, PICK("cpu_cycles_per_second")));
	add(summary, span,
	    (struct figure){ "cpu_effective_frequency", "Clock while running", "hertz",
	                     .pick = { "cpu_effective_frequency_hertz", FOLD_MEAN } });
	for (int i = 0; i < count; i++)
		add_power(summary, span, domains[i], PICK("power_watts", FOLD_SUM, "domain", domains[i]));
	add_power(summary, span, "GPU cards", PICK("gpu_power_watts"));
}
