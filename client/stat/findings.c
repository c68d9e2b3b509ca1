/* What the analysis finds: `causes`, and as sentences, `findings`. */
#include <string.h>

#include "analysis/analysis.h"
#include "base/report.h"
#include "stat/summary.h"

static void remark(struct json_object *summary, const struct finding *finding)
{
	char duration[80] = "";

	if (!isnan(finding->time_share))
		snprintf(duration, sizeof(duration), " for %.0f%% of the %s%s", 100 * finding->time_share,
		         finding->coverage < 0.95 ? "measured part of the " : "",
		         field_get(summary, "job") ? "run" : "window");
	figure_say(summary, "findings", "%s%s%s%s.", finding->statement, duration,
	           finding->advice ? ": " : "", finding->advice ?: "");
}

/* Two causes without a culprit need not be the same trouble. */
static struct json_object *find_like(struct json_object *causes, struct json_object *cause)
{
	for (size_t i = 0; field_get(cause, "culprit") && i < field_count(causes); i++)
		if (json_object_equal(field_get(field_at(causes, i), "kind"), field_get(cause, "kind")) &&
		    json_object_equal(field_get(field_at(causes, i), "culprit"), field_get(cause, "culprit")))
			return field_at(causes, i);
	return NULL;
}

/* A cause without a kind comes from a rule that serves `why` too. There, `cpu` always means a neighbour. */
static void add_cause(struct json_object *summary, struct json_object *cause)
{
	const char *name = field_string(cause, "cause", "");
	struct json_object *worst;

	if (!field_get(cause, "kind"))
		field_set_string(cause, "kind", strcmp(name, "cpu") == 0 ? "neighbour" : name);
	worst = find_like(field_array(summary, "causes"), cause);
	if (worst) {
		figure_add(worst, "repeats", 1);
		figure_add(worst, "repeats_lost_seconds", field_number(cause, "lost_seconds"));
	} else {
		field_append(summary, "causes", json_object_get(cause));
	}
}

static void tell_repeats(struct json_object *cause)
{
	double repeats = field_number(cause, "repeats"), lost = field_number(cause, "repeats_lost_seconds");
	AUTO_FREE char *text = NULL;

	if (!(repeats > 0))
		return;
	if (asprintf(&text, "%s That happened %.0f more %s%s%s.", field_string(cause, "summary", ""), repeats,
	             repeats > 1 ? "times" : "time", lost > 0 ? ", for another " : "",
	             lost > 0 ? SECONDS(lost) : "") < 0)
		report_out_of_memory();
	field_set_string(cause, "summary", text);
}

static void add_causes(struct session *session, struct json_object *summary, const struct job_figures *job)
{
	struct json_object *processes = field_array(summary, "processes");
	AUTO_FREE pid_t *pids = must(calloc(field_count(processes) + 1, sizeof(*pids)));
	struct question question = { summary_window(summary), field_string(summary, "workload", NULL), pids,
		                     .job = job };
	AUTO_JSON struct json_object *explained = NULL;

	for (size_t i = 0; job && !question.workload && i < field_count(processes); i++) {
		/* Short processes go by their parent, which can be hwmonctl itself. */
		int64_t parent = field_integer(job->all, "parent_pid", -1);

		pids[question.pid_count++] = (pid_t)field_integer(field_at(processes, i), "pid", parent);
	}
	/* Without any pid, the question would be about the whole machine. */
	if (job && !question.workload && question.pid_count == 0)
		pids[question.pid_count++] = -1;
	if (session && analysis_explain(session, &question, &explained) < 0)
		figure_say(summary, "notes", "The search for causes failed: %s", session_error(session));
	if (!explained && job)
		explained = analysis_explain_job(&question);
	for (size_t i = 0; i < field_count(field_array(explained, "findings")); i++)
		add_cause(summary, field_at(field_array(explained, "findings"), i));
	for (size_t i = 0; i < field_count(field_array(summary, "causes")); i++)
		tell_repeats(field_at(field_array(summary, "causes"), i));
	for (size_t i = 0; i < field_count(field_array(explained, "notes")); i++)
		field_append(summary, "notes", json_object_get(field_at(field_array(explained, "notes"), i)));
	field_set(summary, "not_measured", json_object_get(field_get(explained, "not_measured")));
}

static struct job_figures figures_of(struct json_object *summary, struct span span)
{
	struct json_object *job = field_object(summary, "job"),
			   *timelines = field_array(summary, "timelines");
	int cpus = span.cache ? span_reading(span, PICK("cpu_busy_ratio")).parts : 0;

	return (struct job_figures){
		field_number(summary, "seconds"),
		field_number(job, "cpu_seconds"),
		field_number(job, "system_seconds"),
		field_number(job, "wait_seconds"),
		field_number(job, "wait_coverage"),
		cpus * (1 - span_measure(span, PICK("cpu_busy_ratio", FOLD_MEAN), 1).mean),
		span.cache ? span_reading(span, PICK("gpu_busy_ratio")).parts : 0,
		job,
		field_object(summary, "mpi"),
		figures_find(timelines, job_timelines[TIMELINE_CPU].name),
		figures_find(timelines, job_timelines[TIMELINE_WAIT].name),
	};
}

void summary_add_findings(struct session *session, struct json_object *summary, struct spans spans)
{
	struct job_figures figures = figures_of(summary, spans.normal), *job = figures.all ? &figures : NULL;
	AUTO_FINDINGS struct findings remarks = { 0 };

	add_causes(session, summary, job);
	figures.explained = field_count(field_array(summary, "causes")) > 0;
	remarks = analysis_find(&(struct evidence){ spans.normal, spans.sensitive, job });
	if (remarks.measured && !findings_have_shortage(&remarks) && !figures.explained)
		figure_say(summary, "findings",
		           "Nothing that is measured was near its limit for %.0f%% of the time or more.",
		           100 * NOTABLE_TIME);
	for (size_t i = 0; i < remarks.count; i++)
		remark(summary, &remarks.list[i]);
}

void summary_add_imbalance(struct json_object *summary)
{
	struct job_figures ranks_only = { .mpi = field_object(summary, "mpi") };
	AUTO_JSON struct json_object *explained =
		analysis_explain_job(&(struct question){ summary_window(summary), .job = &ranks_only });

	for (size_t i = 0; i < field_count(field_array(explained, "findings")); i++)
		add_cause(summary, field_at(field_array(explained, "findings"), i));
}
