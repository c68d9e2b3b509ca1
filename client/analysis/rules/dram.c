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
	double traffic = suspect.use;
	struct finding *finding;

	if (!saturation_concerns(evidence))
		return;
	/* The caller may not be shown the others' shares, and processes have none. */
	if (traffic < full->traffic / 4) {
		suspect = blame_likeliest(evidence, row_cpu, NULL);
		traffic = 0;
	} else {
		suspect.party = blame_program(evidence, suspect.party, row_cpu);
	}
	finding = findings_cause(findings, evidence, full->instance.subject);
	saturation_slow_all(finding, evidence, fmax(fmin(full->load, 1) - LIMIT(DRAM), SLOWDOWN_MIN),
	                    &suspect.party);
	finding_say(finding,
	            "The memory of socket %s moved %s, %.0f%% of its peak, which slows all that runs there.",
	            full->instance.subject, BYTE_RATE(full->traffic), 100 * full->load);
	saturation_cite(finding, full);
	if (suspect.use > 0) {
		finding_blame(finding, &suspect.party, LIKELIEST);
		finding_say_more(finding, "The likeliest culprit is %s%s%s.",
		                 party_phrase(&suspect.party).text, traffic > 0 ? ", with about " : "",
		                 traffic > 0 ? BYTE_RATE(traffic) : "");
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
