/*
 * Gauges that each cost a read of a sysfs file, which the kernel may answer by interrupting a CPU or by
 * talking to a slow bus. They are read on whole seconds, within a budget of time, and hold their value in
 * between.
 */
#pragma once

#include "sources/system/collector.h"

#define PROBES_BUDGET_MS 20      /* in one tick; the rest wait for the next second */
#define PROBES_INTERRUPTS_MAX 64 /* likewise: reads that are known to interrupt a CPU */
#define PROBE_DUTY_DIVISOR 200   /* a slow file takes at most this part of the time... */
#define PROBE_SLOWEST_SECONDS 30 /* ...but is read at least this often */

struct probes;

struct probe_kind {
	double scale; /* a value is the file's number times this */
	int64_t interval_ms;
	int64_t too_slow_ms; /* optional: once reads commonly take this long, none is made any more */

	/* Optional. `previous` is the last value that was accepted, or NAN. */
	bool (*is_placeholder)(double value, double previous);
};

/* Only the first descriptor is needed: the others can be negative. */
struct probe_files {
	int fd;
	int power_fd; /* a power/runtime_status: while it says that the device sleeps, nothing else is read */
	int fault_fd; /* not 0 while the value means nothing */
	bool interrupts; /* the kernel reads `fd` on another CPU */
};

struct probes *probes_new(struct output *out, const struct probe_kind *kind);

/* Takes the descriptors, even if memory runs out. */
void probes_add(struct probes *probes, int series, struct probe_files files);

/* A series that stays null for this reason. */
void probes_add_unread(struct probes *probes, int series, enum state reason);

bool probes_gave_up(const struct probes *probes);

/* The end of a collector's `open`: returns the probes, or frees them and returns NULL if there are none. */
void *probes_finish(struct probes *probes);

int probes_sample(void *state, const struct tick *tick);
void probes_close(void *state);
