#include "recorder/recorder.h"

#include <math.h>
#include <string.h>

#include "base/outfile.h"
#include "base/report.h"
#include "base/when.h"
#include "common/rpc_error.h"
#include "common/tables/list.h"
#include "config.h"
#include "recording/recording.h"
#include "recording/zstd_lines.h"

#define ROWS_SECONDS 1
#define MILLISECOND 1e-3
#define PROGRESS_SECONDS_ON_TERMINAL 0.2
#define PROGRESS_SECONDS_IN_LOG 10

struct recorder {
	struct session *session;
	const struct recorder_options *options;
	int fd;
	struct lines_writer *lines;

	size_t samples;
	struct window saved;
	double rows_asked;
	struct json_object *rows_saved; /* By the table's name, the time of its last result. */
	char *states;                   /* Of the sources, in the last status saved. */
	unsigned generation;

	struct child *interrupt;
	double progress_shown;
	bool progress_on_screen;
};

int recorder_new(struct session *session, const struct recorder_options *options, struct recorder **ret)
{
	int fd = outfile_open(options->path, options->force);

	if (fd < 0)
		return EXIT_FAILURE;
	*ret = must(calloc(1, sizeof(**ret)));
	**ret = (struct recorder){ session, options, fd, lines_writer_new(fd) };
	return 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->samples == 0)
		outfile_discard(recorder->options->path, recorder->fd);
	lines_writer_free(recorder->lines);
	close_fd(&recorder->fd);
	json_object_put(recorder->rows_saved);
	free(recorder->states);
	free(recorder);
}

static struct series_text summary(const struct recorder *recorder)
{
	struct series_text text;

	snprintf(text.text, sizeof(text.text), "%zu sample%s, %s to %s, %s", recorder->samples,
	         recorder->samples == 1 ? "" : "s", when_format(recorder->saved.since, false).text,
	         when_format_clock(recorder->saved.until, false).text,
	         units_format((double)lines_written_bytes(recorder->lines), UNITS_BYTES).text);
	return text;
}

static void show_progress(struct recorder *recorder)
{
	bool terminal = isatty(STDERR_FILENO);
	double now = when_monotonic();

	if (recorder->options->quiet ||
	    now - recorder->progress_shown <
	            (terminal ? PROGRESS_SECONDS_ON_TERMINAL : PROGRESS_SECONDS_IN_LOG))
		return;
	recorder->progress_shown = now;
	recorder->progress_on_screen = terminal;
	/* The cursor goes back to the margin, where a command's own output would start. */
	fprintf(stderr, "hwmonctl: recording: %s%s", summary(recorder).text, terminal ? "\033[K\r" : "\n");
}

static void clear_progress(struct recorder *recorder)
{
	if (recorder->progress_on_screen)
		fputs("\033[K", stderr);
	recorder->progress_on_screen = false;
}

static int report_write_error(struct recorder *recorder, int error)
{
	clear_progress(recorder);
	if (recorder->samples == 0)
		return report(EXIT_FAILURE, "cannot write %s: %s", recorder->options->path, strerror(-error));
	return report(EXIT_FAILURE, "cannot write %s: %s; it holds %s", recorder->options->path,
	              strerror(-error), summary(recorder).text);
}

static int write_line(struct recorder *recorder, struct json_object *taken_line)
{
	AUTO_JSON struct json_object *line = taken_line;
	AUTO_FREE char *text = NULL;
	int r;

	if (asprintf(&text, "%s\n", field_encode(line)) < 0)
		report_out_of_memory();
	r = lines_write(recorder->lines, span_of(text));
	return r < 0 ? report_write_error(recorder, r) : 0;
}

static struct json_object *line_of(const char *type, struct json_object *result)
{
	return field_set(field_set_string(NULL, "type", type), "result", json_object_get(result));
}

/* Extras are not worth ending a recording for: a refusal leaves them out. */
static struct json_object *ask(struct recorder *recorder, const char *method, struct json_object *params)
{
	struct json_object *result = NULL;

	return session_call(recorder->session, method, params, &result) < 0 ? NULL : result;
}

