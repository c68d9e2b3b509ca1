#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/when.h"
#include "session/explain.h"
#include "verbs/grid.h"
#include "verbs/output.h"
#include "verbs/snapshot.h"

static const char usage[] = "Usage: hwmonctl watch [OPTION...] [PATTERN...]\n"
			    "Prints each new sample of the metrics that match a pattern.\n\n"
			    "  -i, --interval DURATION   time between samples (default 1s)\n"
			    "  -n, --count N             stop after N samples\n"
			    "  --totals                  with --json, add each rate's running total\n"
			    "  --json, --csv             one line for each sample\n";

struct watch {
	int format; /* 'j', 'c' or 0 */
	long count;
	struct grid *grid;
	bool too_wide;
};

static void print_sample(struct watch *watch, struct json_object *sample)
{
	if (field_number(sample, "dropped") > 0)
		report(0, "%.0f samples were missed because the output was too slow",
		       field_number(sample, "dropped"));
	watch->too_wide |= watch->format != 'c' && series_count(sample) > GRID_TABLE_COLUMNS_MAX;
	if (watch->too_wide) {
		snapshot_print_table(sample);
		putchar('\n');
		return;
	}
	for (struct series_walk walk = { sample }; series_next(&walk);)
		grid_set(watch->grid, grid_column(watch->grid, &walk, ""), field_number(walk.entry, "value"));
	grid_end_row(watch->grid, field_number(sample, "time"));
	grid_flush(watch->grid);
}

/* Prints a sample whose text lives in the session. The first has its empty patterns explained. */
static int take_sample(struct watch *watch, struct session *session, struct json_object *patterns,
                       const char *borrowed, bool first)
{
	AUTO_FREE char *text = must(strdup(borrowed));
	AUTO_JSON struct json_object *sample = NULL;
	int r = first ? explain_patterns(session, patterns, text) : 0;

	if (r != 0)
		return r;
	if (watch->format == 'j')
		return output_print(session, text, NULL);
	r = session_parse(session, text, &sample);
	if (r < 0)
		return session_fail(session, r);
	if (first && series_count(sample) == 0)
		return EXIT_FAILURE;
	print_sample(watch, sample);
	return 0;
}

static int follow(struct watch *watch, struct session *session, struct json_object *patterns)
{
	bool connected = true;

	for (long printed = 0; printed < watch->count && fflush(stdout) == 0;) {
		const char *text = NULL;
		int r = session_next_text(session, -1, &text);

		if (r == -ENODATA && printed == 0)
			report(0, "no whole sample is kept after %s",
			       when_format(session_now(session), false).text);
		if (r == -ENODATA)
			break;
		if (r < 0 && r != -ENOTCONN)
			return session_fail(session, r);
		if (r < 0 && connected)
			report(0, "%s; waiting for it to return", session_error(session));
		connected = r > 0 || (r == 0 && connected);
		if (r > 0 && (r = take_sample(watch, session, patterns, text, printed++ == 0)) != 0)
			return r;
	}
	return 0;
}

int verb_watch(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'n' },
		{ "totals", no_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },
		{ 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO(grid_free) struct grid *grid = NULL;
	AUTO_JSON struct json_object *params = NULL;
	struct watch watch = { .count = LONG_MAX };
	double wanted = NAN, granted;
	int r;

	while ((r = verb_option(invocation, "i:n:j", options, usage)) != -1) {
		if (r == 'i')
			wanted = verb_duration("--interval", optarg);
		else if (r == 'n')
			watch.count = verb_integer("--count", optarg, 1, INT_MAX);
		else if (r == 't')
			params = field_set_bool(params, "totals", true);
		else
			watch.format = r;
	}
	params = output_add_patterns(params, invocation);
	r = session_open(&invocation->origin, &session);
	if (r != 0 || (r = explain_unknown_names(session, field_get(params, "metrics"))) != 0)
		return r;
	if (isnan(wanted))
		wanted = session_playback(session) ? session_playback(session)->step : 1;
	params = field_set_number(params, "interval", wanted);
	session_set_speed(session, INFINITY);
	r = session_subscribe(session, json_object_get(params), &granted);
	if (r < 0)
		return session_fail(session, r);
	if (fabs(granted - wanted) > 1e-4)
		report(0, "the interval is %g s, the nearest to be had", granted);
	if (field_get(params, "totals") && watch.format != 'j')
		report(0, "the totals show only with --json");
	output_note_simulated(session);
	watch.grid = grid = grid_new(watch.format == 'c', granted != floor(granted));
	return follow(&watch, session, field_get(params, "metrics"));
}
