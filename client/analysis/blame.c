#include "analysis/blame.h"

#include <string.h>

#include "base/report.h"

#define OLD_USE_DISCOUNT 0.75
#define PROGRAM_SHARE_MIN 0.25 /* of its workload's use */

double tally_add(struct json_object **tally, const char *key, double amount)
{
	double sum = row_amount(*tally, key ?: "") + amount;

	*tally = field_set(*tally, key ?: "", must(json_object_new_double(sum)));
	return sum;
}

static double weigh(const struct evidence *evidence, const struct party *party, row_measure *measure,
                    double use)
{
	return use - OLD_USE_DISCOUNT * fmin(fmax(party_use_before(evidence, party, measure), 0), use);
}

/* Processes of one name count together, and the largest of them stands for all. */
static struct suspect chief_program(const struct evidence *evidence, const char *workload,
                                    row_measure *measure, const struct party *victim)
{
	struct listing tasks = evidence_rows(evidence, "tasks");
	AUTO_JSON struct json_object *sums = NULL;
	struct suspect chief = { 0 };
	double best = 0;

	for (int pass = 0; pass < 2; pass++)
		FOREACH_ROW(task, tasks) {
			struct party party;
			double use, weight;

			if (measure(task) <= 0 ||
			    (workload && strcmp(field_string(task, "workload", ""), workload) != 0))
				continue;
			party = party_of_task(evidence, task);
			if (victim && party_is_own(evidence, victim, &party))
				continue;
			use = tally_add(&sums, party.name, pass == 0 ? measure(task) : 0);
			if (pass == 0 || use < best)
				continue;
			weight = party_is_loose(&party) ? weigh(evidence, &party, measure, use) : use;
			if (weight > best || (weight == best && measure(task) > measure(chief.party.row))) {
				chief = (struct suspect){ party, use };
				best = weight;
			}
		}
	return chief;
}

struct party blame_program(const struct evidence *evidence, struct party workload, row_measure *measure)
{
	struct suspect chief = { 0 };

	if (workload.workload && !workload.name)
		chief = chief_program(evidence, workload.workload, measure, NULL);
	if (chief.use <= 0)
		return workload;
	chief.party.row = workload.row;
	return chief.use >= PROGRAM_SHARE_MIN * measure(workload.row) ? chief.party : workload;
}

static void consider(const struct evidence *evidence, row_measure *measure, struct suspect other,
                     struct suspect *chief, double *best)
{
	double weight = other.use > *best ? weigh(evidence, &other.party, measure, other.use) : 0;

	if (weight > *best) {
		*chief = other;
		*best = weight;
	}
}

struct suspect blame_likeliest(const struct evidence *evidence, row_measure *measure,
                               const struct party *victim)
{
	return blame_likeliest_among(evidence, measure, victim, "name", "");
}

struct suspect blame_likeliest_among(const struct evidence *evidence, row_measure *measure,
                                     const struct party *victim, const char *column, const char *word)
{
	struct listing workloads = evidence_rows(evidence, "workloads");
	struct json_object *unseen = (workloads.list ? workloads : evidence_rows(evidence, "tasks")).others;
	struct suspect chief = { 0 };
	double best = 0;

	consider(evidence, measure, (struct suspect){ .use = measure(unseen) }, &chief, &best);
	if (!workloads.list)
		consider(evidence, measure, chief_program(evidence, NULL, measure, victim), &chief, &best);
	FOREACH_ROW(row, workloads) {
		struct suspect whole = { { row_text(row, "name"), row_text(row, "kind"), .row = row },
			                 measure(row) };

		if (!whole.party.workload || whole.use <= best ||
		    !strstr(row_text(row, column) ?: word, word))
			continue;
		if (!victim || !party_shares_workload(victim, &whole.party))
			consider(evidence, measure, whole, &chief, &best);
		else if (victim->name)
			consider(evidence, measure,
			         chief_program(evidence, victim->workload, measure, victim), &chief, &best);
	}
	chief.party = blame_program(evidence, chief.party, measure);
	return chief;
}
