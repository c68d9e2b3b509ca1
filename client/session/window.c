#include "session/window.h"

#include <math.h>
#include <poll.h>
#include <sys/param.h>

#include "base/report.h"
#include "base/when.h"

/* Short enough that progress shows, and that an interrupt is noticed soon. */
#define PIECE_STEPS_MAX 120
/* Bounds the memory that a piece takes as a tree. */
#define PIECE_POINTS_MAX 150000
/* What the daemon puts into one answer. */
#define ANSWER_POINTS_MAX 500000
#define STEPS_MAX 10000000
#define AWAIT_SECONDS 5
/* Times are whole milliseconds. */
#define TIME_SLACK 1e-4

struct window window_parse(const struct session *session, const char *since, const char *until, double length)
{
	const struct playback *playback = session_playback(session);
	double now = session_now(session);
	struct window window = { .until = until ? when_parse_option("--until", until, now) : now };

	if (!since) {
		window.since = playback && !playback->from_daemon ? playback->start : window.until - length;
	} else {
		window.since = when_parse_option("--since", since, now);
		if (window.since >= now && !(playback && until))
			exit(report(EXIT_USAGE, "--since: %s is not before %s, %s",
			            when_format(window.since, false).text,
			            playback ? "the clock of --at or the recording" : "now",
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

static void remark_on_coarser(struct session *session, struct json_object *coarser)
{
	size_t count = field_count(coarser);
	double step = 0;
	char message[256];

	if (count == 0)
		return;
	for (size_t i = 0; i < count; i++)
		step = fmax(step, field_number(field_at(coarser, i), "step"));
	snprintf(message, sizeof(message),
	         "%sfrom %s to %s only steps of %s are kept, so their values repeat",
	         count > 1 ? "at times " : "",
	         when_format(field_number(field_at(coarser, 0), "from"), false).text,
	         when_format(field_number(field_at(coarser, count - 1), "until"), false).text,
	         units_format(step, UNITS_SECONDS).text);
	session_remark(session, message);
}

/* A question about no metric costs nothing, and shows the step and how much of the window is kept. */
static int fetch_outline(struct session *session, struct window window, double step, struct json_object **ret,
                         struct series_axis *ret_axis)
{
	struct json_object *question = window_add_to(field_append_string(NULL, "metrics", "-"), window);
	int r = session_call(session, "history",
	                     isnan(step) ? question : field_set_number(question, "step", step), ret);

	if (r < 0)
		return session_fail(session, r);
	if (!series_axis_of(*ret, ret_axis)) {
		*ret_axis = (struct series_axis){ window.since, fmax(field_number(*ret, "step"), 1) };
		return 0;
	}
	if (field_number(*ret, "count") > STEPS_MAX)
		return report(
			EXIT_FAILURE,
			"that window has more than 10,000,000 steps; ask for a shorter one or a longer step");
	ret_axis->count = (size_t)field_number(*ret, "count");
	remark_on_coarser(session, field_array(*ret, "coarser"));
	return 0;
}

int window_find_steps(struct session *session, struct window window, double step, struct series_axis *ret)
{
	AUTO_JSON struct json_object *outline = NULL;

	return fetch_outline(session, window, step, &outline, ret);
}

struct walk {
	struct session *session;
	struct json_object *params;
	window_history_visitor *visit;
	void *context;
	size_t piece_steps; /* After the first piece, it follows from the number of series. */
	size_t piece_steps_max, piece_points_max;
	double visited; /* The end of the last step handed out. */
};

/* `part` starts and ends at multiples of `step`, unless it is empty. */
static int walk_part(struct walk *walk, struct window part, double step)
{
	struct series_axis whole = { part.since, step,
		                     (size_t)fmax(round((part.until - part.since) / step), 0) };

	field_set_number(walk->params, "step", step);
	for (size_t done = 0; done < whole.count;) {
		size_t steps = MIN(walk->piece_steps, whole.count - done), first = 0;
		struct window piece = { series_axis_time(&whole, done),
			                series_axis_time(&whole, done + steps) };
		AUTO_JSON struct json_object *history = NULL;
		struct series_axis axis;
		int r = (steps > 1 ? session_call_unpaged : session_call)(
			walk->session, "history", json_object_get(window_add_to(walk->params, piece)),
			&history);

		if (r == -E2BIG && steps > 1) {
			walk->piece_steps = walk->piece_steps_max = steps / 2;
			continue;
		}
		if (r < 0)
			return r;
		done += steps;
		walk->piece_steps =
			MIN(walk->piece_points_max / (series_count(history) + 1) + 1, walk->piece_steps_max);
		if (!series_axis_of(history, &axis))
			continue;
		/* The step grows, and pieces overlap, if the start of the window has just left a fine tier.
		 */
		while (first < axis.count && series_axis_time(&axis, first + 1) <= walk->visited + TIME_SLACK)
			first++;
		if (first < axis.count && (r = walk->visit(walk->context, history, &axis, first)) != 0)
			return r;
		walk->visited = fmax(walk->visited, series_axis_time(&axis, axis.count));
	}
	return 0;
}

/*
 * Walks the window in `step`, or the nearest that is kept; with `refine`, each part in the finest that it
 * has. `coarse` is the step of the walk that this is a part of.
 */
static int walk_window(struct walk *walk, struct window window, double step, bool refine, double coarse)
{
	AUTO_JSON struct json_object *outline = NULL;
	struct json_object *finer;
	struct series_axis axis = { 0 };
	double at, end;
	int r = fetch_outline(walk->session, window, step, &outline, &axis);

	if (r != 0)
		return r;
	finer = refine && axis.step < coarse ? field_array(outline, "finer") : NULL;
	at = axis.start;
	end = series_axis_time(&axis, axis.count);
	for (size_t i = 0; i < field_count(finer) && r == 0; i++) {
		struct window part = { field_number(field_at(finer, i), "from"),
			               field_number(field_at(finer, i), "until") };

		part.since = fmin(fmax(ceil(part.since / axis.step) * axis.step, at), end);
		if (part.until < end)
			part.until = floor(part.until / axis.step) * axis.step;
		if (!(part.since < part.until))
			continue;
		r = walk_part(walk, (struct window){ at, part.since }, axis.step);
		if (r == 0)
			r = walk_window(walk, part, step, true, axis.step);
		at = part.until;
	}
	return r != 0 ? r : walk_part(walk, (struct window){ at, end }, axis.step);
}

int window_walk_history(struct session *session, struct window window, struct json_object *params,
                        window_history_visitor *visit, void *context)
{
	struct walk walk = { session, params, visit, context, 1, PIECE_STEPS_MAX, PIECE_POINTS_MAX };

	if (field_get(params, "step"))
		return walk_window(&walk, window, field_number(params, "step"), false, INFINITY);
	return walk_window(&walk, window, finest_step(session), true, INFINITY);
}

int window_walk_steps(struct session *session, const struct series_axis *steps, struct json_object *params,
                      window_history_visitor *visit, void *context)
{
	size_t most = MIN(steps->count, ANSWER_POINTS_MAX);
	struct walk walk = { session, params, visit, context, most, most, ANSWER_POINTS_MAX };

	return walk_part(&walk, (struct window){ steps->start, series_axis_time(steps, steps->count) },
	                 steps->step);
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
