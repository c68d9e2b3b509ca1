#include "server/methods/reader.h"

#include "server/methods/history_status.h"
#include "server/methods/resolution.h"

#include <string.h>

_Static_assert(METRIC_LABELS_MAX <= LABELS_MAX, "every label can be matched");

static const struct store_reader *own(const struct query_reader *query)
{
	return (const struct store_reader *)query;
}

/* For one metric, or with NULL for those that are not sensitive. */
static enum level floor_of(const struct store_reader *reader, const struct query_metric *metric)
{
	if (metric)
		return reader->service->store->families[metric->index].lenses[reader->tier].floor;
	return policy_lens(reader->service->policy, reader->tier, VISIBILITY_NORMAL).floor;
}

/* While the clock is behind the history, the ring holds what was sampled at these times before the step. */
static struct window readable_window(const struct store *store, enum level floor, int64_t interval_ms)
{
	struct window window = sample_window(store, floor, interval_ms);

	return store->behind_ms > 0 ? store->levels[window.level].last : window;
}

static bool read_metric(struct query_reader *query, size_t index, struct query_metric *ret)
{
	const struct family *family = &own(query)->service->store->families[index];
	const struct metric *metric = family->metric;

	*ret = (struct query_metric){
		.index = index,
		.name = metric->name,
		.unit = metric->unit,
		.help = metric->help,
		.scope = metric->scope,
		.source = family->source->name,
		.kind = metric_kind_name(metric->kind),
		.estimate = metric->estimate,
		.labels = metric->labels,
		.series_count = family->count,
		.sensitive = metric->visibility != VISIBILITY_NORMAL,
		.whole_numbers = family->whole_numbers,
		.has_total = metric->kind == METRIC_RATE,
	};
	while (metric->labels[ret->label_count])
		ret->label_count++;
	return policy_serves(metric);
}

static void read_series(struct query_reader *query, const struct query_metric *metric, size_t index,
                        struct query_series *ret)
{
	const struct series *series = own(query)->service->store->families[metric->index].series[index];
	const char *value = series->labels;

	ret->handle = series;
	ret->live = series_is_live(series);
	ret->estimate = series->estimate;
	ret->labels.count = metric->label_count;
	ret->labels.names = metric->labels;
	for (size_t i = 0; i < metric->label_count; i++, value += strlen(value) + 1)
		ret->labels.values[i] = value;
}

static struct reading read_through_lens(const struct store_reader *reader, const struct series *series,
                                        const struct window *window)
{
	return store_read(reader->service->store, series, window, &series->family->lenses[reader->tier]);
}

static struct query_value value_of(struct reading reading)
{
	return (struct query_value){ reading.value, reading.min, reading.max, reading.coverage,
		                     reading.reason == STATE_RUNNING ? NULL : state_name(reading.reason) };
}

static bool read_latest(struct query_reader *query, const struct query_series *listed,
                        struct query_latest *ret)
{
	const struct store_reader *reader = own(query);
	const struct series *series = listed->handle;
	enum level floor = series->family->lenses[reader->tier].floor;
	struct window window = reader->newest;
	struct reading reading;

	if (!listed->live)
		return false;
	if (floor > window.level)
		window = readable_window(reader->service->store, floor, window.length_ms);
	reading = read_through_lens(reader, series, &window);
	/* A live series for which nothing was recorded is newer than the window. */
	if (reading.reason == STATE_ABSENT && series->leader->last[window.level].flags == 0)
		reading.reason = STATE_PENDING;
	*ret = (struct query_latest){ value_of(reading),
		                      { window.end_ms, window.length_ms },
		                      series->totals[reader->tier] };
	return true;
}

static struct query_axis read_axis(struct query_reader *query, const struct query_metric *metric,
                                   const struct query_span *span)
{
	const struct store *store = own(query)->service->store;
	struct query_axis axis = resolution_grant(store, floor_of(own(query), metric), span);

	if (metric && store->families[metric->index].histogram)
		axis.buckets_per_step *= INT64_C(2) * HISTOGRAM_BINS;
	return axis;
}

static int64_t read_finest(struct query_reader *query, const struct query_metric *metric, int64_t time_ms,
                           int64_t *ret_until_ms)
{
	const struct service *service = own(query)->service;

	return resolution_at(service->store, floor_of(own(query), metric), service->started_ms, time_ms,
	                     ret_until_ms);
}

