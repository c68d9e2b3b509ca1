/* The analysis's findings, as sentences. */
#include "analysis/analysis.h"
#include "stat/summary.h"

static void say(struct json_object *summary, const struct finding *finding)
{
	char duration[80] = "";

	if (!isnan(finding->time_share))
		snprintf(duration, sizeof(duration), " for %.0f%% of the %s%s", 100 * finding->time_share,
		         finding->coverage < 0.95 ? "measured part of the " : "",
		         field_get(summary, "job") ? "run" : "window");
	summary_say(summary, "findings", "%s%s%s%s.", finding->statement, duration,
	            finding->advice ? ": " : "", finding->advice ?: "");
}

void summary_add_findings(struct json_object *summary, struct span normal, struct span sensitive)
{
	struct json_object *job = field_object(summary, "job");
	struct job_figures figures = { field_number(summary, "seconds"), field_number(job, "cpu_seconds"),
		                       field_number(job, "system_seconds"), field_number(job, "wait_seconds"),
		                       field_number(job, "wait_coverage") };
	AUTO_FINDINGS struct findings findings =
		analysis_find(&(struct evidence){ normal, sensitive, job ? &figures : NULL });

	if (findings.measured && !findings_have_shortage(&findings))
		summary_say(summary, "findings",
		            "Nothing that is measured was near its limit for %.0f%% of the time or more.",
		            100 * NOTABLE_TIME);
	for (size_t i = 0; i < findings.count; i++)
		say(summary, &findings.list[i]);
}
