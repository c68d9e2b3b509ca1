/* Work waited for a CPU that other work had. Threads of one job that take turns are only busy. */
#include <string.h>

#include "analysis/blame.h"
#include "analysis/edges.h"
#include "analysis/holders.h"
#include "analysis/rule.h"

#define WAIT "wait_seconds_per_second"
#define WAIT_SHARE_MIN 0.2  /* of the time that the victim wanted a CPU */
#define CHIEF_SHARE_MIN 0.3 /* of a wait behind others, for curbing that one to help */
#define NICE_FILLER 10      /* from this nice value on, a process has asked to come last */
#define GREEDY 0.75         /* threads that want a CPU, on average */

/*
 * Two that share a CPU wait for each other, and the one with more threads waits more. The culprit is the one
 * that disturbed a content neighbour, or else the one that wants more.
 */
static bool is_aggressor(const struct evidence *rough, const struct party *party, const struct party *other)
{
	const struct evidence focused = edges_focus(rough, WAIT, party), *evidence = &focused;
	const struct party *both[] = { party, other };
	double used[2], wanted[2], had[2];
	bool content[2];

	if (party_is_hidden(other))
		return false;
	for (int i = 0; i < 2; i++) {
		double before = party_use_before(evidence, both[i], row_cpu);

		used[i] = party_use(evidence, both[i], row_cpu);
		wanted[i] = used[i] + party_use(evidence, both[i], row_wait);
		had[i] = before / fmax(used[i], 0.01);
		content[i] = had[i] >= 0.25 && party_use_before(evidence, both[i], row_wait) < before / 2;
	}
	for (int i = 0; i < 2; i++)
		if (content[!i] && had[i] < had[!i] / 4 && wanted[i] >= GREEDY * fmin(wanted[!i], 1))
			return i == 0;
	if (fabs(wanted[0] - wanted[1]) > 0.2 * fmax(wanted[0], wanted[1]))
		return wanted[0] > wanted[1];
	return other->pid && (blame_program(evidence, *party, row_cpu).brief || used[0] > used[1]);
}

static bool is_filler(const struct evidence *evidence, const struct party *party)
{
	struct listing tasks = party->name ? (struct listing){ 0 } : evidence_rows(evidence, "tasks");
	double meek = 0;

	FOREACH_ROW(task, tasks)
		if (field_number(task, "nice") >= NICE_FILLER &&
		    strcmp(field_string(task, "workload", ""), party->workload) == 0)
			meek += row_wait(task);
	return field_number(party->row, "nice") >= NICE_FILLER || meek > row_wait(party->row) / 2;
}

static double idle_cpus(struct span span)
{
	return span_reading(span, PICK("cpu_busy_ratio")).parts *
	       (1 - span_mean(span, PICK("cpu_busy_ratio", FOLD_MEAN)));
}

static void cite(struct finding *finding, const struct evidence *evidence, const struct party *victim)
{
	finding_cite_highest(finding, evidence->normal, PICK("cpu_busy_ratio"));
	finding_cite_column(finding, victim, WAIT);
}

static void advise(struct finding *finding, const struct evidence *evidence, const struct party *victim,
                   const struct holders *holders)
{
	const struct party *culprit = &holders->chief;
	struct phrase name = party_owner_phrase(culprit);

	if (party_is_hidden(culprit))
		finding_advise(finding,
		               "Use other CPUs, or ask an administrator, who can see whose work it was.");
	else if (holders->chief_share < CHIEF_SHARE_MIN)
		finding_advise(
			finding,
			"No one neighbour caused much of it. Run less at once, or give %s a higher %s%s.",
			party_owner_phrase(victim).text,
			party_is_loose(victim) ? "priority (renice)" : "CPU weight",
			party_unit_command(victim, "CPUWeight=500").text);
	else if (idle_cpus(evidence->normal) >= GREEDY)
		finding_advise(finding,
		               "Other CPUs were idle, so both are probably pinned to the same ones. Move %s "
		               "to others%s.",
		               name.text, party_unit_command(culprit, "AllowedCPUs=...").text);
	else
		finding_advise(finding, "Give %s a lower %s%s, fewer threads or another time.", name.text,
		               party_is_loose(culprit) ? "priority (renice)" : "CPU weight",
		               party_unit_command(culprit, "CPUWeight=20").text);
}

