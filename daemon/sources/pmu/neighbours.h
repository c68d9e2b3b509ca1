/*
 * Reading a package's counters without interrupting the isolated CPU that owns them. Intel's uncore and RAPL
 * events have PERF_EV_CAP_READ_ACTIVE_PKG: the kernel reads them in place on any CPU of their package, and
 * sends an interrupt only from another one. AMD's data fabric, UMC and L3 events always need one.
 *
 * Needs the syscalls "sched_getaffinity" and "sched_setaffinity".
 */
#pragma once

#include "sources/pmu/machine.h"

/* Whether that CPU is excluded only by default, and a neighbour can read this PMU's events in its place. */
bool neighbours_can_read(const struct machine *machine, const char *pmu, int cpu);

/* Moves the calling thread to a CPU's neighbours, and returns its former affinity. -ENODEV: it has none. */
int neighbours_enter(const struct machine *machine, int cpu, struct cpuset *ret_former);
void neighbours_leave(const struct cpuset *former);
