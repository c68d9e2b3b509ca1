#include "server/join/placement.h"

#include "base/array.h"

#include <math.h>
#include <string.h>

#define ROUNDS 12
#define STAYS_MAX 262144
#define BUSY_RESOLUTION_SECONDS 0.01 /* /proc/stat counts in these, so a CPU at 0 may have run something */

void placement_free(struct placement *placement)
{
	free(placement->stays);
	free(placement->claimed);
	*placement = (struct placement){ 0 };
}

void placement_claim(struct placement *placement, uint32_t party, double seconds, const struct cpuset *cpus)
{
	unsigned count = cpuset_count(cpus);

	if (!(seconds > 0) || count == 0 || placement->count + count > STAYS_MAX ||
	    ARRAY_RESERVE(placement->stays, placement->capacity, placement->count + count) < 0 ||
	    ARRAY_RESERVE(placement->claimed, placement->claim_capacity, placement->claim_count + 1) < 0)
		return;
	FOREACH_CPU(cpu, cpus)
		placement->stays[placement->count++] =
			(struct stay){ party, cpu, placement->claim_count, seconds / count };
	placement->claimed[placement->claim_count++] = seconds;
}

static void sum_by_cpu(const struct placement *placement, size_t cpu_count, double *ret_seconds)
{
	memset(ret_seconds, 0, cpu_count * sizeof(*ret_seconds));
	for (size_t i = 0; i < placement->count; i++)
		ret_seconds[placement->stays[i].cpu] += placement->stays[i].seconds;
}

/* One round of iterative proportional fitting: scale to each CPU's busy time, then back to each claim. */
static void fit(struct placement *placement, const double *busy_seconds, const double *placed_seconds)
{
	for (struct stay *first = placement->stays, *end = first + placement->count, *stay; first < end;
	     first = stay) {
		double sum = 0;

		for (stay = first; stay < end && stay->claim == first->claim; stay++) {
			if (!isnan(busy_seconds[stay->cpu]))
				stay->seconds *= fmax(busy_seconds[stay->cpu], BUSY_RESOLUTION_SECONDS) /
				                 placed_seconds[stay->cpu];
			sum += stay->seconds;
		}
		for (struct stay *each = first; each < stay; each++)
			each->seconds *= placement->claimed[each->claim] / sum;
	}
}

static int compare_stays(const void *first, const void *second)
{
	const struct stay *a = first, *b = second;

	return (a->party > b->party) - (a->party < b->party) ?: (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

void placement_add(struct placement *placement, struct stay stay)
{
	if (placement->count < STAYS_MAX &&
	    ARRAY_RESERVE(placement->stays, placement->capacity, placement->count + 1) == 0)
		placement->stays[placement->count++] = stay;
}

void placement_merge(struct placement *placement)
{
	size_t kept = 0;

	if (placement->count > 1)
		qsort(placement->stays, placement->count, sizeof(*placement->stays), compare_stays);
	for (size_t i = 0; i < placement->count; i++)
		if (kept > 0 && compare_stays(&placement->stays[kept - 1], &placement->stays[i]) == 0)
			placement->stays[kept - 1].seconds += placement->stays[i].seconds;
		else
			placement->stays[kept++] = placement->stays[i];
	placement->count = kept;
}

void placement_settle(struct placement *placement, const double *busy_seconds, size_t cpu_count,
                      double *ret_seconds)
{
	bool spread = placement->claim_count > 0 && placement->count > placement->claim_count;

	sum_by_cpu(placement, cpu_count, ret_seconds);
	for (int round = 0; spread && round < ROUNDS; round++) {
		fit(placement, busy_seconds, ret_seconds);
		sum_by_cpu(placement, cpu_count, ret_seconds);
	}
	placement_merge(placement);
}
