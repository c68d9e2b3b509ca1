#include <math.h>
#include <poll.h>

#include "recorder/recorder.h"
#include "recorder/trigger.h"
#include "session/explain.h"
#include "verbs/output.h"

#define DEFAULT_TASKS 50
#define TASKS_MAX 20000
#define DEFAULT_BEFORE_SECONDS 60
#define DEFAULT_AFTER_SECONDS 30
/* How long past its time the last sample is waited for. */
#define GRACE_SECONDS 5

static const char usage[] =
	"Usage: hwmonctl record [OPTION...] FILE [-- COMMAND [ARGUMENT...]]\n"
	"Saves metrics, tasks and topology for --replay: until Ctrl-C, or while a command runs.\n\n"
	"  -d, --duration DURATION   stop after this long\n"
	"  --since TIME              start in the past; alone, save from then until now\n"
	"  --until TIME              end in the past\n"
	"  --when EXPRESSION         wait for a condition: 'sched_wait_p99_seconds > 5ms for 3s'\n"
	"  --before, --after DURATION   how much to save around it (default 1m and 30s)\n"
	"  -i, --interval DURATION   time between samples (default 1s; in the past, the finest)\n"
	"  -m, --metrics PATTERNS    only these, separated by commas\n"
	"  --tasks N                 keep the top N rows of each table each second (default 50)\n"
	"  --threads                 and as many threads\n"
	"  --events                  as root, add the single switches that the daemon still holds\n"
	"  -f, --force               replace FILE\n"
	"  -q, --quiet               show no progress\n";

struct request {
	struct recorder_options file;
	const char *since, *until, *when;
	double interval, duration, before, after; /* NAN unless given. */
	char **command;
};

struct run {
	const struct request *request;
	struct session *session;
	struct recorder *recorder;
	struct child child;
	double interval;
	bool disconnected;
};

static void parse_options(struct invocation *invocation, struct request *request)
{
	static const struct option options[] = {
		{ "duration", required_argument, NULL, 'd' }, { "since", required_argument, NULL, 's' },
		{ "until", required_argument, NULL, 'u' },    { "when", required_argument, NULL, 'w' },
		{ "before", required_argument, NULL, 'b' },   { "after", required_argument, NULL, 'a' },
		{ "interval", required_argument, NULL, 'i' }, { "metrics", required_argument, NULL, 'm' },
		{ "tasks", required_argument, NULL, 'n' },    { "threads", no_argument, NULL, 't' },
		{ "events", no_argument, NULL, 'e' },         { "force", no_argument, NULL, 'f' },
		{ "quiet", no_argument, NULL, 'q' },          { 0 },
	};
	AUTO_JSON struct json_object *lists = NULL;
	int option;

	while ((option = output_option_or_file(invocation, "+d:i:m:fq", options, usage,
	                                       &request->file.path)) != -1) {
		switch (option) {
		case 'd':
			request->duration = verb_duration("--duration", optarg);
			break;
		case 'b':
			request->before = verb_duration("--before", optarg);
			break;
		case 'a':
			request->after = verb_duration("--after", optarg);
			break;
		case 'i':
			request->interval = verb_duration("--interval", optarg);
			break;
		case 's':
			request->since = optarg;
			break;
		case 'u':
			request->until = optarg;
			break;
		case 'w':
			request->when = optarg;
			break;
		case 'm':
			lists = output_add_list(lists, "metrics", optarg);
			break;
		case 'n':
			request->file.tasks = verb_integer("--tasks", optarg, 0, TASKS_MAX);
			break;
		case 't':
			request->file.threads = true;
			break;
		case 'e':
			request->file.events = true;
			break;
		case 'f':
			request->file.force = true;
			break;
		default:
			request->file.quiet = true;
		}
	}
	request->file.patterns = json_object_get(field_array(lists, "metrics"));
	request->command = optind < invocation->argc ? invocation->argv + optind : NULL;
}

static const char *find_conflict(const struct request *request, const struct origin *origin)
{
	bool timed = !isnan(request->duration);

	if (!request->file.path)
		return "name the file to write, before any '--'";
	if (request->when && (request->since || request->until || request->command || timed))
		return "--when takes --before and --after, not --since, --until, --duration or a command";
	if (!request->when && (!isnan(request->before) || !isnan(request->after)))
		return "--before and --after need --when";
	if (timed + !!request->until + !!request->command > 1)
		return "give only one of --until, --duration and a command";
	if (origin->replay && (request->command || timed))
		return "to cut a part out of a recording, use --since and --until, or --when";
	if (origin->at && !origin->replay &&
	    (request->command || timed || (!request->since && !request->when)))
		return "to save a part of the daemon's past, use --since and --until, or --at with --when";
	if (request->until && !request->since && !origin->replay)
		return "--until needs --since; to stop a live recording, use --duration";
	return NULL;
}

