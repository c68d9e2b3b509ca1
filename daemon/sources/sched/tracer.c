#include "sources/sched/tracer.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "sources/sched/budget.h"
#include "sources/sched/reader.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/param.h>

/* Before Linux 6.1, poll may ignore buffer_percent and wake for each event. Then a timer sets the pace. */
#define NAP_BELOW_PAGES 4
#define NAP_NS (20 * NS_PER_MS)

#define CALM_NS (900 * NS_PER_MS) /* a second, even if a tick is late */

#define SWITCH_NS_MIN 50 /* no CPU switches tasks faster */

struct cpu_account {
	struct cpu_counts reported;             /* the tracker's counts at the last tick */
	uint64_t burst_from[SWITCH_KIND_COUNT]; /* the switches when the budget was last clear */
	uint64_t burst[SWITCH_KIND_COUNT];      /* those from then until tracing was throttled */
};

/* Times in here are on the trace's clock. */
struct tracer {
	struct trace_instance *instance;
	const struct sched_settings *settings;
	int root_fd, epoll_fd;
	sd_event_source *watermark, *nap, *rest;
	struct tracker *tracker;
	struct trace_reader *reader;
	struct budget *budget;
	struct cpu_account *accounts;
	struct trace_period period;
	int error;

	int64_t reader_ns; /* the CPU time spent on draining */
	int64_t period_from_ns;
	int64_t throttled_from_ns, throttled_ns; /* the second sums this period's finished rests */
	int64_t resume_from_ns;                  /* the latest rest lasts at least until then */
	int64_t calm_ns;                         /* how long the counts have shown no storm */
	bool rest_disables;

	/*
	 * From the first rest on, the kernel's own count of switches is followed: its reading, and ours
	 * then.
	 */
	bool counting;
	uint64_t kernel_switches, traced_switches;
};

DEFINE_CLEANUP(struct tracer *, tracer_free)

static int64_t trace_now_ns(const struct tracer *tracer)
{
	return clock_now_ns(CLOCK_MONOTONIC) - tracer->instance->clock_offset_ns;
}

static void keep_error(struct tracer *tracer, int r)
{
	if (r < 0 && tracer->error == 0)
		tracer->error = r;
}

static void start_timer(struct tracer *tracer, sd_event_source *timer, int64_t delay_ns)
{
	keep_error(tracer,
	           sd_event_source_set_time(timer, (clock_now_ns(CLOCK_MONOTONIC) + delay_ns) / NS_PER_US));
	keep_error(tracer, sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT));
}

static int read_trace(struct tracer *tracer, int64_t until_ns)
{
	int64_t before_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
	int pages = trace_reader_drain(tracer->reader, until_ns);

	tracer->reader_ns += clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	keep_error(tracer, pages);
	return pages;
}

/* Notes `ctxt` of /proc/stat beside our own count. The file's other lines can be very long. */
static void count_switches(struct tracer *tracer)
{
	AUTO_CLOSE int fd = file_open(tracer->root_fd, O_RDONLY, "proc/stat");
	AUTO(fclose) FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	tracer->counting = false;
	if (!file)
		return;
	take_fd(&fd);
	while (!tracer->counting && getline(&line, &size, file) > 0)
		tracer->counting = strncmp(line, "ctxt ", strlen("ctxt ")) == 0;
	if (tracer->counting)
		tracer->kernel_switches = strtoull(line + strlen("ctxt "), NULL, 10);
	tracer->traced_switches = 0;
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		tracer->traced_switches += switches_sum(tracer->tracker->counts[cpu].switches);
}

/*
 * Disabling an instance's last event makes the kernel wait for an RCU grace period, which holds up the tick.
 * So between short rests the rare sched_wakeup_new stays enabled. That keeps the kernel's probe for task
 * names on every switch, which is not worth paying for the length of a storm.
 */
static void set_tracing(struct tracer *tracer, bool on)
{
	/* In this order, no switch is ever recorded without the wake-up before it. */
	static const enum tracepoint order[] = { TRACEPOINT_WAKEUP_NEW, TRACEPOINT_WAKING,
		                                 TRACEPOINT_SWITCH };

	if (!tracer->rest_disables) {
		keep_error(tracer, trace_instance_record(tracer->instance, on));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		enum tracepoint tracepoint = order[on ? i : ARRAY_SIZE(order) - 1 - i];

		if (tracepoint != TRACEPOINT_WAKEUP_NEW || tracer->tracker->logs_only)
			keep_error(tracer, trace_instance_enable(tracer->instance, tracepoint, on));
	}
}

