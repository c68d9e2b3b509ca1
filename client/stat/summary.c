#include "stat/summary.h"

#include <stdarg.h>
#include <string.h>

#include "base/report.h"
#include "top/machine.h"

#define PICK(...) ((struct pick){ __VA_ARGS__ })

struct figure {
	const char *name, *title, *unit; /* name and unit are for programs */
	const char *subject;             /* which socket, stack or GPU; NULL for the machine */
	struct reading latest;           /* for its parts, estimate and reason */
	float *values;
	float *shares; /* of the capacity; NULL if it has none */
	double limit;
	bool guessed_capacity;
};

struct statistics {
	double mean, peak, near, coverage;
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
	static const char *const patterns[2][12] = {
		{ "cpu_*ical_busy_ratio", "cpu_frequency_hertz", "dram_bytes_per_second",
		  "dram_utilization_ratio", "upi_bytes_per_second", "upi_utilization_ratio",
		  "pcie_bytes_per_second", "gpu_busy_ratio", "sched_wait_p99_seconds",
		  "pressure_stall_ratio" },
		{ "cpu_instructions_per_second", "cpu_cycles_per_second", "cpu_effective_frequency_hertz",
		  "power_watts", "gpu_power_watts", "gpu_eu_active_ratio", "gpu_eu_stall_ratio" },
	};
	struct json_object *params = NULL;

	for (const char *const *pattern = patterns[sensitive]; *pattern; pattern++)
		params = field_append_string(params, "metrics", *pattern);
	return params;
}

static struct statistics measure(const float *values, int count, double limit)
{
	double sum = 0, peak = NAN, near = 0, known = 0;

	for (int i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		sum += values[i];
		peak = fmax(peak, values[i]);
		near += values[i] >= (float)limit;
		known++;
	}
	return known > 0 ? (struct statistics){ sum / known, peak, near / known, known / count }
	                 : (struct statistics){ NAN, NAN, NAN, 0 };
}

/* Six digits hide the noise of the timeline's floats. */
static void set_rounded(struct json_object *object, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.6g", value);
	field_set_number(object, key, strtod(text, NULL));
}

static float *trace(struct window window, struct pick pick)
{
	float *values = must(calloc(window.count, sizeof(*values)));

	timeline_trace(window.timeline, pick, window.last, window.count, values);
	return values;
}

static struct figure figure_of(struct window window, const char *name, const char *title, const char *unit,
                               struct pick pick)
{
	return (struct figure){ name,
		                title,
		                unit,
		                pick.key && strcmp(pick.key, "resource") != 0 ? pick.value : NULL,
		                timeline_read(window.timeline, pick, window.last - window.count / 2),
		                trace(window, pick) };
}

/* Frees the figure's values. Returns its row, or NULL where the hardware does not exist. */
static struct json_object *add(struct json_object *summary, struct window window, struct figure figure)
{
	AUTO_FREE float *values = figure.values;
	AUTO_FREE float *owned_shares = figure.shares == figure.values ? NULL : figure.shares;
	struct statistics whole = measure(values, window.count, INFINITY);
	struct json_object *row;

	if (figure.latest.parts == 0)
		return NULL;
	row = field_set_string(NULL, "name", figure.name);
	json_object_array_add(field_array(summary, "shared"), row);
	field_set_string(row, "title", figure.title);
	if (figure.subject)
		field_set_string(row, "subject", figure.subject);
	field_set_string(row, "unit", figure.unit);
	set_rounded(row, "mean", whole.mean);
	set_rounded(row, "peak", whole.peak);
	set_rounded(row, "coverage", whole.coverage);
	if (whole.coverage == 0)
		field_set_string(row, "reason", figure.latest.reason);
	if (figure.latest.estimate)
		field_set_bool(row, "estimate", true);
	if (figure.shares) {
		struct statistics share = measure(figure.shares, window.count, figure.limit);

		set_rounded(row, "limit_ratio", figure.limit);
		set_rounded(row, "mean_ratio", share.mean);
		set_rounded(row, "peak_ratio", share.peak);
		set_rounded(row, "near_limit_ratio", figure.guessed_capacity ? NAN : share.near);
	}
	return row;
}

static void add_ratio(struct json_object *summary, struct window window, const char *name, const char *title,
                      struct pick pick, double limit)
{
	struct figure figure = figure_of(window, name, title, "ratio", pick);

	figure.shares = limit > 0 ? figure.values : NULL;
	figure.limit = limit;
	add(summary, window, figure);
}

static void add_sockets(struct json_object *summary, struct window window, const char *name,
                        const char *title, const char *bytes, const char *utilization)
{
	const char *sockets[SOCKETS_MAX];
	int count = timeline_labels(window.timeline, PICK(bytes), "socket", sockets, SOCKETS_MAX);

	for (int i = 0; i < count; i++) {
		struct pick share = { utilization, FOLD_MAX, "socket", sockets[i] };
		struct figure figure = figure_of(window, name, title, "bytes_per_second",
		                                 PICK(bytes, FOLD_SUM, "socket", sockets[i]));

		figure.shares = trace(window, share);
		figure.limit = LIMIT_BANDWIDTH;
		figure.guessed_capacity = strcmp(name, "dram") == 0 &&
		                          timeline_read(window.timeline, share, window.last).estimate;
		if (figure.guessed_capacity && i == 0)
			summary_say(
				summary, "notes",
				"The DRAM's limit is unknown until uncore.dram_peak is set in hwmond.conf.");
		add(summary, window, figure);
	}
}

