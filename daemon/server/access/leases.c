#include "server/access/leases.h"

void leases_hold(struct leases *leases, struct lease *lease)
{
	if (!lease->in_force)
		LIST_INSERT_HEAD(leases, lease, entry);
	lease->in_force = true;
}

void leases_drop(struct lease *lease)
{
	if (lease->in_force)
		LIST_REMOVE(lease, entry);
	lease->in_force = false;
}

static uint32_t unexpired(const int64_t until_ms[static SOURCES_MAX], int64_t now_ms)
{
	uint32_t sources = 0;

	for (int source = 0; source < SOURCES_MAX; source++)
		sources |= (uint32_t)(until_ms[source] > now_ms) << source;
	return sources;
}

uint32_t lease_renew(int64_t until_ms[static SOURCES_MAX], uint32_t sources, int64_t end_ms, int64_t now_ms)
{
	uint32_t held = unexpired(until_ms, now_ms) & sources;

	for (int source = 0; source < SOURCES_MAX; source++)
		if (sources >> source & 1)
			until_ms[source] = end_ms;
	return held;
}

struct wishes leases_merge(const struct leases *leases, uint32_t usual_period_ms, int64_t now_ms)
{
	struct wishes wishes = { usual_period_ms };
	const struct lease *lease;

	LIST_FOREACH(lease, leases, entry) {
		wishes.paused |= unexpired(lease->paused_until_ms, now_ms);
		wishes.watched |= unexpired(lease->watched_until_ms, now_ms);
		wishes.detailed |= unexpired(lease->detailed_until_ms, now_ms);
		if (lease->period_ms > 0 && lease->period_ms < wishes.period_ms)
			wishes.period_ms = lease->period_ms;
	}
	return wishes;
}
