#include "analysis/saturation.h"

#define ACTIVE_CPUS 0.05

void saturation_visit(const struct evidence *evidence, enum resource_id id, saturation_visitor *visit,
                      struct findings *findings)
{
	const struct resource *resource = &resources[id];
	int count;
	AUTO_FREE struct instance *instances = resource_instances(resource, evidence->normal.cache, &count);

	for (int i = 0; i < count; i++) {
		struct statistics load = span_measure(evidence->normal, instances[i].load, resource->limit);

		if (load.near >= 0.5 && !instance_is_guessed(&instances[i], evidence->normal))
			visit(evidence,
			      &(struct saturation){ instances[i], load.mean,
			                            span_mean(evidence->normal, instances[i].traffic) },
			      findings);
	}
}

void saturation_cite(struct finding *finding, const struct saturation *saturation)
{
	finding_cite(finding, saturation->instance.load, saturation->load);
	if (saturation->instance.traffic.metric)
		finding_cite(finding, saturation->instance.traffic, saturation->traffic);
}

void saturation_slow_all(struct finding *finding, const struct evidence *evidence, double share,
                         const struct party *culprit)
{
	AUTO_PARTIES struct parties parties = parties_asked_about(evidence);

	for (int pass = 0; pass < 2 && isnan(finding->lost); pass++)
		for (size_t i = 0; i < parties.count; i++) {
			const struct party *party = &parties.list[i];

			if (row_cpu(party->row) >= ACTIVE_CPUS &&
			    (pass == 1 || !culprit || !party_is_own(evidence, party, culprit)))
				finding_add_victim(finding, party,
				                   share * row_cpu(party->row) * evidence_seconds(evidence));
		}
	finding_mark_estimate(finding);
}

bool saturation_concerns(const struct evidence *evidence)
{
	AUTO_PARTIES struct parties parties = { 0 };
	double used = 0;

	if (!question_has_subject(&evidence->inquiry->question))
		return true;
	parties = parties_asked_about(evidence);
	for (size_t i = 0; i < parties.count; i++)
		used += row_cpu(parties.list[i].row);
	return used >= ACTIVE_CPUS;
}
