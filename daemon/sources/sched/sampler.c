/* The source `sched`: turns each period into metrics, and each second into rows. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/sched/observer.h"
#include "sources/sched/shared.h"
#include "sources/sched/wait_rows.h"

#include <fcntl.h>

#define CPU_LIST_MAX (CPUS_MAX * 3)

/* What counting a switch costs, as a share of what recording an event does. See docs/performance.md. */
#define COUNTING_COST 0.25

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
	int wakeups, waiting, histogram, longest_wait, lost, hook_cost, overflows[HOOK_OVERFLOW_COUNT];
	struct wait_rows rows;
	struct waited_second second;
};

void sched_shared_init(struct sched_shared *shared, int root_fd, const struct sched_settings *settings,
                       struct privileges *privileges)
{
	if (settings->method != METHOD_FTRACE)
		shared->hook = hook_new(root_fd, settings, &shared->hook_problem);
	if (shared->hook ? settings->events_bytes > 0 : settings->method != METHOD_BPF)
		shared->instance = trace_instance_new(root_fd, settings, &shared->instance_problem);
	privileges->attaches_bpf = shared->hook;
}

void sched_shared_drain(struct sched_shared *shared)
{
	if (shared->observer)
		observer_drain(shared->observer);
}

static size_t count_possible_cpus(const struct sched_shared *shared)
{
	return shared->hook ? shared->hook->maps.cpu_count : shared->instance->cpu_count;
}

/* Those that this machine has, online or not. Returns whether there are any. */
static bool find_excluded(const struct sched *sched, struct cpuset *ret)
{
	const struct sched_settings *settings = sched->context->settings;
	int first;

	isolation_excluded(sched->context->isolated, settings->exclude_cpus, ret);
	first = cpuset_next(ret, 0);
	return first >= 0 && (size_t)first < count_possible_cpus(sched->shared);
}

/*
 * While there are CPUs to spare, the hook and the tracepoints stay in place for the next `open`. If the first
 * of them was isolated a moment ago, during a rest, the tracepoints are enabled now, for the last time.
 */
static void stop_observing(struct sched *sched)
{
	struct sched_shared *shared = sched->shared;
	struct cpuset excluded;
	bool spares_cpus = find_excluded(sched, &excluded);

	observer_free(TAKE(shared->observer));
	if (shared->instance)
		trace_instance_enable_all(shared->instance, spares_cpus);
	if (shared->hook)
		hook_attach(shared->hook, spares_cpus);
}