static void add_stacks(struct json_object *summary, struct window window, struct json_object *topology,
                       const char *socket)
{
	struct pick pick = { "pcie_bytes_per_second", FOLD_SUM, "socket", socket, "stack" };
	const char *stacks[PARTS_MAX];
	int count = timeline_labels(window.timeline, pick, "stack", stacks, PARTS_MAX);

	for (int i = 0; i < count; i++) {
		double capacity = machine_stack_capacity(topology, socket, stacks[i]);
		struct figure figure;
		char id[64];

		pick.value2 = stacks[i];
		snprintf(id, sizeof(id), "%s/%s", socket, stacks[i]);
		figure = figure_of(window, "pcie", "PCIe, stack", "bytes_per_second", pick);
		figure.subject = id;
		figure.limit = LIMIT_BANDWIDTH;
		figure.shares = must(calloc(window.count, sizeof(*figure.shares)));
		for (int x = 0; x < window.count; x++)
			figure.shares[x] = machine_stack_load(window.timeline, socket, stacks[i], capacity,
			                                      window.last - x);
		/* Servers have many stacks with nothing plugged in. */
		if (isnan(capacity) && measure(figure.values, window.count, INFINITY).peak == 0)
			figure.latest.parts = 0;
		add(summary, window, figure);
	}
}

static void add_gpus(struct json_object *summary, struct window window, const char *name, const char *title,
                     const char *metric, double limit)
{
	const char *gpus[GPUS_MAX];
	int count = timeline_labels(window.timeline, PICK(metric), "gpu", gpus, GPUS_MAX);

	for (int i = 0; i < count; i++)
		add_ratio(summary, window, name, title, PICK(metric, FOLD_MAX, "gpu", gpus[i]), limit);
}

void summary_add_normal(struct json_object *summary, struct window window, struct json_object *topology)
{
	const char *sockets[SOCKETS_MAX];
	int count = timeline_labels(window.timeline, PICK("pcie_bytes_per_second"), "socket", sockets,
	                            SOCKETS_MAX);

	add_ratio(summary, window, "cpu_logical", "Logical CPUs", PICK("cpu_logical_busy_ratio", FOLD_MEAN),
	          LIMIT_BUSY);
	add_ratio(summary, window, "cpu_physical", "Physical cores",
	          PICK("cpu_physical_busy_ratio", FOLD_MEAN), LIMIT_BUSY);
	add(summary, window,
	    figure_of(window, "cpu_frequency", "Clock (cpufreq)", "hertz",
	              PICK("cpu_frequency_hertz", FOLD_MEAN)));
	add(summary, window,
	    figure_of(window, "wait_p99", "Run-queue wait p99", "seconds", PICK("sched_wait_p99_seconds")));
	add_ratio(summary, window, "io_stall", "Stalled on I/O",
	          PICK("pressure_stall_ratio", FOLD_MAX, "resource", "io"), LIMIT_IO_STALL);
	add_ratio(summary, window, "memory_stall", "Stalled on free memory",
	          PICK("pressure_stall_ratio", FOLD_MAX, "resource", "memory"), LIMIT_MEMORY_STALL);
	add_sockets(summary, window, "dram", "DRAM, socket", "dram_bytes_per_second",
	            "dram_utilization_ratio");
	add_sockets(summary, window, "upi", "Links from socket", "upi_bytes_per_second",
	            "upi_utilization_ratio");
	for (int i = 0; i < count; i++)
		add_stacks(summary, window, topology, sockets[i]);
	add_gpus(summary, window, "gpu", "GPU", "gpu_busy_ratio", LIMIT_BUSY);
}

/* The mean is the ratio of the sums, so that idle steps weigh little. */
static void add_ipc(struct json_object *summary, struct window window)
{
	struct figure figure = figure_of(window, "ipc", "IPC", "instructions_per_cycle",
	                                 PICK("cpu_instructions_per_second"));
	AUTO_FREE float *cycles = trace(window, PICK("cpu_cycles_per_second"));
	double instructions = 0, all_cycles = 0;
	struct json_object *row;

	for (int i = 0; i < window.count; i++) {
		bool known = cycles[i] > 0 && !isnan(figure.values[i]);

		instructions += known ? figure.values[i] : 0;
		all_cycles += known ? cycles[i] : 0;
		figure.values[i] = known ? figure.values[i] / cycles[i] : NAN;
	}
	row = add(summary, window, figure);
	if (row)
		set_rounded(row, "mean", all_cycles > 0 ? instructions / all_cycles : NAN);
}

static void add_power(struct json_object *summary, struct window window, const char *domain, struct pick pick)
{
	struct figure figure = figure_of(window, "power", "Power,", "watts", pick);
	struct json_object *row;

	figure.subject = domain;
	row = add(summary, window, figure);
	if (row)
		set_rounded(row, "energy_joules",
		            field_number(row, "mean") * field_number(summary, "seconds"));
}

void summary_add_sensitive(struct json_object *summary, struct window window)
{
	const char *domains[PARTS_MAX];
	int count = timeline_labels(window.timeline, PICK("power_watts"), "domain", domains, PARTS_MAX);

	add_gpus(summary, window, "gpu_eu_active", "EUs active,", "gpu_eu_active_ratio", 0);
	add_gpus(summary, window, "gpu_eu_stall", "EUs stalled,", "gpu_eu_stall_ratio", 0);
	add_ipc(summary, window);
	add(summary, window,
	    figure_of(window, "cpu_effective_frequency", "Clock while running", "hertz",
	              PICK("cpu_effective_frequency_hertz", FOLD_MEAN)));
	for (int i = 0; i < count; i++)
		add_power(summary, window, domains[i], PICK("power_watts", FOLD_SUM, "domain", domains[i]));
	add_power(summary, window, "GPU cards", PICK("gpu_power_watts"));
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
