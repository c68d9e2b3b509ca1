#include "sources/pmu/plan.h"

#include "base/array.h"

#include <string.h>

/* A package has at most this many dies with boxes of their own. */
#define DIES_MAX 4

void plan_clear(struct plan *plan)
{
	for (size_t i = 0; i < plan->series_count; i++)
		for (size_t label = 0; label < METRIC_LABELS_MAX; label++)
			free(plan->series[i].labels[label]);
	for (size_t i = 0; i < plan->formula_count; i++)
		free(plan->formulas[i]);
	free(plan->counters);
	free(plan->series);
	free(plan->terms);
	free(plan->formulas);
	map_clear(&plan->series_by_key, free);
	*plan = (struct plan){ 0 };
}

int plan_add_counter(struct plan *plan, const struct machine *machine, const struct site *site,
                     struct plan_counter counter)
{
	if (plan->counter_count == PLAN_COUNTERS_MAX)
		return -E2BIG;
	if (ARRAY_RESERVE(plan->counters, plan->counter_capacity, plan->counter_count + 1) < 0)
		return -ENOMEM;
	counter.cpu = site->cpu->id;
	counter.numerous = site->ranks > DIES_MAX;
	counter.by_neighbour = counter.has_neighbour && machine->reads_by_neighbours;
	/* Starting a turn interrupts the CPU, from wherever it is asked for. */
	counter.turns &= !counter.by_neighbour;
	counter.state = cpuset_has(&machine->excluded, counter.cpu) && !counter.by_neighbour ? STATE_DISABLED
	                                                                                     : STATE_PENDING;
	plan->counters[plan->counter_count] = counter;
	return (int)plan->counter_count++;
}

int plan_add_term(struct plan *plan, const struct plan_term *term)
{
	if (ARRAY_RESERVE(plan->terms, plan->term_capacity, plan->term_count + 1) < 0)
		return -ENOMEM;
	plan->terms[plan->term_count] = *term;
	return (int)plan->term_count++;
}

int plan_add_formula(struct plan *plan, const char *text, formula_resolver *resolve, void *userdata,
                     const struct formula **ret)
{
	struct formula *formula;
	int r = ARRAY_RESERVE(plan->formulas, plan->formula_capacity, plan->formula_count + 1);

	if (r == 0)
		r = formula_compile(text, resolve, userdata, &formula);
	if (r == 0)
		*ret = plan->formulas[plan->formula_count++] = formula;
	return r;
}

static void label_of_site(const char *name, const struct site *site, char ret[static LABEL_VALUE_MAX])
{
	static const char *const types[] = {
		[CORE_UNIFORM] = "uniform",
		[CORE_PERFORMANCE] = "performance",
		[CORE_EFFICIENCY] = "efficiency",
	};

	if (strcmp(name, "type") == 0)
		snprintf(ret, LABEL_VALUE_MAX, "%s", types[site->cpu->type]);
	else
		snprintf(ret, LABEL_VALUE_MAX, "%d",
		         strcmp(name, "cpu") == 0 ? site->cpu->id : site->cpu->socket);
}

static bool series_is(const struct plan_series *series, const struct metric *metric,
                      char labels[static METRIC_LABELS_MAX][LABEL_VALUE_MAX])
{
	if (series->metric != metric)
		return false;
	for (size_t i = 0; metric->labels[i]; i++)
		if (!series->labels[i] || strcmp(series->labels[i], labels[i]) != 0)
			return false;
	return true;
}

static int append_series(struct plan *plan, uint64_t key, struct plan_series series,
                         char labels[static METRIC_LABELS_MAX][LABEL_VALUE_MAX])
{
	AUTO_FREE int *position = malloc(sizeof(*position));
	struct plan_series *added;

	if (!position || ARRAY_RESERVE(plan->series, plan->series_capacity, plan->series_count + 1) < 0)
		return -ENOMEM;
	*position = (int)plan->series_count++;
	added = &plan->series[*position];
	*added = series;
	for (size_t i = 0; series.metric->labels[i]; i++) {
		added->labels[i] = strdup(labels[i]);
		if (!added->labels[i])
			return -ENOMEM;
	}
	return map_put(&plan->series_by_key, key, position) < 0 ? -ENOMEM : *TAKE(position);
}

