#include "sources/output.h"

#include "base/array.h"
#include "base/log.h"
#include "model/possible.h"
#include "model/row.h"
#include "sources/borrowing.h"
#include "sources/output_control.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#define TOPOLOGY_PIECE_MAX 16384
#define COVERAGE_MIN 0.001  /* of a rate that is wholly an estimate */
#define JITTER_SECONDS 0.25 /* by which a busy machine can delay one reading of a tick */

static void put(struct output *out, enum record_type type, const void *body, size_t size)
{
	channel_put(out->channel, type, out->sampler, body, size);
}

static void put_with_texts(struct output *out, enum record_type type, const void *body, size_t size,
                           const char *const *texts, size_t count, size_t text_max)
{
	size_t total = size;
	char *at;

	for (size_t i = 0; i < count; i++)
		total += strnlen(texts[i] ?: "", text_max - 1) + 1;
	at = mempcpy(channel_reserve(out->channel, type, out->sampler, total), body, size);
	for (size_t i = 0; i < count; i++)
		at = (char *)mempcpy(at, texts[i] ?: "", strnlen(texts[i] ?: "", text_max - 1)) + 1;
}

int output_init(struct output *out, struct channel *channel, const struct source *source, unsigned sampler)
{
	size_t count = 0;

	*out = (struct output){ .channel = channel, .source = source, .sampler = sampler };
	while (source && written_metric(source, count))
		count++;
	if (count == 0)
		return 0;
	out->ranges = calloc(count, sizeof(*out->ranges));
	if (!out->ranges)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		out->ranges[i] = possible_range(written_metric(source, i));
	return 0;
}

void output_destroy(struct output *out)
{
	free(out->ranges);
	free(out->metric_of);
}

static void put_left_out(struct output *out, uint32_t cap, uint32_t count)
{
	if (out->left_out[cap] != count)
		put(out, RECORD_LEFT_OUT, &(struct record_left_out){ cap, count },
		    sizeof(struct record_left_out));
	out->left_out[cap] = count;
}

void output_left_out(struct output *out, const struct cap *cap, uint32_t count)
{
	size_t index = cap - out->source->caps;

	assert(index < MIN(out->source->cap_count, SOURCE_CAPS_MAX));
	put_left_out(out, index, count);
}

static bool is_declared(const struct output *out, int series)
{
	return series >= 0 && (size_t)series < out->id_count && out->metric_of[series];
}

static size_t position_of(const struct source *source, const struct metric *metric)
{
	size_t index = 0;

	for (const struct metric *other; (other = written_metric(source, index)) != metric; index++)
		assert(other);
	return index;
}

int output_series(struct output *out, const struct metric *metric, const char *const *labels)
{
	struct record_series record = { .id = out->first_free_id,
		                        .metric = position_of(out->source, metric) };
	size_t label_count = 0;

	assert(metric->kind != METRIC_QUANTILE);
	while (is_declared(out, (int)record.id))
		record.id++;
	out->first_free_id = record.id;
	if (record.id == SAMPLER_SERIES_MAX ||
	    ARRAY_RESERVE(out->metric_of, out->id_capacity, (size_t)record.id + 1) < 0) {
		put_left_out(out, SOURCE_CAPS_MAX, out->left_out[SOURCE_CAPS_MAX] + 1);
		return -ENOSPC;
	}
	out->metric_of[record.id] = record.metric + 1;
	out->id_count = MAX(out->id_count, (size_t)record.id + 1);
	while (metric->labels[label_count])
		label_count++;
	put_with_texts(out, RECORD_SERIES, &record, sizeof(record), labels, label_count, LABEL_VALUE_MAX);
	return (int)record.id;
}

const char *output_label_number(char text[static 24], int64_t number)
{
	snprintf(text, 24, "%lld", (long long)number);
	return text;
}

void output_estimate(struct output *out, int series)
{
	if (is_declared(out, series))
		put(out, RECORD_ESTIMATE, &(struct record_series){ .id = series },
		    sizeof(struct record_series));
}

void output_retire(struct output *out, int series)
{
	if (!is_declared(out, series))
		return;
	out->metric_of[series] = 0;
	out->first_free_id = MIN(out->first_free_id, (size_t)series);
	put(out, RECORD_RETIRE, &(struct record_series){ .id = series }, sizeof(struct record_series));
}

