/*
 * hwmond's own ftrace instance. It is made as root, and then used through open files, without any
 * privilege.
 */
#pragma once

#include "base/cpuset.h"
#include "model/state.h"
#include "sources/sched/layout.h"
#include "sources/sched/metrics.h"

struct instance_cpu {
	int pages_fd, stats_fd; /* -1 if the kernel has no such CPU */
};

struct trace_instance {
	struct trace_layout layout;
	int64_t clock_offset_ns; /* CLOCK_MONOTONIC minus the trace's clock: not 0 in a time namespace */
	uint64_t buffer_bytes;   /* of all CPUs, as the kernel states it */
	int on_fd;               /* tracing_on. While it is open, the instance cannot be removed */
	int mask_fd, enable_fds[TRACEPOINT_COUNT];
	bool enabled[TRACEPOINT_COUNT];
	struct cpuset masked;
	struct instance_cpu *cpus; /* every possible CPU, by number */
	size_t cpu_count;
};

/* Why there is no instance. */
struct trace_problem {
	enum state state;
	const char *remedy;
	char detail[160];
};

/*
 * Makes an instance with every tracepoint enabled that does not record yet, or returns NULL and says why.
 * Sizing the buffers and enabling tracepoints both interrupt every CPU, so they are done here, at the start.
 */
struct trace_instance *trace_instance_new(int root_fd, const struct sched_settings *settings,
                                          struct trace_problem *problem);

/* Closes the files. The instance stays in the kernel until ftrace_remove_unused(). */
void trace_instance_free(struct trace_instance *instance);

/* A change patches the kernel's text, which interrupts every CPU. Repeating does nothing. */
int trace_instance_enable(struct trace_instance *instance, enum tracepoint tracepoint, bool enable);
int trace_instance_enable_all(struct trace_instance *instance, bool enable);
bool trace_instance_all_enabled(const struct trace_instance *instance);

/* These two interrupt no CPU. An enabled tracepoint still costs a call where it records nothing. */
int trace_instance_record(const struct trace_instance *instance, bool record);

/* Online CPUs only: masking one that has no buffer yet would unbalance the kernel's count for it. */
int trace_instance_mask(struct trace_instance *instance, const struct cpuset *masked);
