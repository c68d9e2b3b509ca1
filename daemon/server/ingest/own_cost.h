/* The series of the source `daemon`: the CPU time of the server and of each worker. */
#pragma once

#include "base/clock.h"
#include "server/ingest/worker_link.h"

struct own_cost {
	uint8_t gap_reason;
	struct series *server_series;
	int64_t accounted_cpu_ns, accounted_at_ns;
};

void own_cost_start(struct own_cost *cost, const struct now *now);

/* Adds the time used since the last call to the open tick. */
void own_cost_account(struct own_cost *cost, struct intake *intake,
                      struct worker_link links[static ROLES_MAX], uint32_t period_ms, const struct now *now);
