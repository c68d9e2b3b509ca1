#include "server/ingest/ingest.h"

#include "base/log.h"
#include "base/loop.h"
#include "server/ingest/records.h"

#include <sys/socket.h>

#define READY_AFTER_MS 4000

/* Series from the history files are all retired until their workers have started. */
#define PRUNE_AFTER_MS 60000

/* Settles why each sampler's series may lack a value in this tick. */
static void explain_gaps(struct ingest *ingest)
{
	bool missed = false;

	FOREACH_LINK(link, ingest->links)
		FOREACH_SAMPLER(sampler, link) {
			enum state state = sampler_state(ingest_view(ingest), link, sampler);
			bool late = sampler->phase == PHASE_TICKING && !sampler->heard &&
			            sampler->committed_ms < ingest->ticker.next_ms;

			sampler->gap_reason = late                     ? STATE_STALLED
			                      : state == STATE_RUNNING ? STATE_PENDING
			                                               : state;
			sampler->heard = false;
			missed |= late;
			if (state == STATE_STALLED)
				table_writer_withdraw(&sampler->writer, ingest->intake.store, false);
		}
	ingest->missed_ticks += missed;
}

static bool all_have_delivered(const struct ingest *ingest)
{
	struct workers_view view = ingest_view(ingest);
	bool any_link = false;

	FOREACH_LINK(link, ingest->links) {
		any_link |= link->ever_attached;
		FOREACH_SAMPLER(sampler, link)
			if (sampler->phase == PHASE_TICKING && !sampler->delivered)
				return false;
	}
	for (int source = 0; source < SOURCES_MAX; source++)
		if (source_state(view, source) == STATE_PENDING)
			return false;
	FOREACH_TABLE(stored, ingest->intake.store) {
		const struct table *table = stored->rows.table;

		if (table->lifetime == ROWS_UNTIL_GONE && stored->time_ms == 0 &&
		    source_state(view, registry_source_named(table->source)) == STATE_RUNNING)
			return false;
	}
	return any_link;
}

static void end_second(struct ingest *ingest)
{
	struct store *store = ingest->intake.store;
	int64_t end_ms = ingest->ticker.next_ms;

	if (!ingest->ready || end_ms % ingest->intake.settings->public_step_ms == 0)
		for (int source = 0; source < SOURCE_DAEMON; source++)
			source_describe(ingest_view(ingest), source, &ingest->public_status[source]);
	ingest->ready = ingest->ready || all_have_delivered(ingest) ||
	                now_monotonic_ms(ingest->now) - ingest->started_ms >= READY_AFTER_MS;
	if (end_ms % 10000 == 0 && store->running_ms >= PRUNE_AFTER_MS)
		store_prune(store);
}

static void close_tick(struct ingest *ingest)
{
	const struct ticker *ticker = &ingest->ticker;
	struct intake *intake = &ingest->intake;

	own_cost_account(&ingest->own_cost, intake, ingest->links, ticker->schedule.period_ms, ingest->now);
	explain_gaps(ingest);
	store_close_tick(intake->store, ticker->next_ms, ticker->schedule.period_ms);
	if (ticker->next_ms % 1000 == 0)
		end_second(ingest);
	ingest->hooks.tick_closed(ingest->hooks.user);
}

static bool is_awaiting(const struct ingest *ingest)
{
	FOREACH_LINK(link, ingest->links)
		FOREACH_SAMPLER(sampler, link)
			if (sampler->phase == PHASE_TICKING &&
			    ticker_awaits(&ingest->ticker, sampler->committed_ms))
				return true;
	return false;
}

static void close_tick_if_due(struct ingest *ingest)
{
	if (ticker_is_due(&ingest->ticker, is_awaiting(ingest), ingest->now)) {
		close_tick(ingest);
		ticker_advance(&ingest->ticker, ingest->now);
	}
	loop_set_timer(ingest->timer, ticker_closing_ns(&ingest->ticker, is_awaiting(ingest)));
}

