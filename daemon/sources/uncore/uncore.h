/* The source `uncore`: memory, socket links and PCIe. */
#pragma once

#include "sources/pmu/settings.h"
#include "sources/sampler.h"

struct uncore_settings {
	bool pcie_ports, ddio, numa;
	double dram_peak;  /* GB/s for each socket, or 0 */
	double link_speed; /* GT/s, or 0 */
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
	char events[NAMED_EVENTS_TEXT_MAX];
};

extern const struct source source_uncore;
extern const struct sampler sampler_uncore;
