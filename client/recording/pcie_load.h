#pragma once

#include "recording/recording.h"

/* Works out pcie_utilization_ratio, if the recording has PCIe traffic and its daemon did not know that
 * metric. */
void pcie_load_derive(struct recording *recording);
