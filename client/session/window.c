#include "session/window.h"

#include <math.h>
#include <poll.h>

#include "base/report.h"
#include "base/when.h"

/* Short enough that progress shows, and that an interrupt is noticed soon. */
#define PIECE_STEPS_MAX 120
#define AWAIT_SECONDS 5
/* Times are whole milliseconds. */
#define TIME_SLACK 1e-4

struct window window_parse(const struct session *session, const char *since, const char *until, double length)
{
	const struct playback *playback = session_playback(session);
	double now = session_now(session);
	struct window window = { .until = until ? when_parse_option("--until", until, now) : now };

	if (!since) {
		window.since = playback ? playback->start : window.until - length;
	} else {
		window.since = when_parse_option("--since", since, now);
		if (window.since >= now && !(playback && until))
			exit(report(EXIT_USAGE, "--since: %s is not before %s, %s",
			            when_format(window.since, false).text,
			            playback ? "the recording's clock" : "now",
			            when_format(now, false).text));
	}
	if (window.since >= window.until)
		exit(report(EXIT_USAGE, "the window would end at %s, which is not after its start at %s",
		            when_format(window.until, false).text, when_format(window.since, false).text));
	return window;
}

struct json_object *window_add_to(struct json_object *params, struct window window)
{
	return field_set_number(field_set_number(params, "since", window.since), "until", window.until);
}

/* The daemon's own default is 1 s, even where it samples faster. */
static double finest_step(struct session *session)
{
	AUTO_JSON struct json_object *hello = NULL;

	if (session_playback(session) || session_call(session, "hello", NULL, &hello) < 0)
		return NAN;
	return fmax(field_number(hello, "period"), field_number(hello, "step"));
}

/* A question about no metric costs nothing, and shows the step and how much of the window is kept. */
static int probe(struct session *session, struct window window, struct json_object *params,
                 struct series_axis *ret)
{
	struct json_object *question = window_add_to(field_append_string(NULL, "metrics", "-"), window);
	AUTO_JSON struct json_object *history = NULL;
	double step = field_get(params, "step") ? field_number(params, "step") : finest_step(session);
	int r;

	if (!isnan(step))
		field_set_number(question, "step", step);
	r = session_call(session, "history", question, &history);
	return r < 0 ? r : series_axis_of(history, ret);
}

int window_walk_history(struct session *session, struct window window, struct json_object *params,
                        window_history_visitor *visit, void *context)
{
	struct series_axis whole = { 0 };
	size_t steps = PIECE_STEPS_MAX;
	int r = probe(session, window, params, &whole);
	double visited = whole.start;

	if (r <= 0)
		return r;
	field_set_number(params, "step", whole.step);
	for (size_t done = 0; done < whole.count;) {
		size_t end = done + steps < whole.count ? done + steps : whole.count, first = 0;
		struct window piece = { series_axis_time(&whole, done), series_axis_time(&whole, end) };
		AUTO_JSON struct json_object *history = NULL;
		struct series_axis axis;

		r = session_call(session, "history", json_object_get(window_add_to(params, piece)), &history);
		if (r == -E2BIG && (steps /= 2) > 0)
			continue;
		if (r < 0)
			return r;
		done = end;
		if (!series_axis_of(history, &axis))
			continue;
		/* The step grows, and pieces overlap, if the start of the window has just left a fine tier.
		 */
		while (first < axis.count && series_axis_time(&axis, first + 1) <= visited + TIME_SLACK)
			first++;
		if (first < axis.count && (r = visit(context, history, &axis, first)) != 0)
			return r;
		visited = fmax(visited, series_axis_time(&axis, axis.count));
	}
	return 0;
}

int window_walk_events(struct session *session, struct window window, window_events_visitor *visit,
                       void *context)
{
	AUTO_JSON struct json_object *cursor = NULL;

	do {
		struct json_object *params = cursor ? field_set(NULL, "cursor", json_object_get(cursor))
		                                    : window_add_to(NULL, window);
		AUTO_JSON struct json_object *page = NULL;
		int r = session_call(session, "events", params, &page);

		if (r < 0 || (r = visit(context, page)) != 0)
			return r;
		if (json_object_equal(cursor, field_get(page, "cursor")))
			return 0;
		json_object_put(cursor);
		cursor = json_object_get(field_get(page, "cursor"));
	} while (cursor);
	return 0;
}

void window_await(struct session *session, double time)
{
	for (double deadline = when_monotonic() + AWAIT_SECONDS; when_monotonic() < deadline;
	     poll(NULL, 0, 50)) {
		AUTO_JSON struct json_object *snapshot = NULL;

		if (session_call(session, "snapshot", field_append_string(NULL, "metrics", "-"), &snapshot) <
		            0 ||
		    field_number(snapshot, "time") >= time)
			return;
	}
}
