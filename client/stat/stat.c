/* hwmonctl stat */
#include <string.h>

#include "analysis/fetch.h"
#include "analysis/machine.h"
#include "base/when.h"
#include "common/json/write.h"
#include "stat/summary.h"
#include "verb.h"

#define COLUMNS_MAX 2000

static const char usage[] = "Usage: hwmonctl stat [OPTION...] -- COMMAND [ARGUMENT...]\n"
			    "       hwmonctl stat [OPTION...] --since TIME [--until TIME]\n"
			    "Sum up a command's run, a past window or a recording on one page.\n\n"
			    "  -s, --since TIME   start of the window, such as 10m or 03:12\n"
			    "  -u, --until TIME   its end (default: now)\n"
			    "  -j, --json         print JSON\n"
			    "  -c, --csv          print the figures as CSV\n"
			    "  -o, --output FILE  write the summary there; else text about a command goes\n"
			    "                     to standard error, and all other to standard output\n";

/* The machine's figures in the time asked about: the normal ones, then the sensitive ones. */
struct loaded {
	struct series_cache *caches[2];
	struct span spans[2];
};

static void loaded_release(struct loaded *loaded)
{
	for (size_t i = 0; i < ARRAY_SIZE(loaded->caches); i++)
		cache_free(loaded->caches[i]);
}

#define AUTO_LOADED __attribute__((cleanup(loaded_release)))

struct options {
	const char *since, *until, *output;
	bool json, csv;
	char **command; /* NULL for a window */
};

