/* Workers are privileged, but they parse what the kernel and devices say, so every record is checked. */
#include "base/array.h"
#include "base/log.h"
#include "server/state.h"

#include <json-c/json_tokener.h>
#include <string.h>

/* Sums of values stay finite below this. */
#define MAGNITUDE_MAX 1e30

struct record {
	struct link *link;
	struct feed *feed;
	const void *body;
	size_t size;
	const char *texts; /* what follows the body's struct */
	size_t texts_size;
};

/* Whether the bytes are exactly `count` terminated texts, each of at most `max` bytes. */
static bool are_texts(const char *texts, size_t size, size_t count, size_t max)
{
	for (; count > 0; count--) {
		size_t length = strnlen(texts, size) + 1;

		if (length > size || length > max)
			return false;
		texts += length;
		size -= length;
	}
	return size == 0;
}

static bool feeds_tasks(const struct feed *feed)
{
	return feed->source && strcmp(feed->source->name, "tasks") == 0;
}

static bool is_switched_off(const struct server *server, const struct feed *feed)
{
	return feed->source && !server->settings.enabled[feed->source_index];
}

static void retire_unused(struct store *store, struct feed *feed)
{
	FOREACH_SERIES(series, store)
		if (series->gap_reason == &feed->gap_reason && series->users == 0)
			series->gap_reason = NULL;
}

void feed_close(struct link *link, struct feed *feed)
{
	struct server *server = link->server;

	feed->phase = PHASE_CLOSED;
	feed->tick.length_ms = 0;
	memset(feed->left_out, 0, sizeof(feed->left_out));
	for (size_t id = 0; id < feed->series_capacity; id++)
		if (feed->series[id])
			TAKE(feed->series[id])->users--;
	roster_clear_gpu(&server->tasks, feed);
	if (feeds_tasks(feed)) {
		roster_clear(&server->tasks);
		server->tasks_time_ms = 0;
	}
	if (feed->state == STATE_ABSENT || feed->state == STATE_UNSUPPORTED ||
	    is_switched_off(server, feed)) {
		retire_unused(server->store, feed);
		sample_cache_clear(&server->cache);
	}
}

void feed_disable(struct link *link, struct feed *feed)
{
	feed->state = STATE_PENDING;
	feed_close(link, feed);
}

static int apply_state(const struct record *record)
{
	const struct record_state *state = record->body;
	struct feed *feed = record->feed;
	enum phase before = feed->phase;

	if (state->state >= STATE_COUNT || state->phase > PHASE_TICKING ||
	    !are_texts(record->texts, record->texts_size, 2, STATE_TEXT_MAX))
		return -EBADMSG;
	feed->state = state->state;
	feed->phase = state->phase;
	snprintf(feed->detail, sizeof(feed->detail), "%s", record->texts);
	snprintf(feed->remedy, sizeof(feed->remedy), "%s", record->texts + strlen(record->texts) + 1);
	if (before == PHASE_CLOSED && feed->phase != PHASE_CLOSED) {
		/* Whatever it had before and has not declared again is gone. */
		retire_unused(record->link->server->store, feed);
		feed->committed_ms = state->tick_ms;
	}
	return 0;
}

static int apply_closed(const struct record *record)
{
	feed_close(record->link, record->feed);
	return 0;
}

static struct series *series_of(const struct feed *feed, uint32_t id)
{
	return id < feed->series_capacity ? feed->series[id] : NULL;
}

static int apply_series(const struct record *record)
{
	const struct record_series *declared = record->body;
	struct server *server = record->link->server;
	struct feed *feed = record->feed;
	size_t old_capacity = feed->series_capacity, label_count = 0;
	struct family *family;
	struct series *series;

	if (!feed->source || declared->metric >= feed->source->metric_count ||
	    declared->id >= SAMPLER_SERIES_MAX || series_of(feed, declared->id))
		return -EBADMSG;
	family = server->families[feed->source_index] + declared->metric;
	while (family->metric->labels[label_count])
		label_count++;
	if (family->histogram ||
	    !are_texts(record->texts, record->texts_size, label_count, LABEL_VALUE_MAX) ||
	    ARRAY_RESERVE(feed->series, feed->series_capacity, (size_t)declared->id + 1) < 0)
		return -EBADMSG;
	memset(feed->series + old_capacity, 0,
	       (feed->series_capacity - old_capacity) * sizeof(*feed->series));

	series = store_series(server->store, family, record->texts, record->texts_size);
	if (!series) {
		server->tally.refused_series++;
		log_warning("there is no room for more series, so one of %s is left out",
		            family->metric->name);
		return 0;
	}
	feed->series[declared->id] = series;
	series->users++;
	series->gap_reason = &feed->gap_reason;
	series->estimate = false;
	return 0;
}

static int apply_estimate(const struct record *record)
{
	struct series *series = series_of(record->feed, ((const struct record_series *)record->body)->id);

	if (series)
		series->estimate = true;
	return 0;
}

