/* DRAM traffic as a share of the configured bandwidth, or of the highest seen. */
#pragma once

#include "sources/pmu/counters.h"

struct dram_socket {
	int peak_series, share_series;
	size_t record; /* its position in what outlives a pause */
	const char *label;
	double bytes, seconds; /* of the present second */
};

struct dram_load {
	struct counters_shared *shared;
	struct dram_socket *sockets; /* release it with free() */
	size_t count;
	const struct metric *traffic;
	double configured; /* bytes per second, or 0 */
};

/* Declares the series. 0 or -ENOMEM. */
int dram_load_open(struct dram_load *load, const struct counters *counters, struct counters_shared *shared,
                   double configured_bytes_per_second);

/* Call it after counters_sample(). */
void dram_load_sample(struct dram_load *load, const struct counters *counters, const struct tick *tick);
