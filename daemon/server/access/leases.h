/* What clients have asked of the workers for a while: pauses, faster sampling, and sources kept running. */
#pragma once

#include "sources/registry.h"

#include <sys/queue.h>

#define LEASE_FOREVER INT64_MAX

/* Times are CLOCK_MONOTONIC. A zeroed lease asks for nothing. Its holder owns it, and changes it at will. */
struct lease {
	int64_t paused_until_ms[SOURCES_MAX], watched_until_ms[SOURCES_MAX], detailed_until_ms[SOURCES_MAX];
	uint32_t period_ms; /* 0 for any */
	bool in_force;
	LIST_ENTRY(lease) entry;
};

LIST_HEAD(leases, lease);

/* What all leases come to. Sets of sources have one bit for each. */
struct wishes {
	uint32_t period_ms, paused, watched, detailed;
};

/* Both may be repeated. A lease must be dropped before it is freed. */
void leases_hold(struct leases *leases, struct lease *lease);
void leases_drop(struct lease *lease);

/* Sets the time for each of `sources`, and returns those among them whose old time had not yet come. */
uint32_t lease_renew(int64_t until_ms[static SOURCES_MAX], uint32_t sources, int64_t end_ms, int64_t now_ms);

struct wishes leases_merge(const struct leases *leases, uint32_t usual_period_ms, int64_t now_ms);