static int save_machine(struct recorder *recorder)
{
	static const char *const methods[] = { "hello", "describe", "topology" };
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(methods) && r == 0; i++) {
		AUTO_JSON struct json_object *result = ask(recorder, methods[i], NULL);

		if (result)
			r = write_line(recorder, line_of(methods[i], result));
	}
	recorder->generation = session_generation(recorder->session);
	return r;
}

/* Saves the status when some source's state has changed. */
static int save_status(struct recorder *recorder)
{
	AUTO_JSON struct json_object *status = ask(recorder, "status", NULL), *states = NULL;

	for (struct member source = { 0 }; field_next(field_object(status, "sources"), &source);)
		states = field_set_string(states, source.key, field_string(source.value, "state", ""));
	if (!status || (recorder->states && strcmp(recorder->states, field_encode(states)) == 0))
		return 0;
	free(recorder->states);
	recorder->states = must(strdup(field_encode(states)));
	return write_line(recorder, line_of("status", status));
}

int recorder_begin(struct recorder *recorder, struct json_object *header)
{
	const struct playback *playback = session_playback(recorder->session);
	AUTO_JSON struct json_object *extras = header;
	struct json_object *line = field_set_string(NULL, "type", "header");
	int r;

	field_set_string(line, "format", RECORDING_FORMAT);
	field_set_number(line, "version", RECORDING_VERSION);
	field_set_string(line, "writer", "hwmonctl " HWMOND_VERSION);
	field_set_bool(line, "simulated", playback && playback->simulated);
	for (struct member member = { 0 }; field_next(extras, &member);)
		field_set(line, member.key, json_object_get(member.value));
	r = write_line(recorder, line);
	if (r == 0)
		r = save_machine(recorder);
	return r != 0 ? r : save_status(recorder);
}

/* Where a second of the past has no rows, the longer step around it answers. Its other seconds tell more. */
static bool stands_in_for_gap(struct json_object *result, double saved, double asked)
{
	double time = field_number(result, "time");

	return time - field_number(result, "interval") < saved - MILLISECOND || time >= asked + ROWS_SECONDS;
}

/* `listed` is the table or its details. A log is saved whole, and of other tables the top rows at the
 * window's end. */
static int save_rows(struct recorder *recorder, const struct table *table, const struct table *listed,
                     struct window window, bool live)
{
	struct json_object *params = listed != table ? field_set_bool(NULL, listed->name, true) : NULL, *line;
	AUTO_JSON struct json_object *result = NULL;
	bool by_time = table->lifetime != ROWS_LOGGED && !live;
	double time, saved = fmax(field_number(recorder->rows_saved, listed->name), 0);

	if (table->lifetime == ROWS_LOGGED)
		params = window_add_to(params, window);
	else
		params = field_set_string(field_set_number(params, "limit", (double)recorder->options->tasks),
		                          "sort", "overall");
	if (by_time)
		field_set_number(params, "time", window.until);
	result = ask(recorder, table->name, params);
	if (!result && session_error_code(recorder->session) == ERROR_PARAMS)
		session_remark(recorder->session, "the daemon is older than hwmonctl, so the recording lacks "
		                                  "its processes; restart hwmond");
	time = field_number(result, "time");
	if (!(time > saved) || (by_time && stands_in_for_gap(result, saved, window.until)))
		return 0;
	/* A log's first line says that it was recorded. After that, only news is worth one. */
	if (table->lifetime == ROWS_LOGGED && field_get(recorder->rows_saved, table->name) &&
	    !(field_number(result, "count") > 0) &&
	    !(field_number(field_object(result, "others"), table->noun) > 0))
		return 0;
	recorder->rows_saved = field_set_number(recorder->rows_saved, listed->name, time);
	line = line_of(table->name, result);
	return write_line(recorder, listed != table ? field_set_bool(line, listed->name, true) : line);
}

static int save_tables(struct recorder *recorder, struct window window, bool live)
{
	/* The daemon's history has no details, but a recording may. */
	bool details = recorder->options->threads && (live || session_playback(recorder->session));
	int r = 0;

	for (const struct table *const *table = tables; *table && r == 0; table++) {
		if (recorder->options->tasks > 0 || (*table)->lifetime == ROWS_LOGGED)
			r = save_rows(recorder, *table, *table, window, live);
		if (r == 0 && details && (*table)->details)
			r = save_rows(recorder, *table, (*table)->details, window, live);
	}
	return r;
}

