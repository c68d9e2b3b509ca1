#include "stat/summary.h"

#include <string.h>

#include "analysis/fetch.h"
#include "analysis/machine.h"
#include "base/report.h"
#include "base/units.h"

#define STEPS_MAX 2000
#define INCIDENTS_LISTED 20

struct loaded {
	struct series_cache *caches[2]; /* normal, then sensitive */
	struct spans spans;
	double finest; /* the shortest step that is worth asking for */
};

struct json_object *summary_begin(struct json_object *summary, struct window window)
{
	static const char *const lists[] = { "shared", "notes", "findings", "causes", "processes" };

	summary = field_set_number(summary, "start", window.since);
	field_set_number(summary, "end", window.until);
	field_set_number(summary, "seconds", round((window.until - window.since) * 1e6) / 1e6);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (!field_array(summary, lists[i]))
			field_set(summary, lists[i], must(json_object_new_array()));
	return summary;
}

struct window summary_window(struct json_object *summary)
{
	return (struct window){ field_number(summary, "start"), field_number(summary, "end") };
}

/* A recording may come from anyone, so only members of the right type are taken. */
struct json_object *summary_of_recording(struct session *session)
{
	static const struct {
		const char *key;
		enum json_type type, of_items;
	} kept[] = { { "command", json_type_array, json_type_string },
		     { "job", json_type_object },
		     { "processes", json_type_array, json_type_object },
		     { "ranks", json_type_array, json_type_object },
		     { "mpi", json_type_object },
		     { "timelines", json_type_array, json_type_object },
		     { "notes", json_type_array, json_type_string } };
	const struct playback *playback = session_playback(session);
	AUTO_JSON struct json_object *recorded = NULL;
	struct json_object *summary = summary_begin(NULL, (struct window){ playback->start, playback->end });
	struct window run;

	session_call(session, "job", NULL, &recorded);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		struct json_object *value = field_get(recorded, kept[i].key);

		if (!json_object_is_type(value, kept[i].type))
			continue;
		field_set(summary, kept[i].key,
		          kept[i].of_items ? must(json_object_new_array()) : json_object_get(value));
		for (size_t k = 0; k < field_count(value); k++)
			if (json_object_is_type(field_at(value, k), kept[i].of_items))
				field_append(summary, kept[i].key, json_object_get(field_at(value, k)));
	}
	run = summary_window(recorded);
	if (field_get(summary, "command"))
		figure_say(summary, "notes",
		           "The recording lacks its command's own figures: it was cut short, or made by an "
		           "older hwmonctl.");
	return run.since >= 1 && run.since < run.until && run.until < 1e11 ? summary_begin(summary, run)
	                                                                   : summary;
}

/* The step in which the daemon still has the start of the window. */
static int find_step(struct session *session, double start, double end, double finest, double *ret)
{
	static const double round_steps[] = { 1, 10, 60, 600, 3600 };
	struct json_object *params = field_append_string(NULL, "metrics", "memory_total_bytes");
	AUTO_JSON struct json_object *reply = NULL;
	double step = finest > 0 ? finest : 1;
	int r;

	for (size_t i = 0; i < ARRAY_SIZE(round_steps) && (end - start) / step > STEPS_MAX; i++)
		step = fmax(step, round_steps[i]);
	step *= ceil((end - start) / step / STEPS_MAX);
	field_set_number(params, "since", start);
	field_set_number(params, "until", end);
	r = session_call(session, "history", field_set_number(params, "step", step), &reply);
	if (r == 0)
		*ret = fmax(step, field_number(reply, "step"));
	return r;
}

static void explain_short(struct json_object *summary, double step, bool sensitive)
{
	double seconds = field_number(summary, "seconds");

	figure_say(summary, "notes", "The %s (%s) %s the %s tier's step of %s%s.",
	           field_get(summary, "job") ? "run" : "window", units_format(seconds, UNITS_SECONDS).text,
	           seconds < step ? "is shorter than" : "does not span",
	           field_string(summary, "tier", "present"), units_format(step, UNITS_SECONDS).text,
	           sensitive ? " for power, IPC and OA, so those are left out"
	                     : ", so there are no machine-wide figures");
}

/* Returns 1, or 0 if no whole step lies inside: a step that reaches outside would tell of other work. */
static int add_window(struct session *session, struct json_object *summary, double finest,
                      struct loaded *loaded, bool sensitive)
{
	double start = field_number(summary, "start"), end = field_number(summary, "end"), step = 1;
	AUTO_JSON struct json_object *params = summary_metrics(sensitive);
	struct series_cache *cache;
	struct span span;
	int64_t first;
	int r = find_step(session, start, end, fmax(finest, loaded->finest), &step);

