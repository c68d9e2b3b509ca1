#include "server/methods/subscriptions.h"

#include "base/array.h"
#include "base/log.h"
#include "server/methods/reader.h"

#include <sys/param.h>

#define CONNECTION_SUBSCRIPTIONS_MAX 16
#define USER_SUBSCRIPTIONS_MAX 1024

/* The one that has missed the most, so that a slow reader's subscriptions share what it reads. */
static struct subscription *next_due(struct lessee *lessee)
{
	struct subscription *chosen = NULL;

	for (size_t i = 0; i < lessee->connection->subscription_count; i++)
		if (lessee->subscriptions[i].due &&
		    (!chosen || lessee->subscriptions[i].dropped > chosen->dropped))
			chosen = &lessee->subscriptions[i];
	return chosen;
}

static enum level floor_of(const struct service *service, enum tier tier)
{
	return policy_lens(service->policy, tier, VISIBILITY_NORMAL).floor;
}

/* A long interval is made of at most 60 buckets. */
static int64_t grant_interval_ms(int64_t wanted_ms, enum level floor)
{
	enum level grain = wanted_ms > 600000  ? LEVEL_MINUTES
	                   : wanted_ms > 60000 ? LEVEL_TENS
	                                       : LEVEL_SECONDS;

	if (wanted_ms < 1000 && floor == LEVEL_FINE)
		return schedule_clamp(wanted_ms);
	return time_ceil(MAX(wanted_ms, 1), level_step_ms(MAX(grain, floor)));
}

static int run_subscribe(struct call *call)
{
	struct connection *connection = call->connection;
	struct service *service = call->service;
	enum level floor = floor_of(service, call->caller.tier);
	struct store_reader reader = store_reader_of(service, call->caller.tier, 0);
	AUTO_SELECTION struct metric_selection selection = { 0 };
	struct subscription *subscription;
	struct lessee *lessee = lessee_of(call);
	int64_t wanted_ms;
	int r = subscribe_parse(call->request, &reader.query, &selection, &wanted_ms);

	if (r < 0)
		return r;
	if (!lessee || connection->subscription_count >= CONNECTION_SUBSCRIPTIONS_MAX ||
	    connection->user->subscription_count >= USER_SUBSCRIPTIONS_MAX ||
	    ARRAY_RESERVE(lessee->subscriptions, lessee->subscription_capacity,
	                  connection->subscription_count + 1) < 0)
		return request_fail(
			call->request, ERROR_LIMIT,
			"a connection can have %d subscriptions and a user %d; put several patterns in one",
			CONNECTION_SUBSCRIPTIONS_MAX, USER_SUBSCRIPTIONS_MAX);

	subscription = &lessee->subscriptions[connection->subscription_count++];
	*subscription = (struct subscription){ ++lessee->last_subscription_id, selection,
		                               store_reader_sources(&reader, &selection),
		                               grant_interval_ms(wanted_ms, floor),
		                               param_bool(call->request, "totals") };
	selection = (struct metric_selection){ 0 };
	subscription->window_end_ms = sample_window(service->store, floor, subscription->interval_ms).end_ms;
	connection->user->subscription_count++;
	lessee_review(service, lessee);
	if (lessee->lease.in_force)
		service_steer(service);
	if (subscription->interval_ms < service->settings->period_ms)
		call_log(call, LOG_INFO, "sped sampling up to %d ms", (int)subscription->interval_ms);
	json_integer(call->out, "subscription", (double)subscription->id);
	json_seconds(call->out, "interval", subscription->interval_ms);
	return 0;
}

static int run_unsubscribe(struct call *call)
{
	struct connection *connection = call->connection;
	struct lessee *lessee = connection->lessee;
	double id = param_number(call->request, "subscription", 0);

	for (size_t i = 0; i < connection->subscription_count; i++)
		if ((double)lessee->subscriptions[i].id == id) {
			selection_free(&lessee->subscriptions[i].selection);
			lessee->subscriptions[i] = lessee->subscriptions[--connection->subscription_count];
			connection->user->subscription_count--;
			connection->notification_due = next_due(lessee);
			lessee_review(call->service, lessee);
			service_steer(call->service);
			json_integer(call->out, "subscription", id);
			return 0;
		}
	return request_fail(call->request, ERROR_PARAMS,
	                    "\"subscription\" is a number that subscribe returned on this connection");
}

void subscriptions_mark_due(struct service *service, struct lessee *lessee)
{
	struct connection *connection = lessee->connection;
	struct caller caller = policy_caller(service->policy, &connection->identity);
	enum level floor = floor_of(service, caller.tier);

	for (size_t i = 0; i < connection->subscription_count; i++) {
		struct subscription *subscription = &lessee->subscriptions[i];
		int64_t end_ms = sample_window(service->store, floor, subscription->interval_ms).end_ms;

		if (end_ms != subscription->window_end_ms && service->ingest->ready) {
			subscription->dropped += subscription->due;
			service->dropped_samples += subscription->due;
			subscription->due = true;
		}
		subscription->window_end_ms = end_ms;
	}
	connection->notification_due = next_due(lessee);
	transport_announce(connection);
}

void subscriptions_notify(struct service *service, struct lessee *lessee, struct json_out *out)
{
	struct subscription *subscription = next_due(lessee);
	struct connection *connection = lessee->connection;
	struct caller caller = policy_caller(service->policy, &connection->identity);
	struct store_reader reader;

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
	reader = store_reader_of(service, caller.tier, subscription->interval_ms);
	store_reader_write_snapshot(&reader, &service->cache, out, &subscription->selection,
	                            subscription->totals);
	/* Rather no sample than one that lacks series. */
	out->overflow |= selection_check(&subscription->selection, &(struct request){ 0 }) < 0;
	selection_rest(&subscription->selection);
	json_append(out, "}}\n", 3);

	subscription->due = false;
	connection->notification_due = next_due(lessee);
	if (!out->overflow && connection_send(connection, out)) {
		subscription->dropped = 0;
	} else {
		subscription->dropped++;
		service->dropped_samples++;
	}
}

const struct method method_subscribe = { "subscribe", RIGHT_READ, run_subscribe, subscribe_params };

const struct method method_unsubscribe = { "unsubscribe", RIGHT_READ, run_unsubscribe,
	                                   PARAMS({ "subscription", PARAM_INTEGER }) };
