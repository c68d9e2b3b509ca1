/* A workload used up its own CPU quota, and the kernel held it until the next period. */
#include "analysis/blame.h"
#include "analysis/holders.h"
#include "analysis/rule.h"

#define THROTTLED "throttled_seconds_per_second"
#define LIMIT_COLUMN "cpu_limit_seconds_per_second"

static void add(const struct evidence *evidence, const struct party *victim, double rate,
                struct findings *findings)
{
	struct party workload = party_of_workload(evidence, victim->workload);
	struct party culprit = blame_program(evidence, *victim, row_cpu);
	struct finding *finding = findings_cause_by(findings, evidence, victim);
	double lost = rate * evidence_seconds(evidence), limit = field_number(workload.row, LIMIT_COLUMN);
	char size[48] = "";

	if (!finding_add_victim(finding, victim, lost))
		return;
	if (limit > 0)
		snprintf(size, sizeof(size), " of %.3g CPUs", limit);
	finding_blame(finding, &culprit, CERTAIN);
	finding_say(finding, "%s was held back for %s by its own CPU quota%s.",
	            party_subject_phrase(victim).text, SECONDS(lost), size);
	finding_cite_column(finding, &workload, THROTTLED);
	finding_cite_column(finding, &workload, LIMIT_COLUMN);
	finding_advise(
		finding,
		"Raise the quota%s. If the limit is meant, fewer threads will use it up less abruptly.",
		party_unit_command(&workload, "CPUQuota=...").text);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	AUTO_PARTIES struct parties workloads = workloads_asked_about(evidence);
	AUTO_PARTIES struct parties parties = { 0 };
	bool counted = false;

	for (size_t i = 0; i < workloads.count; i++) {
		double rate = field_number(workloads.list[i].row, THROTTLED);

		counted |= rate >= 0;
		if (evidence_is_notable(evidence, rate, NOTABLE_LOSS))
			add(evidence, &workloads.list[i], rate, findings);
	}
	/* Without the cgroups' own figure, as on cgroup v1, the scheduler's waits tell. */
	if (!counted)
		parties = parties_asked_about(evidence);
	for (size_t i = 0; i < parties.count; i++) {
		double rate = evidence_is_notable(evidence, row_wait(parties.list[i].row), NOTABLE_LOSS)
		                      ? holders_of(evidence, &parties.list[i]).quota
		                      : 0;

		if (evidence_is_notable(evidence, rate, NOTABLE_LOSS))
			add(evidence, &parties.list[i], rate, findings);
	}
}

const struct rule rule_quota = {
	run,
	.cause = "quota",
	.signals = { { { "workloads_throttled_seconds_per_second" }, NOTABLE_LOSS },
	             { { "sched_wait_seconds_per_second" }, NOTABLE_LOSS, .fallback = true } },
	.loss = THROTTLED,
	.cpu_only = true,
};
