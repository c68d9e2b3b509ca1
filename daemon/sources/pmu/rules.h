/* Applies a table's rules to the PMUs of a machine. */
#pragma once

#include "sources/pmu/event_table.h"
#include "sources/pmu/plan.h"

#define RULE_REPEATS_MAX 64

/*
 * Adds the counters and series of one rule. A series whose events are not defined for this model, or are
 * unknown to the PMU, is left out with the events that only it needs. Returns the number of terms added, or
 * -EINVAL for a faulty rule, -E2BIG or -ENOMEM.
 */
int rule_apply(const struct event_table *table, int rule, const struct machine *machine, struct plan *plan);

/* The value of a [define] row that holds a number. -ENOENT if this model has none. */
int rule_constant(const struct event_table *table, const char *name, double *ret);
