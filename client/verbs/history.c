#include <math.h>

#include "base/progress.h"
#include "base/when.h"
#include "session/explain.h"
#include "verbs/digest.h"
#include "verbs/grid.h"
#include "verbs/output.h"

static const char usage[] =
	"Usage: hwmonctl history [OPTION...] [PATTERN...]\n"
	"Prints past values of the metrics that match a pattern.\n\n"
	"  --since TIME      10m, 3pm, yesterday 03:12 or ISO 8601 (default: a minute before --until)\n"
	"  --until TIME      default: now\n"
	"  --step DURATION   default: 1s, or more if the window reaches further back\n"
	"  --extremes        add the minimum and maximum of each step\n"
	"  --summary         one row for each series; the default for a table of more than 12\n"
	"  --json            print the daemon's answer\n"
	"  --csv             print the rows in base units\n";

static const struct {
	const char *key, *suffix;
} lists[] = { { "values", "" }, { "min", "min" }, { "max", "max" } };

struct history {
	struct session *session;
	struct json_object *params;
	const char *since, *until;
	int format; /* 'j', 'c' or 0 */
	bool summary;

	struct window window;
	struct series_axis steps;
	struct digest *digest;
	struct json_object *whole; /* The only piece, if the history came in one. */
	struct grid *grid;
	size_t rows_printed;
	struct progress progress;
};

static void history_clear(struct history *history)
{
	grid_free(history->grid);
	digest_free(history->digest);
	json_object_put(history->whole);
	json_object_put(history->params);
	session_free(history->session);
}

static void show_progress(struct history *history, const struct series_axis *piece)
{
	const struct series_axis *steps = &history->steps;

	progress_show(&history->progress, (series_axis_time(piece, piece->count) - steps->start) /
	                                          steps->step / (double)steps->count);
}

static int digest_piece(void *context, struct json_object *piece, const struct series_axis *axis,
                        size_t first)
{
	struct history *history = context;

	digest_add(history->digest, piece);
	if (!history->whole && axis->count == history->steps.count)
		history->whole = json_object_get(piece);
	show_progress(history, axis);
	return 0;
}

/* One list of a piece, and the column that shows it. */
struct strand {
	struct json_object *list;
	double start, step;
	size_t column;
};

/* Returns how many there are. A series that has begun since the titles were printed has none. */
static size_t find_strands(const struct history *history, struct json_object *piece, struct strand *strands)
{
	size_t count = 0;

	for (struct series_walk walk = { piece }; series_next(&walk);)
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
			struct json_object *list = field_array(walk.entry, lists[i].key);
			int64_t column = list ? grid_find_column(history->grid, &walk, lists[i].suffix) : -1;

			if (column >= 0)
				strands[count++] = (struct strand){ list, series_start(&walk),
					                            series_step(&walk), (size_t)column };
		}
	return count;
}

static int print_piece(void *context, struct json_object *piece, const struct series_axis *axis, size_t first)
{
	struct history *history = context;
	const struct series_axis *steps = &history->steps;
	AUTO_FREE struct strand *strands =
		must(calloc(series_count(piece) + 1, sizeof(*strands) * ARRAY_SIZE(lists)));
	size_t count = find_strands(history, piece, strands);

	if (axis->step > steps->step)
		session_remark(
			history->session,
			"the first steps left history while it was read, so longer ones stand in for them");
	for (; history->rows_printed < steps->count && !ferror(stdout); history->rows_printed++) {
		double middle = series_axis_time(steps, history->rows_printed) + steps->step / 2;

		if (middle > series_axis_time(axis, axis->count))
			break;
		for (const struct strand *strand = strands; strand < strands + count; strand++) {
			double index = (middle - strand->start) / strand->step;

			if (index >= 0 && index < (double)field_count(strand->list))
				grid_set(history->grid, strand->column,
				         field_as_number(field_at(strand->list, (size_t)index)));
		}
		grid_end_row(history->grid, series_axis_time(steps, history->rows_printed + 1));
	}
	grid_flush(history->grid);
	show_progress(history, axis);
	return ferror(stdout) ? EXIT_FAILURE : 0;
}

static int walk(struct history *history, const char *title, window_history_visitor *visit)
{
	int r;

	history->progress = progress_start(title);
	r = window_walk_steps(history->session, &history->steps, history->params, visit, history);
	progress_clear(&history->progress);
	return r < 0 ? session_fail(history->session, r) : r;
}

