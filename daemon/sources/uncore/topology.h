/* The topology's lists `channels`, `links` and `stacks`: one entry for each thing that is being counted. */
#pragma once

#include "sources/pmu/counters.h"
#include "sources/uncore/pci_devices.h"

#define UNCORE_MAPPING_TEXT_MAX 32

void uncore_topology_publish(const struct counters *counters, const struct pci_devices *devices);

/* The root bus, such as "0000:17", of the stack that a series counts. Empty if the kernel does not tell. */
void uncore_root_bus(const struct counters *counters, const struct plan_series *series,
                     char ret[static UNCORE_MAPPING_TEXT_MAX]);

/* Decodes the dieN file of a UPI box, "upi_1,die_1". 0 or -EINVAL. */
int upi_peer_parse(const char *text, int *ret_box, int *ret_die);
