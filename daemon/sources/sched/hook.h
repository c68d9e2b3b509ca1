/* The BPF program. It is loaded as root, and then used through its memory, without any privilege. */
#pragma once

#include "sources/sched/hook_maps.h"
#include "sources/sched/instance.h"

struct hook {
	struct hook_maps maps;
	uint64_t bytes;          /* of all its maps */
	int64_t clock_offset_ns; /* as ftrace_clock_offset_ns() */
	int ring_fd;             /* it becomes readable when the ring should be drained */
	int program_fds[HOOK_PROGRAMS], link_fds[HOOK_PROGRAMS];
};

/* How large the maps are on a machine with that many possible CPUs. */
struct hook_sizes hook_sizes_for(const struct sched_settings *settings, unsigned cpu_count);

/* Loads and attaches the program, or returns NULL and says why. It watches no CPU yet, and is never freed. */
struct hook *hook_new(int root_fd, const struct sched_settings *settings, struct trace_problem *problem);

/* A change patches the kernel's text, which interrupts every CPU. Repeating does nothing. */
int hook_attach(struct hook *hook, bool attach);

static inline bool hook_is_attached(const struct hook *hook)
{
	return hook->link_fds[0] >= 0;
}
