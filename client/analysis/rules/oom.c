/* The kernel killed a process for lack of memory. */
#include <string.h>

#include "analysis/blame.h"
#include "analysis/rule.h"

#define LEAD_SECONDS 3 /* in which a workload's memory is looked at */
#define KILLS_MAX 32
#define GROWTH_MIN 0.2 /* of all memory, for another than the killed one to be blamed */

struct kill {
	struct window window;
	const char *workload, *name, *detail;
	double pid, count;
};

static bool is_asked_about(const struct question *question, const struct kill *kill)
{
	if (question->pid_count > 0)
		return question_has_pid(question, kill->pid);
	return !question->workload || strcmp(question->workload, kill->workload ?: "") == 0;
}

static void blame_machine(struct finding *finding, const struct evidence *around, const struct party *killed)
{
	struct suspect suspect = blame_likeliest(around, row_memory, NULL);
	double growth = suspect.use - fmax(party_use_before(around, &suspect.party, row_memory), 0);

	/* The kernel picks the largest process, which can grow and die between two samples. */
	if (!(growth >= GROWTH_MIN * span_mean(around->normal, PICK("memory_total_bytes"))))
		suspect.party = *killed;
	finding_blame(finding, &suspect.party, LIKELIEST);
	finding_say_more(finding, "The likeliest culprit is %s.", party_phrase(&suspect.party).text);
	finding_advise(finding, "Limit the memory of %s%s, or add memory or swap.",
	               party_owner_phrase(&suspect.party).text,
	               party_unit_command(&suspect.party, "MemoryMax=...").text);
}

static void add(const struct evidence *evidence, const struct kill *kill, struct findings *findings)
{
	struct evidence around = *evidence;
	struct party workload, killed;
	struct finding *finding;
	char key[640], times[32] = "";
	double limit;
	bool limited;

	if (!is_asked_about(&evidence->inquiry->question, kill))
		return;
	around.onset = kill->window.since - LEAD_SECONDS;
	around.window = (struct window){ around.onset, kill->window.until + 1 };
	killed = workload = party_of_workload(&around, kill->workload);
	killed.name = kill->name;
	killed.pid = kill->pid > 0 ? (pid_t)fmin(kill->pid, INT32_MAX) : 0;
	limit = field_number(workload.row, "memory_limit_bytes");
	limited = strstr(kill->detail, "limit") ||
	          (!strstr(kill->detail, "machine") &&
	           row_amount(workload.row, "memory_limit_hits_per_second") > 0);
	snprintf(key, sizeof(key), "%.0f %.64s %.512s", kill->window.since, kill->name ?: "",
	         kill->workload ?: "");
	finding = findings_cause(findings, evidence, key);
	finding->window = kill->window;
	finding->destructive = true;
	finding_add_victim(finding, &killed, NAN);
	if (kill->count > 1)
		snprintf(times, sizeof(times), " %.0f times", kill->count);
	finding_say(finding, "The kernel killed %s%s%s %s%s%s.",
	            killed.name || !killed.workload ? "" : "a process in ",
	            party_is_hidden(&killed) ? "a process" : party_phrase(&killed).text, times,
	            limited ? "at its memory limit" : "for lack of memory",
	            limited && limit > 0 ? " of " : "", limited && limit > 0 ? BYTES(limit) : "");
	finding_cite(finding, PICK("oom_kills", FOLD_SUM, "workload", kill->workload), kill->count);
	finding_cite_column(finding, &workload, "memory_peak_bytes");
	finding_cite_column(finding, &workload, "memory_limit_bytes");
	if (!limited) {
		blame_machine(finding, &around, &killed);
		return;
	}
	finding_blame(finding, &killed, CERTAIN);
	finding_advise(finding, "Raise the limit%s, or make it use less memory.",
	               party_unit_command(&workload, "MemoryMax=...").text);
}

static double kills_in(const struct evidence *evidence, const char *name, struct window window)
{
	struct evidence part = *evidence;

	part.window = window;
	return row_amount(party_of_workload(&part, name).row, "oom_kills");
}

/* Without the source health, the workloads' own counts tell. Halving the window finds the first kill. */
static void add_counted(const struct evidence *evidence, struct findings *findings)
{
	struct listing workloads = evidence_rows(evidence, "workloads");

	FOREACH_ROW(row, workloads) {
		struct kill kill = {
			evidence->window, row_text(row, "name"), NULL, "", NAN, row_amount(row, "oom_kills")
		};

		findings->measured |= field_get(row, "oom_kills") != NULL;
		if (kill.count == 0 || findings->count >= KILLS_MAX)
			continue;
		while (kill.window.until - kill.window.since > 1) {
			double middle = floor((kill.window.since + kill.window.until) / 2);

			*(kills_in(evidence, kill.workload, (struct window){ kill.window.since, middle }) > 0
			          ? &kill.window.until
			          : &kill.window.since) = middle;
		}
		add(evidence, &kill, findings);
	}
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct listing incidents = evidence_rows(evidence, "incidents");
	size_t kills = 0;

	FOREACH_ROW(row, incidents)
		if (strcmp(field_string(row, "kind", ""), "oom_kill") == 0 && ++kills <= KILLS_MAX)
			add(evidence,
			    &(struct kill){ evidence_incident_window(evidence, row),
			                    row_text(row, "workload"), row_text(row, "name"),
			                    field_string(row, "detail", ""), field_number(row, "pid"),
			                    fmax(row_amount(row, "count"), 1) },
			    findings);
	if (kills > KILLS_MAX)
		inquiry_note(evidence->inquiry,
		             "%zu earlier OOM kills are left out; see 'hwmonctl incidents'.",
		             kills - KILLS_MAX);
	findings->measured = !isnan(span_mean(evidence->normal, PICK("oom_kills_per_second")));
	if (kills == 0 && !findings->measured)
		add_counted(evidence, findings);
}

const struct rule rule_oom = { run, READS("oom_kills_per_second", "memory_total_bytes"), "oom" };
