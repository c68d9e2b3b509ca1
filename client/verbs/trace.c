#include <math.h>
#include <string.h>

#include "base/child.h"
#include "base/outfile.h"
#include "base/progress.h"
#include "base/when.h"
#include "perfetto/perfetto.h"
#include "session/explain.h"
#include "verbs/output.h"

#define DEFAULT_SECONDS 10

static const char usage[] =
	"Usage: hwmonctl trace [OPTION...] [FILE] [-- COMMAND [ARGUMENT...]]\n"
	"Writes the last seconds, or a command's run, as a trace for ui.perfetto.dev: a counter track for\n"
	"each series and, for root, each context switch and GPU job. The default FILE is standard output.\n\n"
	"  --since TIME             default: 10 s before --until, or the start of a recording\n"
	"  --until TIME             default: now\n"
	"  --step DURATION          of the counters (default: the finest that is kept)\n"
	"  -m, --metrics PATTERNS   only these counters, separated by commas\n"
	"  --no-events              leave the single switches out\n"
	"  -f, --force              replace FILE\n"
	"  -q, --quiet              do not say what was written\n";

struct trace {
	const char *path, *since, *until;
	bool events, force, quiet;
	int command_status;
	struct session *session;
	struct window window;
	struct progress progress;
	struct json_object *params, *hello, *describe;
	struct perfetto timeline;
	struct perfetto_counters *counters;
	struct perfetto_slices *slices;
};

static void trace_clear(struct trace *trace)
{
	perfetto_counters_free(trace->counters);
	perfetto_slices_free(trace->slices);
	json_object_put(trace->params);
	json_object_put(trace->hello);
	json_object_put(trace->describe);
	session_free(trace->session);
	if (trace->timeline.out)
		fclose(trace->timeline.out);
}

static int check_written(const struct trace *trace)
{
	if (fflush(trace->timeline.out) == 0 && !ferror(trace->timeline.out))
		return 0;
	return report(EXIT_FAILURE, "cannot write %s: %s", trace->path, strerror(errno));
}

static int add_history(void *context, struct json_object *history, const struct series_axis *axis,
                       size_t first)
{
	struct trace *trace = context;

	perfetto_counters_add(trace->counters, history);
	progress_show(&trace->progress, fmax(axis->start - trace->window.since, 0) /
	                                        (trace->window.until - trace->window.since));
	return check_written(trace);
}

static int add_events(void *context, struct json_object *page)
{
	struct trace *trace = context;

	perfetto_slices_add(trace->slices, page);
	return check_written(trace);
}

static void sum_up(const struct trace *trace, struct window window, size_t tracks,
                   const struct perfetto_tally *tally)
{
	report(0, "wrote %s: %zu counters, %zu switches, %zu wake-ups, %zu GPU switches; time 0 is %s",
	       trace->path, tracks, tally->switches, tally->wakeups, tally->gpu_switches,
	       when_format((double)trace->timeline.origin, false).text);
	if (tally->gpu_jobs > 0)
		report(0, "it also has %zu GPU jobs", tally->gpu_jobs);
	if (tally->first_time > window.since + 1)
		report(0, "the single switches reach back only to %s",
		       when_format_clock(tally->first_time, true).text);
	if (tally->losses + tally->throttlings > 0)
		report(0, "switches are missing at the marks: %zu for lost events, %zu for throttled tracing",
		       tally->losses, tally->throttlings);
}

