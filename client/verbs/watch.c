#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "verbs/grid.h"
#include "verbs/output.h"
#include "verbs/snapshot.h"

static const char usage[] = "Usage: hwmonctl watch [OPTION...] [PATTERN...]\n"
			    "Prints each new sample of the metrics that match a glob pattern.\n\n"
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

static int follow(struct watch *watch, struct session *session, struct json_object *params)
{
	bool connected = true;

	for (long printed = 0; printed < watch->count && fflush(stdout) == 0;) {
		AUTO_JSON struct json_object *sample = NULL;
		const char *text = NULL;
		int r = watch->format == 'j' ? session_next_text(session, -1, &text)
		                             : session_next(session, -1, &sample);

		if (r == -ENODATA)
			break;
		if (r < 0 && r != -ENOTCONN)
			return session_fail(session, r);
		if (r < 0 && connected)
			report(0, "%s; waiting for it to return", session_error(session));
		connected = r > 0 || (r == 0 && connected);
		if (r <= 0)
			continue;
		if (text)
			text_print_json(stdout, text);
		else if (printed == 0 && series_count(sample) == 0)
			return output_report_nothing(session, params);
		else
			print_sample(watch, sample);
		printed++;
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
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	if (isnan(wanted))
		wanted = session_playback(session) ? session_playback(session)->step : 1;
	params = field_set_number(output_add_patterns(params, invocation), "interval", wanted);
	session_set_speed(session, INFINITY);
	r = session_subscribe(session, json_object_get(params), &granted);
	if (r < 0)
		return session_fail(session, r);
	if (fabs(granted - wanted) > 1e-4)
		report(0, "the interval is %g s, the nearest to be had", granted);
	output_note_simulated(session);
	watch.grid = grid = grid_new(watch.format == 'c', granted != floor(granted));
	return follow(&watch, session, params);
}
