/* The source `sched`: turns each period of the trace into metrics. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/sched/shared.h"

#include <fcntl.h>

#define CPU_LIST_MAX (CPUS_MAX * 3)

struct cpu_series {
	unsigned cpu;
	int switches[SWITCH_KIND_COUNT], migrations;
};

struct sched {
	const struct sampler_context *context;
	struct sched_shared *shared;
	int online_fd;
	struct cpuset online, traced, masked; /* the first is divided into the others */
	struct cpu_series *cpus;
	size_t cpu_count;
	int wakeups, waiting, histogram, longest_wait, lost, hook_cost;
};

void sched_shared_init(struct sched_shared *shared, int root_fd, const struct sched_settings *settings)
{
	shared->instance = trace_instance_new(root_fd, settings, &shared->problem);
}

void sched_shared_drain(struct sched_shared *shared)
{
	if (shared->tracer)
		tracer_drain(shared->tracer);
}

/* Those that this machine has, online or not. Returns whether there are any. */
static bool find_excluded(const struct sched *sched, struct cpuset *ret)
{
	const struct sched_settings *settings = sched->context->settings;
	int first;

	isolation_excluded(sched->context->isolated, settings->exclude_cpus, ret);
	first = cpuset_next(ret, 0);
	return first >= 0 && (size_t)first < sched->shared->instance->cpu_count;
}

static void sched_close(void *state)
{
	struct sched *sched = state;
	struct cpuset excluded;

	/*
	 * While there are CPUs to spare, the tracepoints stay enabled for the next `open`. If the first of
	 * them was isolated a moment ago, during a rest, they are enabled now, for the last time.
	 */
	if (sched->shared->tracer) {
		tracer_free(TAKE(sched->shared->tracer));
		trace_instance_enable_all(sched->shared->instance, find_excluded(sched, &excluded));
	}
	sched->shared->running = false;
	sched->shared->activity = NULL;
	close_fd(&sched->online_fd);
	free(sched->cpus);
	free(sched);
}

DEFINE_CLEANUP(struct sched *, sched_close)

static int read_online(const struct sched *sched, struct cpuset *ret)
{
	char list[CPU_LIST_MAX];
	int r = sched->online_fd < 0 ? sched->online_fd
	                             : file_reread_text(sched->online_fd, list, sizeof(list));

	return r < 0 ? r : cpuset_parse(list, ret);
}

static int declare_cpus(struct sched *sched, const struct cpuset *excluded)
{
	static const char *const kinds[SWITCH_KIND_COUNT] = { "voluntary", "preempted", "idle" };
	const struct trace_instance *instance = sched->shared->instance;
	struct output *out = sched->context->out;

	sched->cpus = calloc(instance->cpu_count, sizeof(*sched->cpus));
	if (!sched->cpus)
		return -ENOMEM;
	FOREACH_CPU(cpu, &sched->online) {
		struct cpu_series *series = &sched->cpus[sched->cpu_count++];

		if ((size_t)cpu >= instance->cpu_count || instance->cpus[cpu].pages_fd < 0)
			return -ENODEV;
		cpuset_add(cpuset_has(excluded, cpu) ? &sched->masked : &sched->traced, cpu);
		series->cpu = cpu;
		for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++)
			series->switches[kind] = output_series(out, &sched_metrics[SCHED_METRIC_SWITCHES],
			                                       LABELS(LABEL_NUMBER(cpu), kinds[kind]));
		series->migrations = output_series(out, &sched_metrics[SCHED_METRIC_MIGRATIONS],
		                                   LABELS(LABEL_NUMBER(cpu)));
	}
	return sched->cpu_count > 0 ? 0 : -ENODEV;
}

static void declare_host(struct sched *sched)
{
	struct output *out = sched->context->out;

	sched->wakeups = output_series(out, &sched_metrics[SCHED_METRIC_WAKEUPS], NULL);
	sched->waiting = output_series(out, &sched_metrics[SCHED_METRIC_WAITING], NULL);
	sched->histogram = output_series(out, &sched_metrics[SCHED_METRIC_WAIT_HISTOGRAM], NULL);
	sched->longest_wait = output_series(out, &sched_metrics[SCHED_METRIC_WAIT_MAX], NULL);
	sched->lost = output_series(out, &sched_metrics[SCHED_METRIC_LOST], NULL);
	sched->hook_cost = output_series(out, &sched_metrics[SCHED_METRIC_HOOK_COST], NULL);
	output_estimate(out, sched->hook_cost);
}