static int64_t on_tick_begins(void *user, int64_t time_ms)
{
	struct ingest *ingest = user;

	if (ticker_is_overtaken(&ingest->ticker, time_ms, ingest->now)) {
		close_tick(ingest);
		ticker_skip_to(&ingest->ticker, time_ms, ingest->now);
	}
	return ingest->ticker.next_ms;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *user)
{
	close_tick_if_due(user);
	return 0;
}

static void detach(struct ingest *ingest, struct worker_link *link)
{
	ingest->worker_restarts += !link->ending;
	worker_link_detach(link, &ingest->intake);
	ingest->hooks.worker_answered(ingest->hooks.user);
}

static int on_message(sd_event_source *source, int fd, uint32_t events, void *user)
{
	_Alignas(8) unsigned char message[MESSAGE_MAX];
	ssize_t size = recv(fd, message, sizeof(message), MSG_DONTWAIT | MSG_TRUNC);
	struct ingest *ingest = user;
	struct worker_link *link = ingest->links;
	uint64_t acknowledged;

	if (size < 0 && errno == EAGAIN)
		return 0;
	while (link->io != source)
		link++;
	acknowledged = link->acknowledged;
	link->heard_ms = now_monotonic_ms(ingest->now);
	if (size <= 0) {
		detach(ingest, link);
	} else if (records_receive(&ingest->intake, link, message, size) < 0) {
		log_error("the %s worker sent a malformed message, so it is cut off", link->role->name);
		detach(ingest, link);
	} else if (link->acknowledged != acknowledged) {
		ingest->hooks.worker_answered(ingest->hooks.user);
	}
	close_tick_if_due(ingest);
	return 0;
}

int ingest_attach(struct ingest *ingest, struct worker_link *link, int fd)
{
	sd_event_source *io;
	int r;

	if (link->fd >= 0)
		detach(ingest, link);
	r = sd_event_add_io(ingest->event, &io, fd, EPOLLIN, on_message, ingest);
	if (r < 0) {
		close(fd);
		return r;
	}
	sd_event_source_set_priority(io, PRIORITY_WORKERS);
	worker_link_attach(link, fd, io, now_monotonic_ms(ingest->now));
	return 0;
}

void ingest_apply_settings(struct ingest *ingest)
{
	FOREACH_LINK(link, ingest->links)
		FOREACH_SAMPLER(sampler, link)
			if (remote_sampler_is_off(sampler, ingest->intake.settings)) {
				sampler->state = STATE_PENDING;
				remote_sampler_close(sampler, &ingest->intake);
			}
}

void ingest_init(struct ingest *ingest, struct store *store, struct policy *policy, const struct now *now)
{
	ingest->now = now;
	ingest->intake = (struct intake){ policy->settings, policy, store, .tick_begins = on_tick_begins,
		                          .user = ingest };
	for (size_t i = 0; i < SOURCES_MAX; i++)
		ingest->intake.families[i] = store_add_source(store, registry_source(i));
	for (size_t i = 0; i < ROLES_MAX; i++)
		worker_link_init(&ingest->links[i], registry_role(i));
}

int ingest_start(struct ingest *ingest, sd_event *event, struct ingest_hooks hooks)
{
	int r = loop_add_timer(event, &ingest->timer, on_timer, ingest);

	if (r < 0)
		return r;
	sd_event_source_set_priority(ingest->timer, PRIORITY_TICKS);
	ingest->event = event;
	ingest->hooks = hooks;
	ingest->started_ms = now_monotonic_ms(ingest->now);
	own_cost_start(&ingest->own_cost, ingest->now);
	ticker_start(&ingest->ticker, ingest->intake.settings->period_ms, ingest->now);
	loop_set_timer(ingest->timer, ingest->ticker.next_due_ns);
	return 0;
}

void ingest_destroy(struct ingest *ingest)
{
	FOREACH_LINK(link, ingest->links)
		if (link->role)
			worker_link_destroy(link);
	free(ingest->intake.fetch.events);
	free(ingest->choices);
	sd_event_source_unref(ingest->timer);
}
