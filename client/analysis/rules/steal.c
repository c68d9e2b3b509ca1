/* The hypervisor ran something else while this virtual machine wanted its CPUs. */
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define STOLEN                                                                                               \
	{                                                                                                    \
		"cpu_mode_ratio", FOLD_MAX, "mode", "steal"                                                  \
	}

static void run(const struct evidence *evidence, struct findings *findings)
{
	double stolen = span_mean(evidence->normal, PICK("cpu_mode_ratio", FOLD_SUM, "mode", "steal"));
	double used = span_mean(evidence->normal, PICK("cpu_busy_ratio"));
	struct finding *finding;

	if (!(stolen >= NOTABLE_LOSS && stolen / (stolen + used) >= LIMIT(STEAL)) ||
	    !saturation_concerns(evidence))
		return;
	finding = findings_cause(findings, evidence, "");
	saturation_slow_all(finding, evidence, stolen / fmax(used, 0.01), NULL);
	if (!question_has_subject(&evidence->inquiry->question))
		finding->lost = stolen * evidence_seconds(evidence);
	finding_say(finding,
	            "The hypervisor took %s of CPU time, %.0f%% of what this virtual machine wanted.",
	            SECONDS(stolen * evidence_seconds(evidence)), 100 * stolen / (stolen + used));
	finding_cite_highest(finding, evidence->normal, (struct pick)STOLEN);
	finding_advise(finding, "The cause is outside: ask for dedicated CPUs or a quieter host, and check "
	                        "whether the machine has used up its CPU credits.");
}

const struct rule rule_steal = {
	run, READS("cpu_busy_ratio"), "steal", { { STOLEN, NOTABLE_LOSS, .level = true } }
};
