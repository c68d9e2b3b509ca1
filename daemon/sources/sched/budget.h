/*
 * sched.overhead_budget as a leaky bucket for each CPU. What tracing costs fills the bucket, and it drains at
 * the budget's rate. When one overflows, tracing rests until that one is empty.
 */
#pragma once

#include <stdint.h>

/* Returns what a CPU owes after more time and more cost: at least 0. */
int64_t budget_charge(double budget, int64_t owed_ns, int64_t elapsed_ns, int64_t cost_ns);

/* How long tracing must rest for that debt: 0 if it may go on. */
int64_t budget_rest_ns(double budget, int64_t owed_ns);