static void put_value(struct output *out, int series, struct record_value value)
{
	struct channel *channel = out->channel;

	if (!is_declared(out, series) || out->tick_seconds == 0)
		return;
	value.id = series;
	if (!channel->values || channel->used + sizeof(value) > MESSAGE_MAX) {
		put(out, RECORD_VALUES, &value, sizeof(value));
		return;
	}
	memcpy(channel->buffer + channel->used, &value, sizeof(value));
	channel->used += sizeof(value);
	channel->values->size += sizeof(value);
}

void output_missing(struct output *out, int series, enum state reason)
{
	put_value(out, series,
	          (struct record_value){ .reason = reason == STATE_RUNNING ? STATE_PENDING : reason });
}

static void put_quotient(struct output *out, int series, unsigned bin, double sum, double weight,
                         double coverage)
{
	struct record_value value = { sum, weight, (float)MIN(coverage, 1), .bin = bin,
		                      .reason = STATE_RUNNING };
	double quotient = sum / weight;

	if (!is_declared(out, series))
		return;
	if (!(coverage > 0) || !(weight > 0))
		value = (struct record_value){ .bin = bin, .reason = STATE_PENDING };
	else if (!isfinite(quotient) || !isfinite(weight))
		value = (struct record_value){ .bin = bin, .reason = STATE_FAILED };
	else if (!possible_value(out->ranges[out->metric_of[series] - 1], &quotient))
		value = (struct record_value){ .bin = bin, .reason = STATE_IMPOSSIBLE };
	else if (quotient != sum / weight)
		value.sum = quotient * weight;
	put_value(out, series, value);
}

void output_gauge(struct output *out, int series, double value)
{
	put_quotient(out, series, 0, value, 1, 1);
}

static void put_rate(struct output *out, int series, unsigned bin, double count, double seconds,
                     double coverage)
{
	/* A count of the whole tick stays exact in the totals. Any other is scaled to the tick's length. */
	bool whole = coverage >= 1 &&
	             fabs(seconds - out->tick_seconds) < MAX(0.2 * out->tick_seconds, JITTER_SECONDS);

	if (whole || !(seconds > 0))
		put_quotient(out, series, bin, count, seconds, coverage);
	else
		put_quotient(out, series, bin, count / seconds * out->tick_seconds, out->tick_seconds,
		             MAX(coverage, COVERAGE_MIN));
}

void output_rate(struct output *out, int series, double count, double seconds, double coverage)
{
	put_rate(out, series, 0, count, seconds, coverage);
}

void output_ratio(struct output *out, int series, double numerator, double denominator, double coverage)
{
	if (denominator == 0 && coverage > 0)
		output_missing(out, series, STATE_IDLE);
	else
		put_quotient(out, series, 0, numerator / MIN(coverage, 1), denominator / MIN(coverage, 1),
		             coverage);
}

void output_histogram(struct output *out, int series, const uint64_t bins[static HISTOGRAM_BINS],
                      double seconds, double coverage)
{
	for (unsigned bin = 0; bin < HISTOGRAM_BINS; bin++)
		put_rate(out, series, bin, (double)bins[bin], seconds, coverage);
}

static void put_state(struct output *out)
{
	struct record_state record = { out->last_tick_ms, out->state, out->phase };

	put_with_texts(out, RECORD_STATE, &record, sizeof(record), LABELS(out->detail, out->remedy), 2,
	               STATE_TEXT_MAX);
}

static void log_state(const struct output *out)
{
	bool wrong = out->state == STATE_FAILED || out->state == STATE_DENIED;
	char fields[96];

	snprintf(fields, sizeof(fields), "HWMOND_SOURCE=%s\nHWMOND_STATE=%s\n", out->source->name,
	         state_name(out->state));
	log_fields(wrong ? LOG_WARNING : LOG_INFO, fields, "%s is %s%s%s%s%s%s", out->source->name,
	           state_name(out->state), *out->detail ? ": " : "", out->detail, *out->remedy ? " (" : "",
	           out->remedy, *out->remedy ? ")" : "");
}