static void forget_burst(struct tracer *tracer)
{
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		memcpy(tracer->accounts[cpu].burst_from, tracer->tracker->counts[cpu].switches,
		       sizeof(tracer->accounts[cpu].burst_from));
}

static struct rest charge(struct tracer *tracer, int64_t now_ns)
{
	return budget_charge(tracer->budget, now_ns, tracer->tracker->counts, tracer->reader_ns);
}

static void throttle(struct tracer *tracer, struct rest rest)
{
	int64_t now_ns, more_ns;

	tracer->rest_disables = rest.disables;
	set_tracing(tracer, false);
	now_ns = trace_now_ns(tracer);
	tracer->resume_from_ns = now_ns + rest.least_ns;
	read_trace(tracer, now_ns);
	event_log_mark(&tracer->tracker->log, EVENT_THROTTLED, now_ns, 0, 0);
	tracker_gap(tracer->tracker, now_ns);
	tracer->tracker->throttled = true;
	tracer->throttled_from_ns = now_ns;
	if (tracer->tracker->logs_only) {
		/* No count shows what the reader would spend, so a rest for its sake keeps its length. */
		tracer->resume_from_ns = now_ns + (rest.disables ? rest.least_ns : rest.length_ns);
		tracer->calm_ns = 0;
		charge(tracer, now_ns);
		return;
	}
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++)
			tracer->accounts[cpu].burst[kind] = tracer->tracker->counts[cpu].switches[kind] -
			                                    tracer->accounts[cpu].burst_from[kind];
	if (!tracer->counting)
		count_switches(tracer);
	/* The debt has grown by what was read since, or sunk a little, which must not cancel the rest. */
	more_ns = charge(tracer, now_ns).length_ns;
	start_timer(tracer, tracer->rest, MAX(rest.length_ns, more_ns));
}

static void resume(struct tracer *tracer)
{
	int64_t now_ns = trace_now_ns(tracer);

	read_trace(tracer, now_ns);
	event_log_mark(&tracer->tracker->log, EVENT_RESUMED, now_ns, 0, 0);
	charge(tracer, now_ns);
	budget_forgive_cpus(tracer->budget);
	forget_burst(tracer);
	tracer->tracker->throttled = false;
	tracer->throttled_ns += now_ns - tracer->throttled_from_ns;
	keep_error(tracer, sd_event_source_set_enabled(tracer->rest, SD_EVENT_OFF));
	set_tracing(tracer, true);
	tracker_gap(tracer->tracker, trace_now_ns(tracer));
}

static void keep_budget(struct tracer *tracer, int64_t now_ns)
{
	struct rest rest;

	if (tracer->tracker->throttled)
		return;
	rest = charge(tracer, now_ns);
	if (rest.length_ns > 0)
		throttle(tracer, rest);
	else if (budget_is_clear(tracer->budget))
		forget_burst(tracer);
}

static int drain(struct tracer *tracer)
{
	int64_t now_ns = trace_now_ns(tracer);
	int pages = read_trace(tracer, now_ns);

	keep_budget(tracer, now_ns);
	return pages;
}

void tracer_drain(struct tracer *tracer)
{
	drain(tracer);
}

static int on_watermark(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct tracer *tracer = user;

	if (drain(tracer) < NAP_BELOW_PAGES) {
		keep_error(tracer, sd_event_source_set_enabled(source, SD_EVENT_OFF));
		start_timer(tracer, tracer->nap, NAP_NS);
	}
	return 0;
}

static int on_nap_end(sd_event_source *source, uint64_t time_us, void *user)
{
	struct tracer *tracer = user;

	keep_error(tracer, sd_event_source_set_enabled(tracer->watermark, SD_EVENT_ON));
	return 0;
}

static int on_rest_end(sd_event_source *source, uint64_t time_us, void *user)
{
	resume(user);
	return 0;
}

static int add_timer(struct tracer *tracer, sd_event *event, sd_event_time_handler_t handler,
                     sd_event_source **ret)
{
	return sd_event_add_time(event, ret, CLOCK_MONOTONIC, UINT64_MAX, NS_PER_MS / NS_PER_US, handler,
	                         tracer);
}

