/*
 * Reads every CPU's trace pages and merges their events by time, since a thread is woken on one CPU for
 * another.
 */
#pragma once

#include "sources/sched/tracker.h"

struct trace_reader;

/* The layout and the tracker must outlive the reader. Returns NULL when out of memory. */
struct trace_reader *trace_reader_new(const struct trace_layout *layout, struct tracker *tracker);
void trace_reader_free(struct trace_reader *reader);

/*
 * Adds one of the tracker's CPUs, with its trace_pipe_raw (not blocking) and its stats, which stay the
 * caller's. What the CPU recorded before start_ns is passed over. Returns 0 or -ENOMEM.
 */
int trace_reader_add_cpu(struct trace_reader *reader, unsigned cpu, int pages_fd, int stats_fd,
                         int64_t start_ns);

/*
 * Gives the tracker every event up to a time, on the trace's clock. Later ones wait for the next call, so
 * no storm can keep it from returning. Returns the number of pages read, or a negative errno.
 */
int trace_reader_drain(struct trace_reader *reader, int64_t until_ns);