/* The step in which the daemon still has the start of the window. */
static int find_step(struct session *session, double start, double end, double finest, double *ret)
{
	static const double round_steps[] = { 1, 10, 60, 600, 3600 };
	struct json_object *params = field_append_string(NULL, "metrics", "memory_total_bytes");
	AUTO_JSON struct json_object *reply = NULL;
	double step = finest > 0 ? finest : 1;
	int r;

	for (size_t i = 0; i < ARRAY_SIZE(round_steps) && (end - start) / step > COLUMNS_MAX; i++)
		step = fmax(step, round_steps[i]);
	step *= ceil((end - start) / step / COLUMNS_MAX);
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

	summary_say(summary, "notes", "The %s (%s) %s the %s tier's step of %s%s.",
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
	int r = find_step(session, start, end, finest, &step);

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
	loaded->spans[sensitive] = span;
	if (!sensitive && cache_true_step(cache, first, span.last) > step)
		summary_say(summary, "notes",
		            "Part of that time was kept only as means over %s, which hide shorter peaks.",
		            units_format(cache_true_step(cache, first, span.last), UNITS_SECONDS).text);
	if (cache->full)
		summary_say(summary, "notes",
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
			summary_say(summary, "notes", "Not measured: %s (%s is %s; see 'hwmonctl doctor').",
			            sources[i][1], sources[i][0], state);
	}
	for (size_t i = 0; i < field_count(left_out); i++)
		summary_say(summary, "notes", "%s.",
		            field_string(field_at(left_out, i), "message", "Something is left out"));
}

/* A tier may have steps below the period, but they exist only while someone speeds sampling up. */
static double finest_step(struct json_object *hello, const char *key)
{
	return fmax(field_number(hello, key), field_number(hello, "period"));
}

static int add_machine(struct session *session, struct json_object *summary, struct loaded *loaded)
{
	AUTO_JSON struct json_object *hello = NULL, *status = NULL;
	int r;

	if ((r = session_call(session, "hello", NULL, &hello)) < 0 ||
	    (r = session_call(session, "status", NULL, &status)) < 0)
		return r;
	field_set_string(summary, "host", field_string(hello, "host", ""));
	field_set_string(summary, "tier", field_string(hello, "tier", ""));
	r = add_window(session, summary, finest_step(hello, "step"), loaded, false);
	if (r <= 0)
		return r;
	if (field_count(field_array(summary, "shared")) == 0)
		summary_say(summary, "notes", "Nothing was recorded in that time.");
	name_blind_spots(summary, status);
	return add_window(session, summary, finest_step(hello, "sensitive_step"), loaded, true);
}

static struct json_object *start_summary(const struct session *session, double start, double end)
{
	static const char *const lists[] = { "shared", "notes", "findings" };
	struct json_object *summary = field_set_number(NULL, "start", start);

	field_set_number(summary, "end", end);
	field_set_number(summary, "seconds", round((end - start) * 1e6) / 1e6);
	if (session_playback(session) && session_playback(session)->simulated)
		field_set_bool(summary, "simulated", true);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		field_set(summary, lists[i], must(json_object_new_array()));
	return summary;
}

static int finish(const struct options *request, struct json_object *summary, const struct loaded *loaded,
                  FILE *out)
{
	summary_add_findings(summary, loaded->spans[0], loaded->spans[1]);
	if (request->json)
		json_print(out, field_encode(summary));
	else if (request->csv)
		summary_print_csv(out, summary);
	else
		summary_print(out, summary);
	if (request->output && (fflush(out) != 0 || ferror(out)))
		return report(EXIT_FAILURE, "cannot write %s: %s", request->output, strerror(errno));
	return 0;
}

/* A job must not be lost because its monitor is down, so it runs either way. */
static int sum_up_command(struct session *session, const struct options *request, FILE *out)
{
	AUTO_JSON struct json_object *summary = NULL;
	AUTO_LOADED struct loaded loaded = { 0 };
	bool reachable = session_call(session, "hello", NULL, NULL) == 0;
	struct job job;
	int r;

	if (!reachable)
		report(0, "%s", session_error(session));
	r = job_run(reachable ? session : NULL, request->command, &job);
	if (r != 0)
		return r;
	summary = start_summary(session, job.start, job.end);
	summary_add_job(summary, &job, request->command);
	if (add_machine(session, summary, &loaded) < 0)
		summary_say(summary, "notes", "No machine-wide figures: %s", session_error(session));
	r = finish(request, summary, &loaded, out);
	return job.status ? job.status : r;
}

static int sum_up_window(struct session *session, const struct options *request, FILE *out)
{
	const struct playback *playback = session_playback(session);
	double now = session_now(session),
	       start = request->since ? verb_time("--since", request->since, now) : 0;
	double end = fmin(request->until ? verb_time("--until", request->until, now) : now,
	                  playback ? playback->end : now);
	AUTO_JSON struct json_object *summary = NULL;
	AUTO_LOADED struct loaded loaded = { 0 };
	int r;

	start = fmax(start, playback ? playback->start : 1);
	if (!(start < end))
		return report(EXIT_USAGE, "the window is empty: it starts at %s and ends at %s",
		              when_format(start, false).text, when_format(end, false).text);
	summary = start_summary(session, start, end);
	r = add_machine(session, summary, &loaded);
	return r < 0 ? session_fail(session, r) : finish(request, summary, &loaded, out);
}

static int parse_request(struct invocation *invocation, struct options *request)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' },  { "until", required_argument, NULL, 'u' },
		{ "output", required_argument, NULL, 'o' }, { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },          { 0 },
	};

	for (int letter; (letter = verb_option(invocation, "+s:u:o:jc", options, usage)) != -1;)
		if (letter == 'j')
			request->json = true;
		else if (letter == 'c')
			request->csv = true;
		else
			*(letter == 's'   ? &request->since
			  : letter == 'u' ? &request->until
			                  : &request->output) = optarg;
	request->command = optind < invocation->argc ? invocation->argv + optind : NULL;
	if (request->json && request->csv)
		return report(EXIT_USAGE, "give either --json or --csv");
	if (request->command &&
	    (request->since || request->until || invocation->origin.replay || invocation->origin.at))
		return report(EXIT_USAGE,
		              "'%s' is taken for a command, which runs now, so it does not go with --since, "
		              "--until, --at or --replay",
		              *request->command);
	if (!request->command && !request->since && !invocation->origin.replay)
		return report(EXIT_USAGE, "stat needs a command, --since TIME or --replay FILE");
	return 0;
}

int verb_stat(struct invocation *invocation)
{
	AUTO(session_free) struct session *session = NULL;
	AUTO(fclose) FILE *file = NULL;
	struct options request = { 0 };
	int r = parse_request(invocation, &request);

	if (r != 0 || (r = session_open(&invocation->origin, &session)) != 0)
		return r;
	/* The summary's notes say what the answers lack. */
	session_keep_quiet(session);
	if (request.output && !(file = fopen(request.output, "we")))
		return report(EXIT_FAILURE, "cannot write %s: %s", request.output, strerror(errno));
	if (request.command)
		return sum_up_command(session, &request,
		                      file                          ? file
		                      : request.json || request.csv ? stdout
		                                                    : stderr);
	return sum_up_window(session, &request, file ? file : stdout);
}