static void add_foreign(const struct evidence *evidence, const struct party *victim, struct holders holders,
                        struct findings *findings)
{
	struct finding *finding = findings_cause_by(findings, evidence, &holders.chief);
	double seconds = evidence_seconds(evidence);

	if (holders.certainty == LIKELIEST)
		finding_mark_estimate(finding);
	if (!finding_add_victim(finding, victim, holders.foreign * seconds))
		return;
	finding_blame(finding, &holders.chief, holders.certainty);
	if (holders.certainty == CERTAIN)
		finding_say(finding, "%s waited %s for a CPU, %s of it behind %s.",
		            party_subject_phrase(victim).text, SECONDS(holders.waited * seconds),
		            holders.behind_chief > 0.97 * holders.waited
		                    ? "all"
		                    : SECONDS(holders.behind_chief * seconds),
		            party_phrase(&holders.chief).text);
	else
		finding_say(finding,
		            "%s waited %s for a CPU. The likeliest culprit is %s, which used %.1f CPUs.",
		            party_subject_phrase(victim).text, SECONDS(holders.waited * seconds),
		            party_phrase(&holders.chief).text, party_use(evidence, &holders.chief, row_cpu));
	cite(finding, evidence, victim);
	advise(finding, evidence, victim, &holders);
}

static void add_confined(const struct evidence *evidence, const struct party *victim, double own,
                         struct findings *findings)
{
	struct finding *finding = findings_cause_by(findings, evidence, victim);
	double lost = fmin(own, idle_cpus(evidence->normal)) * evidence_seconds(evidence);

	if (!finding_add_victim(finding, victim, lost))
		return;
	finding_blame(finding, victim, CERTAIN);
	finding_say(finding, "%s waited %s behind its own threads while %.1f CPUs were idle.",
	            party_subject_phrase(victim).text, SECONDS(own * evidence_seconds(evidence)),
	            idle_cpus(evidence->normal));
	cite(finding, evidence, victim);
	finding_advise(finding, "Let it use more CPUs (taskset, AllowedCPUs=), or run fewer threads.");
}

static bool is_much(const struct evidence *evidence, const struct party *victim, double rate)
{
	return evidence_is_notable(evidence, rate, NOTABLE_LOSS) &&
	       evidence_is_notable(evidence, rate / (rate + row_cpu(victim->row)), WAIT_SHARE_MIN);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	AUTO_PARTIES struct parties parties = parties_asked_about(evidence);
	bool asked = question_has_subject(&evidence->inquiry->question);

	for (const struct party *party = parties.list; party && party < parties.list + parties.count;
	     party++) {
		struct holders holders;

		if (!is_much(evidence, party, row_wait(party->row)))
			continue;
		holders = holders_of(evidence, party);
		if (!is_much(evidence, party, holders.foreign) || holders.foreign < holders.own / 4) {
			if (asked && !evidence->job && is_much(evidence, party, holders.own) &&
			    idle_cpus(evidence->normal) >= GREEDY)
				add_confined(evidence, party, holders.own, findings);
		} else if (asked ||
		           (!is_aggressor(evidence, party, &holders.chief) && !is_filler(evidence, party))) {
			add_foreign(evidence, party, holders, findings);
		}
	}
}

const struct rule rule_cpu = {
	run,
	READS("cpu_busy_ratio"),
	"cpu",
	{ { { "sched_wait_seconds_per_second" }, NOTABLE_LOSS },
	  { { "workloads_stall_seconds_per_second", FOLD_SUM, "resource", "cpu" },
	    NOTABLE_LOSS,
	    .fallback = true },
	  { { "pressure_stall_ratio", FOLD_MAX, "resource", "cpu" }, NOTABLE_LOSS / 4, .fallback = true } },
	WAIT,
	.cpu_only = true,
};