static int save_sample(struct recorder *recorder, struct json_object *sample, bool live)
{
	double time = field_number(sample, "time");
	int r = write_line(recorder, line_of("sample", sample));

	if (r != 0)
		return r;
	if (recorder->samples++ == 0)
		recorder->saved.since = time - field_number(sample, "interval");
	recorder->saved.until = time;
	show_progress(recorder);
	if (fabs(time - recorder->rows_asked) < ROWS_SECONDS - MILLISECOND)
		return 0;
	r = save_tables(recorder, (struct window){ fmax(recorder->rows_asked, recorder->saved.since), time },
	                live);
	recorder->rows_asked = time;
	return r == 0 && live ? save_status(recorder) : r;
}

int recorder_add_sample(struct recorder *recorder, struct json_object *sample)
{
	int r = recorder->generation == session_generation(recorder->session) ? 0 : save_machine(recorder);

	json_object_object_del(sample, "subscription");
	return r != 0 ? r : save_sample(recorder, sample, true);
}

int recorder_add_job(struct recorder *recorder, struct json_object *job)
{
	return job ? write_line(recorder, line_of("job", job)) : 0;
}

/* No exit status: it only ends the walk. */
#define INTERRUPTED 256

static int save_history(void *context, struct json_object *history, const struct series_axis *axis,
                        size_t first)
{
	struct recorder *recorder = context;
	int r = 0;

	for (size_t i = first; i < axis->count && r == 0; i++) {
		AUTO_JSON struct json_object *sample = series_sample_at(history, axis, i);

		if (recorder->interrupt && child_ended(recorder->interrupt, 0))
			return INTERRUPTED;
		r = save_sample(recorder, sample, false);
	}
	return r;
}

int recorder_add_past(struct recorder *recorder, struct window window, double step, struct child *interrupt)
{
	AUTO_JSON struct json_object *params = field_set_bool(NULL, "extremes", true);
	int r;

	if (recorder->options->patterns)
		field_set(params, "metrics", json_object_get(recorder->options->patterns));
	if (!isnan(step))
		field_set_number(params, "step", step);
	recorder->interrupt = interrupt;
	r = window_walk_history(recorder->session, window, params, save_history, recorder);
	clear_progress(recorder);
	return r < 0 ? session_fail(recorder->session, r) : r == INTERRUPTED ? 0 : r;
}

static int save_page(void *context, struct json_object *page)
{
	struct json_object *line = field_set_string(NULL, "type", "events");
	struct json_object *result = field_set(NULL, "base", json_object_get(field_get(page, "base")));

	field_set(result, "events", json_object_get(field_get(page, "events")));
	return write_line(context, field_set(line, "result", result));
}

int recorder_finish(struct recorder *recorder, struct json_object *job)
{
	int r = 0;

	clear_progress(recorder);
	if (recorder->samples == 0)
		return report(EXIT_FAILURE, "there was no sample to save");
	for (const struct table *const *table = tables; *table && r == 0; table++)
		if ((*table)->lifetime == ROWS_LOGGED && recorder->rows_asked < recorder->saved.until)
			r = save_rows(recorder, *table, *table,
			              (struct window){ recorder->rows_asked, recorder->saved.until }, false);
	if (r == 0 && recorder->options->events)
		r = window_walk_events(recorder->session, recorder->saved, save_page, recorder);
	if (r < 0)
		report(0, "the events are left out: %s", session_error(recorder->session));
	if (r > 0 || (r = recorder_add_job(recorder, job)) != 0 ||
	    (r = write_line(recorder, field_set_string(NULL, "type", "end"))) != 0)
		return r;
	r = outfile_sync(recorder->fd);
	if (r < 0)
		return report_write_error(recorder, r);
	if (!recorder->options->quiet)
		report(0, "saved %s: %s", recorder->options->path, summary(recorder).text);
	return 0;
}
