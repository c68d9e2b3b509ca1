/* Divides a CPU's time among the columns of /proc/stat, any of which can run backwards or leap. */
#pragma once

#include "model/state.h"
#include "sources/system/proc.h"

struct share {
	enum state state; /* STATE_RUNNING, or why there is no value */
	double value;
};

struct cpu_shares {
	struct share busy;
	struct share modes[CPU_TIME_COUNT]; /* user includes nice */
};

/* `elapsed_ticks` is the time between the readings by hwmond's own clock. */
struct cpu_shares cpu_shares_measure(const struct cpu_times *before, const struct cpu_times *now,
                                     double elapsed_ticks);

/* The same reason for every share. */
struct cpu_shares cpu_shares_missing(enum state reason);
