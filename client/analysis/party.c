#include "analysis/party.h"

#include <ctype.h>
#include <string.h>

#include "base/report.h"

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@:._-"

static bool same(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

static struct party party_of_row(struct json_object *row)
{
	return (struct party){ row_text(row, "name"), row_text(row, "kind"), .row = row };
}

struct party party_of_workload(const struct evidence *evidence, const char *name)
{
	struct listing workloads = name ? evidence_rows(evidence, "workloads") : (struct listing){ 0 };

	FOREACH_ROW(row, workloads)
		if (same(row_text(row, "name"), name))
			return party_of_row(row);
	return (struct party){ name };
}

struct party party_of_task(const struct evidence *evidence, struct json_object *row)
{
	struct party party = party_of_workload(evidence, row_text(row, "workload"));

	party.name = row_text(row, "name") ?: "?";
	party.brief = row_amount(row, "ended") > 0;
	party.pid = party.brief ? 0 : (pid_t)fmin(row_amount(row, "pid"), INT32_MAX);
	party.row = row;
	return party;
}

struct party party_of_entry(struct json_object *entry)
{
	return (struct party){ row_text(entry, "workload"), row_text(entry, "kind"), row_text(entry, "name"),
		               (pid_t)fmin(row_amount(entry, "pid"), INT32_MAX) };
}

bool party_is_loose(const struct party *party)
{
	return !party->workload || same(party->workload, "/") || same(party->kind, "session") ||
	       same(party->kind, "cgroup");
}

bool party_shares_workload(const struct party *a, const struct party *b)
{
	return !party_is_hidden(a) && !party_is_hidden(b) && same(a->workload, b->workload);
}

static bool is_child(const struct evidence *evidence, const struct party *child, const struct party *parent)
{
	struct listing tasks = parent->pid ? evidence_rows(evidence, "tasks") : (struct listing){ 0 };

	FOREACH_ROW(task, tasks)
		if (field_number(task, "parent_pid") == parent->pid &&
		    same(row_text(task, "name"), child->name))
			return true;
	return false;
}

bool party_is_own(const struct evidence *evidence, const struct party *victim, const struct party *other)
{
	const struct question *question = &evidence->inquiry->question;

	if (question->pid_count > 0 && other->pid)
		return question_has_pid(question, other->pid);
	if (!party_shares_workload(victim, other))
		return false;
	if (question->pid_count > 0)
		return same(victim->name, other->name) ||
		       question_has_pid(question, field_number(other->row, "parent_pid"));
	/* The short processes of one build have many names. */
	return !party_is_loose(victim) || !victim->name || victim->brief ||
	       is_child(evidence, other, victim) ||
	       (same(victim->name, other->name) &&
	        !(fabs(field_number(victim->row, "uid") - field_number(other->row, "uid")) > 0));
}

static void add(struct parties *parties, struct party party)
{
	parties->list = must(reallocarray(parties->list, parties->count + 1, sizeof(party)));
	parties->list[parties->count++] = party;
}

void parties_release(struct parties *parties)
{
	free(parties->list);
	json_object_put(parties->sum);
}

static bool is_named_process(const struct question *question, struct json_object *task)
{
	return question_has_pid(question,
	                        field_number(task, row_amount(task, "ended") > 0 ? "parent_pid" : "pid"));
}

static bool is_wanted(const struct question *question, const struct party *party)
{
	if (question->workload)
		return same(question->workload, party->workload);
	/* What the monitor itself and the kernel's threads wait for is nobody's lost work. */
	if (party->name)
		return strncmp(party->name, "hwmond", 6) != 0 &&
		       (party->brief || field_number(party->row, "rss_bytes") != 0 ||
		        !party_is_loose(party) || field_number(party->row, "parent_pid") != 2);
	return !same(party->workload, "hwmond.service");
}

/* They go by the name of the one that wanted the most CPU time. */
static void add_named_processes(const struct evidence *evidence, struct parties *parties)
{
	struct listing tasks = evidence_rows(evidence, "tasks");
	struct json_object *chief = NULL;

	FOREACH_ROW(task, tasks) {
		if (!is_named_process(&evidence->inquiry->question, task))
			continue;
		if (!chief || row_cpu(task) + row_wait(task) > row_cpu(chief) + row_wait(chief))
			chief = task;
		for (struct member column = { 0 }; field_next(task, &column);)
			if (units_of(column.key) != UNITS_COUNT && !isnan(field_as_number(column.value)))
				parties->sum = field_set_number(parties->sum, column.key,
				                                row_amount(parties->sum, column.key) +
				                                        field_as_number(column.value));
	}
	if (!chief)
		return;
	add(parties, party_of_task(evidence, chief));
	parties->list->row = parties->sum;
}

static bool shows_processes(const struct evidence *evidence, const struct party *workload)
{
	struct listing tasks = evidence_rows(evidence, "tasks");

	FOREACH_ROW(task, tasks)
		if (same(row_text(task, "workload"), workload->workload))
			return true;
	return false;
}

struct parties parties_asked_about(const struct evidence *evidence)
{
	const struct question *question = &evidence->inquiry->question;
	struct listing workloads = evidence_rows(evidence, "workloads"), tasks;
	struct parties parties = { 0 };
	bool any_loose = !workloads.list;

	if (question->pid_count > 0) {
		add_named_processes(evidence, &parties);
		return parties;
	}
	FOREACH_ROW(row, workloads) {
		struct party party = party_of_row(row);

		if (!is_wanted(question, &party))
			continue;
		if (party_is_loose(&party) && shows_processes(evidence, &party))
			any_loose = true;
		else if (!same(party.workload, "/"))
			add(&parties, party);
	}
	tasks = any_loose ? evidence_rows(evidence, "tasks") : (struct listing){ 0 };
	FOREACH_ROW(row, tasks) {
		struct party party = party_of_task(evidence, row);

		if (is_wanted(question, &party) && (!workloads.list || party_is_loose(&party)))
			add(&parties, party);
	}
	return parties;
}

static bool holds_named_process(const struct evidence *evidence, const struct party *workload)
{
	struct listing tasks = evidence_rows(evidence, "tasks");

	FOREACH_ROW(task, tasks)
		if (is_named_process(&evidence->inquiry->question, task) &&
		    same(row_text(task, "workload"), workload->workload))
			return true;
	return false;
}

struct parties workloads_asked_about(const struct evidence *evidence)
{
	const struct question *question = &evidence->inquiry->question;
	struct listing workloads = evidence_rows(evidence, "workloads");
	struct parties parties = { 0 };

	FOREACH_ROW(row, workloads) {
		struct party party = party_of_row(row);

		if (party.workload && (question->pid_count > 0 ? holds_named_process(evidence, &party)
		                                               : is_wanted(question, &party)))
			add(&parties, party);
	}
	return parties;
}

double row_cpu(struct json_object *row)
{
	return row_amount(row, "cpu_seconds_per_second");
}

double row_wait(struct json_object *row)
{
	return row_amount(row, "wait_seconds_per_second");
}

double row_memory(struct json_object *row)
{
	return fmax(row_amount(row, "memory_peak_bytes"),
	            row_amount(row, "memory_bytes") + row_amount(row, "rss_bytes"));
}

double row_disk(struct json_object *row)
{
	return row_amount(row, "disk_read_bytes_per_second") + row_amount(row, "disk_write_bytes_per_second");
}

double row_gpu(struct json_object *row)
{
	return row_amount(row, "gpu_seconds_per_second") + row_amount(row, "gpu_busy_ratio");
}

bool row_is_starved_of_cache(struct json_object *workload)
{
	double read = row_amount(workload, "disk_read_bytes_per_second");

	return row_amount(workload, "memory_limit_hits_per_second") > 0 &&
	       row_amount(workload, "memory_stall_ratio") >= STARVED_STALL_MIN &&
	       read > row_disk(workload) / 2 &&
	       row_amount(workload, "memory_reclaimed_bytes_per_second") >= read / 2;
}

static double sum_use(const struct evidence *evidence, const struct party *party, row_measure *measure,
                      struct listing (*fetch)(const struct evidence *, const char *))
{
	bool by_program = party->name && party_is_loose(party);
	bool by_tasks = by_program || !evidence_rows(evidence, "workloads").list;
	struct listing rows = fetch(evidence, by_tasks ? "tasks" : "workloads");
	double sum = rows.list ? 0 : NAN;

	if (party_is_hidden(party))
		return sum + measure(rows.others);
	FOREACH_ROW(row, rows)
		if (same(row_text(row, by_tasks ? "workload" : "name"), party->workload) &&
		    (!by_program || same(row_text(row, "name"), party->name)))
			sum += measure(row);
	return sum;
}

double party_use(const struct evidence *evidence, const struct party *party, row_measure *measure)
{
	return sum_use(evidence, party, measure, evidence_rows);
}

double party_use_before(const struct evidence *evidence, const struct party *party, row_measure *measure)
{
	return sum_use(evidence, party, measure, evidence_rows_before);
}

/* A unit's name says what it is; a bare name or number does not. */
static struct phrase workload_phrase(const struct party *party)
{
	bool bare = party->kind && !same(party->kind, "service") && !same(party->kind, "session") &&
	            !strstr(party->workload, ".scope") && !strstr(party->workload, ".slice");
	struct phrase phrase = { "the root cgroup" };

	if (!same(party->workload, "/"))
		snprintf(phrase.text, sizeof(phrase.text), "%.16s%s%.512s",
		         !bare                     ? ""
		         : same(party->kind, "vm") ? "VM"
		                                   : party->kind,
		         bare ? " " : "", party->workload);
	return phrase;
}

struct phrase party_phrase(const struct party *party)
{
	bool placed = party->workload && !same(party->workload, "/");
	struct phrase phrase = { "another user's work" };
	char pid[32] = "";

	if (!party->name)
		return party->workload ? workload_phrase(party) : phrase;
	if (party->pid && party_is_loose(party))
		snprintf(pid, sizeof(pid), " (pid %d)", party->pid);
	snprintf(phrase.text, sizeof(phrase.text), "%s%.64s%s%s%s%.540s", party->brief ? "short " : "",
	         party->name, party->pid ? "" : " processes", pid, placed ? " in " : "",
	         placed ? workload_phrase(party).text : "");
	return phrase;
}

struct phrase party_subject_phrase(const struct party *party)
{
	struct phrase phrase = party_phrase(party);

	if (party->name ? party->brief : !same(phrase.text, party->workload))
		*phrase.text = (char)toupper((unsigned char)*phrase.text);
	return phrase;
}

struct phrase party_owner_phrase(const struct party *party)
{
	struct party owner = *party;

	if (!party_is_loose(party))
		owner.name = NULL;
	else if (party->name)
		owner.workload = NULL;
	return party_phrase(&owner);
}

struct phrase party_unit_command(const struct party *party, const char *setting)
{
	const char *unit = party->workload, *cgroup = field_string(party->row, "cgroup", "");
	struct phrase phrase = { "" };

	if (same(party->kind, "service") && *unit != '-' && !unit[strspn(unit, SHELL_SAFE)])
		snprintf(phrase.text, sizeof(phrase.text), " (systemctl %sset-property %.256s %s)",
		         strstr(cgroup, "/user@") ? "--user " : "", unit, setting);
	return phrase;
}
