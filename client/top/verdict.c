#include "top/verdict.h"

#include <stdarg.h>

#include "top/machine.h"

#define LIMIT_ONE_CPU 0.95
#define LIMIT_STEAL 0.1
#define LIMIT_WAITING 0.25 /* waiting threads for each CPU */

struct verdict {
	struct bottleneck *found;
	int count;
};

static PRINTF_LIKE(5, 6) bool consider(struct verdict *verdict, const char *resource, double share,
                                       double limit, const char *format, ...)
{
	struct bottleneck *bottleneck = &verdict->found[verdict->count];
	va_list arguments;

	if (!(share >= limit) || verdict->count == BOTTLENECKS_MAX)
		return false;
	*bottleneck = (struct bottleneck){ resource, .severity = fmin(1, (share - limit) / (1 - limit)) };
	va_start(arguments, format);
	vsnprintf(bottleneck->evidence, sizeof(bottleneck->evidence), format, arguments);
	va_end(arguments);
	verdict->count++;
	return true;
}

/* The series with the highest value, or NULL. */
static const struct series *highest(const struct frame *frame, const char *metric, bool estimates,
                                    double *ret)
{
	const struct family *family = timeline_family(frame->timeline, metric);
	const struct series *best = NULL;

	*ret = NAN;
	for (size_t i = 0; i < family->count; i++) {
		struct reading reading = series_read(frame->timeline, &family->series[i], frame->column);

		if (!isnan(reading.value) && (estimates || !reading.estimate) && !(reading.value <= *ret)) {
			*ret = reading.value;
			best = &family->series[i];
		}
	}
	return best;
}

static void consider_cpus(const struct frame *frame, struct verdict *verdict)
{
	struct reading busy = READ(frame, "cpu_busy_ratio", FOLD_MEAN);
	double waiting = READ(frame, "sched_wait_seconds_per_second").value;
	double steal = READ(frame, "cpu_mode_ratio", FOLD_MEAN, "mode", "steal").value;

	if (!consider(verdict, "CPU", busy.parts ? waiting / busy.parts : NAN, LIMIT_WAITING,
	              "%.1f threads queued, %.0f%% busy", waiting, 100 * busy.value))
		consider(verdict, "CPU", busy.value, LIMIT_BUSY, "%.0f%% busy", 100 * busy.value);
	consider(verdict, "hypervisor", steal, LIMIT_STEAL, "%.0f%% of CPU time stolen", 100 * steal);
}

static void consider_single_cpus(const struct frame *frame, struct verdict *verdict)
{
	const struct family *cpus = timeline_family(frame->timeline, "cpu_busy_ratio");
	double busy;
	int full = 0;

	for (size_t i = 0; i < cpus->count; i++)
		full += series_read(frame->timeline, &cpus->series[i], frame->column).value >= LIMIT_ONE_CPU;
	if (highest(frame, "cpu_busy_ratio", true, &busy))
		consider(verdict, "single CPUs", busy, LIMIT_ONE_CPU, "%d of %zu saturated", full,
		         cpus->count);
}

static void consider_pcie(const struct frame *frame, struct verdict *verdict)
{
	struct json_object *stacks = field_array(frame->model->topology, "stacks"), *worst = NULL;
	double most = 0;

	for (size_t i = 0; i < MIN(field_count(stacks), SOCKETS_MAX * PARTS_MAX); i++) {
		const char *socket = field_string(field_at(stacks, i), "socket", "");
		const char *stack = field_string(field_at(stacks, i), "stack", "");
		double load = machine_stack_load(
			frame->timeline, socket, stack,
			machine_stack_capacity(frame->model->topology, socket, stack), frame->column);

		if (load > most) {
			most = load;
			worst = field_at(stacks, i);
		}
	}
	consider(verdict, "PCIe", most, LIMIT_BANDWIDTH, "stack %s at %.0f%%", field_string(worst, "id", ""),
	         100 * most);
}