int plan_add_series(struct plan *plan, const struct metric *metric, const char *const *labels,
                    const struct site *site, const char *pmu)
{
	char values[METRIC_LABELS_MAX][LABEL_VALUE_MAX] = { 0 };
	uint64_t key;

	for (size_t i = 0; metric->labels[i]; i++)
		if (labels[i])
			snprintf(values[i], LABEL_VALUE_MAX, "%s", labels[i]);
		else
			label_of_site(metric->labels[i], site, values[i]);
	key = map_hash(values, sizeof(values)) ^ map_hash(metric->name, strlen(metric->name));
	for (const int *position; (position = map_get(&plan->series_by_key, key)); key++)
		if (series_is(&plan->series[*position], metric, values))
			return *position;
	return append_series(plan, key, (struct plan_series){ metric, .pmu = pmu, .site = *site, .id = -1 },
	                     values);
}

static int compare_series(const void *a, const void *b)
{
	const struct plan_series *left = a, *right = b;
	int order = strcmp(left->metric->name, right->metric->name);

	/* The first label is the socket or the CPU. The rest keep the order of their boxes and emit lines. */
	if (order == 0)
		order = strverscmp(left->labels[0], right->labels[0]);
	return order != 0 ? order : left->id - right->id;
}

int plan_sort(struct plan *plan)
{
	AUTO_FREE int *positions = calloc(plan->series_count + 1, sizeof(*positions));

	if (!positions)
		return -ENOMEM;
	for (size_t i = 0; i < plan->series_count; i++)
		plan->series[i].id = (int)i;
	if (plan->series)
		qsort(plan->series, plan->series_count, sizeof(plan->series[0]), compare_series);
	for (size_t i = 0; i < plan->series_count; i++) {
		positions[plan->series[i].id] = (int)i;
		plan->series[i].id = -1;
	}
	for (size_t i = 0; i < plan->term_count; i++)
		plan->terms[i].series = positions[plan->terms[i].series];
	map_clear(&plan->series_by_key, free);
	return 0;
}

const char *plan_label(const struct plan_series *series, const char *name)
{
	for (size_t i = 0; series->metric->labels[i]; i++)
		if (strcmp(series->metric->labels[i], name) == 0)
			return series->labels[i];
	return NULL;
}

/* A sum goes on without what does not exist or is excluded, but one unknown part makes it unknown. */
static enum state combine(enum state sum, enum state part)
{
	if (sum == STATE_ABSENT || (sum == STATE_DISABLED && part != STATE_ABSENT))
		return part;
	return sum == STATE_RUNNING && part != STATE_ABSENT && part != STATE_DISABLED ? part : sum;
}

void plan_sum_add(struct plan_sum *sum, const struct plan_series *series)
{
	sum->state = combine(sum->state, series->state);
	if (series->state != STATE_RUNNING)
		return;
	sum->value += series->numerator;
	sum->coverage = fmin(sum->coverage, series->coverage);
}

static enum state gather(const struct plan *plan, const struct plan_term *term,
                         double ret_rates[static FORMULA_VARIABLES_MAX], double *ret_coverage)
{
	uint32_t variables =
		term->numerator->variables | (term->denominator ? term->denominator->variables : 0);
	enum state state = STATE_RUNNING;

	*ret_coverage = 1;
	for (; variables; variables &= variables - 1) {
		int variable = __builtin_ctz(variables);
		const struct plan_counter *counter = &plan->counters[term->counters[variable]];

		if (counter->state != STATE_RUNNING && state != STATE_ABSENT)
			state = counter->state;
		ret_rates[variable] = counter->rate;
		*ret_coverage = fmin(*ret_coverage, counter->coverage);
	}
	return state;
}

static void add_term(struct plan *plan, const struct plan_term *term)
{
	struct plan_series *series = &plan->series[term->series];
	double rates[FORMULA_VARIABLES_MAX], coverage, numerator, denominator;
	enum state state = gather(plan, term, rates, &coverage);

	series->state = combine(series->state, state);
	if (state != STATE_RUNNING)
		return;
	series->coverage += coverage;
	series->measured_terms++;
	numerator = formula_evaluate(term->numerator, rates);
	denominator = term->denominator ? formula_evaluate(term->denominator, rates) : 0;
	/* A CPU that slept all the time has shares of 0/0, and no weight in the ratio. */
	if (term->denominator && (denominator <= 0 || !isfinite(numerator)))
		return;
	series->numerator += numerator;
	series->denominator += denominator;
}

void plan_evaluate(struct plan *plan)
{
	for (size_t i = 0; i < plan->series_count; i++) {
		struct plan_series *series = &plan->series[i];

		series->state = STATE_ABSENT;
		series->numerator = series->denominator = series->coverage = 0;
		series->measured_terms = 0;
	}
	for (size_t i = 0; i < plan->term_count; i++)
		add_term(plan, &plan->terms[i]);
	for (size_t i = 0; i < plan->series_count; i++) {
		struct plan_series *series = &plan->series[i];

		if (series->measured_terms > 0)
			series->coverage /= series->measured_terms;
	}
}
