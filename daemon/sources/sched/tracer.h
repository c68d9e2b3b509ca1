/* Runs the trace between ticks: drains it when it fills, and switches it off and on to keep the budget. */
#pragma once

#include "base/cpuset.h"
#include "sources/sched/instance.h"
#include "sources/sched/metrics.h"
#include "sources/sched/tracker.h"

#include <systemd/sd-event.h>

struct tracer;

struct tracer_options {
	struct trace_instance *instance;
	const struct sched_settings *settings;
	const struct cpuset *cpus; /* the instance has each of them */
	bool partial;              /* other CPUs are online */
	bool spares_cpus;          /* rests only stop the recording, which interrupts no CPU */
	bool logs_only;            /* BPF does the counting, and tracer_follow() ends the rests */
	sd_event *event;
	int root_fd;
};

/*
 * Starts recording, with tracepoints that the caller has enabled. Freeing stops it, and may leave some of
 * them disabled. The instance and the settings must outlive the tracer. Times here are CLOCK_MONOTONIC.
 */
int tracer_new(const struct tracer_options *options, struct tracer **ret);
void tracer_free(struct tracer *tracer);

/* Reads what has been recorded. For work that keeps the event loop waiting. */
void tracer_drain(struct tracer *tracer);

/* Ends a period. The result is valid until the next call. An error, even one met between ticks, is final. */
int tracer_take_period(struct tracer *tracer, int64_t now_ns, const struct trace_period **ret);

/* With `logs_only`, after each period: ends a rest once the kernel's counts show a whole calm second. */
void tracer_follow(struct tracer *tracer, const struct trace_period *counted);

/* As tracker_take_activity(), up to the end of the last period. */
const struct activity *tracer_take_activity(struct tracer *tracer);

/* As event_log_read(). */
void tracer_read_events(struct tracer *tracer, int64_t since_ns, int64_t until_ns,
                        bool (*take)(void *user, const struct trace_event *event), void *user);
