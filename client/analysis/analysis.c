#include "analysis/analysis.h"

#include "base/field.h"

extern const struct rule rule_run_queue, rule_near_limit, rule_single_cpus, rule_low_ipc, rule_job;

/* A rule sees the findings of those before it. */
static const struct rule *const rules[] = {
	&rule_run_queue, &rule_near_limit, &rule_single_cpus, &rule_low_ipc, &rule_job,
};

struct findings analysis_find(const struct evidence *evidence)
{
	struct findings findings = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		rules[i]->run(evidence, &findings);
	return findings;
}

struct json_object *analysis_add_patterns(struct json_object *params)
{
	params = resources_add_patterns(params);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const char *const *metric = rules[i]->reads; metric && *metric; metric++)
			field_append_string(params, "metrics", *metric);
	return params;
}