static void report_state(const struct sched *sched)
{
	const struct sched_settings *settings = sched->context->settings;
	char limit[64] = " every switch", masked[128];

	if (settings->overhead_budget > 0)
		snprintf(limit, sizeof(limit), ", within %g%% of the busiest CPU",
		         settings->overhead_budget * 100);
	cpuset_format(&sched->masked, masked, sizeof(masked));
	output_state(sched->context->out, STATE_RUNNING, NULL, "tracing%s; %.1f MiB of trace buffers%s%s",
	             limit, (double)sched->shared->instance->buffer_bytes / (1 << 20),
	             masked[0] ? "; sched.exclude_cpus leaves out CPUs " : "", masked);
}

static int start_tracer(struct sched *sched, bool spares_cpus)
{
	const struct sampler_context *context = sched->context;
	const struct tracer_options options = {
		.instance = sched->shared->instance,
		.settings = context->settings,
		.cpus = &sched->traced,
		.partial = cpuset_count(&sched->masked) > 0,
		.spares_cpus = spares_cpus,
		.event = context->event,
		.root_fd = context->root_fd,
	};
	int r = trace_instance_mask(options.instance, &sched->masked);

	if (r == 0)
		r = trace_instance_enable_all(options.instance, true);
	return r < 0 ? r : tracer_new(&options, &sched->shared->tracer);
}

static int start(struct sched *sched)
{
	struct output *out = sched->context->out;
	struct cpuset excluded;
	bool spares_cpus = find_excluded(sched, &excluded);
	int r;

	if (spares_cpus && !trace_instance_all_enabled(sched->shared->instance))
		return output_fail(
			out, STATE_BUSY, "restart hwmond, which interrupts every CPU once",
			"CPUs were isolated while tracing was off, and starting it would interrupt them");
	r = declare_cpus(sched, &excluded);
	if (r == 0 && cpuset_count(&sched->traced) == 0)
		return output_fail(out, STATE_DISABLED, "change sched.exclude_cpus", "every CPU is excluded");
	if (r == 0)
		r = start_tracer(sched, spares_cpus);
	if (r < 0)
		return output_fail(out, STATE_FAILED, NULL, "cannot start tracing: %s", strerror(-r));
	declare_host(sched);
	report_state(sched);
	return 0;
}

static int sched_open(const struct sampler_context *context, void **ret_state)
{
	struct sched_shared *shared = context->shared;
	AUTO(sched_close) struct sched *sched = NULL;
	int r;

	if (shared && !shared->instance)
		return output_fail(context->out, shared->problem.state, shared->problem.remedy, "%s",
		                   shared->problem.detail);
	if (!shared || !(sched = calloc(1, sizeof(*sched))))
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sched->context = context;
	sched->shared = shared;
	sched->online_fd = file_open(context->root_fd, O_RDONLY, "sys/devices/system/cpu/online");
	r = read_online(sched, &sched->online);
	if (r < 0)
		return output_fail(context->out, r == -ENOENT ? STATE_ABSENT : STATE_FAILED, NULL,
		                   "cannot read /sys/devices/system/cpu/online: %s", strerror(-r));
	r = start(sched);
	if (r < 0)
		return r;
	shared->running = true;
	*ret_state = TAKE(sched);
	return 0;
}

/* A count over the traced part of a period. With no such part, the machine was too busy to be traced. */
static void emit_traced(struct output *out, int series, double count, const struct trace_period *period,
                        double coverage)
{
	if (coverage > 0)
		output_rate(out, series, count, coverage * (double)period->elapsed_ns / NS_PER_S, coverage);
	else
		output_missing(out, series, STATE_BUSY);
}