void output_state(struct output *out, enum state state, const char *remedy, const char *format, ...)
{
	char detail[STATE_TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	out->state_set = true;
	if (state == out->state && strcmp(detail, out->detail) == 0 &&
	    strncmp(remedy ?: "", out->remedy, sizeof(out->remedy) - 1) == 0)
		return;
	out->state = state;
	memcpy(out->detail, detail, sizeof(detail));
	snprintf(out->remedy, sizeof(out->remedy), "%s", remedy ?: "");
	put_state(out);
	if (out->source)
		log_state(out);
}

void output_set_phase(struct output *out, enum phase phase)
{
	out->phase = phase;
	put_state(out);
	if (phase == PHASE_CLOSED) {
		out->id_count = out->first_free_id = 0;
		memset(out->left_out, 0, sizeof(out->left_out));
		put(out, RECORD_CLOSED, "", 0);
	}
}

void output_begin(struct output *out, const struct record_tick *tick, double seconds)
{
	out->tick_seconds = seconds;
	put(out, RECORD_BEGIN, tick, sizeof(*tick));
}

void output_commit(struct output *out, const struct record_tick *tick)
{
	out->tick_seconds = 0;
	out->last_tick_ms = tick->time_ms;
	put(out, RECORD_COMMIT, tick, sizeof(*tick));
}

void output_topology(struct output *out, struct json_object *part)
{
	size_t size = 0;
	const char *text = json_object_to_json_string_length(part, JSON_C_TO_STRING_PLAIN, &size);

	for (size_t at = 0; text && size <= TOPOLOGY_PART_MAX && at < size; at += TOPOLOGY_PIECE_MAX) {
		struct record_topology record = { .first = at == 0, .last = at + TOPOLOGY_PIECE_MAX >= size };
		const char *piece = text + at;

		put_with_texts(out, RECORD_TOPOLOGY, &record, sizeof(record), &piece, 1,
		               TOPOLOGY_PIECE_MAX + 1);
	}
}

static void put_row(struct output *out, enum record_type type, const struct table *table, size_t column_count,
                    const union field *row)
{
	struct record_row record = { table_id(table) };
	unsigned char packed[ROW_PACKED_MAX];
	size_t size = row_pack(table, COLUMN_BIT(column_count) - 1, row, packed);
	void *body = channel_reserve(out->channel, type, out->sampler, sizeof(record) + size);

	memcpy(mempcpy(body, &record, sizeof(record)), packed, size);
}

void output_row(struct output *out, const struct table *table, const union field *row)
{
	put_row(out, RECORD_ROW, table, table->column_count, row);
}

void output_row_gone(struct output *out, const struct table *table, const union field *key)
{
	put_row(out, RECORD_ROW_GONE, table, table->key_count, key);
}

void output_hidepid(struct output *out, bool hidden, uint32_t exempt_gid)
{
	put(out, RECORD_HIDEPID, &(struct record_hidepid){ hidden, exempt_gid },
	    sizeof(struct record_hidepid));
}

void output_caller(struct output *out, const struct found_caller *caller, const char *cgroup)
{
	put_with_texts(out, RECORD_CALLER, caller, sizeof(*caller), &cgroup, 1, FIELD_TEXT_MAX);
}

void output_events_begin(struct output *out, int64_t until_ns)
{
	out->event_count = 0;
	out->refused_event_ns = until_ns;
}

bool output_event(struct output *out, const struct trace_event *event)
{
	/* The next page is asked for by time, so a page runs over until the time changes. */
	if (out->event_count >= 2 * EVENTS_PER_PAGE ||
	    (out->event_count >= EVENTS_PER_PAGE && event->time_ns > out->last_event_ns)) {
		out->refused_event_ns =
			MIN(out->refused_event_ns, MAX(event->time_ns, out->last_event_ns + 1));
		return false;
	}
	out->event_count++;
	out->last_event_ns = event->time_ns;
	put(out, RECORD_EVENT, event, sizeof(*event));
	return true;
}

void output_events_end(struct output *out, uint64_t request)
{
	struct record_events_end record = { request, out->refused_event_ns };

	put(out, RECORD_EVENTS_END, &record, sizeof(record));
}
