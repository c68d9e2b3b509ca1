/* Threads queue for a CPU. That can happen beside idle CPUs too, where they are pinned. */
#include "analysis/rule.h"

#define WAITING_LIMIT 0.25 /* threads for each CPU */

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct span span = evidence->normal;
	int cpus = span.cache ? span_reading(span, PICK("cpu_busy_ratio")).parts : 0;
	struct statistics waiting =
		span_measure(span, PICK("sched_wait_seconds_per_second"), WAITING_LIMIT * cpus);
	double threads = waiting.peak;

	if (cpus == 0 || !(waiting.near >= NOTABLE_TIME))
		return;
	waiting.peak /= cpus;
	finding_set_shortage(findings_add(findings, "threads outnumber the CPUs that they may use",
	                                  "Threads waiting for a CPU above %g", WAITING_LIMIT * cpus),
	                     resources[RESOURCE_CPUS].label, waiting, WAITING_LIMIT,
	                     "%.1f threads queued, %.0f%% busy", threads,
	                     100 * span_measure(span, PICK("cpu_busy_ratio", FOLD_MEAN), 1).mean);
}

const struct rule rule_run_queue = { run, (const char *const[]){ "sched_wait_seconds_per_second",
	                                                         "cpu_busy_ratio", NULL } };
