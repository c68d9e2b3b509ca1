/* The mean hides a single thread that is short of CPU. Worth saying only where nothing else is short. */
#include "analysis/rule.h"

#define ONE_CPU_LIMIT 0.95

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct span span = evidence->normal;
	struct statistics busiest = span_measure(span, PICK("cpu_busy_ratio", FOLD_MAX), ONE_CPU_LIMIT);
	const struct family *cpus;
	int full = 0;

	if (findings_have_shortage(findings) || !(busiest.near >= NOTABLE_TIME))
		return;
	cpus = cache_family(span.cache, "cpu_busy_ratio");
	for (size_t i = 0; i < cpus->count; i++)
		full += (float)series_read(span.cache, &cpus->series[i], span.last).value >=
		        (float)ONE_CPU_LIMIT;
	finding_set_shortage(findings_add(findings, "a single thread may set the pace",
	                                  "The busiest CPU above %.0f%% busy", 100 * ONE_CPU_LIMIT),
	                     "single CPUs", busiest, ONE_CPU_LIMIT, "%d of %zu saturated", full, cpus->count);
}

const struct rule rule_single_cpus = { run, (const char *const[]){ "cpu_busy_ratio", NULL } };
