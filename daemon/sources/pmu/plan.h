/*
 * What to count, and how counts become series. A plan makes no system call: rules.c and named.c fill it,
 * groups.c gives its counters their rates, and plan_evaluate() does the arithmetic.
 */
#pragma once

#include "base/map.h"
#include "model/metric.h"
#include "model/state.h"
#include "sources/pmu/formula.h"
#include "sources/pmu/machine.h"

#define PLAN_COUNTERS_MAX 262144

/* One event on one CPU. Neighbours with the same `group` are opened together. */
struct plan_counter {
	struct pmu_event event;
	int cpu;
	unsigned group;
	bool whole;         /* its group cannot be split */
	bool joins;         /* it needs no counter, so it can be read with the first group of its CPU */
	bool turns;         /* its group counts only in turns: see pacer.h */
	bool yields;        /* or does so where counters are scarce: see headroom.h */
	bool numerous;      /* its socket has many like it: one for each CPU, core or cache */
	bool never_still;   /* a count of zero is a placeholder */
	bool has_neighbour; /* its CPU is isolated, and another of the package could read it */
	bool by_neighbour;  /* and does */
	double limit;       /* a higher rate is a fault; 0 for none */

	/* `absent`: the kernel has no such event, and sums go on without it. `disabled`: its CPU is excluded.
	 */
	enum state state;
	double rate, coverage;
};

struct plan_series {
	const struct metric *metric;
	char *labels[METRIC_LABELS_MAX];
	bool estimate;
	const char *pmu;  /* of its first term */
	struct site site; /* likewise */
	int id;           /* the output's */

	/* The sum of its terms. `absent` if none is left. Without a ratio, the numerator is the value. */
	enum state state;
	double numerator, denominator, coverage;
	unsigned measured_terms;
};

/* What one box on one CPU adds to a series. */
struct plan_term {
	int series;
	const struct formula *numerator, *denominator;
	int counters[FORMULA_VARIABLES_MAX]; /* one for each variable that they read */
};

/* A zeroed plan is empty. */
struct plan {
	struct plan_counter *counters;
	struct plan_series *series;
	struct plan_term *terms;
	struct formula **formulas;
	size_t counter_count, series_count, term_count, formula_count;
	size_t counter_capacity, series_capacity, term_capacity, formula_capacity;
	unsigned group_count;
	struct map series_by_key;
};

void plan_clear(struct plan *plan);

/* These return a position, or a negative errno. A counter gets its CPU from the site. */
int plan_add_counter(struct plan *plan, const struct machine *machine, const struct site *site,
                     struct plan_counter counter);
int plan_add_term(struct plan *plan, const struct plan_term *term);

/* Finds or adds a series. The labels cpu, socket and type are taken from the site where they are NULL. */
int plan_add_series(struct plan *plan, const struct metric *metric, const char *const *labels,
                    const struct site *site, const char *pmu);

/* Compiles a formula that lives as long as the plan. */
int plan_add_formula(struct plan *plan, const char *text, formula_resolver *resolve, void *userdata,
                     const struct formula **ret);

/* Puts the series in the order in which people read them, socket by socket. Add none afterwards. */
int plan_sort(struct plan *plan);

/* Works out every series from the counters' states and rates. */
void plan_evaluate(struct plan *plan);

/* Adds evaluated series. One unknown part makes the sum unknown. */
struct plan_sum {
	enum state state;
	double value, coverage;
};

#define PLAN_SUM_EMPTY ((struct plan_sum){ STATE_ABSENT, 0, 1 })
void plan_sum_add(struct plan_sum *sum, const struct plan_series *series);

/* Returns NULL if its metric has no such label. */
const char *plan_label(const struct plan_series *series, const char *name);
