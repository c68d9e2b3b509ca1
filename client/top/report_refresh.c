#include "top/report_refresh.h"

#include "analysis/analysis.h"
#include "base/when.h"

#define WINDOW_SECONDS_MIN 300
#define WINDOW_SECONDS_MAX 86400
#define INCIDENTS_SHOWN 16
/* Between two reports of the present lie this many times the time that the last one took, within bounds. */
#define REST_FACTOR 500
#define REST_SECONDS_MIN 5
#define REST_SECONDS_MAX 20

/* The last findings stay on the screen when the daemon goes away. */
static void ask(struct session *session, struct model *model, struct window window)
{
	struct json_object *report = NULL;
	int r = analysis_explain(session, &(struct question){ window }, &report);

	snprintf(model->report_problem, sizeof(model->report_problem), "%s",
	         r < 0 ? session_error(session) : "");
	if (r == -ENOTCONN)
		return;
	json_object_put(model->report);
	model->report = report;
	json_object_put(TAKE(model->incidents));
	session_call(session, "incidents",
	             field_set_number(window_add_to(NULL, window), "limit", INCIDENTS_SHOWN),
	             &model->incidents);
}

void report_refresh_update(struct report_refresh *state, struct session *session, struct model *model,
                           const struct choices *choices, int width)
{
	const struct playback *playback = session_playback(session);
	double seconds = fmin(fmax(width * choices->step, WINDOW_SECONDS_MIN), WINDOW_SECONDS_MAX);
	double now = session_now(session), shown = choices->motion == MOTION_PAST ? choices->time : now;
	bool present = !playback && choices->motion == MOTION_LIVE;
	double start = when_monotonic(), end = playback ? playback->end : now;

	/* The list holds still while the user steps through it. */
	if (seconds == state->seconds &&
	    (present ? state->of_present && start < state->due
	             : choices->motion == MOTION_FROZEN ||
	                       (shown >= state->window.since &&
	                        shown <= state->window.until + (playback ? 1 : REST_SECONDS_MAX))))
		return;
	state->window.until = fmin(shown + seconds / 2, end);
	state->window.since = fmax(state->window.until - seconds, playback ? playback->start : 1);
	state->seconds = seconds;
	state->of_present = present;
	ask(session, model, state->window);
	state->due = when_monotonic() +
	             fmin(fmax(REST_FACTOR * (when_monotonic() - start), REST_SECONDS_MIN), REST_SECONDS_MAX);
}
