#include "analysis/gpu_users.h"

#include <string.h>

#include "analysis/machine.h"

#define BUSY_MIN 0.3
/* A card at full load often runs at its power limit, a little below its highest clock. That is no fault. */
#define SLOWDOWN_MIN 0.2

bool gpu_is_open_in(const struct evidence *evidence, const struct party *party, const char *gpu)
{
	const char *open = row_text(party_of_workload(evidence, party->workload).row, "gpus");

	return !open || strstr(open, gpu);
}

static void judge(const struct evidence *evidence, struct pick throttled, const char *reason,
                  const char *remedy, struct findings *findings)
{
	const char *gpu = throttled.value;
	struct span span = evidence->normal;
	struct pick clock = { "gpu_frequency_hertz", FOLD_MAX, "gpu", gpu };
	double share = span_mean(span, throttled), hertz = span_mean(span, clock);
	double busy = span_mean(span, PICK("gpu_busy_ratio", FOLD_MAX, "gpu", gpu));
	double slowdown =
		1 - hertz / span_mean(span, PICK("gpu_frequency_limit_hertz", FOLD_MAX, "gpu", gpu));
	AUTO_PARTIES struct parties parties = { 0 };
	struct finding *finding = NULL;

	if (!(share >= GPU_THROTTLED_FLOOR && busy >= BUSY_MIN) || slowdown < SLOWDOWN_MIN)
		return;
	parties = parties_asked_about(evidence);
	if (!question_has_subject(&evidence->inquiry->question))
		finding = findings_cause(findings, evidence, gpu);
	for (const struct party *party = parties.list; party && party < parties.list + parties.count; party++)
		if (row_gpu(party->row) > 0 && gpu_is_open_in(evidence, party, gpu))
			finding_add_victim(finding = findings_cause(findings, evidence, gpu), party,
			                   fmin(row_gpu(party->row), busy) * slowdown *
			                           evidence_seconds(evidence));
	if (!finding)
		return;
	finding_mark_estimate(finding);
	finding_say(finding, "GPU %s was slowed for %.0f%% of the time because %s.", gpu, 100 * share,
	            reason);
	if (!isnan(slowdown))
		finding_say_more(finding, "Its clock was %s, %.0f%% below its highest.",
		                 units_format(hertz, UNITS_HERTZ).text, 100 * slowdown);
	finding_cite(finding, throttled, share);
	finding_cite(finding, clock, hertz);
	finding_advise(finding, "%s", remedy);
}

void gpu_find_throttled(const struct evidence *evidence, const char *cause, const char *reason,
                        const char *remedy, struct findings *findings)
{
	const char *gpus[GPUS_MAX];
	int count = cache_labels(evidence->normal.cache, PICK("gpu_throttled_ratio"), "gpu", gpus, GPUS_MAX);

	for (int i = 0; i < count; i++)
		judge(evidence, PICK("gpu_throttled_ratio", FOLD_MAX, "gpu", gpus[i], "cause", cause), reason,
		      remedy, findings);
}
