/* A socket's memory moved nearly all that it can, which slows everything that misses the caches. */
#include "analysis/blame.h"
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define SLOWDOWN_MIN 0.1

static double row_traffic(struct json_object *row)
{
	return row_amount(row, "dram_bytes_per_second");
}

static void add(const struct evidence *evidence, const struct saturation *full, struct findings *findings)
{
	struct suspect suspect = blame_likeliest(evidence, row_traffic, NULL);
	bool by_traffic = suspect.use >= full->traffic / 4;
	struct finding *finding;

	if (!saturation_concerns(evidence))
		return;
	/* The caller may not be shown the others' shares, and processes have none. */
	if (by_traffic)
		suspect.party = blame_program(evidence, suspect.party, row_cpu);
	else
		suspect = blame_likeliest(evidence, row_cpu, NULL);
	finding = findings_cause(findings, evidence, full->instance.subject);
	saturation_slow_all(finding, evidence, fmax(fmin(full->load, 1) - LIMIT(DRAM), SLOWDOWN_MIN),
	                    &suspect.party);
	finding_say(finding, "The memory of socket %s was saturated, at %.0f%% of its peak.",
	            full->instance.subject, 100 * full->load);
	saturation_cite(finding, full);
	if (suspect.use > 0) {
		finding_blame(finding, &suspect.party, LIKELIEST);
		finding_cite_column(finding, &suspect.party, "dram_bytes_per_second");
		finding_say_more(finding, "The likeliest culprit is %s%s.", party_phrase(&suspect.party).text,
		                 by_traffic ? "" : ", going by CPU time");
	}
	finding_advise(finding,
	               "More threads on that socket will not help. Spread the heaviest work over the "
	               "sockets (numactl), or run it with fewer threads.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	saturation_visit(evidence, RESOURCE_DRAM, add, findings);
}

const struct rule rule_dram = {
	run, READS("dram_bytes_per_second"), "dram", { { .resource = &resources[RESOURCE_DRAM] } }
};
