/* A resource's load is at its limit. */
#include "analysis/rule.h"

static void judge(struct span span, const struct instance *instance, struct findings *findings)
{
	const struct resource *resource = instance->resource, *broader = resource->adds_nothing_to;
	struct statistics load = span_measure(span, instance->load, resource->limit);
	const char *gap = *instance->subject ? " " : "";
	struct finding *finding;

	if (instance_is_guessed(instance, span))
		return;
	findings->measured |= load.coverage > 0;
	if (!(load.near >= NOTABLE_TIME) ||
	    (broader && span_measure(span, broader->load, broader->limit).near >= NOTABLE_TIME))
		return;
	finding = findings_add(findings, resource->advice, "%s%s%s above %.0f%% %s", resource->phrase, gap,
	                       instance->subject, 100 * resource->limit, resource->measure);
	finding->resource = resource;
	finding_set_shortage(finding, resource->label, load, resource->limit, "%s%s%s%s%s%.0f%% %s",
	                     resource->noun ?: "", resource->noun ? " " : "", instance->subject, gap,
	                     resource->traffic ? "at " : "", 100 * load.peak, resource->measure);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	for (size_t id = 0; evidence->normal.cache && id < RESOURCE_COUNT; id++) {
		int count;
		AUTO_FREE struct instance *instances =
			resource_instances(&resources[id], evidence->normal.cache, &count);

		for (int i = 0; i < count; i++)
			judge(evidence->normal, &instances[i], findings);
	}
}

const struct rule rule_near_limit = { run };
