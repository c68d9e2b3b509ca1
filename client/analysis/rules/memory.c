/* Work stalled while the kernel took memory back: at its own limit, or because the machine was short. */
#include "analysis/blame.h"
#include "analysis/rule.h"

#define STALL_MIN 0.05
#define AVAILABLE_MAX 0.2 /* of all memory, where the machine is short */

static void add_limited(const struct evidence *evidence, const struct party *victim, double lost,
                        struct findings *findings)
{
	struct finding *finding = findings_cause_by(findings, evidence, victim);
	/* The page cache is in no process's size, so else the busiest one stands for the workload. */
	struct party culprit = blame_program(evidence, blame_program(evidence, *victim, row_memory), row_cpu);

	finding_add_victim(finding, victim, lost);
	finding_blame(finding, &culprit, CERTAIN);
	finding_say(finding, "%s stalled for %s at its own memory limit, using %s.",
	            party_subject_phrase(victim).text, SECONDS(lost), BYTES(row_memory(victim->row)));
	if (row_amount(victim->row, "memory_reclaimed_bytes_per_second") > 0)
		finding_say_more(finding, "The kernel took back %s from it.",
		                 BYTE_RATE(row_amount(victim->row, "memory_reclaimed_bytes_per_second")));
	finding_cite_column(finding, victim, "memory_stall_ratio");
	finding_cite_column(finding, victim, "io_stall_ratio");
	finding_cite_column(finding, victim, "memory_limit_bytes");
	finding_cite_column(finding, victim, "memory_limit_hits_per_second");
	finding_advise(finding, "Raise its MemoryMax or MemoryHigh%s, or make it use less.",
	               party_unit_command(victim, "MemoryMax=...").text);
}

static void explain_shortage(struct finding *finding, const struct evidence *evidence, const char *who,
                             double lost)
{
	double available = span_mean(evidence->normal, PICK("memory_available_bytes"));
	struct suspect suspect = blame_likeliest(evidence, row_memory, NULL);

	finding_say(finding, "%s stalled for %s for lack of memory.", who, SECONDS(lost));
	finding_cite(finding, resources[RESOURCE_MEMORY].load,
	             span_mean(evidence->normal, resources[RESOURCE_MEMORY].load));
	finding_cite(finding, PICK("memory_available_bytes"), round(available));
	if (available > AVAILABLE_MAX * span_mean(evidence->normal, PICK("memory_total_bytes"))) {
		finding_say_more(finding, "Yet the machine had %s available.", BYTES(available));
		finding_advise(finding, "Look for the memory limit of a cgroup above it, a full NUMA node, "
		                        "compaction for huge pages, or files that do not fit in the cache.");
	} else if (suspect.use > 0) {
		finding_blame(finding, &suspect.party, LIKELIEST);
		finding_say_more(finding, "The likeliest culprit is %s, which held %s.",
		                 party_phrase(&suspect.party).text, BYTES(suspect.use));
		finding_advise(finding, "Limit the memory of %s%s, or add memory.",
		               party_owner_phrase(&suspect.party).text,
		               party_unit_command(&suspect.party, "MemoryHigh=...").text);
	} else {
		finding_advise(finding, "Find the largest with 'hwmonctl tasks --sort rss', or add memory.");
	}
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	AUTO_PARTIES struct parties parties = workloads_asked_about(evidence);
	double seconds = evidence_seconds(evidence);
	double machine = span_mean(evidence->normal, resources[RESOURCE_MEMORY].load);
	bool attributed = false;

	for (const struct party *party = parties.list; party && party < parties.list + parties.count;
	     party++) {
		double stall = row_amount(party->row, "memory_stall_ratio");

		attributed |= field_get(party->row, "memory_stall_ratio") != NULL;
		if (!evidence_is_notable(evidence, stall, STALL_MIN) &&
		    !(row_is_starved_of_cache(party->row) &&
		      evidence_is_notable(evidence, row_amount(party->row, "io_stall_ratio"), NOTABLE_LOSS)))
			continue;
		/* Reading back what was taken counts as a stall on the disk. */
		if (row_amount(party->row, "memory_reclaimed_bytes_per_second") > 0)
			stall = fmax(stall, row_amount(party->row, "io_stall_ratio"));
		if (row_amount(party->row, "memory_limit_hits_per_second") > 0)
			add_limited(evidence, party, stall * seconds, findings);
		else if (finding_add_victim(findings_cause(findings, evidence, ""), party, stall * seconds))
			explain_shortage(findings_cause(findings, evidence, ""), evidence,
			                 party_subject_phrase(party).text, stall * seconds);
	}
	if (attributed || !(machine >= LIMIT(MEMORY)) || question_has_subject(&evidence->inquiry->question))
		return;
	findings_cause(findings, evidence, "")->lost = machine * seconds;
	explain_shortage(findings_cause(findings, evidence, ""), evidence, "Tasks", machine * seconds);
}

const struct rule rule_memory = {
	run,
	READS("memory_available_bytes", "memory_total_bytes"),
	"memory",
	{ { { "workloads_stall_seconds_per_second", FOLD_SUM, "resource", "memory" }, STARVED_STALL_MIN },
	  { { "pressure_stall_ratio", FOLD_MAX, "resource", "memory" }, STALL_MIN / 2 } },
};
