/* The source `uncore`: memory, socket links and PCIe. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

enum {
	UNCORE_CAP_COUNTERS,
	UNCORE_CAP_PCI,
};

enum optane_mode {
	OPTANE_AUTO,
	OPTANE_YES,
	OPTANE_NO,
};

struct uncore_settings {
	struct counters_settings counters;
	int optane; /* enum optane_mode */
	bool pcie_ports, ddio, numa;
	double dram_peak;  /* GB/s for each socket, or 0 */
	double link_speed; /* GT/s, or 0 */
	char events[NAMED_EVENTS_TEXT_MAX];
};

extern const struct source source_uncore;
extern const struct sampler sampler_uncore;

/* Publishes the topology's list `pcie`, whichever sources are enabled. */
extern const struct sampler sampler_pci_tree;
