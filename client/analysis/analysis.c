#include "analysis/analysis.h"

#include <string.h>

#include "analysis/search.h"
#include "analysis/subject.h"
#include "base/report.h"

#define FINDINGS_MAX 50
/* Where the loss is unknown, a finding ranks as if it were this share of its duration. */
#define UNKNOWN_LOSS 0.01

/* A remark's rule sees the findings of those before it. Each is `rule_NAME` in rules/NAME.c. */
// clang-format off
#define RULES(X) \
	X(run_queue) X(near_limit) X(single_cpus) X(low_ipc) X(job) \
	X(cpu) X(quota) X(steal) X(interrupts) X(memory) X(oom) X(disk) X(network) X(dram) X(upi) X(pcie) \
	X(fabric) X(gpu) X(gpu_heat) X(cpu_heat) X(gpu_power) X(hardware) \
	X(job_threads) X(job_serial) X(job_ranks) X(job_numa) X(job_gpu)
// clang-format on

#define DECLARE(name) extern const struct rule rule_##name;
#define ADDRESS(name) &rule_##name,

RULES(DECLARE)
static const struct rule *const rules[] = { RULES(ADDRESS) };

struct findings analysis_find(const struct evidence *evidence)
{
	struct findings findings = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (!rules[i]->cause)
			rules[i]->run(evidence, &findings);
	return findings;
}

struct json_object *analysis_add_patterns(struct json_object *params)
{
	params = resources_add_patterns(params);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const char *const *metric = rules[i]->reads; !rules[i]->cause && metric && *metric;
		     metric++)
			field_append_string(params, "metrics", *metric);
	return params;
}

static double loss_of(const struct finding *finding)
{
	return isnan(finding->lost) ? UNKNOWN_LOSS * (finding->window.until - finding->window.since)
	                            : finding->lost;
}

static int worst_first(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;

	return right->destructive - left->destructive
	               ?: (loss_of(left) < loss_of(right)) - (loss_of(left) > loss_of(right));
}

static void report_findings(struct inquiry *inquiry, struct findings *findings)
{
	if (findings->count > 1)
		qsort(findings->list, findings->count, sizeof(*findings->list), worst_first);
	for (size_t i = 0; i < findings->count && i < FINDINGS_MAX; i++) {
		struct finding *finding = &findings->list[i];

		window_add_to(finding->account, finding->window);
		field_set_number(finding->account, "lost_seconds", round(finding->lost * 100) / 100);
		field_append(inquiry->report, "findings", TAKE(finding->account));
	}
	if (findings->count > FINDINGS_MAX)
		inquiry_note(inquiry, "%zu smaller findings are left out; ask about a shorter window.",
		             findings->count - FINDINGS_MAX);
}

static void run_job_rules(const struct question *question, struct findings *all)
{
	for (size_t i = 0; question->job && i < ARRAY_SIZE(rules); i++) {
		size_t first = all->count;

		if (rules[i]->of_job)
			rules[i]->run(&(struct evidence){ .job = question->job, .window = question->window },
			              all);
		for (; first < all->count; first++)
			field_set_string(all->list[first].account, "cause", rules[i]->cause);
	}
}

/* A cause is measured if any of its rules had data. */
static int run_rules(struct inquiry *inquiry, struct slices parts, struct findings *all)
{
	AUTO_JSON struct json_object *measured = NULL;
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(rules); i++) {
		const char *cause = rules[i]->cause;
		AUTO_FINDINGS struct findings found = { 0 };

		if (!cause || rules[i]->of_job)
			continue;
		r = search_run(inquiry, rules[i], parts, &found);
		measured = field_set_bool(measured, cause,
		                          (found.measured && parts.count > 0) || found.count > 0 ||
		                                  field_is_true(measured, cause));
		for (size_t j = 0; j < found.count; j++) {
			field_set_string(found.list[j].account, "cause", cause);
			findings_take(all, &found.list[j]);
		}
	}
	for (struct member cause = { 0 }; field_next(measured, &cause);) {
		all->measured |= json_object_get_boolean(cause.value);
		if (!json_object_get_boolean(cause.value))
			field_append_string(inquiry->report, "not_measured", cause.key);
	}
	return r;
}

static struct json_object *start_report(struct session *session, struct window window)
{
	static const char *const lists[] = { "findings", "not_measured", "notes" };
	struct json_object *report = window_add_to(NULL, window);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		field_set(report, lists[i], must(json_object_new_array()));
	if (session_playback(session) && session_playback(session)->simulated)
		field_set_bool(report, "simulated", true);
	return report;
}

static int inquire(struct inquiry *inquiry)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	struct slices parts;
	int r = signals_find_parts(inquiry, &parts);
	AUTO_FREE struct slice *owned = parts.list;
	double step = 1;

	if (r < 0)
		return r;
	for (size_t i = 0; i < parts.count; i++)
		step = fmax(step, owned[i].step);
	field_set_number(inquiry->report, "step", step);
	subject_resolve(inquiry);
	r = run_rules(inquiry, parts, &findings);
	run_job_rules(&inquiry->question, &findings);
	report_findings(inquiry, &findings);
	field_set_bool(inquiry->report, "measured", findings.measured);
	if (step > 1 && findings.measured)
		inquiry_note(inquiry, "%s that time is kept in steps of %s, which blur shorter trouble.",
		             parts.count > 1 ? "Part of" : "All of", SECONDS(step));
	return r;
}

struct json_object *analysis_explain_job(const struct question *question)
{
	struct inquiry inquiry = { .report = window_add_to(NULL, question->window) };
	AUTO_FINDINGS struct findings findings = { 0 };

	run_job_rules(question, &findings);
	report_findings(&inquiry, &findings);
	return inquiry.report;
}

int analysis_explain(struct session *session, const struct question *question, struct json_object **ret)
{
	struct inquiry inquiry = { session, *question };
	struct window *window = &inquiry.question.window;
	int r;

	/* Rows are kept by the second. */
	window->since = fmax(floor(window->since), 1);
	window->until = fmax(floor(window->until), window->since + 1);
	inquiry.report = start_report(session, *window);
	r = inquire(&inquiry);
	if (r == 0)
		*ret = TAKE(inquiry.report);
	inquiry_release(&inquiry);
	return r;
}