/* The digest has found every series, so the titles are printed only once. */
static int print_steps(struct history *history)
{
	size_t list_count = field_is_true(history->params, "extremes") ? ARRAY_SIZE(lists) : 1;

	history->grid = grid_new(history->format == 'c', history->steps.step != floor(history->steps.step));
	for (struct series_walk walk = { digest_means(history->digest) }; series_next(&walk);)
		for (size_t i = 0; i < list_count; i++)
			grid_column(history->grid, &walk, lists[i].suffix);
	if (history->whole)
		return print_piece(history, history->whole, &history->steps, 0);
	return walk(history, isatty(STDOUT_FILENO) ? NULL : "writing history", print_piece);
}

static void explain(struct history *history, const char *answer)
{
	if (history->steps.count == 0)
		explain_no_history(history->session, history->window.since, history->window.until);
	else if (!(history->since || history->until) || explain_reach(history->session, history->window))
		explain_patterns(history->session, field_get(history->params, "metrics"), answer);
}

static int print_json(struct history *history)
{
	AUTO_FREE char *text = NULL;
	int r = session_call_copy(history->session, "history",
	                          window_add_to(history->params, history->window), &text);

	if (r < 0)
		return session_fail(history->session, r);
	explain(history, text);
	return output_print(history->session, text, NULL);
}

/* A window without steps still has its live series, and only an answer without any is a failure. */
static int print_nothing(struct history *history)
{
	AUTO_JSON struct json_object *result = NULL;
	int r = session_call(history->session, "history",
	                     json_object_get(window_add_to(history->params, history->window)), &result);

	if (r < 0)
		return session_fail(history->session, r);
	explain(history, NULL);
	return series_count(result) > 0 ? 0 : EXIT_FAILURE;
}

static int print_table(struct history *history)
{
	size_t count;
	int r;

	history->digest = digest_new(&history->steps);
	r = walk(history, "reading history", digest_piece);
	if (r != 0)
		return r;
	explain(history, field_encode(digest_means(history->digest)));
	count = series_count(digest_means(history->digest));
	if (count == 0)
		return EXIT_FAILURE;
	output_note_simulated(history->session);
	if (!history->summary && (history->format == 'c' || count <= GRID_TABLE_COLUMNS_MAX))
		return print_steps(history);
	(history->format == 'c' ? digest_print_csv : digest_print_table)(history->digest);
	return 0;
}

static void parse_options(struct invocation *invocation, struct history *history)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' }, { "until", required_argument, NULL, 'u' },
		{ "step", required_argument, NULL, 'p' },  { "extremes", no_argument, NULL, 'e' },
		{ "summary", no_argument, NULL, 'm' },     { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },         { 0 },
	};

	for (int option; (option = verb_option(invocation, "j", options, usage)) != -1;)
		if (option == 's' || option == 'u')
			*(option == 's' ? &history->since : &history->until) = optarg;
		else if (option == 'p')
			field_set_number(history->params, "step", verb_duration("--step", optarg));
		else if (option == 'e')
			field_set_bool(history->params, "extremes", true);
		else if (option == 'm')
			history->summary = true;
		else
			history->format = option;
	output_add_patterns(history->params, invocation);
}

int verb_history(struct invocation *invocation)
{
	__attribute__((cleanup(
		history_clear))) struct history history = { .params = must(json_object_new_object()) };
	double step;
	int r;

	parse_options(invocation, &history);
	r = session_open(&invocation->origin, &history.session);
	if (r != 0)
		return r;
	session_hold_remarks(history.session);
	history.window = window_parse(history.session, history.since, history.until, 60);
	step = field_number(history.params, "step");
	if ((r = explain_unknown_names(history.session, field_get(history.params, "metrics"))) != 0 ||
	    (r = window_find_steps(history.session, history.window, step, &history.steps)) != 0)
		return r;
	if (history.steps.count > 0 && step > 0 && history.steps.step > step + 1e-4)
		session_say(history.session, "the step is %s, the nearest that is kept for the whole window",
		            units_format(history.steps.step, UNITS_SECONDS).text);
	if (history.format == 'j' && history.summary)
		session_say(history.session, "--json gives every step; for the summary, use --csv");
	if (history.format == 'j')
		return print_json(&history);
	return history.steps.count > 0 ? print_table(&history) : print_nothing(&history);
}
