/*
 * What tracing may cost, as leaky buckets: one for each CPU, which the kernel's hook fills, and one for the
 * single reader, which bounds the whole machine. Each drains at its budget's rate. When one overflows,
 * tracing rests until that one is empty. No clock is read here.
 */
#pragma once

#include "sources/sched/metrics.h"
#include "sources/sched/tracker.h"

/* The kernel's buffer for each CPU. */
struct trace_buffer_size {
	size_t bytes;
	size_t watermark_bytes; /* poll wakes the reader at about this much */
};

/* Unless sched.buffer_size says otherwise, the buffers of all CPUs together stay within these. */
#define BUFFERS_BYTES_MAX (64 << 20)
#define BUFFERS_UNBUDGETED_BYTES_MAX (256 << 20)

struct trace_buffer_size budget_buffer_size(const struct sched_settings *settings, size_t cpu_count,
                                            size_t page_size);

struct budget;

/*
 * Stopping the recording interrupts no CPU, but leaves a part of the hook's cost. Disabling the tracepoints
 * ends that cost, and interrupts every CPU. Such a rest lasts at least this long for each CPU, so that the
 * number of interrupts a second does not grow with the machine.
 */
#define REST_NS_FOR_EACH_CPU 2500000

struct rest {
	int64_t length_ns; /* 0 if tracing may go on */
	int64_t least_ns;  /* even if the storm ends sooner */
	bool disables;     /* the tracepoints, and not only the recording */
};

/*
 * `online_count` is how many CPUs a rest may interrupt: all, or 0 if some must be spared. The settings must
 * outlive the budget. Returns NULL when out of memory. Release it with free().
 */
struct budget *budget_new(const struct sched_settings *settings, size_t cpu_count, size_t online_count,
                          int64_t now_ns);

/* Charges what was added since the last call to each CPU's counts and to the reader's CPU time. */
struct rest budget_charge(struct budget *budget, int64_t now_ns, const struct cpu_counts *counts,
                          int64_t reader_ns);

/* Whether every bucket was empty after the last charge. */
bool budget_is_clear(const struct budget *budget);

/* Empties the CPUs' buckets, when a rest ends. The reader's debt was measured, and so it stays. */
void budget_forgive_cpus(struct budget *budget);

/* Whether one CPU's budget for that time covers so many switches, each with a wake-up. */
bool budget_covers(const struct budget *budget, uint64_t switches, int64_t elapsed_ns);
