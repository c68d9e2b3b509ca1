/* Work shared a full GPU with a heavier user. One job that fills a GPU is only busy. */
#include <string.h>

#include "analysis/blame.h"
#include "analysis/gpu_users.h"
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define LOSS_MIN 0.05
#define HOG_MIN 0.4 /* of a GPU */
#define QUEUED "gpu_wait_seconds_per_second"

/* The time for which its jobs queued, where the driver tells; else NAN. */
static double queued(const struct evidence *evidence, const struct party *victim)
{
	struct listing tasks = victim->name ? (struct listing){ 0 } : evidence_rows(evidence, "tasks");
	double sum = field_number(victim->row, QUEUED);

	FOREACH_ROW(task, tasks) {
		struct party process = party_of_task(evidence, task);

		if (field_get(task, QUEUED) && party_shares_workload(victim, &process))
			sum = fmax(sum, 0) + row_amount(task, QUEUED);
	}
	return sum;
}

static void judge(const struct evidence *evidence, const struct saturation *full, const struct party *victim,
                  struct findings *findings)
{
	const char *gpu = full->instance.subject;
	double used = row_gpu(victim->row), before = party_use_before(evidence, victim, row_gpu);
	double measured = queued(evidence, victim);
	/* Where two take turns, a job takes twice as long. A starved one has lost what it used to get. */
	double rate = measured > 0 ? fmin(measured, 1) : fmin(fmax(used, before - used), 1);
	struct suspect hog;
	struct finding *finding;

	if (!(used > 0 || measured > 0) || !evidence_is_notable(evidence, rate, LOSS_MIN) ||
	    !gpu_is_open_in(evidence, victim, gpu))
		return;
	hog = blame_likeliest_among(evidence, row_gpu, victim, "gpus", gpu);
	if (hog.use < HOG_MIN)
		return;
	/* Of two equal users, the later one is the culprit. */
	if (!question_has_subject(&evidence->inquiry->question) && !party_is_hidden(&hog.party) &&
	    hog.use - fmax(party_use_before(evidence, &hog.party, row_gpu), 0) / 2 <=
	            used - fmax(before, 0) / 2)
		return;
	finding = findings_cause_by(findings, evidence, &hog.party);
	if (finding_has_victim(finding, victim))
		return;
	if (!(measured > 0))
		finding_mark_estimate(finding);
	if (!finding_add_victim(finding, victim, rate * evidence_seconds(evidence)))
		return;
	finding_blame(finding, &hog.party, LIKELIEST);
	finding_say(finding,
	            "%s waited %s%s for GPU %s, which was %.0f%% busy. The likeliest culprit is %s, which "
	            "had %.0f%% of it.",
	            party_subject_phrase(victim).text, measured > 0 ? "" : "about ",
	            SECONDS(rate * evidence_seconds(evidence)), gpu, 100 * full->load,
	            party_phrase(&hog.party).text, 100 * fmin(hog.use, 1));
	saturation_cite(finding, full);
	finding_cite_highest(finding, evidence->normal, PICK("gpu_eu_active_ratio", FOLD_MAX, "gpu", gpu));
	finding_cite_highest(finding, evidence->normal,
	                     PICK("gpu_memory_utilization_ratio", FOLD_MAX, "gpu", gpu));
	finding_cite_column(finding, victim, victim->name ? "gpu_busy_ratio" : "gpu_seconds_per_second");
	finding_advise(finding, "Give %s another GPU, a partition of this one, or another time.",
	               party_owner_phrase(&hog.party).text);
}

static void add(const struct evidence *evidence, const struct saturation *full, struct findings *findings)
{
	AUTO_PARTIES struct parties parties = parties_asked_about(evidence);
	int gpus = span_reading(evidence->normal, PICK("gpu_busy_ratio")).parts;
	struct pick instances = { "gpu_instance_busy_ratio", FOLD_MAX, "gpu", full->instance.subject };

	/* The users of a partitioned GPU do not take turns. */
	for (size_t i = 0; i < parties.count && span_reading(evidence->normal, instances).parts <= 1; i++) {
		const struct party *party = &parties.list[i];
		struct json_object *workload = party_of_workload(evidence, party->workload).row;
		const char *open = row_text(workload, "gpus");

		/* Of several GPUs, each process of one session may have its own. */
		if (gpus == 1 || (open && (!party->name || !strchr(open, ','))))
			judge(evidence, full, party, findings);
	}
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	saturation_visit(evidence, RESOURCE_GPU, add, findings);
}

const struct rule rule_gpu = {
	run, READS("gpu_eu_active_ratio", "gpu_memory_utilization_ratio", "gpu_instance_busy_ratio"),
	.cause = "gpu", .signals = { { .resource = &resources[RESOURCE_GPU] } }
};
