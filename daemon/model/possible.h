/* Which values can be true. Whatever lies outside is a placeholder or garbage, and is served as null. */
#pragma once

#include "model/metric.h"

/* The metric's own range if it declares one, else that of its unit. */
struct range possible_range(const struct metric *metric);

/*
 * Whether the value can be true. Two clocks or counters that are read a moment apart can put a share a little
 * past its end: such a value is moved to the end.
 */
bool possible_value(struct range range, double *value);
