/* What the trace tells the source `tasks`: which threads ran in the last second, and where. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread that ran, was woken, started or ended. */
struct thread_activity {
	int32_t tid;
	uint32_t voluntary_switches, preempted_switches; /* times that it left a CPU */
	int64_t wait_ns;
	const uint64_t *cpus; /* the first `cpu_words` words of a struct cpuset */
};

struct activity {
	bool complete; /* nothing was missed, so a thread that is not listed did not run */
	size_t count, cpu_words;
	struct thread_activity *threads;
};
