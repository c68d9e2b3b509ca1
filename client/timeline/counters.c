#include <math.h>
#include <string.h>

#include "base/report.h"
#include "timeline/timeline.h"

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

struct timeline_counters {
	struct timeline *timeline;
	struct json_object *describe;
	struct json_object *groups; /* Sources' names to their groups. */
	struct lh_table *index;
	struct track *tracks;
};

struct timeline_counters *timeline_counters_new(struct timeline *timeline, struct json_object *describe)
{
	struct timeline_counters *counters = must(calloc(1, sizeof(*counters)));

	*counters = (struct timeline_counters){ timeline, describe, must(json_object_new_object()),
		                                must(lh_kchar_table_new(256, NULL)) };
	return counters;
}

void timeline_counters_free(struct timeline_counters *counters)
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

static int group_of(struct timeline_counters *counters, const char *metric)
{
	struct json_object *description = field_object(field_object(counters->describe, "metrics"), metric);
	int count = json_object_object_length(counters->groups);
	const char *source = count < GROUPS_MAX ? field_string(description, "source", "other") : "other";

	if (!field_get(counters->groups, source)) {
		field_set_number(counters->groups, source, TIMELINE_FIRST_SOURCE + count);
		timeline_name(counters->timeline, TIMELINE_FIRST_SOURCE + count, 0, source);
		timeline_name(counters->timeline, TIMELINE_FIRST_SOURCE + count, GAPS_TRACK, "gaps");
	}
	return (int)field_integer(counters->groups, source, 0);
}

static struct track *track_of(struct timeline_counters *counters, const struct series_walk *walk)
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

static void write_value(struct timeline *timeline, struct track *track, int64_t ns)
{
	track->drawn = true;
	timeline_open(timeline, 'C', track->name, track->group, 0, ns);
	fprintf(timeline->out, ",\"cat\":\"metric\",\"args\":{\"value\":%s}}",
	        units_exact(track->value).text);
}

/* A counter cannot be unknown: viewers hold its last value. So a mark says where that stops being true. */
static void write_gap(struct timeline *timeline, const struct track *track, const char *reason)
{
	timeline_open(timeline, 'i', reason, track->group, GAPS_TRACK, track->until_ns);
	fputs(",\"cat\":\"gap\",\"s\":\"t\",\"args\":{\"series\":", timeline->out);
	timeline_write_string(timeline, track->name);
	fputs("}}", timeline->out);
}

static void add_series(struct timeline_counters *counters, const struct series_walk *walk)
{
	struct json_object *values = field_array(walk->entry, "values");
	double start = series_start(walk) - (double)counters->timeline->origin, step = series_step(walk);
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
			write_gap(counters->timeline, track,
			          series_gap_reason(walk, series_start(walk) + ((double)i + 0.5) * step));
		track->value = value;
		track->until_ns = llround((start + (double)(i + 1) * step) * 1000) * 1000000;
		if (!isnan(value))
			write_value(counters->timeline, track, from_ns);
	}
}

void timeline_counters_add(struct timeline_counters *counters, struct json_object *history)
{
	for (struct series_walk walk = { history }; series_next(&walk);)
		add_series(counters, &walk);
}

size_t timeline_counters_finish(struct timeline_counters *counters)
{
	size_t drawn = 0;

	for (struct track *track = counters->tracks; track; track = track->next) {
		if (!isnan(track->value))
			write_value(counters->timeline, track, track->until_ns);
		drawn += track->drawn;
	}
	return drawn;
}
