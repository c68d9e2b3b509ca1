/* A link between sockets was nearly full: threads run on one socket, and their memory is on another. */
#include "analysis/blame.h"
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define SLOWDOWN_MIN 0.1

static void add(const struct evidence *evidence, const struct saturation *full, struct findings *findings)
{
	struct suspect suspect = blame_likeliest(evidence, row_cpu, NULL);
	struct finding *finding;

	/* Both directions of a link fill for one reason. */
	if (findings->count > 0 || !saturation_concerns(evidence))
		return;
	finding = findings_cause(findings, evidence, "");
	saturation_slow_all(finding, evidence, fmax(fmin(full->load, 1) - LIMIT(LINKS), SLOWDOWN_MIN),
	                    &suspect.party);
	finding_say(
		finding,
		"A link from socket %s carried %.0f%% of its capacity, which slows access to remote memory.",
		full->instance.subject, 100 * full->load);
	saturation_cite(finding, full);
	if (suspect.use > 0) {
		finding_blame(finding, &suspect.party, LIKELIEST);
		finding_say_more(finding, "The likeliest culprit is %s, going by CPU time.",
		                 party_phrase(&suspect.party).text);
	}
	finding_advise(finding,
	               "Keep threads and their memory on one socket (numactl --cpunodebind --membind); "
	               "'numastat -p' shows where a process has its memory.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	saturation_visit(evidence, RESOURCE_LINKS, add, findings);
}

const struct rule rule_upi = {
	run, READS("upi_bytes_per_second"), "upi", { { .resource = &resources[RESOURCE_LINKS] } }
};
