#include "server/methods/reader.h"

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
	struct store_reader reader = store_reader_of(call->service, call->caller.tier, 0);
	AUTO_SELECTION struct metric_selection selection = { 0 };
	int r = selection_parse(call->request, &reader.query, &selection);

	if (r < 0)
		return r;
	if (!call->service->ingest->ready)
		return CALL_WAIT;
	if (param_string_at(call->request, "metrics", 0) && policy_grants(&call->caller, RIGHT_CONTROL))
		note_polling(call, store_reader_sources(&reader, &selection));
	store_reader_write_snapshot(&reader, &call->service->cache, call->out, &selection,
	                            param_bool(call->request, "totals"));
	return selection_check(&selection, call->request);
}

const struct method method_snapshot = { "snapshot", RIGHT_READ, run_snapshot, snapshot_params };
