/* Busy cores get little done. */
#include "analysis/rule.h"

#define LOW_IPC 0.7
#define BUSY_CORES_MIN 0.25

static void run(const struct evidence *evidence, struct findings *findings)
{
	double ipc = span_measure_quotient(evidence->sensitive, PICK("cpu_instructions_per_second"),
	                                   PICK("cpu_cycles_per_second"))
	                     .mean;
	double cores = span_measure(evidence->normal, resources[RESOURCE_CORES].load, 1).mean;

	if (ipc < LOW_IPC && cores >= BUSY_CORES_MIN)
		findings_add(findings, "they mostly stall", "IPC was %.2f with %.0f%% of the cores busy", ipc,
		             100 * cores);
}

const struct rule rule_low_ipc = { run };