static int subscribe(struct run *run, struct json_object *params)
{
	const struct playback *playback = session_playback(run->session);
	double wanted = !isnan(run->request->interval) ? run->request->interval
	                : playback                     ? playback->step
	                                               : 1;
	int r = session_subscribe(run->session, field_set_number(params, "interval", wanted), &run->interval);

	return r < 0 ? session_fail(run->session, r) : 0;
}

static struct json_object *wanted_metrics(const struct request *request)
{
	return request->file.patterns ? field_set(NULL, "metrics", json_object_get(request->file.patterns))
	                              : NULL;
}

/* Waits up to a second. Returns 0 with *ret NULL if no sample came, also while the daemon is away. */
static int next_sample(struct run *run, struct json_object **ret)
{
	struct pollfd polled[] = { { run->child.fd, POLLIN }, { session_fd(run->session), POLLIN } };
	int r;

	poll(polled, ARRAY_SIZE(polled), 1000);
	r = session_next(run->session, 0, ret);
	if (r == -ENOTCONN && !run->disconnected)
		report(0, "%s; waiting for it to return", session_error(run->session));
	if (r != 0)
		run->disconnected = r == -ENOTCONN;
	return r > 0 || r == -ENOTCONN ? 0 : r;
}

/* Saves samples until one reaches `end`, the command ends or a signal comes; first the past, from `since`. */
static int follow(struct run *run, double since, double end)
{
	double give_up = when_monotonic() + end - when_now() + run->interval + GRACE_SECONDS;

	for (bool running = true; when_monotonic() < give_up;) {
		AUTO_JSON struct json_object *sample = NULL;
		int r = next_sample(run, &sample);
		double time = field_number(sample, "time"), start = time - field_number(sample, "interval");

		if (r < 0)
			return session_fail(run->session, r);
		if (running && child_ended(&run->child, 0)) {
			running = false;
			/* A command's last moments are in a sample that is still to come. */
			end = when_now();
			give_up =
				run->request->command ? when_monotonic() + run->interval + GRACE_SECONDS : 0;
		}
		if (!sample)
			continue;
		if (since < start)
			r = recorder_add_past(run->recorder, (struct window){ since, start }, run->interval,
			                      NULL);
		since = NAN;
		if (r != 0 || (r = recorder_add_sample(run->recorder, sample)) != 0)
			return r;
		if (time >= end - 1e-4)
			break;
	}
	if (isnan(since))
		return 0;
	return recorder_add_past(run->recorder, (struct window){ since, when_now() }, run->interval, NULL);
}

static int record_live(struct run *run)
{
	const struct request *request = run->request;
	double since = request->since ? window_parse(run->session, request->since, NULL, 0).since : NAN;
	struct json_object *header = NULL;
	int r;

	for (char **word = request->command; word && *word; word++)
		header = field_append_string(header, "command", *word);
	r = recorder_begin(run->recorder, header);
	if (r != 0 || (r = subscribe(run, wanted_metrics(request))) != 0)
		return r;
	if (request->command && (r = child_start(&run->child, request->command)) != 0)
		return r;
	r = follow(run, since, isnan(request->duration) ? INFINITY : when_now() + request->duration);
	/* A recording that failed is no reason to abandon the command. */
	while (request->command && !child_ended(&run->child, -1))
		;
	return r;
}

static int record_past(struct run *run)
{
	struct window window = window_parse(run->session, run->request->since, run->request->until, 0);
	int r = recorder_begin(run->recorder, NULL);

	return r != 0 ? r : recorder_add_past(run->recorder, window, run->request->interval, &run->child);
}

