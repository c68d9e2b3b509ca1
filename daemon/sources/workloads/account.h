/* Reads what each workload used in a second. Only those that ran, or were changed, cost more than one read.
 */
#pragma once

#include "sources/workloads/tree.h"

/* Sets `growth`, `own` and the levels of every node, and `read` for those of which there is news. */
void account_second(struct tree *tree, struct disks *disks);