/* The CPUs share one epoll descriptor, so that several full buffers cause one drain. */
static int watch_cpus(struct tracer *tracer, const struct tracer_options *options)
{
	int r;

	tracer->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (tracer->epoll_fd < 0)
		return -errno;
	FOREACH_CPU(cpu, options->cpus) {
		const struct instance_cpu *files = &tracer->instance->cpus[cpu];
		struct epoll_event interest = { .events = EPOLLIN };

		if (epoll_ctl(tracer->epoll_fd, EPOLL_CTL_ADD, files->pages_fd, &interest) < 0)
			return -errno;
		r = trace_reader_add_cpu(tracer->reader, cpu, files->pages_fd, files->stats_fd,
		                         tracer->period_from_ns);
		if (r < 0)
			return r;
	}
	r = sd_event_add_io(options->event, &tracer->watermark, tracer->epoll_fd, EPOLLIN, on_watermark,
	                    tracer);
	if (r >= 0)
		r = add_timer(tracer, options->event, on_nap_end, &tracer->nap);
	return r < 0 ? r : add_timer(tracer, options->event, on_rest_end, &tracer->rest);
}

int tracer_new(const struct tracer_options *options, struct tracer **ret)
{
	AUTO(tracer_free) struct tracer *tracer = malloc(sizeof(*tracer));
	size_t cpu_count = 1;

	if (!tracer)
		return -ENOMEM;
	FOREACH_CPU(cpu, options->cpus)
		cpu_count = cpu + 1;
	*tracer = (struct tracer){
		.instance = options->instance,
		.settings = options->settings,
		.root_fd = options->root_fd,
		.epoll_fd = -1,
		.tracker = tracker_new(cpu_count, options->settings->events_bytes),
		.accounts = calloc(cpu_count, sizeof(*tracer->accounts)),
		.period.cpus = calloc(cpu_count, sizeof(*tracer->period.cpus)),
	};
	if (!tracer->tracker || !tracer->accounts || !tracer->period.cpus)
		return -ENOMEM;
	tracer->reader = trace_reader_new(&tracer->instance->layout, tracer->tracker);
	tracer->period_from_ns = trace_now_ns(tracer);
	tracer->budget =
		budget_new(options->settings, cpu_count,
	                   options->spares_cpus ? 0 : cpuset_count(options->cpus), tracer->period_from_ns);
	if (!tracer->reader || !tracer->budget)
		return -ENOMEM;
	tracer->tracker->partial = options->partial;
	tracer->tracker->logs_only = options->logs_only;
	keep_error(tracer, trace_instance_record(tracer->instance, true));
	keep_error(tracer, watch_cpus(tracer, options));
	if (tracer->error < 0)
		return tracer->error;
	*ret = TAKE(tracer);
	return 0;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	trace_instance_record(tracer->instance, false);
	sd_event_source_disable_unref(tracer->watermark);
	sd_event_source_disable_unref(tracer->nap);
	sd_event_source_disable_unref(tracer->rest);
	close_fd(&tracer->epoll_fd);
	trace_reader_free(tracer->reader);
	tracker_free(tracer->tracker);
	free(tracer->budget);
	free(tracer->accounts);
	free(tracer->period.cpus);
	free(tracer);
}

static void take_counts(struct tracer *tracer)
{
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++) {
		const struct cpu_counts *now = &tracer->tracker->counts[cpu];
		struct cpu_counts *before = &tracer->accounts[cpu].reported;
		struct cpu_period *period = &tracer->period.cpus[cpu];

		*period = (struct cpu_period){ .traced = {
						       .migrations = now->migrations - before->migrations,
						       .wakeups = now->wakeups - before->wakeups,
						       .lost = now->lost - before->lost,
						       .lost_ns = now->lost_ns - before->lost_ns,
					       } };
		for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++)
			period->traced.switches[kind] = now->switches[kind] - before->switches[kind];
		*before = *now;
	}
	tracer->period.waits = tracer->tracker->waits;
	tracer->tracker->waits = (struct waits){ 0 };
}

/*
 * Tracing stops exactly when switches are most frequent, so scaling by time would underestimate a burst. The
 * kernel's total tells how many were missed, and the burst that stopped the trace tells where. Returns how
 * many.
 */
