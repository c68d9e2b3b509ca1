#include "base/loop.h"
#include "server/state.h"

#include <string.h>
#include <sys/param.h>

#define GRACE_SHARE 0.8
#define READY_AFTER_MS 4000

/* Series from the history files are all retired until their workers have started. */
#define PRUNE_AFTER_MS 60000

static void account_cpu(struct server *server, struct series **series, const char *name, int64_t used_ns,
                        int64_t elapsed_ns)
{
	if (!*series) {
		*series = store_series(server->store, server->families[registry_source_index(&source_daemon)],
		                       name, strlen(name) + 1);
		if (!*series)
			return;
		(*series)->users++;
		(*series)->gap_reason = &server->ticker.gap_reason;
	}
	series_add(*series, (double)MAX(used_ns, 0) / NS_PER_S, (double)elapsed_ns / NS_PER_S, 1,
	           server->ticker.schedule.period_ms);
}

static void account_own_cost(struct server *server, int64_t now_ns)
{
	struct ticker *ticker = &server->ticker;
	int64_t cpu_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID);
	int64_t elapsed_ns =
		MAX(now_ns - ticker->accounted_at_ns, ticker->schedule.period_ms * NS_PER_MS / 2);

	account_cpu(server, &ticker->cpu_series, "server", cpu_ns - ticker->accounted_cpu_ns, elapsed_ns);
	ticker->accounted_cpu_ns = cpu_ns;
	ticker->accounted_at_ns = now_ns;
	FOREACH_LINK(link, server)
		if (link->ever_attached) {
			account_cpu(server, &link->cpu_series, link->role->name,
			            link->cpu_ns - link->accounted_cpu_ns, elapsed_ns);
			link->accounted_cpu_ns = link->cpu_ns;
		}
}

/* Settles why each feed's series may lack a value in this tick. */
static void explain_gaps(struct server *server, int64_t now_ms)
{
	bool missed = false;

	FOREACH_LINK(link, server)
		FOREACH_FEED(feed, link) {
			enum state state = feed_state(link, feed, now_ms);
			bool late = feed->phase == PHASE_TICKING && !feed->heard &&
			            feed->committed_ms < server->ticker.next_ms;

			feed->gap_reason = late                     ? STATE_STALLED
			                   : state == STATE_RUNNING ? STATE_PENDING
			                                            : state;
			feed->heard = false;
			missed |= late;
			if (state == STATE_STALLED)
				roster_clear_gpu(&server->tasks, feed);
		}
	server->tally.missed_ticks += missed;
}

static bool all_have_delivered(struct server *server, int64_t now_ms)
{
	bool any_link = false;

	FOREACH_LINK(link, server) {
		any_link |= link->ever_attached;
		FOREACH_FEED(feed, link)
			if (feed->phase == PHASE_TICKING && !feed->delivered)
				return false;
	}
	for (int source = 0; registry_source(source); source++)
		if (source_state(server, source, now_ms) == STATE_PENDING)
			return false;
	return any_link && (server->tasks_time_ms > 0 ||
	                    source_state(server, registry_source_named("tasks"), now_ms) != STATE_RUNNING);
}

static void end_second(struct server *server, int64_t now_ms)
{
	struct ticker *ticker = &server->ticker;

	if (!ticker->ready || ticker->next_ms % server->settings.public_step_ms == 0)
		for (int source = 0; registry_source(source) != &source_daemon; source++)
			source_describe(server, source, now_ms, &server->public_status[source]);
	ticker->ready = ticker->ready || all_have_delivered(server, now_ms) ||
	                now_ms - ticker->started_ms >= READY_AFTER_MS;
	if (ticker->next_ms % 10000 == 0 && server->store->running_ms >= PRUNE_AFTER_MS)
		store_prune(server->store);
}

static void close_tick(struct server *server)
{
	struct ticker *ticker = &server->ticker;
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), now_ms = now_ns / NS_PER_MS;

	account_own_cost(server, now_ns);
	explain_gaps(server, now_ms);
	if (server->tasks_fresh && server->tasks_time_ms > 0)
		task_history_add(&server->task_history, &server->tasks);
	server->tasks_fresh = false;
	store_close_tick(server->store, ticker->next_ms, ticker->schedule.period_ms);
	if (ticker->next_ms % 1000 == 0)
		end_second(server, now_ms);
	clients_tick(server);
	desire_update(server);
	server_report_health(server);
}

static void open_tick(struct ticker *ticker, int64_t after_ms)
{
	int64_t offset_ns = clock_wall_offset_ns();

	ticker->next_ms = schedule_next(&ticker->schedule, after_ms,
	                                (clock_now_ns(CLOCK_MONOTONIC) + offset_ns) / NS_PER_MS);
	ticker->next_due_ns = ticker->next_ms * NS_PER_MS - offset_ns;
}

/* A worker that has fallen behind is not waited for, so it does not delay the others' data. */
static bool is_awaited(const struct ticker *ticker, const struct feed *feed)
{
	return feed->phase == PHASE_TICKING && feed->committed_ms < ticker->next_ms &&
	       feed->committed_ms >= ticker->next_ms - 2 * (int64_t)ticker->schedule.period_ms;
}

static int64_t closing_time_ns(struct server *server)
{
	const struct ticker *ticker = &server->ticker;

	FOREACH_LINK(link, server)
		FOREACH_FEED(feed, link)
			if (is_awaited(ticker, feed))
				return ticker->next_due_ns +
				       (int64_t)(GRACE_SHARE * ticker->schedule.period_ms * NS_PER_MS);
	return ticker->next_due_ns;
}

void ticker_poll(struct server *server)
{
	struct ticker *ticker = &server->ticker;

	/* Workers wake on the same instant, as each of them reckons it. */
	if (clock_now_ns(CLOCK_MONOTONIC) + NS_PER_MS >= closing_time_ns(server)) {
		close_tick(server);
		/* Having fallen behind, it goes on with the tick that the workers are at. */
		open_tick(ticker, MAX(ticker->next_ms, clock_wall_ms() - 2000));
	}
	loop_set_timer(ticker->timer, closing_time_ns(server));
}

void ticker_catch_up(struct server *server, int64_t time_ms)
{
	struct ticker *ticker = &server->ticker;

	if (time_ms <= ticker->next_ms || time_ms > clock_wall_ms() + CLOCK_STEP_MIN_MS)
		return;
	close_tick(server);
	open_tick(ticker, time_ms - 1);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *user)
{
	ticker_poll(user);
	return 0;
}

static void on_bucket(void *user, enum level level, int64_t bucket, bool recorded)
{
	struct server *server = user;

	task_history_close(&server->task_history, level, recorded ? bucket : -1);
	if (recorded && level == LEVEL_MINUTES)
		saver_save_minute(&server->saver, bucket);
}

int ticker_start(struct server *server)
{
	struct ticker *ticker = &server->ticker;
	int r = loop_add_timer(server->event, &ticker->timer, on_timer, server);

	if (r < 0)
		return r;
	sd_event_source_set_priority(ticker->timer, PRIORITY_TICKS);
	server->store->on_bucket = on_bucket;
	server->store->user = server;
	ticker->schedule.period_ms = ticker->schedule.next_period_ms = server->settings.period_ms;
	ticker->accounted_cpu_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID);
	ticker->accounted_at_ns = clock_now_ns(CLOCK_MONOTONIC);
	ticker->started_ms = ticker->accounted_at_ns / NS_PER_MS;
	open_tick(ticker, clock_wall_ms());
	loop_set_timer(ticker->timer, ticker->next_due_ns);
	return 0;
}
