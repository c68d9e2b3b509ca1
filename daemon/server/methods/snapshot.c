#include "server/methods/service.h"

#define POLL_LEASE_MS 5000

/* A monitor that keeps naming a source's metrics is watching it, as a subscriber is. */
static void note_polling(struct call *call, uint32_t sources)
{
	int64_t now_ms = now_monotonic_ms(call->service->now);

	if (lease_renew(call->service->polling.watched_until_ms, sources, now_ms + POLL_LEASE_MS, now_ms) !=
	    sources)
		service_steer(call->service);
}

static int run_snapshot(struct call *call)
{
	struct selection selection = call_selection(call);

	if (!call->service->ingest->ready)
		return CALL_WAIT;
	if (param_string_at(call->request, "metrics", 0) && policy_grants(&call->caller, RIGHT_CONTROL))
		note_polling(call, selection.sources);
	sample_write(&call->service->cache, &call->service->ingest->intake, call->out, call->caller.tier,
	             &selection, 0, param_bool(call->request, "totals"));
	service_write_left_out(call->service, call->out, &selection);
	return 0;
}

const struct method method_snapshot = { "snapshot", RIGHT_READ, run_snapshot,
	                                PARAMS({ "metrics", PARAM_STRINGS }, { "totals", PARAM_BOOL }) };
