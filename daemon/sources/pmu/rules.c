#include "sources/pmu/rules.h"

#include "sources/pmu/neighbours.h"

#include <string.h>

#define SCALE_SUFFIX ".scale"

/* A rule as it applies to one PMU in one repetition. */
struct instance {
	const struct event_table *table;
	const struct machine *machine;
	struct plan *plan;
	int rule_index;
	const struct rule *rule;
	const char *pmu_name;
	int box, repeat;
	uint32_t encoded, needed; /* a bit for each of the rule's events */
	struct pmu_event events[RULE_EVENTS_MAX];
	struct plan_term terms[RULE_EMITS_MAX]; /* without a numerator where an event is missing */
	int counters[RULE_EVENTS_MAX];
};

static int find_event(const struct instance *instance, const char *name, size_t length)
{
	for (unsigned i = 0; instance->rule && i < instance->rule->event_count; i++) {
		const char *candidate = instance->rule->events[i].name;

		if ((instance->encoded >> i & 1) && strncmp(candidate, name, length) == 0 &&
		    !candidate[length])
			return (int)i;
	}
	return -1;
}

static int resolve(void *userdata, const char *name, struct formula_meaning *ret)
{
	const struct instance *instance = userdata;
	const struct definition *definition =
		event_table_definition(instance->table, instance->rule_index, name);
	const struct table_word *word = event_table_word(instance->table, name);
	size_t stem = strcspn(name, ".");
	int event = find_event(instance, name, stem);

	if (definition && definition->formula)
		ret->text = definition->text;
	else if (event >= 0 && !name[stem])
		ret->variable = event;
	else if (event >= 0 && strcmp(name + stem, SCALE_SUFFIX) == 0 &&
	         !isnan(instance->events[event].scale))
		ret->number = instance->events[event].scale;
	else if (strcmp(name, "n") == 0)
		ret->number = instance->repeat;
	else if (word)
		ret->number = word->value;
	else
		return -ENOENT;
	return 0;
}

int rule_constant(const struct event_table *table, const char *name, double *ret)
{
	struct instance outside = { .table = table, .rule_index = -1 };

	return formula_constant(name, resolve, &outside, ret);
}

static int whole_number(struct instance *instance, const char *formula, double limit, uint64_t *ret)
{
	double number;
	int r = formula_constant(formula, resolve, instance, &number);

	if (r < 0)
		return r;
	if (!(number >= 0 && number <= limit) || number != floor(number))
		return -EINVAL;
	*ret = (uint64_t)number;
	return 0;
}

/* Replaces the one {FORMULA} that a text may hold with its value. */
static int expand(struct instance *instance, const char *text, char *ret, size_t size)
{
	const char *open = strchr(text, '{'), *close = open ? strchr(open, '}') : NULL;
	char formula[PMU_TERMS_MAX];
	uint64_t number;
	int r;

	if (!close)
		return snprintf(ret, size, "%s", text) < (int)size ? 0 : -EINVAL;
	snprintf(formula, sizeof(formula), "%.*s", (int)(close - open - 1), open + 1);
	r = whole_number(instance, formula, UINT32_MAX, &number);
	if (r < 0)
		return r;
	r = snprintf(ret, size, "%.*s%u%s", (int)(open - text), text, (unsigned)number, close + 1);
	return r < (int)size ? 0 : -EINVAL;
}

static int encode_event(struct instance *instance, const struct pmu *box, unsigned index)
{
	const struct rule_event *event = &instance->rule->events[index];
	const struct definition *definition =
		event_table_definition(instance->table, instance->rule_index, event->name);
	AUTO_PMU struct pmu host = PMU_CLOSED;
	char terms[PMU_TERMS_MAX];
	int r;

	if (!definition || definition->formula)
		return -ENOENT;
	r = expand(instance, definition->text, terms, sizeof(terms));
	if (r == 0 && event->pmu)
		r = pmu_open(instance->machine->root_fd, event->pmu, &host);
	return r < 0 ? r : pmu_encode(event->pmu ? &host : box, terms, &instance->events[index]);
}

static int compile_emit(struct instance *instance, unsigned index)
{
	const struct rule_emit *emit = &instance->rule->emits[index];
	struct plan_term term = { 0 };
	int r = plan_add_formula(instance->plan, emit->numerator, resolve, instance, &term.numerator);
	uint32_t variables;

	if (r == 0 && emit->denominator)
		r = plan_add_formula(instance->plan, emit->denominator, resolve, instance, &term.denominator);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	variables = term.numerator->variables | (term.denominator ? term.denominator->variables : 0);
	if (variables == 0)
		return -EINVAL;
	instance->terms[index] = term;
	instance->needed |= variables;
	return 0;
}

static const struct cpu_place *first_usable_cpu(const struct machine *machine)
{
	for (size_t i = 0; i < machine->topology->cpu_count; i++)
		if (!cpuset_has(&machine->excluded, machine->topology->cpus[i].id))
			return &machine->topology->cpus[i];
	return &machine->topology->cpus[0];
}

