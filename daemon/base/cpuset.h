/* Sets of CPUs, and the kernel's list notation for them: "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CPUS_MAX 8192 /* the largest NR_CPUS that Linux can be built with */

struct cpuset {
	uint64_t words[CPUS_MAX / 64];
};

static inline bool cpuset_has(const struct cpuset *set, unsigned cpu)
{
	return cpu < CPUS_MAX && (set->words[cpu / 64] >> cpu % 64 & 1);
}

static inline void cpuset_add(struct cpuset *set, unsigned cpu)
{
	if (cpu < CPUS_MAX)
		set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* The lowest member that is `from` or higher, or -1. */
int cpuset_next(const struct cpuset *set, int from);
unsigned cpuset_count(const struct cpuset *set);
#define FOREACH_CPU(cpu, set)                                                                                \
	for (int(cpu) = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

/* An empty text is the empty set. Returns 0 or -EINVAL. */
int cpuset_parse(const char *list, struct cpuset *ret);

/* Writes the list, leaving out the ranges that do not fit. */
void cpuset_format(const struct cpuset *set, char *ret, size_t size);