static int apply_retire(const struct record *record)
{
	uint32_t id = ((const struct record_series *)record->body)->id;
	struct series *series = series_of(record->feed, id);

	if (!series)
		return 0;
	record->feed->series[id] = NULL;
	if (--series->users == 0)
		series->gap_reason = NULL;
	return 0;
}

static bool is_plausible(const struct record_value *value)
{
	return value->weight > 1 / MAGNITUDE_MAX && value->weight < MAGNITUDE_MAX &&
	       fabs(value->sum / value->weight) < MAGNITUDE_MAX && value->coverage > 0 &&
	       value->coverage <= 1;
}

static int apply_values(const struct record *record)
{
	const struct record_value *values = record->body;
	const struct record_tick *tick = &record->feed->tick;

	if (record->size % sizeof(*values) != 0 || tick->length_ms == 0)
		return -EBADMSG;
	for (const struct record_value *value = values; value < values + record->size / sizeof(*values);
	     value++) {
		struct series *series = series_of(record->feed, value->id);
		enum state reason = tick->reason != STATE_RUNNING ? tick->reason : value->reason;

		if (value->reason >= STATE_COUNT || value->bin >= HISTOGRAM_BINS)
			return -EBADMSG;
		if (!series)
			continue;
		if (series->family->metric->kind == METRIC_HISTOGRAM)
			series = series->family->series[value->bin];
		if (reason == STATE_RUNNING && is_plausible(value))
			series_add(series, value->sum, value->weight, value->coverage, tick->length_ms);
		else
			series_add_missing(series, reason == STATE_RUNNING ? STATE_FAILED : reason);
	}
	return 0;
}

static int apply_begin(const struct record *record)
{
	const struct record_tick *tick = record->body;
	struct server *server = record->link->server;

	if (tick->reason >= STATE_COUNT || tick->length_ms == 0 || tick->length_ms > 60000)
		return -EBADMSG;
	ticker_catch_up(server, tick->time_ms);
	record->feed->tick = *tick;
	if (tick->whole_second) {
		roster_clear_gpu(&server->tasks, record->feed);
		if (feeds_tasks(record->feed))
			roster_begin(&server->tasks);
	}
	return 0;
}

static int apply_commit(const struct record *record)
{
	const struct record_tick *tick = record->body;
	struct server *server = record->link->server;
	struct feed *feed = record->feed;

	if (feed->tick.length_ms > 0 && feed->tick.whole_second) {
		roster_commit_gpu(&server->tasks);
		if (feeds_tasks(feed)) {
			server->tasks_time_ms = time_floor(server->ticker.next_ms, 1000);
			server->tasks_fresh = true;
		}
	}
	feed->delivered |= feed->tick.length_ms > 0;
	feed->heard = true;
	feed->committed_ms = tick->time_ms;
	feed->tick.length_ms = 0;
	return 0;
}

static int apply_topology(const struct record *record)
{
	const struct record_topology *piece = record->body;
	struct feed *feed = record->feed;

	if (piece->first)
		feed->topology_size = 0;
	if (!are_texts(record->texts, record->texts_size, 1, MESSAGE_MAX) ||
	    feed->topology_size + record->texts_size > TOPOLOGY_PART_MAX + 1 ||
	    ARRAY_RESERVE(feed->topology_text, feed->topology_capacity,
	                  feed->topology_size + record->texts_size) < 0)
		return -EBADMSG;
	memcpy(feed->topology_text + feed->topology_size, record->texts, record->texts_size);
	feed->topology_size += record->texts_size - 1;
	if (!piece->last)
		return 0;
	json_object_put(feed->topology);
	feed->topology = json_tokener_parse(feed->topology_text);
	free(TAKE(feed->topology_text));
	feed->topology_size = feed->topology_capacity = 0;
	return 0;
}

static int apply_task(const struct record *record)
{
	const struct task_figures *figures = record->body;

	if (!feeds_tasks(record->feed) || figures->pid <= 0 || figures->tid < 0 ||
	    !are_texts(record->texts, record->texts_size, TASK_TEXT_COUNT, TASK_TEXT_MAX))
		return -EBADMSG;
	if (roster_put(&record->link->server->tasks, figures, record->texts, record->texts_size) < 0)
		log_warning("there is no room for more tasks, so some are left out");
	return 0;
}

static int apply_task_gone(const struct record *record)
{
	const struct record_task_gone *gone = record->body;

	if (!feeds_tasks(record->feed))
		return -EBADMSG;
	roster_remove(&record->link->server->tasks, gone->pid, gone->tid);
	return 0;
}

static int apply_task_gpu(const struct record *record)
{
	const struct task_gpu *use = record->body;

	if (!memchr(use->gpu, '\0', sizeof(use->gpu)))
		return -EBADMSG;
	if (record->feed->tick.length_ms > 0 && record->feed->tick.whole_second)
		roster_add_gpu(&record->link->server->tasks, record->feed, use);
	return 0;
}