/* Adds the counters of the host's groups, or those of the box on one CPU. */
static int add_counters(struct instance *instance, bool of_host, const struct site *site)
{
	const struct rule *rule = instance->rule;
	struct plan *plan = instance->plan;
	bool has_neighbour =
		!of_host && neighbours_can_read(instance->machine, instance->pmu_name, site->cpu->id);

	for (unsigned i = 0; i < rule->event_count; i++) {
		struct plan_counter counter = {
			.event = instance->events[i],
			.group = plan->group_count + rule->events[i].group,
			.whole = rule->events[i].whole,
			.joins = rule->events[i].joins,
			.turns = rule->turns,
			.yields = rule->yields,
			.never_still = rule->events[i].never_still,
			.has_neighbour = has_neighbour,
			.limit = rule->limit,
		};

		if (!(instance->needed >> i & 1) || (rule->events[i].pmu != NULL) != of_host)
			continue;
		instance->counters[i] = plan_add_counter(plan, instance->machine, site, counter);
		if (instance->counters[i] < 0)
			return instance->counters[i];
	}
	plan->group_count += rule->group_count;
	return 0;
}

static int make_label(struct instance *instance, const char *text, const struct site *site,
                      char ret[static LABEL_VALUE_MAX])
{
	if (strcmp(text, "{box}") != 0)
		return expand(instance, text, ret, LABEL_VALUE_MAX);
	/* Each die of a package has its own boxes, under the same numbers. */
	if (site->ranks > 1)
		snprintf(ret, LABEL_VALUE_MAX, "%u.%d", site->rank, instance->box);
	else
		snprintf(ret, LABEL_VALUE_MAX, "%d", instance->box);
	return 0;
}

static int add_term(struct instance *instance, unsigned index, const struct site *site)
{
	const struct rule_emit *emit = &instance->rule->emits[index];
	struct plan_term *term = &instance->terms[index];
	char texts[METRIC_LABELS_MAX][LABEL_VALUE_MAX];
	const char *labels[METRIC_LABELS_MAX] = { 0 };

	for (size_t i = 0; i < METRIC_LABELS_MAX; i++) {
		if (!emit->labels[i])
			continue;
		if (make_label(instance, emit->labels[i], site, texts[i]) < 0)
			return -EINVAL;
		labels[i] = texts[i];
	}
	term->series = plan_add_series(instance->plan, emit->metric, labels, site, instance->pmu_name);
	if (term->series < 0)
		return term->series;
	instance->plan->series[term->series].estimate |= emit->estimate;
	memcpy(term->counters, instance->counters, sizeof(term->counters));
	return plan_add_term(instance->plan, term);
}

static int add_site(struct instance *instance, const struct site *site)
{
	enum rule_spread spread = instance->rule->spread;
	int r;

	if ((spread == SPREAD_SOCKET && site->rank > 0) || (spread == SPREAD_HOST && !site->first))
		return 0;
	r = add_counters(instance, false, site);
	for (unsigned i = 0; r >= 0 && i < instance->rule->emit_count; i++)
		if (instance->terms[i].numerator)
			r = add_term(instance, i, site);
	return r;
}

static int add_instance(struct instance instance, const struct pmu *pmu)
{
	AUTO_FREE struct site *sites = NULL;
	int r = 0, site_count;

	for (unsigned i = 0; i < instance.rule->event_count; i++)
		if (encode_event(&instance, pmu, i) == 0)
			instance.encoded |= 1u << i;
	for (unsigned i = 0; r == 0 && i < instance.rule->emit_count; i++)
		r = compile_emit(&instance, i);
	if (r < 0 || !instance.needed)
		return r;
	site_count = machine_sites(instance.machine, pmu, &sites);
	if (site_count <= 0)
		return site_count;
	r = add_counters(&instance, true, &(struct site){ first_usable_cpu(instance.machine) });
	for (int i = 0; r >= 0 && i < site_count; i++)
		r = add_site(&instance, &sites[i]);
	return r;
}

static int match_any(const char *patterns, const char *name)
{
	char pattern[PMU_NAME_MAX];
	int box = -1;

	for (size_t length; box < 0 && *(patterns += strspn(patterns, " \t")); patterns += length) {
		length = strcspn(patterns, " \t");
		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, patterns);
		box = pmu_match(pattern, name);
	}
	return box;
}

int rule_apply(const struct event_table *table, int rule, const struct machine *machine, struct plan *plan)
{
	struct instance instance = { table, machine, plan, rule, &table->rules[rule] };
	size_t terms_before = plan->term_count;
	uint64_t repeats = 1;
	int r = instance.rule->each ? whole_number(&instance, instance.rule->each, RULE_REPEATS_MAX, &repeats)
	                            : 0;

	if (r == -ENOENT)
		return 0;
	for (size_t i = 0; r >= 0 && i < machine->pmu_count; i++) {
		AUTO_PMU struct pmu pmu = PMU_CLOSED;

		instance.pmu_name = machine->pmus[i];
		instance.box = match_any(instance.rule->pmus, instance.pmu_name);
		if (instance.box < 0 || pmu_open(machine->root_fd, instance.pmu_name, &pmu) < 0)
			continue;
		for (instance.repeat = 0; r >= 0 && instance.repeat < (int)repeats; instance.repeat++)
			r = add_instance(instance, &pmu);
	}
	return r < 0 ? r : (int)(plan->term_count - terms_before);
}
