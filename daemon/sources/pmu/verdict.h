/* Says in `status` what a counter source measures, what it does not, and why. */
#pragma once

#include "sources/pmu/counters.h"

/* The terms that a rule added to the plan. */
struct rule_outcome {
	size_t first_term, term_count;
};

/* Sets the verdict of counters that have been opened and evaluated once. `outcomes` follow the rules. */
void verdict_judge(struct counters *counters, const struct counters_request *request,
                   const struct rule_outcome *outcomes, const struct named_events *named);