/* On success *ret describes the firing, for the header. */
static int await_trigger(struct run *run, struct trigger *trigger, struct json_object **ret)
{
	for (bool first = true; !child_ended(&run->child, 0);) {
		AUTO_JSON struct json_object *sample = NULL;
		int r = next_sample(run, &sample);
		const char *cause;

		if (r == -ENODATA)
			break;
		if (r < 0)
			return session_fail(run->session, r);
		if (!sample)
			continue;
		if (first && trigger_unmatched(trigger, sample))
			report(0, "no series of %s matches at present", trigger_unmatched(trigger, sample));
		first = false;
		cause = trigger_feed(trigger, sample);
		if (cause) {
			*ret = field_set_string(field_set_string(NULL, "when", run->request->when), "cause",
			                        cause);
			field_set_number(*ret, "time", field_number(sample, "time"));
			return 0;
		}
	}
	return report(EXIT_FAILURE, "the condition was not met, so nothing is saved");
}

static int record_around(struct run *run, struct trigger *trigger)
{
	const struct request *request = run->request;
	struct json_object *firing = NULL;
	struct window window;
	double time;
	int r = subscribe(run, trigger_add_metrics(trigger, NULL));

	if (r == 0 && !request->file.quiet)
		report(0, "waiting for %s", request->when);
	if (r != 0 || (r = await_trigger(run, trigger, &firing)) != 0)
		return r;
	time = field_number(firing, "time");
	if (!request->file.quiet)
		report(0, "triggered at %s: %s", when_format(time, run->interval < 1).text,
		       field_string(firing, "cause", ""));
	window.since =
		time - fmax(isnan(request->before) ? DEFAULT_BEFORE_SECONDS : request->before, run->interval);
	window.until = time + (isnan(request->after) ? DEFAULT_AFTER_SECONDS : request->after);
	r = recorder_begin(run->recorder, field_set(NULL, "trigger", firing));
	if (r != 0)
		return r;
	if (session_playback(run->session))
		return recorder_add_past(run->recorder, window, run->interval, &run->child);
	r = subscribe(run, wanted_metrics(request));
	return r != 0 ? r : follow(run, window.since, window.until);
}

/* Finds what would spoil the recording before the file is touched. */
static int check(const struct run *run, const struct trigger *trigger)
{
	const struct request *request = run->request;
	AUTO_JSON struct json_object *describe = NULL;
	struct parse_error error;
	int r = session_call(run->session, "describe", NULL, &describe);

	if (r == 0 && request->file.events)
		r = session_call(run->session, "events", field_set_number(NULL, "since", -0.001), NULL);
	if (r < 0)
		return session_fail(run->session, r);
	if (trigger && trigger_check(trigger, describe, &error) < 0)
		return report(EXIT_USAGE, "--when: %s", error.text);
	r = explain_patterns_now(run->session, request->file.patterns);
	if (r == 0 && (request->since || request->until))
		explain_reach(run->session, window_parse(run->session, request->since, request->until, 0));
	return r;
}

static int record(struct run *run, struct trigger *trigger)
{
	const struct request *request = run->request;
	bool live = request->command || !isnan(request->duration) ||
	            (!request->since && !session_playback(run->session));
	int r = request->command ? 0 : child_await_signal(&run->child);

	session_set_speed(run->session, INFINITY);
	if (r == 0)
		r = trigger ? record_around(run, trigger) : live ? record_live(run) : record_past(run);
	if (r == 0)
		r = recorder_finish(run->recorder);
	return run->child.status ? run->child.status : r;
}

int verb_record(struct invocation *invocation)
{
	struct request request = {
		.file.tasks = DEFAULT_TASKS, .interval = NAN, .duration = NAN, .before = NAN, .after = NAN
	};
	struct run run = { .request = &request, .child.fd = -1 };
	AUTO_JSON struct json_object *patterns = NULL;
	AUTO(trigger_free) struct trigger *trigger = NULL;
	AUTO(session_free) struct session *session = NULL;
	AUTO(recorder_free) struct recorder *recorder = NULL;
	struct parse_error error;
	int r;

	parse_options(invocation, &request);
	patterns = request.file.patterns;
	if (find_conflict(&request, &invocation->origin))
		return report(EXIT_USAGE, "%s", find_conflict(&request, &invocation->origin));
	if (request.when && trigger_parse(request.when, &trigger, &error) < 0)
		return report(EXIT_USAGE, "--when: %s", error.text);
	r = session_open(&invocation->origin, &session);
	run.session = session;
	if (r != 0 || (r = check(&run, trigger)) != 0 ||
	    (r = recorder_new(session, &request.file, &recorder)) != 0)
		return r;
	run.recorder = recorder;
	return record(&run, trigger);
}