static int apply_hidepid(const struct record *record)
{
	const struct record_hidepid *hidepid = record->body;

	if (!feeds_tasks(record->feed))
		return -EBADMSG;
	record->link->server->policy.hidepid = hidepid->hidden;
	record->link->server->policy.hidepid_exempt_gid = hidepid->exempt_gid;
	return 0;
}

static int apply_event(const struct record *record)
{
	struct event_fetch *fetch = &record->link->server->fetch;
	const struct source *source = record->feed->source;
	const struct trace_event *event = record->body;

	if (!source || event->kind >= source->event_type_count)
		return -EBADMSG;
	if (fetch->owner && event->time_ns >= fetch->since_ns && event->time_ns < fetch->until_ns &&
	    fetch->count < 8 * EVENTS_PER_PAGE &&
	    ARRAY_RESERVE(fetch->events, fetch->capacity, fetch->count + 1) == 0)
		fetch->events[fetch->count++] =
			(struct fetched_event){ &source->event_types[event->kind], *event };
	return 0;
}

static int apply_events_end(const struct record *record)
{
	const struct record_events_end *end = record->body;
	struct event_fetch *fetch = &record->link->server->fetch;

	if (end->request == fetch->request && end->complete_until_ns > fetch->since_ns &&
	    end->complete_until_ns < fetch->complete_until_ns)
		fetch->complete_until_ns = end->complete_until_ns;
	return 0;
}

static int apply_worker(const struct record *record)
{
	const struct record_worker *worker = record->body;
	struct link *link = record->link;

	if (worker->cpu_ns < 0)
		return -EBADMSG;
	link->cpu_ns = worker->cpu_ns;
	if (link->acknowledged != worker->generation)
		clients_wake(link->server);
	link->acknowledged = worker->generation;
	return 0;
}

static int apply_left_out(const struct record *record)
{
	const struct record_left_out *left_out = record->body;
	const struct source *source = record->feed->source;

	if (!source || (left_out->cap >= source->cap_count && left_out->cap != SOURCE_CAPS_MAX))
		return -EBADMSG;
	record->feed->left_out[left_out->cap] = left_out->count;
	return 0;
}

static const struct {
	int (*apply)(const struct record *record);
	size_t size;
	bool has_tail;
} kinds[RECORD_TYPE_COUNT] = {
	[RECORD_STATE] = { apply_state, sizeof(struct record_state), true },
	[RECORD_CLOSED] = { apply_closed },
	[RECORD_SERIES] = { apply_series, sizeof(struct record_series), true },
	[RECORD_ESTIMATE] = { apply_estimate, sizeof(struct record_series) },
	[RECORD_RETIRE] = { apply_retire, sizeof(struct record_series) },
	[RECORD_VALUES] = { apply_values, 0, true },
	[RECORD_BEGIN] = { apply_begin, sizeof(struct record_tick) },
	[RECORD_COMMIT] = { apply_commit, sizeof(struct record_tick) },
	[RECORD_TOPOLOGY] = { apply_topology, sizeof(struct record_topology), true },
	[RECORD_TASK] = { apply_task, sizeof(struct task_figures), true },
	[RECORD_TASK_GONE] = { apply_task_gone, sizeof(struct record_task_gone) },
	[RECORD_TASK_GPU] = { apply_task_gpu, sizeof(struct task_gpu) },
	[RECORD_HIDEPID] = { apply_hidepid, sizeof(struct record_hidepid) },
	[RECORD_EVENT] = { apply_event, sizeof(struct trace_event) },
	[RECORD_EVENTS_END] = { apply_events_end, sizeof(struct record_events_end) },
	[RECORD_WORKER] = { apply_worker, sizeof(struct record_worker) },
	[RECORD_LEFT_OUT] = { apply_left_out, sizeof(struct record_left_out) },
};

int feeds_apply(struct link *link, const unsigned char *records, size_t size)
{
	int r = 0;

	for (size_t at = 0; r == 0 && at < size;) {
		const struct record_header *header = (const void *)(records + at);
		const char *body = (const char *)(header + 1);
		struct record record;
		size_t fixed;

		at += sizeof(*header);
		if (header->type >= RECORD_TYPE_COUNT || header->sampler >= link->feed_count ||
		    header->size > size - at)
			return -EBADMSG;
		fixed = kinds[header->type].size;
		if (header->size < fixed || (header->size > fixed && !kinds[header->type].has_tail))
			return -EBADMSG;
		record = (struct record){ link,         &link->feeds[header->sampler], body, header->size,
			                  body + fixed, header->size - fixed };
		/* A worker goes on for a moment after its source was switched off. */
		if (header->type == RECORD_WORKER || !is_switched_off(link->server, record.feed))
			r = kinds[header->type].apply(&record);
		at += RECORD_PADDED(header->size);
	}
	return r;
}