static struct query_value read_value(struct query_reader *query, const struct query_series *series,
                                     struct query_window step, int64_t grain_ms)
{
	struct window window = { level_dividing(grain_ms), time_ceil(step.end_ms, grain_ms) };

	window.length_ms = window.end_ms - time_floor(step.end_ms - step.length_ms, grain_ms);
	return value_of(read_through_lens(own(query), series->handle, &window));
}

static size_t list_present_caps(const struct ingest *ingest, struct query_cap ret[static QUERY_CAPS_MAX])
{
	size_t count = 0;

	for (int source = 0; source < SOURCES_MAX; source++) {
		const struct source_status *status = &ingest->public_status[source];

		for (size_t i = 0; i < status->left_out_count && count < QUERY_CAPS_MAX; i++)
			ret[count++] = (struct query_cap){ status->left_out[i],
				                           ingest->intake.families[source]->source->name };
	}
	return count;
}

void store_reader_note_caps(struct service *service)
{
	const struct window *tick = &service->store->levels[LEVEL_FINE].last;
	/* The files do not say what a cap left out. One that bites from the start is taken to have bitten
	 * before. */
	struct query_window window = { tick->end_ms, service->bites.begun ? tick->length_ms : tick->end_ms };
	struct query_cap caps[QUERY_CAPS_MAX];

	for (size_t i = 0, count = list_present_caps(service->ingest, caps); i < count; i++)
		bites_note(&service->bites, &caps[i], window);
	service->bites.begun = service->ingest->ready;
}

static size_t read_caps(struct query_reader *query, const struct query_span *span,
                        struct query_cap ret[static QUERY_CAPS_MAX])
{
	const struct service *service = own(query)->service;
	size_t count =
		span ? bites_during(&service->bites, span, ret) : list_present_caps(service->ingest, ret);

	if (span && count < QUERY_CAPS_MAX &&
	    history_status_is_cut(service->store, span->since_ms, &ret[count].left_out))
		ret[count++].source = NULL;
	return count;
}

static bool cap_affects(struct query_reader *query, const struct query_cap *cap,
                        const struct query_metric *metric)
{
	return (!cap->source || strcmp(cap->source, metric->source) == 0) &&
	       left_out_affects(&cap->left_out, metric->name);
}

static const struct query_functions functions = { read_metric, read_series, read_latest, read_axis,
	                                          read_finest, read_value,  read_caps,   cap_affects };

struct store_reader store_reader_of(const struct service *service, enum tier tier, int64_t interval_ms)
{
	struct store_reader reader = { { &functions, tier_names[tier], service->store->family_count },
		                       service,
		                       tier };
	enum level floor = floor_of(&reader, NULL);

	reader.newest = readable_window(service->store, floor, interval_ms);
	reader.query.newest = (struct query_window){ reader.newest.end_ms, reader.newest.length_ms };
	reader.query.seq = (double)service->store->levels[floor].closed;
	return reader;
}

uint32_t store_reader_sources(const struct store_reader *reader, const struct metric_selection *selection)
{
	struct store *store = reader->service->store;
	uint32_t sources = 0;

	for (int index = 0; index < SOURCES_MAX; index++) {
		const struct source *source = registry_source(index);
		size_t first = reader->service->ingest->intake.families[index] - store->families;

		for (size_t i = first; i < first + source->metric_count; i++)
			sources |= (uint32_t)(selection_extent(selection, i) != EXTENT_NONE) << index;
		for (const char *const *name = source->borrowed; name && *name; name++)
			if (selection_extent(selection, store_family(store, *name) - store->families) !=
			    EXTENT_NONE)
				sources |= 1u << index;
	}
	return sources;
}

void store_reader_write_snapshot(struct store_reader *reader, struct sample_cache *cache,
                                 struct json_out *out, struct metric_selection *selection, bool totals)
{
	struct sample_key key = { reader->tier, totals, reader->newest, (uint64_t)reader->query.seq,
		                  reader->service->ingest->intake.retirements };

	snapshot_write(out, &reader->query, selection, totals, sample_cache_text(cache, &key));
}
