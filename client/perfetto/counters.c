#include <math.h>
#include <string.h>

#include "base/report.h"
#include "perfetto/perfetto.h"

#define GROUPS_MAX 100
#define GAPS_TRACK 1
/* About 30 years: nanoseconds after the origin stay far within 64 bits. */
#define SPAN_SECONDS_MAX 1e9

struct track {
	struct track *next;
	int group;
	int64_t until_ns; /* The end of the last step written. */
	double value;     /* Of that step. */
	bool drawn;
	char name[];
};

struct perfetto_counters {
	struct perfetto *trace;
	struct json_object *describe;
	struct json_object *groups; /* Sources' names to their groups. */
	struct lh_table *index;
	struct track *tracks;
};

struct perfetto_counters *perfetto_counters_new(struct perfetto *trace, struct json_object *describe)
{
	struct perfetto_counters *counters = must(calloc(1, sizeof(*counters)));

	*counters = (struct perfetto_counters){ trace, describe, must(json_object_new_object()),
		                                must(lh_kchar_table_new(256, NULL)) };
	return counters;
}

void perfetto_counters_free(struct perfetto_counters *counters)
{
	if (!counters)
		return;
	lh_table_free(counters->index);
	for (struct track *track = counters->tracks, *next; track; track = next) {
		next = track->next;
		free(track);
	}
	json_object_put(counters->groups);
	free(counters);
}

static int group_of(struct perfetto_counters *counters, const char *metric)
{
	struct json_object *description = field_object(field_object(counters->describe, "metrics"), metric);
	int count = json_object_object_length(counters->groups);
	const char *source = count < GROUPS_MAX ? field_string(description, "source", "other") : "other";

	if (!field_get(counters->groups, source)) {
		field_set_number(counters->groups, source, PERFETTO_FIRST_SOURCE + count);
		perfetto_name(counters->trace, PERFETTO_FIRST_SOURCE + count, 0, source);
		perfetto_name(counters->trace, PERFETTO_FIRST_SOURCE + count, GAPS_TRACK, "gaps");
	}
	return (int)field_integer(counters->groups, source, 0);
}

static struct track *track_of(struct perfetto_counters *counters, const struct series_walk *walk)
{
	struct series_text name = series_name(walk);
	struct track *track;
	void *found;

	if (lh_table_lookup_ex(counters->index, name.text, &found))
		return found;
	track = must(calloc(1, sizeof(*track) + strlen(name.text) + 1));
	*track = (struct track){ counters->tracks, group_of(counters, walk->metric), INT64_MIN, NAN };
	memcpy(track->name, name.text, strlen(name.text) + 1);
	if (lh_table_insert(counters->index, track->name, track) < 0)
		report_out_of_memory();
	return counters->tracks = track;
}

static void write_value(struct perfetto *trace, struct track *track, int64_t ns)
{
	track->drawn = true;
	struct json_out *event = perfetto_open(trace, 'C', track->name, track->group, 0, ns);

	json_string(event, "cat", "metric");
	json_open(event, "args", '{');
	json_exact(event, "value", track->value);
	json_close(event, '}');
	perfetto_close(trace);
}

/* A counter cannot be unknown: viewers hold its last value. So a mark says where that stops being true. */
static void write_gap(struct perfetto *trace, const struct track *track, const char *reason)
{
	struct json_out *event = perfetto_open(trace, 'i', reason, track->group, GAPS_TRACK, track->until_ns);

	json_string(event, "cat", "gap");
	json_string(event, "s", "t");
	json_open(event, "args", '{');
	json_string(event, "series", track->name);
	json_close(event, '}');
	perfetto_close(trace);
}

static void add_series(struct perfetto_counters *counters, const struct series_walk *walk)
{
	struct json_object *values = field_array(walk->entry, "values");
	double start = series_start(walk) - (double)counters->trace->origin, step = series_step(walk);
	struct track *track = NULL;

	if (!(step > 0 && fabs(start) + step * (double)field_count(values) < SPAN_SECONDS_MAX))
		return;
	for (size_t i = 0; i < field_count(values); i++) {
		double value = field_as_number(field_at(values, i));
		int64_t from_ns = llround((start + (double)i * step) * 1000) * 1000000;

		if (!track)
			track = track_of(counters, walk);
		if (from_ns < track->until_ns)
			continue;
		if (!isnan(track->value) && (isnan(value) || from_ns > track->until_ns))
			write_gap(counters->trace, track,
			          series_gap_reason(walk, series_start(walk) + ((double)i + 0.5) * step));
		track->value = value;
		track->until_ns = llround((start + (double)(i + 1) * step) * 1000) * 1000000;
		if (!isnan(value))
			write_value(counters->trace, track, from_ns);
	}
}

void perfetto_counters_add(struct perfetto_counters *counters, struct json_object *history)
{
	for (struct series_walk walk = { history }; series_next(&walk);)
		add_series(counters, &walk);
}

size_t perfetto_counters_finish(struct perfetto_counters *counters)
{
	size_t drawn = 0;

	for (struct track *track = counters->tracks; track; track = track->next) {
		if (!isnan(track->value))
			write_value(counters->trace, track, track->until_ns);
		drawn += track->drawn;
	}
	return drawn;
}
