/* The growth of one device's counters, each of which can wrap, restart, dip or leap by itself. */
#pragma once

#include "sources/system/proc.h"

/*
 * Any column may be 32 bits wide: the times always are, and the rest on 32-bit kernels and in some drivers.
 * Nothing says so, and only the size of the step tells a wrap from a restart.
 */
struct device_column {
	double most_per_second;      /* on any hardware */
	double most_wrap_per_second; /* where the counter is that narrow */
	double bytes;                /* of traffic that each count stands for, or 0 */
};

struct device_counters {
	uint64_t values[DEVICE_COUNTERS_MAX];
	uint64_t fell_from[DEVICE_COUNTERS_MAX]; /* 0, unless the counter's last move was a fall */
};

/* Takes the next reading, and writes each counter's growth: NAN where it is unknown. */
void device_counters_advance(struct device_counters *counters, const uint64_t now[static DEVICE_COUNTERS_MAX],
                             const struct device_column columns[static DEVICE_COUNTERS_MAX], double seconds,
                             double ret[static DEVICE_COUNTERS_MAX]);
