#include "server/ingest/own_cost.h"

#include <string.h>
#include <sys/param.h>

void own_cost_start(struct own_cost *cost, const struct now *now)
{
	cost->accounted_cpu_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID);
	cost->accounted_at_ns = now->monotonic_ns;
}

static bool declare(struct own_cost *cost, struct intake *intake, struct series **series, const char *process)
{
	if (*series)
		return true;
	*series = store_series(intake->store, intake->families[SOURCE_DAEMON], process, strlen(process) + 1);
	if (!*series)
		return false;
	(*series)->users++;
	(*series)->gap_reason = &cost->gap_reason;
	return true;
}

static void add(struct series *series, int64_t cpu_ns, int64_t *accounted_ns, double seconds,
                uint32_t period_ms)
{
	series_add(series, (double)MAX(cpu_ns - *accounted_ns, 0) / NS_PER_S, seconds, 1, period_ms);
	*accounted_ns = cpu_ns;
}

void own_cost_account(struct own_cost *cost, struct intake *intake,
                      struct worker_link links[static ROLES_MAX], uint32_t period_ms, const struct now *now)
{
	double seconds =
		(double)MAX(now->monotonic_ns - cost->accounted_at_ns, period_ms * NS_PER_MS / 2) / NS_PER_S;

	cost->accounted_at_ns = now->monotonic_ns;
	if (declare(cost, intake, &cost->server_series, "server"))
		add(cost->server_series, clock_now_ns(CLOCK_PROCESS_CPUTIME_ID), &cost->accounted_cpu_ns,
		    seconds, period_ms);
	FOREACH_LINK(link, links)
		if (link->ever_attached && declare(cost, intake, &link->cpu_series, link->role->name))
			add(link->cpu_series, link->cpu_ns, &link->accounted_cpu_ns, seconds, period_ms);
}
