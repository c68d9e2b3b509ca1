/* Finds the CPUs with so few counters that a group which counts all the time would starve other programs. */
#pragma once

#include "sources/pmu/plan.h"

/* The general counters that are kept free for a task's group. */
#define HEADROOM_COUNTERS 3

/*
 * Asks the kernel whether each PMU's `yields` groups leave that many beside the NMI watchdog, and makes them
 * take turns where they do not. Returns whether there was such a PMU. Call it before groups_open().
 */
bool headroom_keep(struct plan *plan, int root_fd);
