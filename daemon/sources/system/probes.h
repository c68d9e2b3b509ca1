/*
 * Gauges that each cost a read of a sysfs file, which the kernel may answer by interrupting a CPU or by
 * talking to a slow bus. They are read on whole seconds, within a budget of time, and hold their value in
 * between.
 */
#pragma once

#include "sources/system/collector.h"

#define PROBES_BUDGET_MS 20      /* in one tick; the rest wait for the next second */
#define PROBE_DUTY_DIVISOR 200   /* a slow file takes at most this part of the time... */
#define PROBE_SLOWEST_SECONDS 30 /* ...but is read at least this often */

struct probes;

/* A value is the file's number times `scale`. */
struct probes *probes_new(struct output *out, double scale, int64_t interval_ms);

/*
 * Takes both descriptors, even if memory runs out. `power_fd` is negative, or the device's
 * power/runtime_status: while that does not say "active", the file is left alone.
 */
void probes_add(struct probes *probes, int series, int fd, int power_fd);

size_t probes_count(const struct probes *probes);

/* The end of a collector's `open`: returns the probes, or frees them and returns NULL if there are none. */
void *probes_finish(struct probes *probes);

int probes_sample(void *state, const struct tick *tick);
void probes_close(void *state);
