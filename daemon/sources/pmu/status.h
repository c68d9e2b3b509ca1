/* Says in `status` what a counter source measures, what it does not, and why. */
#pragma once

#include "sources/pmu/event_table.h"
#include "sources/pmu/groups.h"
#include "sources/pmu/named.h"

#define STATUS_DETAIL_MAX 480

/* A source's line in `status`, before it is sent. */
struct status_line {
	enum state state;
	const char *remedy;
	char detail[STATUS_DETAIL_MAX];
};

/* The terms that a rule added to the plan. */
struct rule_outcome {
	size_t first_term, term_count;
};

/* Of counters that have been opened and evaluated once. */
struct status_facts {
	const struct machine *machine;
	const struct event_table *table;
	const struct rule_outcome *outcomes; /* one for each rule */
	const struct plan *plan;
	const struct groups *groups;
	const struct named_events *named;
	const char *driver_remedy;
};

/* Appends to the detail; clauses are separated by semicolons. */
void status_add(struct status_line *line, const char *format, ...) PRINTF_LIKE(2, 3);
void status_add_exclusion(struct status_line *line, const struct source *source, const struct cpuset *cpus);

void status_explain(struct status_line *line, const struct status_facts *facts);
