#include "server/methods/methods.h"

#include "common/nearest.h"
#include "common/tables/list.h"
#include "server/methods/events.h"
#include "server/methods/reader.h"
#include "server/methods/rows.h"
#include "server/methods/subscriptions.h"

#include <string.h>

extern const struct method method_hello, method_status, method_describe, method_topology, method_snapshot,
	method_history, method_subscribe, method_unsubscribe, method_pause, method_resume, method_events,
	method_oa_select;

const struct method *const methods[] = {
	&method_hello,
	&method_status,
	&method_describe,
	&method_topology,
	&method_snapshot,
	&method_history,
	&method_subscribe,
	&method_unsubscribe,
	&method_pause,
	&method_resume,
	&method_events,
	&method_oa_select,
	NULL,
};

static int fail_unknown_method(const struct service *service, struct request *request)
{
	struct nearest nearest = { .word = request->method };

	for (const struct method *const *method = methods; *method; method++)
		nearest_offer(&nearest, (*method)->name);
	for (const struct table *const *table = service->tables; *table; table++)
		nearest_offer(&nearest, (*table)->name);
	return request_fail_method(request, nearest.best);
}

/* Every request passes the policy here, before its parameters are even looked at. */
static int dispatch(void *user, struct connection *connection, struct request *request, int64_t waited_ms)
{
	struct service *service = user;
	struct call call = { service, connection,   policy_caller(service->policy, &connection->identity),
		             request, request->out, waited_ms };
	const struct method *const *method = methods;
	const struct table *table = table_served_as(service->tables, request->method);
	enum right needs;
	char why[256];
	int r;

	while (*method && strcmp((*method)->name, request->method) != 0)
		method++;
	if (!*method && !table)
		return fail_unknown_method(service, request);
	needs = table ? RIGHT_READ : (*method)->needs;
	if (!policy_grants(&call.caller, needs)) {
		policy_explain(service->policy, &connection->identity, needs, why, sizeof(why));
		return request_fail(request, ERROR_DENIED, "%s is denied: %s", request->method, why);
	}
	if (table)
		return rows_run(&call, table);
	r = params_check(request, (*method)->params);
	return r < 0 ? r : (*method)->run(&call);
}

static bool is_admin(void *user, const struct identity *identity)
{
	const struct service *service = user;

	return policy_caller(service->policy, identity).tier == TIER_ADMIN;
}

static void notify(void *user, struct connection *connection, struct json_out *scratch)
{
	subscriptions_notify(user, connection->lessee, scratch);
}

static void closing(void *user, struct connection *connection)
{
	struct lessee *lessee = connection->lessee;
	struct service *service = user;
	bool had_lease = lessee && lessee->lease.in_force;

	events_release(user, connection);
	lookups_cancel(&service->ingest->intake.lookups, &connection->identity);
	lessee_free(lessee);
	if (had_lease)
		service_steer(user);
}

struct handler methods_handler(struct service *service)
{
	return (struct handler){ service, is_admin, dispatch, notify, closing };
}

void methods_tick(struct service *service)
{
	struct lessee *lessee;

	store_reader_note_caps(service);
	LIST_FOREACH(lessee, &service->lessees, entry)
		subscriptions_mark_due(service, lessee);
	transport_wake(service->transport);
	service_steer(service);
}

void methods_apply_settings(struct service *service)
{
	struct lessee *lessee;

	sample_cache_clear(&service->cache);
	LIST_FOREACH(lessee, &service->lessees, entry)
		lessee_review(service, lessee);
	service_steer(service);
}
