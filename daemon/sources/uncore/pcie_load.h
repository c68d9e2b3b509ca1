/* Each PCIe stack's traffic as a share of what its links can carry. */
#pragma once

#include "sources/pmu/counters.h"
#include "sources/uncore/pcie_health.h"
#include "sources/uncore/topology.h"

struct pcie_stack {
	size_t first, end; /* its series of pcie_bytes_per_second lie between these positions in the plan */
	char root_bus[UNCORE_MAPPING_TEXT_MAX]; /* empty if the kernel does not tell */
	double capacity;                        /* bytes a second in each way, or NAN */
	int series[PCIE_WAY_COUNT];
};

/* A zeroed one has no stacks. */
struct pcie_load {
	struct pcie_stack *stacks;
	size_t count, capacity;
	unsigned links_seen; /* the health's `link_changes` when the capacities were worked out */
};

/* Declares the series. 0 or -ENOMEM. */
int pcie_load_open(struct pcie_load *load, const struct counters *counters);

/* Call it after counters_sample() and pcie_health_sample(). */
void pcie_load_sample(struct pcie_load *load, const struct counters *counters,
                      const struct pcie_health *health, const struct tick *tick);

void pcie_load_close(struct pcie_load *load);
