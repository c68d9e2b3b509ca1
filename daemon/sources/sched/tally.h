/*
 * Reads the maps of the BPF program. The work follows the number of CPUs and of threads that ran, and not
 * that of the switches. It makes no system call and reads no clock: times are the kernel's CLOCK_MONOTONIC.
 */
#pragma once

#include "base/cpuset.h"
#include "sources/sched/activity.h"
#include "sources/sched/hook_maps.h"
#include "sources/sched/period.h"

struct tally;

/*
 * Has the program watch these CPUs, until tally_free(). `partial` means that others are online. The maps must
 * outlive it. Returns NULL when out of memory.
 */
struct tally *tally_new(const struct hook_maps *maps, const struct cpuset *cpus, bool partial,
                        int64_t now_ns);
void tally_free(struct tally *tally);

/* Empties the ring buffer. */
void tally_drain(struct tally *tally);

/* Each result is valid until the next call of the same function. */
const struct trace_period *tally_take_period(struct tally *tally, int64_t now_ns,
                                             uint64_t ret_overflows[static HOOK_OVERFLOW_COUNT]);
const struct activity *tally_take_activity(struct tally *tally, int64_t now_ns);
