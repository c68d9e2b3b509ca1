/* hello, status and describe: what the daemon says about itself. */
#include "base/clock.h"
#include "config.h"
#include "server/rpc.h"
#include "server/state.h"

#include <string.h>
#include <sys/param.h>

#define PROTOCOL_VERSION 1

int method_hello(struct call *call)
{
	static const char *const views[] = {
		[TASKS_NONE] = "none", [TASKS_OWN] = "own", [TASKS_ALL] = "all"
	};
	const struct server *server = call->server;
	struct json_out *out = call->out;
	enum tier tier = call->caller.tier;

	json_integer(out, "protocol", PROTOCOL_VERSION);
	json_string(out, "version", HWMOND_VERSION);
	json_string(out, "host", server->host);
	json_string(out, "boot_id", server->boot_id);
	json_string(out, "tier", tier_names[tier]);
	json_integer(out, "uid", call->caller.uid);
	json_string(out, "monitor_group", server->settings.monitor_group);
	json_seconds(out, "started", server->started_ms);
	json_seconds(out, "period", server->settings.period_ms);
	json_seconds(out, "step", level_step_ms(policy_lens(&server->policy, tier, VISIBILITY_NORMAL).floor));
	json_seconds(out, "sensitive_step",
	             level_step_ms(policy_lens(&server->policy, tier, VISIBILITY_SENSITIVE).floor));
	json_string(out, "tasks", views[call->caller.tasks]);
	return 0;
}

static void write_state(struct json_out *out, const struct source_status *status)
{
	json_string(out, "state", state_name(status->state));
	json_string(out, "detail", status->detail);
	json_string(out, "remedy", *status->remedy ? status->remedy : NULL);
}

static void write_losses(const struct call *call, int source)
{
	const struct family *first = call->server->families[source];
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
	const struct store *store = call->server->store;
	struct lens lens = policy_lens(&call->server->policy, call->caller.tier, VISIBILITY_SENSITIVE);
	struct window window = sample_window(store, lens.floor, 1000);
	double cost = NAN;

	FOREACH_SERIES(series, store)
		if (series->family->metric->account == ACCOUNT_COST && series_is_live(series)) {
			double part = store_read(store, series, &window, &lens).value;

			cost = isnan(part) ? cost : fmax(cost, 0) + part;
		}
	return lens.rounded ? round_to_three_digits(cost) : cost;
}

static void describe_history(const struct server *server, struct source_status *ret)
{
	int error = server->history.error ?: server->saver.error;
	const char *path = server->history.path, *remedy = "";

	*ret = (struct source_status){ .state = !*path  ? STATE_DISABLED
		                                : error ? STATE_FAILED
		                                        : STATE_RUNNING };
	if (!*path) {
		snprintf(ret->detail, sizeof(ret->detail), "history is kept in memory only");
		remedy = "set history.directory, then restart hwmond";
	} else if (error) {
		snprintf(ret->detail, sizeof(ret->detail), "history cannot be saved in %.300s: %s", path,
		         error == EWOULDBLOCK ? "another hwmond uses it" : strerror(error));
		remedy = error == ENOSPC || error == EDQUOT ? "free some space there"
		                                            : "check history.directory, then restart hwmond";
	} else if (server->files_set_aside > 0) {
		snprintf(ret->detail, sizeof(ret->detail),
		         "history is kept in %.300s; %u damaged or newer files were set aside", path,
		         server->files_set_aside);
		remedy = "remove the files named *.damaged-* and *.newer-* once they are not needed";
	} else {
		snprintf(ret->detail, sizeof(ret->detail), "history is kept in %.300s", path);
	}
	if (server->store->behind_ms > 2000)
		snprintf(ret->detail + strlen(ret->detail), sizeof(ret->detail) - strlen(ret->detail),
		         "; the clock was set back, so recording waits for it to catch up");
	snprintf(ret->remedy, sizeof(ret->remedy), "%s", remedy);
}

/* These change with what other users do, at any moment, so the public tier does not get them. */
static void write_tally(struct json_out *out, const struct server *server)
{
	json_seconds(out, "period", server->ticker.schedule.period_ms);
	json_integer(out, "missed_ticks", (double)server->tally.missed_ticks);
	json_integer(out, "dropped_samples", (double)server->tally.dropped_samples);
	json_integer(out, "refused_connections", (double)server->tally.refused_connections);
	json_integer(out, "refused_series", (double)server->tally.refused_series);
	json_integer(out, "worker_restarts", (double)server->tally.worker_restarts);
	json_integer(out, "connections", (double)server->clients.connection_count);
	json_integer(out, "ring_bytes", (double)ring_bytes(&server->store->ring));
}

int method_status(struct call *call)
{
	bool public = call->caller.tier == TIER_PUBLIC;
	struct server *server = call->server;
	struct json_out *out = call->out;
	struct source_status status;

	if (!server->ticker.ready)
		return CALL_WAIT;
	json_open(out, "sources", '{');
	for (int source = 0; registry_source(source) != &source_daemon; source++) {
		if (!public)
			source_describe(server, source, clock_monotonic_ms(), &status);
		json_open(out, registry_source(source)->name, '{');
		write_state(out, public ? &server->public_status[source] : &status);
		write_losses(call, source);
		json_close(out, '}');
	}
	json_close(out, '}');

	json_open(out, "daemon", '{');
	json_number(out, "cpu_seconds_per_second", whole_cost(call));
	json_integer(out, "series", (double)server->store->series_count);
	describe_history(server, &status);
	json_open(out, "history", '{');
	write_state(out, &status);
	json_close(out, '}');
	if (!public)
		write_tally(out, server);
	json_close(out, '}');
	return 0;
}

static void describe_family(struct json_out *out, const struct family *family)
{
	const struct metric *metric = family->metric;
	size_t live = 0;

	for (size_t i = 0; i < family->count; i++)
		live += series_is_live(family->series[i]);
	json_open(out, metric->name, '{');
	json_string(out, "unit", metric->unit);
	json_string(out, "help", metric->help);
	json_open(out, "labels", '[');
	for (const char *const *label = metric->labels; *label; label++)
		json_string(out, NULL, *label);
	json_close(out, ']');
	json_string(out, "scope", metric->scope);
	json_string(out, "source", family->source->name);
	json_string(out, "kind", metric_kind_name(metric->kind));
	json_boolean(out, "sensitive", metric->visibility != VISIBILITY_NORMAL);
	json_integer(out, "series", (double)live);
	if (metric->estimate)
		json_string(out, "estimate", metric->estimate);
	json_close(out, '}');
}

int method_describe(struct call *call)
{
	const struct store *store = call->server->store;
	struct selection selection = param_selection(call);

	if (!call->server->ticker.ready)
		return CALL_WAIT;
	json_open(call->out, "metrics", '{');
	for (size_t i = 0; i < store->family_count; i++)
		if (selection_has(&selection, i))
			describe_family(call->out, &store->families[i]);
	json_close(call->out, '}');
	return 0;
}