static void consider_platform(const struct frame *frame, struct verdict *verdict)
{
	const struct series *series;
	double share;

	/* An estimated DRAM peak is only the busiest second seen, which an idle machine reaches too. */
	if ((series = highest(frame, "dram_utilization_ratio", false, &share)))
		consider(verdict, "DRAM", share, LIMIT_BANDWIDTH, "socket %s at %.0f%% of its peak",
		         series_label(series, "socket"), 100 * share);
	if ((series = highest(frame, "upi_utilization_ratio", true, &share)))
		consider(verdict, "socket link", share, LIMIT_BANDWIDTH, "%s/%s at %.0f%%",
		         series_label(series, "socket"), series_label(series, "link"), 100 * share);
	if ((series = highest(frame, "gpu_busy_ratio", true, &share)))
		consider(verdict, "GPU", share, LIMIT_BUSY, "%s %.0f%% busy", series_label(series, "gpu"),
		         100 * share);
	consider_pcie(frame, verdict);
}

static int worst_first(const void *a, const void *b)
{
	double left = ((const struct bottleneck *)a)->severity,
	       right = ((const struct bottleneck *)b)->severity;

	return (left < right) - (left > right);
}

int verdict_find(const struct frame *frame, struct bottleneck ret[static BOTTLENECKS_MAX])
{
	struct verdict verdict = { ret };
	double io = READ(frame, "pressure_stall_ratio", FOLD_MAX, "resource", "io").value;
	double memory = READ(frame, "pressure_stall_ratio", FOLD_MAX, "resource", "memory").value;

	consider_cpus(frame, &verdict);
	consider_platform(frame, &verdict);
	consider(&verdict, "I/O", io, LIMIT_IO_STALL, "tasks stalled %.0f%% of the time", 100 * io);
	consider(&verdict, "free memory", memory, LIMIT_MEMORY_STALL, "tasks stalled %.0f%% of the time",
	         100 * memory);
	/* The mean hides a single thread that is short of CPU. */
	if (verdict.count == 0)
		consider_single_cpus(frame, &verdict);
	qsort(ret, verdict.count, sizeof(*ret), worst_first);
	return verdict.count;
}

/* A source that should work and does not leaves a blind spot, which the verdict must own up to. */
static void draw_blind_spots(const struct frame *frame, struct area line, int x)
{
	static const char *const fine[] = { "running", "absent", "idle", "asleep", "disabled" };

	for (struct member source = { 0 };
	     field_next(field_object(frame->model->status, "sources"), &source);) {
		const char *state = field_string(source.value, "state", "running");
		size_t i = 0;

		while (i < ARRAY_SIZE(fine) && strcmp(state, fine[i]) != 0)
			i++;
		if (i == ARRAY_SIZE(fine))
			x = area_printf(line, x, 0, INK_DIM, " · %s %s", source.key, state);
	}
}

void verdict_draw(const struct frame *frame, struct area line)
{
	struct bottleneck found[BOTTLENECKS_MAX];
	struct reading busy = READ(frame, "cpu_busy_ratio", FOLD_MEAN);
	int count = verdict_find(frame, found), x = area_text(line, 1, 0, INK_DIM, "Waiting for ");

	if (count == 0 && isnan(busy.value))
		x = area_printf(line, x, 0, INK_DIM, "- %s", busy.reason);
	else if (count == 0)
		x = area_text(line, x, 0, INK_GOOD, "nothing that is measured");
	for (int i = 0; i < count; i++) {
		x = area_text(line, x, 0, INK_DIM, i ? " · " : "");
		x = area_text(line, x, 0, found[i].severity >= 0.5 ? INK_BAD : INK_WARN, found[i].resource);
		x = area_printf(line, x, 0, INK_TEXT, ": %s", found[i].evidence);
	}
	if (frame->choices->motion != MOTION_PAST)
		draw_blind_spots(frame, line, x);
}
