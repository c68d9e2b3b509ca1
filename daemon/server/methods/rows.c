#include "server/methods/rows.h"

#include "common/query/rows_steps.h"
#include "model/schedule.h"
#include "server/methods/locate.h"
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

static int list_past(void *user, struct row_listing *listing)
{
	const struct call *call = user;
	struct store *store = call->service->store;

	return rows_past_list(&call->caller, &store_table(store, table_id(listing->question.table))->history,
	                      policy_lens(call->service->policy, call->caller.tier, VISIBILITY_NORMAL).floor,
	                      store->levels[LEVEL_SECONDS].last.end_ms, listing);
}

int rows_run(struct call *call, const struct table *table)
{
	struct store *store = call->service->store;
	struct lens lens = policy_lens(call->service->policy, call->caller.tier, VISIBILITY_NORMAL);
	AUTO_LISTING struct row_listing listing = { .round = lens.rounded ? round_to_three_digits : NULL };
	struct rows_question *question = &listing.question;
	int r = rows_question_parse(call->request, table, question);

	if (r < 0)
		return r;
	if (!call->service->ingest->ready || call_locate(call) == CALL_WAIT)
		return CALL_WAIT;
	if (question->step_ms)
		return rows_write_steps(&listing, list_past, call);
	/* Callers can read their own rows in /proc. What tells of others is data like any other. */
	if (question->when == ROWS_LATEST && lens.floor > LEVEL_SECONDS && table->second_owner.uid) {
		question->when = ROWS_AT_TIME;
		question->until_ms =
			time_floor(store->levels[LEVEL_SECONDS].last.end_ms, level_step_ms(lens.floor));
	}
	if (question->when == ROWS_LATEST) {
		listing.others_withheld = lens.floor > LEVEL_SECONDS;
		call->caller.glimpses = call->caller.may_glimpse && question->all;
		r = list_latest(call, store_table(store, table_id(table)), &listing);
	} else {
		r = list_past(call, &listing);
	}
	return r != 0 ? r : rows_write(&listing);
}