/* Returns the CPU's coverage. */
static double emit_cpu(struct output *out, const struct cpu_series *series, const struct trace_period *period)
{
	const struct cpu_period *cpu = &period->cpus[series->cpu];
	int64_t seen_ns = period->traced_ns - cpu->traced.lost_ns;
	double coverage = seen_ns > 0 ? (double)seen_ns / (double)period->elapsed_ns : 0;

	for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++) {
		double count = (double)cpu->traced.switches[kind];

		if (period->counted)
			output_rate(out, series->switches[kind], count + cpu->untraced[kind],
			            (double)period->elapsed_ns / NS_PER_S, coverage);
		else
			emit_traced(out, series->switches[kind], count, period, coverage);
	}
	emit_traced(out, series->migrations, (double)cpu->traced.migrations, period, coverage);
	return coverage;
}

static void emit_excluded(struct output *out, const struct cpu_series *series)
{
	for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++)
		output_missing(out, series->switches[kind], STATE_DISABLED);
	output_missing(out, series->migrations, STATE_DISABLED);
}

static void emit_waits(const struct sched *sched, const struct trace_period *period, double coverage)
{
	struct output *out = sched->context->out;
	const struct waits *waits = &period->waits;

	emit_traced(out, sched->waiting, (double)waits->total_ns / NS_PER_S, period, coverage);
	if (coverage > 0)
		output_histogram(out, sched->histogram, waits->bins,
		                 coverage * (double)period->elapsed_ns / NS_PER_S, coverage);
	else
		output_missing(out, sched->histogram, STATE_BUSY);
	if (waits->count > 0)
		output_gauge(out, sched->longest_wait, (double)waits->max_ns / NS_PER_S);
	else
		output_missing(out, sched->longest_wait, coverage > 0 ? STATE_IDLE : STATE_BUSY);
}

static void emit(const struct sched *sched, const struct trace_period *period)
{
	const struct sched_settings *settings = sched->context->settings;
	double seconds = (double)period->elapsed_ns / NS_PER_S, coverage = 0, least_coverage = 1;
	uint64_t switches = 0, wakeups = 0, lost = 0;
	struct output *out = sched->context->out;

	for (size_t i = 0; i < sched->cpu_count; i++) {
		const struct cpu_counts *traced;
		double cpu_coverage;

		if (cpuset_has(&sched->masked, sched->cpus[i].cpu)) {
			emit_excluded(out, &sched->cpus[i]);
			continue;
		}
		traced = &period->cpus[sched->cpus[i].cpu].traced;
		cpu_coverage = emit_cpu(out, &sched->cpus[i], period);
		coverage += cpu_coverage;
		least_coverage = fmin(least_coverage, cpu_coverage);
		switches += switches_sum(traced->switches);
		wakeups += traced->wakeups;
		lost += traced->lost;
	}
	emit_traced(out, sched->wakeups, (double)wakeups, period, coverage / cpuset_count(&sched->traced));
	/* While any CPU's events are missing, no wait is measured on any. */
	emit_waits(sched, period, least_coverage);
	output_rate(out, sched->lost, (double)lost, seconds, 1);
	output_rate(out, sched->hook_cost,
	            (double)(switches + wakeups + lost) * (double)settings->event_cost_ns / NS_PER_S, seconds,
	            1);
}

static int sched_sample(void *state, const struct tick *tick)
{
	struct sched *sched = state;
	const struct trace_period *period;
	struct cpuset online;
	int r;

	/*
	 * Device events do not reach every container, and an offline CPU looks like one that never
	 * switches.
	 */
	if (read_online(sched, &online) == 0 && memcmp(&online, &sched->online, sizeof(online)) != 0)
		return -ESTALE;
	r = tracer_take_period(sched->shared->tracer, tick->now_ns, &period);
	if (r < 0)
		return output_fail(sched->context->out, STATE_FAILED, NULL, "tracing failed: %s",
		                   strerror(-r));
	emit(sched, period);
	sched->shared->activity = tick->whole_second ? tracer_take_activity(sched->shared->tracer) : NULL;
	return 0;
}

static bool take_event(void *out, const struct trace_event *event)
{
	return output_event(out, event);
}

static void sched_events(void *state, int64_t since_ns, int64_t until_ns)
{
	struct sched *sched = state;

	tracer_read_events(sched->shared->tracer, since_ns, until_ns, take_event, sched->context->out);
}

const struct sampler sampler_sched = {
	.source = &source_sched,
	.open = sched_open,
	.sample = sched_sample,
	.close = sched_close,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ "cpu", NULL },
	.events = sched_events,
};
