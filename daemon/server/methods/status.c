#include "server/methods/history_status.h"

#include <string.h>
#include <sys/param.h>

static void write_state(struct json_out *out, const struct source_status *status)
{
	json_string(out, "state", state_name(status->state));
	json_string(out, "detail", status->detail);
	json_string(out, "remedy", *status->remedy ? status->remedy : NULL);
	left_out_write(out, status->left_out, status->left_out_count);
}

static void write_losses(const struct call *call, int source)
{
	const struct family *first = call->service->ingest->intake.families[source];
	bool any = false;

	for (const struct family *family = first; family < first + registry_source(source)->metric_count;
	     family++) {
		double total = 0;

		if (family->metric->account != ACCOUNT_LOSS || !policy_serves(family->metric) ||
		    family->count == 0)
			continue;
		for (size_t i = 0; i < family->count; i++)
			total += family->series[i]->totals[call->caller.tier];
		if (!any)
			json_open(call->out, "lost", '{');
		any = true;
		json_integer(call->out, family->metric->name, total);
	}
	if (any)
		json_close(call->out, '}');
}

static double whole_cost(const struct call *call)
{
	const struct store *store = call->service->store;
	struct lens lens = policy_lens(call->service->policy, call->caller.tier, VISIBILITY_SENSITIVE);
	struct window window = sample_window(store, lens.floor, 1000);
	double cost = NAN;

	FOREACH_SERIES(series, store)
		if (series->family->metric->account == ACCOUNT_COST && series_is_live(series)) {
			double part = store_read(store, series, &window, &lens).value;

			cost = isnan(part) ? cost : fmax(cost, 0) + part;
		}
	return lens.rounded ? round_to_three_digits(cost) : cost;
}

/* These change with what other users do, at any moment, so the public tier does not get them. */
static void write_tally(struct json_out *out, const struct service *service)
{
	json_seconds(out, "period", service->ingest->ticker.schedule.period_ms);
	json_integer(out, "missed_ticks", (double)service->ingest->missed_ticks);
	json_integer(out, "dropped_samples", (double)service->dropped_samples);
	json_integer(out, "refused_connections", (double)transport_refused_count(service->transport));
	json_integer(out, "refused_series", (double)service->ingest->intake.refused_series);
	json_integer(out, "worker_restarts", (double)service->ingest->worker_restarts);
	json_integer(out, "connections", (double)transport_connection_count(service->transport));
	json_integer(out, "ring_bytes", (double)ring_bytes(&service->store->ring));
}

static int run_status(struct call *call)
{
	bool public = call->caller.tier == TIER_PUBLIC;
	struct service *service = call->service;
	struct json_out *out = call->out;
	struct source_status status;

	if (!service->ingest->ready)
		return CALL_WAIT;
	json_open(out, "sources", '{');
	for (int source = 0; source != SOURCE_DAEMON; source++) {
		if (!public)
			source_describe(ingest_view(service->ingest), source, &status);
		json_open(out, registry_source(source)->name, '{');
		write_state(out, public ? &service->ingest->public_status[source] : &status);
		write_losses(call, source);
		json_close(out, '}');
	}
	json_close(out, '}');

	json_open(out, "daemon", '{');
	json_number(out, "cpu_seconds_per_second", whole_cost(call));
	json_integer(out, "series", (double)service->store->series_count);
	history_status_describe(service, &status);
	json_open(out, "history", '{');
	write_state(out, &status);
	history_status_write_reach(out, service, call->caller.tier);
	json_close(out, '}');
	if (!public)
		write_tally(out, service);
	json_close(out, '}');
	return 0;
}

const struct method method_status = { "status", RIGHT_READ, run_status };
