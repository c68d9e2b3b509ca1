#include "sources/system/cpu_shares.h"

#include "base/counter.h"

#include <hwmond/cleanup.h>
#include <math.h>

/* Times are rounded to clock ticks in several parts, so a column can step back by this much. */
#define JITTER_TICKS 2

/* A tickless or paused CPU books its time late, but a column that gains a hundred seconds more is garbage. */
#define LATE_TICKS 10000

/* Steal is the hypervisor's word, and leaps when a guest is moved. It gets a second's grace. */
#define STEAL_LATE_TICKS 100

static const enum cpu_time busy_times[] = { CPU_TIME_USER, CPU_TIME_NICE, CPU_TIME_SYSTEM, CPU_TIME_IRQ,
	                                    CPU_TIME_SOFTIRQ };

/* NAN for a column that has run backwards or leapt. */
static double growth(uint64_t before, uint64_t now, double most)
{
	uint64_t step;

	if (counter_step(before, now, COUNTER_NEVER_WRAPS, (uint64_t)most, &step))
		return (double)step;
	return now < before && before - now <= JITTER_TICKS ? 0 : NAN;
}

static double sum_of_known(const double ticks[static CPU_TIME_COUNT])
{
	double sum = 0;

	for (size_t i = 0; i < CPU_TIME_COUNT; i++)
		sum += isnan(ticks[i]) ? 0 : ticks[i];
	return sum;
}

/*
 * The kernel moves time between idle and iowait after the fact, and then only their sum is a counter. When
 * one has fallen, the clock tells whether the other gained that time.
 */
static void settle_rest(const uint64_t *before, const uint64_t *now, double elapsed_ticks, double *ticks)
{
	enum cpu_time fallen = now[CPU_TIME_IDLE] < before[CPU_TIME_IDLE] ? CPU_TIME_IDLE : CPU_TIME_IOWAIT;
	enum cpu_time other = fallen == CPU_TIME_IDLE ? CPU_TIME_IOWAIT : CPU_TIME_IDLE;
	double rest =
		growth(before[fallen] + before[other], now[fallen] + now[other], elapsed_ticks + LATE_TICKS);
	double excess = sum_of_known(ticks) - elapsed_ticks;

	if (now[fallen] >= before[fallen] || isnan(rest))
		return;
	if (isnan(ticks[other]) || fabs(excess - ticks[other] + rest) <= fabs(excess)) {
		ticks[other] = rest;
		ticks[fallen] = 0;
	}
}

static struct share share_of(double ticks, double total)
{
	if (isnan(ticks))
		return (struct share){ STATE_RESET };
	return total > 0 ? (struct share){ STATE_RUNNING, ticks / total } : (struct share){ STATE_IDLE };
}

struct cpu_shares cpu_shares_missing(enum state reason)
{
	struct cpu_shares shares = { .busy.state = reason };

	for (size_t i = 0; i < CPU_TIME_COUNT; i++)
		shares.modes[i].state = reason;
	return shares;
}

struct cpu_shares cpu_shares_measure(const struct cpu_times *before, const struct cpu_times *now,
                                     double elapsed_ticks)
{
	double ticks[CPU_TIME_COUNT] = { 0 }, busy = 0, total;
	struct cpu_shares shares;

	for (size_t i = 0; i < CPU_TIME_STEAL; i++)
		ticks[i] = growth(before->ticks[i], now->ticks[i], elapsed_ticks + LATE_TICKS);
	ticks[CPU_TIME_STEAL] = growth(before->ticks[CPU_TIME_STEAL], now->ticks[CPU_TIME_STEAL],
	                               elapsed_ticks + sum_of_known(ticks) + STEAL_LATE_TICKS);
	settle_rest(before->ticks, now->ticks, elapsed_ticks, ticks);
	for (size_t i = 0; i < ARRAY_SIZE(busy_times); i++)
		busy += ticks[busy_times[i]];
	if (isnan(busy) && isnan(ticks[CPU_TIME_IDLE]))
		return cpu_shares_missing(STATE_RESET);

	/* Without one of the large columns, the others do not add up to the whole time. */
	total = sum_of_known(ticks);
	if (isnan(busy) || isnan(ticks[CPU_TIME_IDLE]))
		total = fmax(total, elapsed_ticks);
	ticks[CPU_TIME_USER] += ticks[CPU_TIME_NICE];
	shares.busy = share_of(busy, total);
	for (size_t i = 0; i < CPU_TIME_COUNT; i++)
		shares.modes[i] =
			i < now->count ? share_of(ticks[i], total) : (struct share){ STATE_UNSUPPORTED };
	return shares;
}
