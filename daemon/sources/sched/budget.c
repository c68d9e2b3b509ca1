#include "sources/sched/budget.h"

#include "base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

#define BUFFER_BYTES_MIN (16 << 10)

/* What reading and folding one event costs this process. It counts against the event's CPU too. */
#define READER_COST_NS 35

/* A burst may spend the budget of this much time at once. More would slow short jobs beyond the budget. */
#define BURST_NS (100 * NS_PER_MS)

/*
 * Rests last this much longer than the arithmetic asks, to pay for what is not counted: switching the
 * tracepoints, which interrupts every CPU, and the kernel's probe for task names, which stays on.
 */
#define REST_MARGIN 2

/* The debt of a reader that was starved or stopped is not worth a longer blindness. */
#define REST_MAX_NS (30 * NS_PER_S)

struct bucket {
	uint64_t charged; /* the total at the last charge: events for a CPU, nanoseconds for the reader */
	int64_t owed_ns;
};

struct budget {
	const struct sched_settings *settings;
	int64_t charged_ns;
	bool clear;
	struct bucket reader;
	size_t cpu_count, online_count;
	struct bucket cpus[];
};

struct trace_buffer_size budget_buffer_size(const struct sched_settings *settings, size_t cpu_count,
                                            size_t page_size)
{
	/* A budget is checked when the reader wakes, so that must be soon. Without one, rarely is cheaper. */
	bool budgeted = settings->overhead_budget > 0;
	struct trace_buffer_size size = budgeted ? (struct trace_buffer_size){ 1 << 20, 256 << 10 }
	                                         : (struct trace_buffer_size){ 8 << 20, 1 << 20 };
	size_t share = (budgeted ? BUFFERS_BYTES_MAX : BUFFERS_UNBUDGETED_BYTES_MAX) / cpu_count;

	/* The kernel adds a header to each page, rounds up to whole pages, and adds one for the reader. */
	share -= MIN(share, share / 128 + 2 * page_size);
	share -= share % 1024; /* it takes KiB */
	size.bytes = settings->buffer_bytes > 0 ? (size_t)settings->buffer_bytes : MIN(size.bytes, share);
	size.bytes = MAX(size.bytes, BUFFER_BYTES_MIN);
	return size;
}

struct budget *budget_new(const struct sched_settings *settings, size_t cpu_count, size_t online_count,
                          int64_t now_ns)
{
	struct budget *budget = calloc(1, sizeof(*budget) + cpu_count * sizeof(struct bucket));

	if (budget) {
		budget->settings = settings;
		budget->charged_ns = now_ns;
		budget->cpu_count = cpu_count;
		budget->online_count = online_count;
	}
	return budget;
}

/* Returns the time in which the bucket would drain. A share of 0 is no limit. */
static double fill(struct bucket *bucket, double share, int64_t elapsed_ns, uint64_t total, int64_t each_ns)
{
	int64_t cost_ns = (int64_t)(total - bucket->charged) * each_ns;

	bucket->charged = total;
	if (share == 0)
		return 0;
	bucket->owed_ns = MAX(bucket->owed_ns + cost_ns - (int64_t)(share * (double)elapsed_ns), 0);
	return (double)bucket->owed_ns / share;
}

static int64_t event_cost_ns(const struct budget *budget)
{
	return budget->settings->event_cost_ns + READER_COST_NS;
}

struct rest budget_charge(struct budget *budget, int64_t now_ns, const struct cpu_counts *counts,
                          int64_t reader_ns)
{
	const struct sched_settings *settings = budget->settings;
	int64_t elapsed_ns = now_ns - budget->charged_ns;
	double longest_ns = 0;
	struct rest rest = { 0 };

	if (settings->overhead_budget == 0)
		return rest;
	for (size_t cpu = 0; cpu < budget->cpu_count; cpu++) {
		uint64_t events = switches_sum(counts[cpu].switches) + counts[cpu].wakeups + counts[cpu].lost;

		longest_ns = fmax(longest_ns, fill(&budget->cpus[cpu], settings->overhead_budget, elapsed_ns,
		                                   events, event_cost_ns(budget)));
	}
	/* While every CPU keeps within its budget, only the reader needs relief. */
	rest.disables = longest_ns > 0 && budget->online_count > 0;
	longest_ns =
		fmax(longest_ns, fill(&budget->reader, settings->reader_budget, elapsed_ns, reader_ns, 1));
	budget->charged_ns = now_ns;
	budget->clear = longest_ns == 0;
	if (longest_ns <= BURST_NS)
		return (struct rest){ 0 };
	rest.least_ns = rest.disables ? (int64_t)budget->online_count * REST_NS_FOR_EACH_CPU : 0;
	rest.length_ns = MAX((int64_t)fmin(longest_ns * REST_MARGIN, REST_MAX_NS), rest.least_ns);
	return rest;
}

bool budget_is_clear(const struct budget *budget)
{
	return budget->clear;
}

void budget_forgive_cpus(struct budget *budget)
{
	for (size_t cpu = 0; cpu < budget->cpu_count; cpu++)
		budget->cpus[cpu].owed_ns = 0;
}

bool budget_covers(const struct budget *budget, uint64_t switches, int64_t elapsed_ns)
{
	return 2 * (double)switches * (double)event_cost_ns(budget) <
	       budget->settings->overhead_budget * (double)elapsed_ns;
}
