#include "server/methods/lessee.h"

#include <sys/param.h>

struct lessee *lessee_of(const struct call *call)
{
	struct lessee *lessee = call->connection->lessee;

	if (lessee || !(lessee = calloc(1, sizeof(*lessee))))
		return lessee;
	lessee->connection = call->connection;
	call->connection->lessee = lessee;
	LIST_INSERT_HEAD(&call->service->lessees, lessee, entry);
	return lessee;
}

void lessee_free(struct lessee *lessee)
{
	if (!lessee)
		return;
	leases_drop(&lessee->lease);
	LIST_REMOVE(lessee, entry);
	for (size_t i = 0; i < lessee->connection->subscription_count; i++)
		selection_free(&lessee->subscriptions[i].selection);
	free(lessee->subscriptions);
	free(lessee);
}

void lessee_review(struct service *service, struct lessee *lessee)
{
	struct caller caller = policy_caller(service->policy, &lessee->connection->identity);
	int64_t finest_ms = level_step_ms(policy_lens(service->policy, caller.tier, VISIBILITY_NORMAL).floor);
	int64_t interval_ms = INT64_MAX;
	uint32_t watched = 0;

	for (size_t i = 0; i < lessee->connection->subscription_count; i++) {
		watched |= lessee->subscriptions[i].sources;
		interval_ms = MIN(interval_ms, lessee->subscriptions[i].interval_ms);
	}
	lease_renew(lessee->lease.watched_until_ms, ~watched, 0, 0);
	lease_renew(lessee->lease.watched_until_ms, watched, LEASE_FOREVER, 0);
	lessee->lease.period_ms = schedule_clamp(MAX(interval_ms, finest_ms));
	if (policy_grants(&caller, RIGHT_CONTROL))
		leases_hold(&service->leases, &lessee->lease);
	else
		leases_drop(&lessee->lease);
}
