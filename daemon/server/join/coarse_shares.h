/*
 * Divides the hardware once more for ordinary users, from the means of their whole step. A sum of the
 * seconds' shares would tell whoever runs a workload for one second what the counters read in that second.
 */
#pragma once

#include "server/join/hardware.h"

/* Who had which CPUs and GPUs since the step began. A zeroed one is empty. */
struct coarse_shares {
	struct map parties; /* by the key of a workload's row */
	struct claims claims;
	unsigned seconds;
};

void coarse_shares_clear(struct coarse_shares *coarse);

/* Adds a second that has been divided. `keys` has the key of each party's row. */
void coarse_shares_add(struct coarse_shares *coarse, const struct claims *claims, const uint64_t *keys);

/* Fills in the coarse shares of the rows of a step that has just ended, and forgets the claims. */
void coarse_shares_close(struct coarse_shares *coarse, const struct hardware *hardware, enum level level,
                         struct table_sums *step);
