/* The topology's lists `channels`, `links` and `stacks`: one entry for each thing that is being counted. */
#pragma once

#include "sources/pmu/counters.h"
#include "sources/uncore/pci_devices.h"

void fabric_publish(const struct counters *counters, const struct pci_devices *devices);

/* Decodes the dieN file of a UPI box, "upi_1,die_1". 0 or -EINVAL. */
int fabric_peer_parse(const char *text, int *ret_box, int *ret_die);