static int write_trace(struct trace *trace, struct window window)
{
	const struct playback *playback = session_playback(trace->session);
	AUTO_JSON struct json_object *about =
		field_set_string(NULL, "host", field_string(trace->hello, "host", ""));
	struct perfetto_tally tally;
	size_t tracks;
	int r = 0;

	trace->timeline.origin = (int64_t)fmax(window.since, playback ? playback->start : 0);
	trace->counters = perfetto_counters_new(&trace->timeline, trace->describe);
	trace->slices = perfetto_slices_new(&trace->timeline);
	perfetto_begin(&trace->timeline);
	/* Events go first: the daemon's buffer for them is short, and moves on. */
	if (trace->events)
		r = window_walk_events(trace->session, window, add_events, trace);
	if (r == -EACCES || r == -EBUSY) {
		if (!trace->quiet)
			report(0, "no single switches: %s", session_error(trace->session));
		r = 0;
	}
	trace->window = window;
	trace->progress = progress_start(trace->quiet ? NULL : "writing the trace");
	if (r == 0)
		r = window_walk_history(trace->session, window, trace->params, add_history, trace);
	progress_clear(&trace->progress);
	if (r != 0)
		return r < 0 ? session_fail(trace->session, r) : r;
	tally = perfetto_slices_finish(trace->slices);
	tracks = perfetto_counters_finish(trace->counters);
	if (trace->since)
		explain_reach(trace->session, window);
	if (trace->timeline.written == 0)
		return report(EXIT_FAILURE, "nothing is kept of those metrics for that window");
	perfetto_end(&trace->timeline, field_set_bool(about, "simulated", playback && playback->simulated));
	r = check_written(trace);
	if (r == 0 && !trace->quiet)
		sum_up(trace, window, tracks, &tally);
	return r;
}

static int trace_command(struct trace *trace, char **command)
{
	struct window window = { .since = when_now() };
	struct child child = { .fd = -1 };
	int r = child_start(&child, command);

	if (r != 0)
		return r;
	while (!child_ended(&child, -1))
		;
	/* The task's last switch comes just after its parent is told. */
	window.until = when_now() + 0.01;
	window_await(trace->session, window.until);
	trace->command_status = child.status;
	return write_trace(trace, window);
}

static void parse_options(struct invocation *invocation, struct trace *trace)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' }, { "until", required_argument, NULL, 'u' },
		{ "step", required_argument, NULL, 'p' },  { "metrics", required_argument, NULL, 'm' },
		{ "no-events", no_argument, NULL, 'n' },   { "force", no_argument, NULL, 'f' },
		{ "quiet", no_argument, NULL, 'q' },       { 0 },
	};
	int option;

	while ((option = output_option_or_file(invocation, "+m:fq", options, usage, &trace->path)) != -1) {
		if (option == 's')
			trace->since = optarg;
		else if (option == 'u')
			trace->until = optarg;
		else if (option == 'p')
			field_set_number(trace->params, "step", verb_duration("--step", optarg));
		else if (option == 'm')
			output_add_list(trace->params, "metrics", optarg);
		else if (option == 'n')
			trace->events = false;
		else if (option == 'f')
			trace->force = true;
		else
			trace->quiet = true;
	}
	if (optind < invocation->argc &&
	    (trace->since || trace->until || invocation->origin.replay || invocation->origin.at))
		exit(report(EXIT_USAGE,
		            "'%s' would be a command to run, which does not go with --since, --until, --at "
		            "or --replay",
		            invocation->argv[optind]));
	if (optind < invocation->argc && !trace->path)
		exit(report(EXIT_USAGE, "name the file to write, before the '--'"));
	if (!trace->path)
		trace->path = "-";
}

int verb_trace(struct invocation *invocation)
{
	__attribute__((cleanup(trace_clear))) struct trace trace = { .events = true,
		                                                     .params =
		                                                             must(json_object_new_object()) };
	struct window window;
	int r, fd;

	parse_options(invocation, &trace);
	r = session_open(&invocation->origin, &trace.session);
	if (r != 0)
		return r;
	window = window_parse(trace.session, trace.since, trace.until, DEFAULT_SECONDS);
	r = session_call(trace.session, "hello", NULL, &trace.hello);
	if (r < 0 || (r = session_call(trace.session, "describe", NULL, &trace.describe)) < 0)
		return session_fail(trace.session, r);
	r = explain_patterns_now(trace.session, field_array(trace.params, "metrics"));
	if (r != 0)
		return r;
	fd = outfile_open(trace.path, trace.force);
	if (fd < 0)
		return EXIT_FAILURE;
	trace.timeline.out = must(fdopen(fd, "w"));
	r = optind < invocation->argc ? trace_command(&trace, invocation->argv + optind)
	                              : write_trace(&trace, window);
	if (r != 0)
		outfile_discard(trace.path, fd);
	return trace.command_status ? trace.command_status : r;
}
