/* Watches the scheduler by either method. With BPF, ftrace runs beside it only to keep single events. */
#pragma once

#include "sources/sched/hook.h"
#include "sources/sched/tracer.h"

struct observer;

struct observation {
	const struct trace_period *period;
	uint64_t counted_switches; /* by BPF */
	uint64_t recorded_events, lost_events;
	uint64_t overflows[HOOK_OVERFLOW_COUNT];
};

/* Either the hook or the instance of `options` may be NULL. Both are attached or enabled here if need be. */
int observer_new(struct hook *hook, const struct tracer_options *options, struct observer **ret);

/* Leaves the hook attached and the tracepoints as they are, watching nothing. */
void observer_free(struct observer *observer);

void observer_drain(struct observer *observer);

/* These three are as in tracer.h. */
int observer_take_period(struct observer *observer, int64_t now_ns, struct observation *ret);
const struct activity *observer_take_activity(struct observer *observer, int64_t now_ns);
void observer_read_events(struct observer *observer, int64_t since_ns, int64_t until_ns,
                          bool (*take)(void *user, const struct trace_event *event), void *user);
