/* A PCIe stack carried nearly all that its link can. */
#include "analysis/blame.h"
#include "analysis/rule.h"
#include "analysis/saturation.h"

static void add(const struct evidence *evidence, const struct saturation *full, struct findings *findings)
{
	struct suspect suspect = blame_likeliest(evidence, row_disk, NULL);
	struct finding *finding;

	if (!saturation_concerns(evidence))
		return;
	finding = findings_cause(findings, evidence, full->instance.subject);
	finding_say(finding,
	            "PCIe stack %s moved %s, %.0f%% of its capacity, so its devices could not be fed much "
	            "faster.",
	            full->instance.subject, BYTE_RATE(full->traffic), 100 * full->load);
	saturation_cite(finding, full);
	if (suspect.use >= full->traffic / 2) {
		finding_blame(finding, &suspect.party, LIKELIEST);
		finding_say_more(finding, "The likeliest culprit is %s, whose disk traffic was %s.",
		                 party_phrase(&suspect.party).text, BYTE_RATE(suspect.use));
	}
	finding_advise(finding,
	               "'hwmonctl topology' shows its devices. Check that their links have their full "
	               "speed and width, or copy less.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	saturation_visit(evidence, RESOURCE_PCIE, add, findings);
}

const struct rule rule_pcie = {
	run, READS("pcie_bytes_per_second"), "pcie", { { .resource = &resources[RESOURCE_PCIE] } }
};
