#include "server/methods/rows.h"

#include "server/methods/rows_latest.h"
#include "server/methods/rows_past.h"

#define DETAILS_LEASE_MS 10000
#define DETAILS_PATIENCE_MS 6000

static void add_caps(const struct call *call, const struct table *table, struct row_listing *listing)
{
	const struct ingest *ingest = call->service->ingest;
	int source = table && table->source ? registry_source_named(table->source) : -1;
	const struct source_status *status = source >= 0 ? &ingest->public_status[source] : NULL;

	for (size_t i = 0; status && i < status->left_out_count; i++)
		if (left_out_affects(&status->left_out[i], listing->question.table->name))
			listing->left_out[listing->left_out_count++] = status->left_out[i];
}

/* A source may save itself the details of some rows while nobody asks for them. */
static void ask_for_details(struct service *service, int source, bool lacking)
{
	int64_t now_ms = now_monotonic_ms(service->now),
		*until_ms = &service->polling.detailed_until_ms[source];
	bool held = *until_ms > now_ms;

	if (held || lacking)
		*until_ms = now_ms + DETAILS_LEASE_MS;
	if (!held && lacking)
		service_steer(service);
}

static int list_latest(struct call *call, const struct stored_table *stored, struct row_listing *listing)
{
	const struct table *table = listing->question.table;
	int source = table->source ? registry_source_named(table->source) : -1;
	struct source_status status = { .state = STATE_RUNNING };
	struct ingest *ingest = call->service->ingest;
	size_t lacking;

	if (source >= 0)
		source_describe(ingest_view(ingest), source, &status);
	if ((status.state == STATE_RUNNING || status.state == STATE_PENDING) && stored->time_ms == 0 &&
	    call->waited_ms < OPENING_STALLED_AFTER_MS)
		return CALL_WAIT;
	if (status.state != STATE_RUNNING || stored->time_ms == 0)
		return request_fail(call->request, ERROR_UNAVAILABLE, "the source %s is %s: %.150s (%.150s)",
		                    table->source ?: table->name, state_name(status.state), status.detail,
		                    *status.remedy ? status.remedy : "try again later");
	lacking = rows_latest_list(&call->caller, stored, listing);
	add_caps(call, table, listing);
	add_caps(call, table->nested, listing);
	if (source >= 0 && listing->question.listed != table)
		ask_for_details(call->service, source, lacking > 0);
	if (lacking > 0 && call->waited_ms < DETAILS_PATIENCE_MS)
		return CALL_WAIT;
	if (lacking > 0)
		listing->left_out[listing->left_out_count++] =
			(struct left_out){ "rows with many details", .count = lacking };
	return 0;
}

int rows_run(struct call *call, const struct table *table)
{
	struct store *store = call->service->store;
	const struct stored_table *stored = store_table(store, table_id(table));
	struct lens lens = policy_lens(call->service->policy, call->caller.tier, VISIBILITY_NORMAL);
	AUTO_LISTING struct row_listing listing = { .round = lens.rounded ? round_to_three_digits : NULL };
	int r = rows_question_parse(call->request, table, &listing.question);

	if (r < 0)
		return r;
	if (!call->service->ingest->ready)
		return CALL_WAIT;
	if (listing.question.when == ROWS_LATEST) {
		/* Callers can read their own rows in /proc, but the sum of the others is data like any other.
		 */
		listing.others_withheld = lens.floor > LEVEL_SECONDS;
		r = list_latest(call, stored, &listing);
	} else {
		r = rows_past_list(&call->caller, &stored->history, lens.floor,
		                   store->levels[LEVEL_SECONDS].last.end_ms, &listing);
	}
	return r != 0 ? r : rows_write(&listing);
}
