#include "sources/sched/budget.h"

#include "base/clock.h"

/* A burst may spend the budget of this much time at once. More would slow short jobs beyond the budget. */
#define BURST_NS (100 * NS_PER_MS)

/*
 * Rests last this much longer than the arithmetic asks, to pay for what is not counted: switching the
 * tracepoints, which interrupts every CPU, and the kernel's probe for task names, which stays on.
 */
#define REST_MARGIN 2

/* The debt of a reader that was starved or stopped is not worth a longer blindness. */
#define REST_MAX_NS (30 * NS_PER_S)

int64_t budget_charge(double budget, int64_t owed_ns, int64_t elapsed_ns, int64_t cost_ns)
{
	owed_ns += cost_ns - (int64_t)(budget * (double)elapsed_ns);
	return owed_ns > 0 ? owed_ns : 0;
}

int64_t budget_rest_ns(double budget, int64_t owed_ns)
{
	double repaid_ns = budget > 0 ? (double)owed_ns / budget : 0;

	if (repaid_ns <= BURST_NS)
		return 0;
	return repaid_ns * REST_MARGIN < REST_MAX_NS ? (int64_t)(repaid_ns * REST_MARGIN) : REST_MAX_NS;
}
