/* Work stalled on a disk that other work flooded, or that was slow. A lone flooder is only busy. */
#include "analysis/blame.h"
#include "analysis/rule.h"

#define STALL "io_stall_ratio"
#define FLOOD_MIN 250e3 /* bytes a second */
#define BUSY_MIN 0.5
#define SLOW_SECONDS 0.1
#define SLOW_TRAFFIC_MAX 1e6 /* above this, a long queue explains the latency */

static double row_stall(struct json_object *row)
{
	return row_amount(row, STALL);
}

static bool has_slowed(const struct evidence *evidence, const struct party *victim)
{
	return party_use(evidence, victim, row_disk) < 0.7 * party_use_before(evidence, victim, row_disk);
}

/* The kernel counts stalls by cgroup, and does not say on which disk. So the flood must have changed
 * something. */
static bool is_flooded_by(const struct evidence *evidence, const struct party *victim, struct suspect suspect)
{
	struct party workload = party_of_workload(evidence, victim->workload);
	bool arrived = party_use_before(evidence, &suspect.party, row_disk) < suspect.use / 2;

	if (suspect.use < FLOOD_MIN ||
	    span_highest(evidence->normal, PICK("disk_busy_ratio")).mean < BUSY_MIN)
		return false;
	if (arrived && has_slowed(evidence, victim) && suspect.use >= row_disk(victim->row) / 2)
		return true;
	if (suspect.use < 2 * party_use(evidence, victim, row_disk))
		return false;
	if (party_shares_workload(victim, &suspect.party))
		return evidence->inquiry->question.pid_count > 0;
	return !arrived ||
	       row_stall(workload.row) >= 1.3 * fmax(party_use_before(evidence, &workload, row_stall), 0);
}

static void cite(struct finding *finding, const struct evidence *evidence, const struct party *workload)
{
	finding_cite_column(finding, workload, STALL);
	finding_cite_highest(finding, evidence->normal, PICK("disk_busy_ratio"));
	finding_cite_highest(finding, evidence->normal, PICK("disk_latency_seconds"));
}

static void add_flooded(const struct evidence *evidence, const struct party *victim, double lost,
                        struct suspect suspect, struct findings *findings)
{
	struct finding *finding = findings_cause_by(findings, evidence, &suspect.party);
	struct party workload = party_of_workload(evidence, victim->workload);

	if (victim->name)
		finding_mark_estimate(finding);
	if (!finding_add_victim(finding, victim, lost))
		return;
	finding_blame(finding, &suspect.party, LIKELIEST);
	finding_say(finding, "%s waited %s for a disk. The likeliest culprit is %s, which moved %s.",
	            party_subject_phrase(victim).text, SECONDS(lost), party_phrase(&suspect.party).text,
	            BYTE_RATE(suspect.use));
	cite(finding, evidence, &workload);
	finding_advise(finding, "Limit the disk traffic of %s%s, or give it another disk or another time.",
	               party_owner_phrase(&suspect.party).text,
	               party_unit_command(&suspect.party, "IOWeight=20").text);
}

static void add_alone(const struct evidence *evidence, const struct party *victim, double lost, bool slow,
                      struct findings *findings)
{
	struct finding *finding = findings_cause(findings, evidence, "");
	struct party workload = party_of_workload(evidence, victim->workload);

	if (!finding_add_victim(finding, victim, lost))
		return;
	finding_say(finding, "%s waited %s for a disk, moving %s. No other work flooded the disks%s.",
	            party_subject_phrase(victim).text, SECONDS(lost), BYTE_RATE(row_disk(victim->row)),
	            slow ? ", but one was slow to answer" : "");
	cite(finding, evidence, &workload);
	finding_advise(finding,
	               slow ? "Check the disk (smartctl, the kernel's log), and any cap on its rate."
	                    : "Its own reads and writes set the pace: batch them, or use a faster disk.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	AUTO_PARTIES struct parties parties = parties_asked_about(evidence);
	bool slow = span_highest(evidence->normal, PICK("disk_latency_seconds")).mean >= SLOW_SECONDS &&
	            span_mean(evidence->normal, PICK("disk_bytes_per_second")) < SLOW_TRAFFIC_MAX;

	for (const struct party *party = parties.list; party && party < parties.list + parties.count;
	     party++) {
		struct json_object *workload = party_of_workload(evidence, party->workload).row;
		double stall = row_stall(workload), lost = stall * evidence_seconds(evidence);
		struct suspect suspect;

		/* Reading back what was reclaimed is the rule memory's. */
		if (!evidence_is_notable(evidence, stall, NOTABLE_LOSS) ||
		    row_is_starved_of_cache(workload) ||
		    row_amount(workload, "memory_stall_ratio") > fmax(stall / 4, 0.05) ||
		    (party->name && row_disk(party->row) == 0))
			continue;
		suspect = blame_likeliest(evidence, row_disk, party);
		if (is_flooded_by(evidence, party, suspect))
			add_flooded(evidence, party, lost, suspect, findings);
		else if (stall >= LIMIT(IO) && (slow || question_has_subject(&evidence->inquiry->question)) &&
		         (!party->name || row_disk(party->row) >= row_disk(workload) / 2))
			add_alone(evidence, party, lost, slow, findings);
	}
}

const struct rule rule_disk = {
	run,
	READS("disk_busy_ratio", "disk_latency_seconds", "disk_bytes_per_second"),
	"disk",
	{ { { "workloads_stall_seconds_per_second", FOLD_SUM, "resource", "io" }, NOTABLE_LOSS },
	  { { "pressure_stall_ratio", FOLD_MAX, "resource", "io" }, NOTABLE_LOSS / 2, .fallback = true } },
};