static uint64_t estimate_untraced(struct tracer *tracer)
{
	uint64_t kernel_before = tracer->kernel_switches, traced_before = tracer->traced_switches;
	uint64_t most = tracer->instance->cpu_count * (tracer->period.elapsed_ns + NS_PER_S) / SWITCH_NS_MIN;
	uint64_t happened, traced, missed, burst = 0;

	if (!tracer->counting)
		return UINT64_MAX;
	count_switches(tracer);
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		burst += switches_sum(tracer->accounts[cpu].burst);
	if (!tracer->counting || burst == 0 ||
	    !counter_step(kernel_before, tracer->kernel_switches, COUNTER_NEVER_WRAPS, most, &happened) ||
	    happened == 0)
		return UINT64_MAX;
	traced = tracer->traced_switches - traced_before;
	missed = happened > traced ? happened - traced : 0;
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		for (int kind = 0; kind < SWITCH_KIND_COUNT; kind++)
			tracer->period.cpus[cpu].untraced[kind] =
				(double)missed * (double)tracer->accounts[cpu].burst[kind] / (double)burst;
	tracer->period.counted = true;
	return missed;
}

/* A whole period of rest, in which little was missed. */
static bool storm_is_over(const struct tracer *tracer, uint64_t missed)
{
	return tracer->period.traced_ns == 0 &&
	       budget_covers(tracer->budget, missed, tracer->period.elapsed_ns);
}

int tracer_take_period(struct tracer *tracer, int64_t now_ns, const struct trace_period **ret)
{
	struct trace_period *period = &tracer->period;
	bool throttled = tracer->tracker->throttled;

	now_ns -= tracer->instance->clock_offset_ns;
	read_trace(tracer, now_ns);
	if (throttled) {
		tracer->throttled_ns += now_ns - tracer->throttled_from_ns;
		tracer->throttled_from_ns = now_ns;
	}
	period->elapsed_ns = now_ns - tracer->period_from_ns;
	period->traced_ns = period->elapsed_ns - tracer->throttled_ns;
	period->counted = false;
	take_counts(tracer);
	tracer->period_from_ns = now_ns;
	tracer->throttled_ns = 0;
	if (period->traced_ns == period->elapsed_ns)
		tracer->counting = false;
	else if (storm_is_over(tracer, estimate_untraced(tracer)) && now_ns >= tracer->resume_from_ns)
		resume(tracer);
	if (!throttled)
		keep_budget(tracer, now_ns);
	event_log_expire(&tracer->tracker->log, now_ns - tracer->settings->events_age_ms * NS_PER_MS);
	*ret = period;
	return tracer->error;
}

void tracer_follow(struct tracer *tracer, const struct trace_period *counted)
{
	uint64_t most = 0;

	if (!tracer->tracker->throttled)
		return;
	for (size_t cpu = 0; cpu < tracer->tracker->cpu_count; cpu++)
		most = MAX(most, switches_sum(counted->cpus[cpu].traced.switches));
	tracer->calm_ns = budget_covers(tracer->budget, most, counted->elapsed_ns)
	                          ? tracer->calm_ns + counted->elapsed_ns
	                          : 0;
	if (tracer->calm_ns >= CALM_NS && tracer->period_from_ns >= tracer->resume_from_ns)
		resume(tracer);
}

const struct activity *tracer_take_activity(struct tracer *tracer)
{
	/* A rest can outlast whole seconds. */
	if (tracer->tracker->throttled)
		tracker_gap(tracer->tracker, tracer->period_from_ns);
	return tracker_take_activity(tracer->tracker, tracer->period_from_ns);
}

struct event_relay {
	int64_t clock_offset_ns;
	bool (*take)(void *user, const struct trace_event *event);
	void *user;
};

static bool relay_event(void *user, const struct trace_event *event)
{
	const struct event_relay *relay = user;
	struct trace_event shifted = *event;

	shifted.time_ns += relay->clock_offset_ns;
	return relay->take(relay->user, &shifted);
}

static int64_t to_trace_clock(const struct tracer *tracer, int64_t time_ns)
{
	int64_t shifted_ns;

	return __builtin_sub_overflow(time_ns, tracer->instance->clock_offset_ns, &shifted_ns) ? time_ns
	                                                                                       : shifted_ns;
}

void tracer_read_events(struct tracer *tracer, int64_t since_ns, int64_t until_ns,
                        bool (*take)(void *user, const struct trace_event *event), void *user)
{
	struct event_relay relay = { tracer->instance->clock_offset_ns, take, user };

	drain(tracer);
	event_log_read(&tracer->tracker->log, to_trace_clock(tracer, since_ns),
	               to_trace_clock(tracer, until_ns), relay_event, &relay);
}
