/* snapshot and subscriptions: the newest data, once or at every interval. */
#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/rpc.h"
#include "server/state.h"

#include <sys/param.h>

#define INTERVAL_MAX_S 3600
#define POLL_LEASE_MS 5000

/* A monitor that keeps naming a source's metrics is watching it, as a subscriber is. */
static void note_polling(struct call *call, uint32_t sources)
{
	int64_t *until_ms = call->server->desire.polled_until_ms, now_ms = clock_monotonic_ms();
	bool news = false;

	for (int source = 0; source < SOURCES_MAX; source++)
		if (sources >> source & 1) {
			news |= until_ms[source] <= now_ms;
			until_ms[source] = now_ms + POLL_LEASE_MS;
		}
	if (news)
		desire_update(call->server);
}

int method_snapshot(struct call *call)
{
	struct selection selection = param_selection(call);

	if (!call->server->ticker.ready)
		return CALL_WAIT;
	if (param_string_at(call, "metrics", 0) && policy_grants(&call->caller, RIGHT_CONTROL))
		note_polling(call, selection.sources);
	sample_write(call->server, call->out, call->caller.tier, &selection, 0, param_bool(call, "totals"));
	return 0;
}

static enum level floor_of(const struct server *server, enum tier tier)
{
	return policy_lens(&server->policy, tier, VISIBILITY_NORMAL).floor;
}

/* A long interval is made of at most 60 buckets. */
static int64_t grant_interval_ms(double seconds, enum level floor)
{
	int64_t wanted_ms = llround(seconds * 1000);
	enum level grain = wanted_ms > 600000  ? LEVEL_MINUTES
	                   : wanted_ms > 60000 ? LEVEL_TENS
	                                       : LEVEL_SECONDS;

	if (wanted_ms < 1000 && floor == LEVEL_FINE)
		return schedule_clamp(wanted_ms);
	return time_ceil(MAX(wanted_ms, 1), level_step_ms(MAX(grain, floor)));
}

int method_subscribe(struct call *call)
{
	struct connection *connection = call->connection;
	struct server *server = call->server;
	enum level floor = floor_of(server, call->caller.tier);
	double seconds = param_number(call, "interval", 1);
	struct subscription *subscription;
	char fields[48];

	if (!(seconds > 0 && seconds <= INTERVAL_MAX_S))
		return call_fail(call, ERROR_PARAMS, "\"interval\" is above 0 and at most %d seconds",
		                 INTERVAL_MAX_S);
	if (connection->subscription_count >= CONNECTION_SUBSCRIPTIONS_MAX ||
	    connection->user->subscription_count >= USER_SUBSCRIPTIONS_MAX ||
	    ARRAY_RESERVE(connection->subscriptions, connection->subscription_capacity,
	                  connection->subscription_count + 1) < 0)
		return call_fail(
			call, ERROR_LIMIT,
			"a connection can have %d subscriptions and a user %d; put several patterns in one",
			CONNECTION_SUBSCRIPTIONS_MAX, USER_SUBSCRIPTIONS_MAX);

	subscription = &connection->subscriptions[connection->subscription_count++];
	*subscription =
		(struct subscription){ ++connection->last_subscription_id, param_selection(call),
		                       grant_interval_ms(seconds, floor), param_bool(call, "totals") };
	subscription->window_end_ms = sample_window(server->store, floor, subscription->interval_ms).end_ms;
	connection->user->subscription_count++;
	connection_become_lessee(connection);
	if (policy_grants(&call->caller, RIGHT_CONTROL))
		desire_update(server);
	if (subscription->interval_ms < server->settings.period_ms) {
		snprintf(fields, sizeof(fields), "HWMOND_CALLER_UID=%u\n", call->caller.uid);
		log_fields(LOG_INFO, fields, "uid %u sped sampling up to %d ms", call->caller.uid,
		           (int)subscription->interval_ms);
	}
	json_integer(call->out, "subscription", (double)subscription->id);
	json_seconds(call->out, "interval", subscription->interval_ms);
	return 0;
}

int method_unsubscribe(struct call *call)
{
	struct connection *connection = call->connection;
	double id = param_number(call, "subscription", 0);

	for (size_t i = 0; i < connection->subscription_count; i++)
		if ((double)connection->subscriptions[i].id == id) {
			connection->subscriptions[i] =
				connection->subscriptions[--connection->subscription_count];
			connection->user->subscription_count--;
			desire_update(call->server);
			json_integer(call->out, "subscription", id);
			return 0;
		}
	return call_fail(call, ERROR_PARAMS,
	                 "\"subscription\" is a number that subscribe returned on this connection");
}

bool subscriptions_mark_due(struct connection *connection)
{
	struct server *server = connection->server;
	struct caller caller = policy_caller(&server->policy, &connection->identity);
	enum level floor = floor_of(server, caller.tier);

	for (size_t i = 0; i < connection->subscription_count; i++) {
		struct subscription *subscription = &connection->subscriptions[i];
		int64_t end_ms = sample_window(server->store, floor, subscription->interval_ms).end_ms;

		if (end_ms != subscription->window_end_ms && server->ticker.ready) {
			subscription->dropped += subscription->due;
			server->tally.dropped_samples += subscription->due;
			subscription->due = true;
		}
		subscription->window_end_ms = end_ms;
	}
	return subscriptions_any_due(connection);
}

bool subscriptions_any_due(const struct connection *connection)
{
	/* A sample must not overtake the batch's reply that announces its subscription. */
	for (size_t i = 0; connection->batch_reply.size == 0 && i < connection->subscription_count; i++)
		if (connection->subscriptions[i].due)
			return true;
	return false;
}

/* The one that has missed the most, so that a slow reader's subscriptions share what it reads. */
static struct subscription *next_due(struct connection *connection)
{
	struct subscription *chosen = NULL;

	for (size_t i = 0; i < connection->subscription_count; i++)
		if (connection->subscriptions[i].due &&
		    (!chosen || connection->subscriptions[i].dropped > chosen->dropped))
			chosen = &connection->subscriptions[i];
	return chosen;
}

void subscriptions_notify(struct connection *connection)
{
	struct subscription *subscription = next_due(connection);
	struct server *server = connection->server;
	struct caller caller = policy_caller(&server->policy, &connection->identity);
	struct json_out *out = &server->clients.scratch;

	/* New settings can shut out a client that subscribed under the old ones. */
	if (!subscription || !policy_grants(&caller, RIGHT_READ)) {
		connection->doomed = true;
		return;
	}
	json_out_truncate(out, 0);
	json_open(out, NULL, '{');
	json_string(out, "jsonrpc", "2.0");
	json_string(out, "method", "sample");
	json_open(out, "params", '{');
	json_integer(out, "subscription", (double)subscription->id);
	if (subscription->dropped > 0)
		json_integer(out, "dropped", (double)subscription->dropped);
	sample_write(server, out, caller.tier, &subscription->selection, subscription->interval_ms,
	             subscription->totals);
	json_append(out, "}}\n", 3);

	subscription->due = false;
	if (!out->overflow && connection_send(connection, out->data, out->size)) {
		subscription->dropped = 0;
	} else {
		subscription->dropped++;
		server->tally.dropped_samples++;
	}
}
