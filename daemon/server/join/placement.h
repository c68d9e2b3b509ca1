/*
 * Works out who had how much of each CPU, from how long each process ran and the set of CPUs that it ran on.
 * It knows nothing of tables or series.
 */
#pragma once

#include "base/cpuset.h"

/* A workload that has this much of a CPU, socket or GPU has it to itself. The rest is the kernel's noise. */
#define SOLE_SHARE 0.98

struct stay {
	uint32_t party; /* any number that the caller chooses */
	uint32_t cpu;
	uint32_t claim;
	double seconds;
};

/* A zeroed one is empty. */
struct placement {
	struct stay *stays;
	size_t count, capacity;
	double *claimed; /* the seconds of each claim */
	size_t claim_count, claim_capacity;
};

void placement_free(struct placement *placement);

/* The party ran for this long on these CPUs together. Without memory, the claim is dropped. */
void placement_claim(struct placement *placement, uint32_t party, double seconds, const struct cpuset *cpus);

/* For a placement that has no claims, but collects the stays of others. */
void placement_add(struct placement *placement, struct stay stay);

/* Leaves one stay for each party and CPU, in order of party. */
void placement_merge(struct placement *placement);

/*
 * Divides each claim among its CPUs so that they come as near as they can to the time that each was busy,
 * which is NAN where unknown. Then it merges the stays. Every CPU
 * must be below `cpu_count`, and `ret_seconds` gets the sum of each one's stays.
 */
void placement_settle(struct placement *placement, const double *busy_seconds, size_t cpu_count,
                      double *ret_seconds);
