#include "server/ingest/records.h"

#include "base/array.h"
#include "base/log.h"
#include "model/schedule.h"
#include "sources/borrowing.h"

#include <json-c/json_tokener.h>
#include <string.h>

/* Sums of values stay finite below this. */
#define MAGNITUDE_MAX 1e30

struct record {
	struct intake *intake;
	struct worker_link *link;
	struct remote_sampler *sampler;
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

static int apply_state(const struct record *record)
{
	const struct record_state *state = record->body;
	struct remote_sampler *sampler = record->sampler;
	enum phase before = sampler->phase;

	if (state->state >= STATE_COUNT || state->phase > PHASE_TICKING ||
	    !are_texts(record->texts, record->texts_size, 2, STATE_TEXT_MAX))
		return -EBADMSG;
	sampler->state = state->state;
	sampler->phase = state->phase;
	snprintf(sampler->detail, sizeof(sampler->detail), "%s", record->texts);
	snprintf(sampler->remedy, sizeof(sampler->remedy), "%s", record->texts + strlen(record->texts) + 1);
	if (before == PHASE_CLOSED && sampler->phase != PHASE_CLOSED) {
		/* Whatever it had before and has not declared again is gone. */
		remote_sampler_retire_unused(sampler, record->intake->store);
		sampler->committed_ms = state->tick_ms;
	}
	return 0;
}

static int apply_closed(const struct record *record)
{
	remote_sampler_close(record->sampler, record->intake);
	return 0;
}

static struct series *series_of(const struct remote_sampler *sampler, uint32_t id)
{
	return id < sampler->series_capacity ? sampler->series[id] : NULL;
}

static int apply_series(const struct record *record)
{
	const struct record_series *declared = record->body;
	struct intake *intake = record->intake;
	struct remote_sampler *sampler = record->sampler;
	size_t old_capacity = sampler->series_capacity, label_count = 0;
	const struct metric *metric =
		sampler->source ? written_metric(sampler->source, declared->metric) : NULL;
	struct family *family;
	struct series *series;

	if (!metric || declared->id >= SAMPLER_SERIES_MAX || series_of(sampler, declared->id))
		return -EBADMSG;
	family = declared->metric < sampler->source->metric_count
	                 ? intake->families[sampler->source_index] + declared->metric
	                 : store_family(intake->store, metric->name);
	while (family->metric->labels[label_count])
		label_count++;
	if (family->histogram ||
	    !are_texts(record->texts, record->texts_size, label_count, LABEL_VALUE_MAX) ||
	    ARRAY_RESERVE(sampler->series, sampler->series_capacity, (size_t)declared->id + 1) < 0)
		return -EBADMSG;
	memset(sampler->series + old_capacity, 0,
	       (sampler->series_capacity - old_capacity) * sizeof(*sampler->series));

	series = store_series(intake->store, family, record->texts, record->texts_size);
	if (!series) {
		intake->refused_series++;
		map_put(&sampler->refused, declared->id, sampler);
		log_warning("there is no room for more series, so one of %s is left out",
		            family->metric->name);
		return 0;
	}
	sampler->series[declared->id] = series;
	series->users++;
	series->gap_reason = &sampler->gap_reason;
	series->estimate = false;
	return 0;
}

static int apply_estimate(const struct record *record)
{
	struct series *series = series_of(record->sampler, ((const struct record_series *)record->body)->id);

	if (series)
		series->estimate = true;
	return 0;
}

static int apply_retire(const struct record *record)
{
	uint32_t id = ((const struct record_series *)record->body)->id;
	struct series *series = series_of(record->sampler, id);

	map_remove(&record->sampler->refused, id);
	if (!series)
		return 0;
	record->sampler->series[id] = NULL;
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
	const struct record_tick *tick = &record->sampler->tick;

	if (record->size % sizeof(*values) != 0 || tick->length_ms == 0)
		return -EBADMSG;
	for (const struct record_value *value = values; value < values + record->size / sizeof(*values);
	     value++) {
		struct series *series = series_of(record->sampler, value->id);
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
	struct intake *intake = record->intake;

	if (tick->reason >= STATE_COUNT || tick->length_ms == 0 || tick->length_ms > 60000 ||
	    (tick->row_seconds && !(tick->row_elapsed > 0 && tick->row_elapsed < MAGNITUDE_MAX)))
		return -EBADMSG;
	record->sampler->open_tick_ms = intake->tick_begins(intake->user, tick->time_ms);
	record->sampler->tick = *tick;
	if (tick->row_seconds)
		table_writer_begin_second(&record->sampler->writer, intake->store);
	return 0;
}

static int apply_commit(const struct record *record)
{
	const struct record_tick *tick = record->body;
	struct remote_sampler *sampler = record->sampler;

	table_writer_end_second(&sampler->writer, record->intake->store,
	                        time_floor(sampler->open_tick_ms, 1000),
	                        (struct row_span){ sampler->tick.row_seconds, sampler->tick.row_elapsed });
	sampler->delivered |= sampler->tick.length_ms > 0;
	sampler->heard = true;
	sampler->committed_ms = tick->time_ms;
	sampler->tick.length_ms = 0;
	return 0;
}

static int apply_topology(const struct record *record)
{
	const struct record_topology *piece = record->body;
	struct remote_sampler *sampler = record->sampler;

	if (piece->first)
		sampler->topology_size = 0;
	if (!are_texts(record->texts, record->texts_size, 1, MESSAGE_MAX) ||
	    sampler->topology_size + record->texts_size > TOPOLOGY_PART_MAX + 1 ||
	    ARRAY_RESERVE(sampler->topology_text, sampler->topology_capacity,
	                  sampler->topology_size + record->texts_size) < 0)
		return -EBADMSG;
	memcpy(sampler->topology_text + sampler->topology_size, record->texts, record->texts_size);
	sampler->topology_size += record->texts_size - 1;
	if (!piece->last)
		return 0;
	json_object_put(sampler->topology);
	sampler->topology = json_tokener_parse(sampler->topology_text);
	free(TAKE(sampler->topology_text));
	sampler->topology_size = sampler->topology_capacity = 0;
	return 0;
}

static int apply_row(const struct record *record)
{
	return table_writer_put(&record->sampler->writer, record->intake->store,
	                        ((const struct record_row *)record->body)->table, record->texts,
	                        record->texts_size);
}

static int apply_row_gone(const struct record *record)
{
	return table_writer_remove(&record->sampler->writer, record->intake->store,
	                           ((const struct record_row *)record->body)->table, record->texts,
	                           record->texts_size);
}

static int apply_hidepid(const struct record *record)
{
	const struct record_hidepid *hidepid = record->body;

	if (!record->sampler->source || !record->sampler->source->follows_hidepid)
		return -EBADMSG;
	record->intake->policy->hidepid = hidepid->hidden;
	record->intake->policy->hidepid_exempt_gid = hidepid->exempt_gid;
	return 0;
}

static int apply_caller(const struct record *record)
{
	const struct source *source = record->sampler->source;

	if (!source || !source->locates_callers ||
	    !are_texts(record->texts, record->texts_size, 1, FIELD_TEXT_MAX))
		return -EBADMSG;
	lookups_answer(&record->intake->lookups, record->body, record->texts);
	return 0;
}

static int apply_event(const struct record *record)
{
	struct event_fetch *fetch = &record->intake->fetch;
	const struct source *source = record->sampler->source;
	const struct trace_event *event = record->body;

	if (!source || event->kind >= source->event_type_count)
		return -EBADMSG;
	if (fetch->requester && event->time_ns >= fetch->since_ns && event->time_ns < fetch->until_ns &&
	    fetch->count < 8 * EVENTS_PER_PAGE &&
	    ARRAY_RESERVE(fetch->events, fetch->capacity, fetch->count + 1) == 0)
		fetch->events[fetch->count++] =
			(struct fetched_event){ &source->event_types[event->kind], *event };
	return 0;
}

static int apply_events_end(const struct record *record)
{
	const struct record_events_end *end = record->body;
	struct event_fetch *fetch = &record->intake->fetch;

	if (end->request == fetch->request && end->complete_until_ns > fetch->since_ns &&
	    end->complete_until_ns < fetch->complete_until_ns)
		fetch->complete_until_ns = end->complete_until_ns;
	return 0;
}

static int apply_worker(const struct record *record)
{
	const struct record_worker *worker = record->body;
	struct worker_link *link = record->link;

	if (worker->cpu_ns < 0)
		return -EBADMSG;
	link->cpu_ns = worker->cpu_ns;
	link->acknowledged = worker->generation;
	return 0;
}

static int apply_left_out(const struct record *record)
{
	const struct record_left_out *left_out = record->body;
	const struct source *source = record->sampler->source;

	if (!source || (left_out->cap >= source->cap_count && left_out->cap != SOURCE_CAPS_MAX))
		return -EBADMSG;
	record->sampler->left_out[left_out->cap] = left_out->count;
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
	[RECORD_ROW] = { apply_row, sizeof(struct record_row), true },
	[RECORD_ROW_GONE] = { apply_row_gone, sizeof(struct record_row), true },
	[RECORD_HIDEPID] = { apply_hidepid, sizeof(struct record_hidepid) },
	[RECORD_EVENT] = { apply_event, sizeof(struct trace_event) },
	[RECORD_EVENTS_END] = { apply_events_end, sizeof(struct record_events_end) },
	[RECORD_WORKER] = { apply_worker, sizeof(struct record_worker) },
	[RECORD_LEFT_OUT] = { apply_left_out, sizeof(struct record_left_out) },
	[RECORD_CALLER] = { apply_caller, sizeof(struct found_caller), true },
};

static int apply_batch(struct intake *intake, struct worker_link *link, const unsigned char *records,
                       size_t size)
{
	int r = 0;

	for (size_t at = 0; r == 0 && at < size;) {
		const struct record_header *header = (const void *)(records + at);
		const char *body = (const char *)(header + 1);
		struct record record;
		size_t fixed;

		at += sizeof(*header);
		if (header->type >= RECORD_TYPE_COUNT || header->sampler >= link->sampler_count ||
		    header->size > size - at)
			return -EBADMSG;
		fixed = kinds[header->type].size;
		if (header->size < fixed || (header->size > fixed && !kinds[header->type].has_tail))
			return -EBADMSG;
		record = (struct record){ intake,
			                  link,
			                  &link->samplers[header->sampler],
			                  body,
			                  header->size,
			                  body + fixed,
			                  header->size - fixed };
		/* A worker goes on for a moment after its source was switched off. */
		if (header->type == RECORD_WORKER || !remote_sampler_is_off(record.sampler, intake->settings))
			r = kinds[header->type].apply(&record);
		at += RECORD_PADDED(header->size);
	}
	return r;
}

int records_receive(struct intake *intake, struct worker_link *link, const unsigned char *message,
                    size_t size)
{
	const struct message_header *header = (const void *)message;
	int r;

	if (size < sizeof(*header) || size > MESSAGE_MAX || size % 8 != 0)
		return -EBADMSG;
	message += sizeof(*header);
	size -= sizeof(*header);
	if (!header->more && !link->batch)
		return apply_batch(intake, link, message, size);
	r = worker_link_gather(link, message, size);
	if (r < 0 || header->more)
		return r;
	r = apply_batch(intake, link, link->batch, link->batch_size);
	worker_link_drop_batch(link);
	return r;
}
