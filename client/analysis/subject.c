#include "analysis/subject.h"

#include <fnmatch.h>
#include <string.h>

#include "base/report.h"
#include "common/nearest.h"

/* systemctl takes "db" for db.service and a glob for several units, so people type those here too. */
static bool may_mean(const char *typed, struct json_object *row)
{
	const char *name = field_string(row, "name", "");
	size_t length = strlen(typed);

	return (strncmp(name, typed, length) == 0 && strcmp(name + length, ".service") == 0) ||
	       strcmp(field_string(row, "cgroup", ""), typed) == 0 || fnmatch(typed, name, 0) == 0;
}

static const char *find_workload(struct inquiry *inquiry, struct listing workloads)
{
	const char *typed = inquiry->question.workload, *meant = NULL, *also = NULL;
	struct nearest nearest = { .word = typed };

	FOREACH_ROW(row, workloads) {
		const char *name = field_string(row, "name", "");

		if (strcmp(name, typed) == 0)
			return name;
		nearest_offer(&nearest, name);
		if (may_mean(typed, row))
			*(meant && strcmp(meant, name) != 0 ? &also : &meant) = name;
	}
	if (also)
		inquiry_note(inquiry, "'%s' could mean %s or %s; name one workload.", typed, meant, also);
	else if (!meant && nearest.best)
		inquiry_note(inquiry,
		             "No workload '%s' that you may see was active in that time; did you mean '%s'?",
		             typed, nearest.best);
	else if (!meant)
		inquiry_note(inquiry, "No workload that you may see was recorded in that time.");
	return also ? NULL : meant;
}

void subject_resolve(struct inquiry *inquiry)
{
	struct question *question = &inquiry->question;
	bool seen = true;

	if (question->workload) {
		const char *name =
			find_workload(inquiry, inquiry_rows(inquiry, "workloads", question->window, NULL));

		seen = name;
		field_set_string(inquiry->report, "workload", name ?: question->workload);
		question->workload = field_string(inquiry->report, "workload", "");
	} else if (question->pid_count == 1 && !question->job) {
		field_set_number(inquiry->report, "pid", question->pids[0]);
		seen = field_count(inquiry_rows(inquiry, "tasks", question->window,
		                                field_set_number(NULL, "pid", question->pids[0]))
		                           .list) > 0;
		if (!seen)
			inquiry_note(
				inquiry,
				"No process %d that you may see is in the history of that time, which keeps "
				"only those that used or waited for the most.",
				question->pids[0]);
	}
	if (!seen)
		field_set_bool(inquiry->report, "unseen", true);
}
