#include "session/past.h"

#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/series.h"
#include "base/when.h"
#include "common/tables/list.h"

#define MILLISECOND 0.001

struct past {
	struct asker asker;
	struct remarks *remarks;
	struct playback playback;
	double now;
	struct json_object *answer;

	struct json_object *subscribed; /* The parameters, or NULL. */
	double interval;
	double next;      /* A time in the step that is played next. */
	double played_at; /* When the last sample was due, on the monotonic clock; 0 after a seek. */
	bool ended;
};

double past_oldest(struct json_object *status)
{
	return field_number(field_object(field_object(status, "daemon"), "history"), "oldest");
}

int past_open(struct asker asker, struct remarks *remarks, struct past **ret)
{
	AUTO_JSON struct json_object *nothing = field_set_string(NULL, "metrics", "-");
	AUTO_JSON struct json_object *hello = NULL, *status = NULL, *latest = NULL;
	struct playback playback = { .speed = 1, .from_daemon = true };
	int r;

	if ((r = asker_ask_tree(asker, "hello", NULL, &hello)) < 0 ||
	    (r = asker_ask_tree(asker, "status", NULL, &status)) < 0 ||
	    (r = asker_ask_tree(asker, "snapshot", nothing, &latest)) < 0)
		return r;
	playback.end = fmax(field_number(latest, "time"), 1);
	playback.start = fmin(fmin(past_oldest(status), field_number(hello, "started")), playback.end);
	playback.step = fmax(field_number(hello, "step"), 1);
	*ret = must(calloc(1, sizeof(**ret)));
	**ret = (struct past){ asker, remarks, playback, .now = playback.end };
	return 0;
}

void past_free(struct past *past)
{
	if (!past)
		return;
	json_object_put(past->answer);
	json_object_put(past->subscribed);
	free(past);
}

static const char *keep_answer(struct past *past, struct json_object *taken_answer)
{
	json_object_put(past->answer);
	past->answer = taken_answer;
	return field_encode(taken_answer);
}

/* The step that ends at `time` or holds it, as a snapshot. *ret is NULL if that step is not complete. */
static int fetch_sample(struct past *past, struct json_object *params, double time, double step,
                        struct json_object **ret)
{
	AUTO_JSON struct json_object *question = field_set_number(NULL, "step", step), *history = NULL;
	struct series_axis axis;
	int r;

	if (field_get(params, "metrics"))
		field_set(question, "metrics", json_object_get(field_get(params, "metrics")));
	field_set_number(field_set_number(question, "since", time - MILLISECOND), "until", time);
	r = asker_ask_tree(past->asker, "history", question, &history);
	if (r < 0)
		return r;
	*ret = series_axis_of(history, &axis) ? series_sample_at(history, &axis, 0) : NULL;
	if (field_count(field_array(history, "coarser")) > 0)
		remarks_add_once(past->remarks,
		                 "only longer steps are kept of that time, so these values are their means");
	return 0;
}

static int answer_snapshot(struct past *past, struct json_object *params, const char **ret)
{
	struct json_object *sample = NULL;
	double step = past->playback.step;
	int r = fetch_sample(past, params, past->now, step, &sample);

	if (r == 0 && !sample)
		r = fetch_sample(past, params, past->now - step, step, &sample);
	if (r < 0)
		return r;
	if (!sample)
		sample = field_set(field_set_number(NULL, "time", past->now), "metrics",
		                   must(json_object_new_object()));
	*ret = keep_answer(past, sample);
	return 0;
}

static int answer_subscribe(struct past *past, struct json_object *params, const char **ret)
{
	double step = past->playback.step;

	json_object_put(past->subscribed);
	past->subscribed = json_object_get(params);
	past->interval = ceil(fmax(field_number(params, "interval"), step) / step) * step;
	*ret = keep_answer(past, field_set_number(field_set_number(NULL, "subscription", 1), "interval",
	                                          past->interval));
	return 0;
}

/* A time that is left out, zero or negative counts from our clock, not from the daemon's. */
static void anchor(const struct past *past, struct json_object *params, const char *key, double fallback)
{
	double time = field_get(params, key) ? field_number(params, key) : fallback;

	if (time <= 0)
		field_set_number(params, key, fmax(past->now + time, 1));
}

int past_call(struct past *past, const char *method, const char *params, const char **ret)
{
	AUTO_JSON struct json_object *parsed = json_tokener_parse(params ? params : "{}");
	const struct table *table = table_served_as(tables, method);
	bool history = strcmp(method, "history") == 0, logged = table && table->lifetime == ROWS_LOGGED;
	bool windowed = field_get(parsed, "since") || field_get(parsed, "until") ||
	                (table && field_get(parsed, "step"));

	if (!json_object_is_type(parsed, json_type_object))
		return past->asker.ask(past->asker.context, method, params, ret);
	if (field_is_true(parsed, "totals"))
		remarks_add_once(past->remarks,
		                 "running totals are left out: the daemon keeps none for the past");
	if (strcmp(method, "snapshot") == 0)
		return answer_snapshot(past, parsed, ret);
	if (strcmp(method, "subscribe") == 0)
		return answer_subscribe(past, parsed, ret);
	if (table && !logged && !windowed)
		anchor(past, parsed, "time", 0);
	if (history || windowed || logged ||
	    (strcmp(method, "events") == 0 && !field_get(parsed, "cursor"))) {
		anchor(past, parsed, "since", strcmp(method, "events") == 0 ? -10 : logged ? -3600 : -60);
		anchor(past, parsed, "until", 0);
	}
	return asker_ask(past->asker, method, parsed, ret);
}

double past_due(const struct past *past)
{
	if (!past->subscribed || past->ended || !(past->playback.speed > 0))
		return INFINITY;
	return past->played_at == 0 ? 0 : past->played_at + past->interval / past->playback.speed;
}

int past_next(struct past *past, const char **ret)
{
	AUTO_JSON struct json_object *sample = NULL;
	double due = past_due(past), now = when_monotonic();
	int r = 0;

	/* Keep to the pace, but do not rush to make up for a pause. */
	past->played_at = now - due < 0.1 ? due : now;
	if (past->next <= past->playback.end)
		r = fetch_sample(past, past->subscribed, past->next, past->interval, &sample);
	if (r < 0)
		return r;
	past->ended = !(field_number(sample, "time") > past->next - MILLISECOND);
	if (past->ended)
		return -ENODATA;
	past->now = field_number(sample, "time");
	past->next = past->now + 2 * MILLISECOND;
	*ret = keep_answer(past, field_set_number(TAKE(sample), "subscription", 1));
	return 1;
}

double past_now(const struct past *past)
{
	return past->now;
}

const struct playback *past_playback(const struct past *past)
{
	return &past->playback;
}

void past_seek(struct past *past, double time)
{
	time = fmin(fmax(time, past->playback.start + MILLISECOND), past->playback.end);
	past->now = past->next = round(time * 1000) / 1000;
	past->played_at = 0;
	past->ended = false;
}

void past_set_speed(struct past *past, double speed)
{
	past->playback.speed = speed;
}