	if (r < 0)
		return r;
	field_set_number(summary, sensitive ? "sensitive_step" : "step", step);
	cache = loaded->caches[sensitive] = cache_new(step, (int)ceil((end - start) / step) + 4);
	first = (int64_t)ceil(start / cache->step - 1e-3);
	span = (struct span){ cache, cache_column_before(cache, end) };
	if (span.last < first) {
		explain_short(summary, step, sensitive);
		return 0;
	}
	r = fetch_history(session, cache, field_get(params, "metrics"), first, span.last);
	if (r < 0)
		return r;
	/* The last step may have ended a moment ago, and not be stored yet. */
	if (cache->newest == span.last - 1 && span.last > first)
		span.last--;
	span.count = (int)fmin((double)(span.last - first + 1), cache->capacity);
	*(sensitive ? &loaded->spans.sensitive : &loaded->spans.normal) = span;
	if (!sensitive && cache_true_step(cache, first, span.last) > step)
		figure_say(summary, "notes",
		           "Part of that time was kept only as means over %s, which hide shorter peaks.",
		           units_format(cache_true_step(cache, first, span.last), UNITS_SECONDS).text);
	if (cache->full)
		figure_say(summary, "notes",
		           "There are too many series, so some are left out; ask for a shorter window.");
	if (sensitive)
		summary_add_sensitive(summary, span);
	else
		summary_add_normal(summary, span);
	return 1;
}

static void name_blind_spots(struct json_object *summary, struct json_object *status)
{
	static const char *const sources[][2] = { { "core", "IPC" },
		                                  { "uncore", "DRAM, links and PCIe" },
		                                  { "power", "energy" } };
	AUTO_JSON struct json_object *left_out = machine_left_out(status);

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct json_object *source = field_object(field_object(status, "sources"), sources[i][0]);
		const char *state = field_string(source, "state", "running");

		if (strcmp(state, "running") != 0)
			figure_say(summary, "notes", "Not measured: %s (%s is %s; see 'hwmonctl doctor').",
			           sources[i][1], sources[i][0], state);
	}
	for (size_t i = 0; i < field_count(left_out); i++)
		figure_say(summary, "notes", "%s.",
		           field_string(field_at(left_out, i), "message", "Something is left out"));
}

/* A tier may have steps below the period, but they exist only while someone speeds sampling up. */
static double finest_step(struct json_object *hello, const char *key)
{
	return fmax(field_number(hello, key), field_number(hello, "period"));
}

static void add_incidents(struct session *session, struct json_object *summary)
{
	struct json_object *params = window_add_to(NULL, summary_window(summary));
	AUTO_JSON struct json_object *reply = NULL;

	if (session_call(session, "incidents", field_set_number(params, "limit", INCIDENTS_LISTED), &reply) <
	    0)
		return;
	field_set(summary, "incidents", json_object_get(field_array(reply, "incidents")));
	if (field_number(reply, "count") > INCIDENTS_LISTED)
		figure_say(summary, "notes",
		           "Only the last %d of %.0f incidents are listed; see 'hwmonctl incidents'.",
		           INCIDENTS_LISTED, field_number(reply, "count"));
}

static int add_machine(struct session *session, struct json_object *summary, struct loaded *loaded)
{
	AUTO_JSON struct json_object *hello = NULL, *status = NULL, *topology = NULL;
	int r;

	if ((r = session_call(session, "hello", NULL, &hello)) < 0 ||
	    (r = session_call(session, "status", NULL, &status)) < 0)
		return r;
	field_set_string(summary, "host", field_string(hello, "host", ""));
	field_set_string(summary, "tier", field_string(hello, "tier", ""));
	add_incidents(session, summary);
	r = add_window(session, summary, finest_step(hello, "step"), loaded, false);
	if (r <= 0)
		return r;
	if (field_count(field_array(summary, "shared")) == 0)
		figure_say(summary, "notes", "Nothing was recorded in that time.");
	name_blind_spots(summary, status);
	r = add_window(session, summary, finest_step(hello, "sensitive_step"), loaded, true);
	if (r >= 0 && session_call(session, "topology", NULL, &topology) == 0)
		summary_add_topology(summary, topology, loaded->spans.normal);
	return r;
}

int summary_complete(struct session *session, struct json_object *summary)
{
	const struct playback *playback = session_playback(session);
	struct loaded loaded = { 0 };
	int r;

	if (playback && playback->simulated)
		field_set_bool(summary, "simulated", true);
	if (playback && playback->left_ratio > 0) {
		/* Each step should hold one of the samples that were read. */
		loaded.finest = playback->step * ceil(1.5 / (1 - playback->left_ratio));
		figure_set(summary, "read_ratio", 1 - playback->left_ratio);
	}
	r = add_machine(session, summary, &loaded);
	if (r >= 0 && field_object(summary, "job"))
		summary_add_shares(session, summary, loaded.spans);
	summary_add_findings(r < 0 ? NULL : session, summary, loaded.spans);
	for (size_t i = 0; i < ARRAY_SIZE(loaded.caches); i++)
		cache_free(loaded.caches[i]);
	return r < 0 ? r : 0;
}