static void sched_close(void *state)
{
	struct sched *sched = state;

	if (sched->shared->observer)
		stop_observing(sched);
	sched->shared->running = false;
	sched->shared->activity = NULL;
	wait_rows_done(&sched->rows);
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
	size_t possible = count_possible_cpus(sched->shared);
	struct output *out = sched->context->out;

	sched->cpus = calloc(possible, sizeof(*sched->cpus));
	if (!sched->cpus)
		return -ENOMEM;
	FOREACH_CPU(cpu, &sched->online) {
		struct cpu_series *series = &sched->cpus[sched->cpu_count++];

		if ((size_t)cpu >= possible ||
		    (instance && ((size_t)cpu >= instance->cpu_count || instance->cpus[cpu].pages_fd < 0)))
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
	static const char *const maps[HOOK_OVERFLOW_COUNT] = { "threads", "records", "blames" };
	struct output *out = sched->context->out;

	sched->wakeups = output_series(out, &sched_metrics[SCHED_METRIC_WAKEUPS], NULL);
	sched->waiting = output_series(out, &sched_metrics[SCHED_METRIC_WAITING], NULL);
	sched->histogram = output_series(out, &sched_metrics[SCHED_METRIC_WAIT_HISTOGRAM], NULL);
	sched->longest_wait = output_series(out, &sched_metrics[SCHED_METRIC_WAIT_MAX], NULL);
	sched->lost = output_series(out, &sched_metrics[SCHED_METRIC_LOST], NULL);
	sched->hook_cost = output_series(out, &sched_metrics[SCHED_METRIC_HOOK_COST], NULL);
	output_estimate(out, sched->hook_cost);
	for (int i = 0; i < HOOK_OVERFLOW_COUNT; i++)
		sched->overflows[i] =
			sched->shared->hook
				? output_series(out, &sched_metrics[SCHED_METRIC_OVERFLOWS], LABELS(maps[i]))
				: -1;
}

static void describe_trace(const struct sched *sched, char *ret, size_t size)
{
	const struct sched_settings *settings = sched->context->settings;
	const struct sched_shared *shared = sched->shared;
	char limit[64] = " every switch";

	if (settings->overhead_budget > 0)
		snprintf(limit, sizeof(limit), ", within %g%% of the busiest CPU",
		         settings->overhead_budget * 100);
	if (shared->instance)
		snprintf(ret, size, "tracing%s; %.1f MiB of trace buffers", limit,
		         (double)shared->instance->buffer_bytes / (1 << 20));
	else
		snprintf(ret, size, "no single events: %s",
		         settings->events_bytes > 0 ? shared->instance_problem.detail
		                                    : "sched.events_size is 0");
}

static void report_state(const struct sched *sched)
{
	const struct sched_settings *settings = sched->context->settings;
	const struct sched_shared *shared = sched->shared;
	const struct trace_problem *problem =
		shared->hook ? &shared->instance_problem : &shared->hook_problem;
	char method[192], trace[192], masked[128];

	if (shared->hook)
		snprintf(method, sizeof(method), "BPF counts every switch, in %.1f MiB of maps",
		         (double)shared->hook->bytes / (1 << 20));
	else
		snprintf(method, sizeof(method), "ftrace, since %s",
		         settings->method == METHOD_FTRACE ? "sched.method says so" : problem->detail);
	describe_trace(sched, trace, sizeof(trace));
	cpuset_format(&sched->masked, masked, sizeof(masked));
	output_state(sched->context->out, STATE_RUNNING, problem->remedy, "%s; %s%s%s", method, trace,
	             masked[0] ? "; sched.exclude_cpus leaves out CPUs " : "", masked);
}

static int start_observing(struct sched *sched, bool spares_cpus)
{
	const struct sampler_context *context = sched->context;
	struct sched_shared *shared = sched->shared;
	const struct tracer_options options = {
		.instance = shared->instance,
		.settings = context->settings,
		.cpus = &sched->traced,
		.partial = cpuset_count(&sched->masked) > 0,
		.spares_cpus = spares_cpus,
		.logs_only = shared->hook,
		.event = context->event,
		.root_fd = context->root_fd,
	};
	int r = shared->instance ? trace_instance_mask(shared->instance, &sched->masked) : 0;

	return r < 0 ? r : observer_new(shared->hook, &options, &shared->observer);
}

/* Whether observing can start without an interrupt to any CPU. */
static bool is_in_place(const struct sched_shared *shared)
{
	return (!shared->instance || trace_instance_all_enabled(shared->instance)) &&
	       (!shared->hook || hook_is_attached(shared->hook));
}

static int start(struct sched *sched)
{
	struct output *out = sched->context->out;
	struct cpuset excluded;
	bool spares_cpus = find_excluded(sched, &excluded);
	int r;

	if (spares_cpus && !is_in_place(sched->shared))
		return output_fail(
			out, STATE_BUSY, "restart hwmond, which interrupts every CPU once",
			"CPUs were isolated while tracing was off, and starting it would interrupt them");
	r = declare_cpus(sched, &excluded);
	if (r == 0 && cpuset_count(&sched->traced) == 0)
		return output_fail(out, STATE_DISABLED, "change sched.exclude_cpus", "every CPU is excluded");
	if (r == 0)
		r = start_observing(sched, spares_cpus);
	if (r < 0)
		return output_fail(out, STATE_FAILED, "restart hwmond", "cannot start tracing: %s",
		                   strerror(-r));
	declare_host(sched);
	report_state(sched);
	return 0;
}

static int sched_open(const struct sampler_context *context, void **ret_state)
{
	const struct sched_settings *settings = context->settings;
	struct sched_shared *shared = context->shared;
	AUTO(sched_close) struct sched *sched = NULL;
	int r;

	if (shared && !shared->hook && !shared->instance) {
		const struct trace_problem *problem =
			settings->method == METHOD_BPF ? &shared->hook_problem : &shared->instance_problem;

		return output_fail(context->out, problem->state, problem->remedy, "%s%s%s", problem->detail,
		                   settings->method == METHOD_AUTO ? ", and " : "",
		                   settings->method == METHOD_AUTO ? shared->hook_problem.detail : "");
	}
	if (!shared || !(sched = calloc(1, sizeof(*sched))))
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sched->context = context;
	sched->shared = shared;
	wait_rows_init(&sched->rows, context->root_fd, shared);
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

/* Returns the least coverage of any CPU. */
static double emit_counts(const struct sched *sched, const struct trace_period *period)
{
	double coverage = 0, least_coverage = 1;
	struct output *out = sched->context->out;
	uint64_t wakeups = 0;

	for (size_t i = 0; i < sched->cpu_count; i++) {
		double cpu_coverage;

		if (cpuset_has(&sched->masked, sched->cpus[i].cpu)) {
			emit_excluded(out, &sched->cpus[i]);
			continue;
		}
		cpu_coverage = emit_cpu(out, &sched->cpus[i], period);
		coverage += cpu_coverage;
		least_coverage = fmin(least_coverage, cpu_coverage);
		wakeups += period->cpus[sched->cpus[i].cpu].traced.wakeups;
	}
	emit_traced(out, sched->wakeups, (double)wakeups, period, coverage / cpuset_count(&sched->traced));
	/* While any CPU's events are missing, no wait is measured on any. */
	emit_waits(sched, period, least_coverage);
	return least_coverage;
}

static void emit_losses_and_cost(const struct sched *sched, const struct observation *seen)
{
	const struct sched_settings *settings = sched->context->settings;
	double seconds = (double)seen->period->elapsed_ns / NS_PER_S;
	double events = (double)seen->recorded_events + (double)seen->counted_switches * COUNTING_COST;
	struct output *out = sched->context->out;

	output_rate(out, sched->lost, (double)seen->lost_events, seconds, 1);
	for (int i = 0; i < HOOK_OVERFLOW_COUNT; i++)
		output_rate(out, sched->overflows[i], (double)seen->overflows[i], seconds, 1);
	output_rate(out, sched->hook_cost, events * (double)settings->event_cost_ns / NS_PER_S, seconds, 1);
}

static int sched_sample(void *state, const struct tick *tick)
{
	struct sched *sched = state;
	struct sched_shared *shared = sched->shared;
	struct observation seen;
	struct cpuset online;
	int r;

	/*
	 * Device events do not reach every container, and an offline CPU looks like one that never
	 * switches.
	 */
	if (read_online(sched, &online) == 0 && memcmp(&online, &sched->online, sizeof(online)) != 0)
		return -ESTALE;
	r = observer_take_period(shared->observer, tick->now_ns, &seen);
	if (r < 0)
		return output_fail(sched->context->out, STATE_FAILED, NULL, "tracing failed: %s",
		                   strerror(-r));
	shared->activity = tick->whole_second ? observer_take_activity(shared->observer, tick->now_ns) : NULL;
	sched->second.missed |= emit_counts(sched, seen.period) < 1;
	emit_losses_and_cost(sched, &seen);
	sched->second.elapsed_ns += seen.period->elapsed_ns;
	sched->second.wait_ns += (int64_t)seen.period->waits.total_ns;
	if (shared->activity) {
		sched->second.activity = shared->activity;
		wait_rows_send(&sched->rows, &sched->second, sched->context->out);
		sched->second = (struct waited_second){ 0 };
	}
	return 0;
}

static bool take_event(void *out, const struct trace_event *event)
{
	return output_event(out, event);
}

static void sched_events(void *state, int64_t since_ns, int64_t until_ns)
{
	struct sched *sched = state;

	observer_read_events(sched->shared->observer, since_ns, until_ns, take_event, sched->context->out);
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
