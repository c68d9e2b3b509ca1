#include "sources/sched/observer.h"

#include "base/clock.h"
#include "sources/sched/tally.h"

#include <hwmond/cleanup.h>

struct observer {
	struct hook *hook;
	struct tally *tally;
	sd_event_source *ring;
	struct tracer *tracer;
	struct cpuset cpus;
};

DEFINE_CLEANUP(struct observer *, observer_free)

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *tally)
{
	tally_drain(tally);
	return 0;
}

static int start_tally(struct observer *observer, const struct tracer_options *options)
{
	struct hook *hook = observer->hook;
	int r = hook_attach(hook, true);

	if (r < 0)
		return r;
	observer->tally = tally_new(&hook->maps, options->cpus, options->partial,
	                            clock_now_ns(CLOCK_MONOTONIC) - hook->clock_offset_ns);
	if (!observer->tally)
		return -ENOMEM;
	/* The ring is readable whenever it holds a record, but only the program's wake-ups should count. */
	return sd_event_add_io(options->event, &observer->ring, hook->ring_fd, EPOLLIN | EPOLLET, on_ring,
	                       observer->tally);
}

int observer_new(struct hook *hook, const struct tracer_options *options, struct observer **ret)
{
	AUTO(observer_free) struct observer *observer = malloc(sizeof(*observer));
	int r = 0;

	if (!observer)
		return -ENOMEM;
	*observer = (struct observer){ hook, .cpus = *options->cpus };
	if (options->instance && (r = trace_instance_enable_all(options->instance, true)) == 0)
		r = tracer_new(options, &observer->tracer);
	if (r == 0 && hook)
		r = start_tally(observer, options);
	if (r < 0)
		return r;
	*ret = TAKE(observer);
	return 0;
}

void observer_free(struct observer *observer)
{
	if (!observer)
		return;
	sd_event_source_disable_unref(observer->ring);
	tally_free(observer->tally);
	tracer_free(observer->tracer);
	free(observer);
}

void observer_drain(struct observer *observer)
{
	if (observer->tally)
		tally_drain(observer->tally);
	if (observer->tracer)
		tracer_drain(observer->tracer);
}

static int take_traced(struct observer *observer, int64_t now_ns, struct observation *observation)
{
	const struct trace_period *traced;
	int r = tracer_take_period(observer->tracer, now_ns, &traced);

	if (r < 0)
		return r;
	FOREACH_CPU(cpu, &observer->cpus) {
		const struct cpu_counts *counts = &traced->cpus[cpu].traced;

		observation->recorded_events +=
			switches_sum(counts->switches) + counts->wakeups + counts->lost;
		observation->lost_events += counts->lost;
	}
	if (observer->tally)
		tracer_follow(observer->tracer, observation->period);
	else
		observation->period = traced;
	return 0;
}

int observer_take_period(struct observer *observer, int64_t now_ns, struct observation *ret)
{
	*ret = (struct observation){ 0 };
	if (observer->tally) {
		ret->period = tally_take_period(observer->tally, now_ns - observer->hook->clock_offset_ns,
		                                ret->overflows);
		FOREACH_CPU(cpu, &observer->cpus)
			ret->counted_switches += switches_sum(ret->period->cpus[cpu].traced.switches);
	}
	return observer->tracer ? take_traced(observer, now_ns, ret) : 0;
}

const struct activity *observer_take_activity(struct observer *observer, int64_t now_ns)
{
	return observer->tally
	               ? tally_take_activity(observer->tally, now_ns - observer->hook->clock_offset_ns)
	               : tracer_take_activity(observer->tracer);
}

void observer_read_events(struct observer *observer, int64_t since_ns, int64_t until_ns,
                          bool (*take)(void *user, const struct trace_event *event), void *user)
{
	if (observer->tracer)
		tracer_read_events(observer->tracer, since_ns, until_ns, take, user);
}
