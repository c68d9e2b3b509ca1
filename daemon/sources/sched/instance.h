/*
 * hwmond's own ftrace instance. It is made as root, and then used through open files, without any
 * privilege.
 */
#pragma once

#include "model/state.h"
#include "sources/sched/layout.h"

struct instance_cpu {
	int pages_fd, stats_fd; /* -1 if the kernel has no such CPU */
};

struct trace_instance {
	struct trace_layout layout;
	int64_t clock_offset_ns; /* CLOCK_MONOTONIC minus the trace's clock: not 0 in a time namespace */
	int pin_fd;
	int enable_fds[TRACEPOINT_COUNT];
	struct instance_cpu *cpus; /* every possible CPU, by number */
	size_t cpu_count;
};

/* Why there is no instance. */
struct trace_problem {
	enum state state;
	const char *remedy;
	char detail[160];
};

/* For each CPU. */
struct trace_buffer_size {
	size_t bytes;
	size_t watermark_bytes; /* poll wakes the reader at about this much */
};

/* Makes an instance with no tracepoint enabled, or returns NULL and says why. */
struct trace_instance *trace_instance_new(int root_fd, struct trace_buffer_size size,
                                          struct trace_problem *problem);

/* Closes the files. The instance stays in the kernel until trace_instances_remove_unused(). */
void trace_instance_free(struct trace_instance *instance);

int trace_instance_enable(const struct trace_instance *instance, enum tracepoint tracepoint, bool enable);

/*
 * Removes the instances of every hwmond that has ended. The kernel refuses to remove one whose files are
 * open, so a live daemon's is safe, whatever namespace it runs in. Needs root.
 */
void trace_instances_remove_unused(int root_fd);
