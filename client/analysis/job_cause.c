#include "analysis/job_cause.h"

#include <string.h>

struct finding *job_cause(struct findings *findings, const struct evidence *evidence, const char *kind,
                          double lost)
{
	struct json_object *all = evidence->job->all;
	const char *program = json_object_get_string(field_at(field_array(all, "command"), 0));
	struct party job = { field_string(all, "workload", NULL),
		             .name = program ? basename(program) : NULL };
	struct finding *finding = findings_cause(findings, evidence, kind);

	field_set_string(finding->account, "kind", kind);
	finding_add_victim(finding, &job, lost);
	finding_blame(finding, &job, CERTAIN);
	return finding;
}

void job_cite(struct finding *finding, struct json_object *figures, const char *key)
{
	finding_cite(finding, PICK(key), field_number(figures, key));
}
