#include "recording/pcie_load.h"

#include <math.h>

#include "base/field.h"
#include "base/report.h"
#include "common/pcie.h"
#include "recording/descriptions.h"

#define LOAD_METRIC "pcie_utilization_ratio"
/* Four directions on each of 256 stacks. It bounds the work that a recording can cause. */
#define TRAFFIC_SERIES_MAX 1024

static const char description[] =
	"{\"metrics\":{\"" LOAD_METRIC "\":{\"unit\":\"ratio\",\"scope\":\"socket\",\"source\":\"uncore\","
	"\"kind\":\"ratio\",\"labels\":[\"socket\",\"stack\",\"direction\"],"
	"\"help\":\"A stack's payload to_device or from_device, as a share of what its links can carry that "
	"way. Worked out from the recording's pcie_bytes_per_second and topology.\","
	"\"estimate\":\"Where a part of pcie_bytes_per_second is one.\"}}}";

/* One way of one stack, and the series of its traffic. */
struct wire {
	const char *socket, *stack;
	int way;
	struct recorded_series *parts[2];
	size_t part_count;
};

static const char *label_of(const struct recorded_series *series, const char *name)
{
	for (size_t i = 0; i < series->label_count; i++)
		if (strcmp(series->names[i], name) == 0)
			return series->values[i];
	return "";
}

static size_t find_wires(const struct recorded_metric *traffic, struct wire *ret)
{
	size_t count = 0;

	for (size_t i = 0; i < traffic->about.series_count; i++) {
		struct recorded_series *series = traffic->series[i];
		struct wire *wire = ret, own = { label_of(series, "socket"), label_of(series, "stack"),
			                         pcie_way_of(label_of(series, "direction")) };

		if (own.way < 0)
			continue;
		while (wire < ret + count && (wire->way != own.way || strcmp(wire->socket, own.socket) != 0 ||
		                              strcmp(wire->stack, own.stack) != 0))
			wire++;
		if (wire == ret + count)
			ret[count++] = own;
		if (wire->part_count < ARRAY_SIZE(wire->parts))
			wire->parts[wire->part_count++] = series;
	}
	return count;
}

static struct recorded_series *add_series(struct recording *recording, const struct wire *wire)
{
	__attribute__((cleanup(json_out_free))) struct json_out key = { 0 };

	json_append(&key, LOAD_METRIC "\n", strlen(LOAD_METRIC "\n"));
	json_open(&key, NULL, '{');
	json_string(&key, "socket", wire->socket);
	json_string(&key, "stack", wire->stack);
	json_string(&key, "direction", pcie_way_name(wire->way));
	json_append(&key, "}", sizeof("}"));
	return recording_series(recording, recording_find_metric(recording, LOAD_METRIC),
	                        must(key.overflow ? NULL : key.data));
}

/* `part` may be NULL, or of a later tick. */
static void add_traffic(struct point *sum, const struct point *part)
{
	if (!part || part->at.tick != sum->at.tick || part->at.end_ms != sum->at.end_ms) {
		sum->value = NAN;
		return;
	}
	if (isnan(part->value))
		sum->reason = part->reason;
	sum->value += part->value;
	sum->coverage = fminf(sum->coverage, part->coverage);
	sum->estimate |= part->estimate;
}

static void derive_wire(struct recording *recording, const struct wire *wire, double capacity)
{
	struct recorded_series *series = add_series(recording, wire);
	struct points *first = &wire->parts[0]->points;
	struct storage *storage = &recording->storage;

	if (!series)
		return;
	for (const struct point *point = points_seek(first, storage, (struct moment){ 0 });
	     point && point->at.tick < (int64_t)recording->tick_count; point = points_next(first, storage)) {
		struct point load = *point;

		for (size_t i = 1; i < wire->part_count; i++)
			add_traffic(&load, points_seek(&wire->parts[i]->points, storage,
			                               (struct moment){ .tick = load.at.tick }));
		/* The extremes of the parts may lie in different seconds, so those of their sum are unknown.
		 */
		load.min = load.max = load.value = round(load.value / capacity * 1e9) / 1e9;
		recording_add_point(recording, series, &recording->ticks[load.at.tick], &load);
	}
	points_finish(&series->points, storage);
}

void pcie_load_derive(struct recording *recording)
{
	const struct recorded_metric *traffic = recording_find_metric(recording, "pcie_bytes_per_second");
	AUTO_JSON struct json_object *topology = NULL;
	AUTO_FREE struct wire *wires = NULL;
	AUTO_FREE char *text = NULL;
	struct span note;

	if (!traffic || traffic->about.series_count == 0 ||
	    traffic->about.series_count > TRAFFIC_SERIES_MAX ||
	    recording_find_metric(recording, LOAD_METRIC) || recording->metric_count == RECORDING_METRICS_MAX)
		return;
	note = recording_note_at(recording, NOTE_TOPOLOGY, INT64_MAX);
	text = must(strndup(note.text, note.size));
	topology = json_tokener_parse(text);
	wires = must(calloc(traffic->about.series_count, sizeof(*wires)));
	descriptions_apply(recording, span_of(description));
	for (size_t i = 0, count = find_wires(traffic, wires); i < count; i++)
		derive_wire(recording, &wires[i],
		            pcie_stack_capacity(topology, wires[i].socket, wires[i].stack));
}
