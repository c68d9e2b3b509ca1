#include <math.h>
#include <poll.h>

#include "job/job.h"
#include "recorder/per_host.h"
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
	"  --mpi                     time the MPI calls of the command's ranks\n"
	"  --mpi-dir FOLDER          the same, with the ranks' files in that folder\n"
	"  --per-host                under srun or mpirun: FILE is a folder, with a recording for each host\n"
	"  -f, --force               replace FILE\n"
	"  -q, --quiet               show no progress\n";

struct request {
	struct recorder_options file;
	const char *since, *until, *when;
	double interval, duration, before, after; /* NAN unless given. */
	struct job_options job;                   /* Without a command, unless one is given. */
	bool per_host;
};

struct run {
	const struct request *request;
	struct session *session;
	struct recorder *recorder;
	struct child child; /* Without a command: for the signals that end the recording. */
	struct job *job;
	struct json_object *job_report;
	int start_status; /* Of a command that could not be started. */
	double interval;
	bool disconnected, job_ended;
};

static void parse_options(struct invocation *invocation, struct request *request)
{
	static const struct option options[] = {
		{ "duration", required_argument, NULL, 'd' },
		{ "since", required_argument, NULL, 's' },
		{ "until", required_argument, NULL, 'u' },
		{ "when", required_argument, NULL, 'w' },
		{ "before", required_argument, NULL, 'b' },
		{ "after", required_argument, NULL, 'a' },
		{ "interval", required_argument, NULL, 'i' },
		{ "metrics", required_argument, NULL, 'm' },
		{ "tasks", required_argument, NULL, 'n' },
		{ "threads", no_argument, NULL, 't' },
		{ "events", no_argument, NULL, 'e' },
		{ "force", no_argument, NULL, 'f' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "mpi", no_argument, NULL, 'M' },
		{ "mpi-dir", required_argument, NULL, 'D' },
		{ "per-host", no_argument, NULL, 'P' },
		{ 0 },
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
		case 'D':
		case 'M':
			request->job.mpi = true;
			request->job.mpi_folder = option == 'D' ? optarg : request->job.mpi_folder;
			break;
		case 'P':
			request->per_host = request->file.quiet = true;
			break;
		default:
			request->file.quiet = true;
		}
	}
	request->file.patterns = json_object_get(field_array(lists, "metrics"));
	request->job.command = optind < invocation->argc ? invocation->argv + optind : NULL;
}

static const char *find_conflict(const struct request *request, const struct origin *origin)
{
	bool timed = !isnan(request->duration);

	if (!request->file.path)
		return "name the file to write, before any '--'";
	if ((request->job.mpi || request->per_host) && !request->job.command)
		return "--mpi and --per-host need a command";
	if (request->when && (request->since || request->until || request->job.command || timed))
		return "--when takes --before and --after, not --since, --until, --duration or a command";
	if (!request->when && (!isnan(request->before) || !isnan(request->after)))
		return "--before and --after need --when";
	if (timed + !!request->until + !!request->job.command > 1)
		return "give only one of --until, --duration and a command";
	if (origin->replay && (request->job.command || timed))
		return "to cut a part out of a recording, use --since and --until, or --when";
	if (origin->at && !origin->replay &&
	    (request->job.command || timed || (!request->since && !request->when)))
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

	if (run->job)
		run->job_ended = job_follow(run->job, session_fd(run->session));
	else
		poll(polled, ARRAY_SIZE(polled), 1000);
	r = session_next(run->session, 0, ret);
	if (r == -ENOTCONN && !run->disconnected)
		report(0, "%s; waiting for it to return", session_error(run->session));
	if (r != 0)
		run->disconnected = r == -ENOTCONN;
	return r > 0 || r == -ENOTCONN ? 0 : r;
}

static int save_interim(struct run *run)
{
	AUTO_JSON struct json_object *interim = job_interim(run->job);

	return recorder_add_job(run->recorder, interim);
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
		if (running && run->job && (r = save_interim(run)) != 0)
			return r;
		if (running && (run->job ? run->job_ended : child_ended(&run->child, 0))) {
			running = false;
			/* A command's last moments are in a sample that is still to come. */
			end = when_now();
			give_up = run->request->job.command ? when_monotonic() + run->interval + GRACE_SECONDS
			                                    : 0;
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

	for (char **word = request->job.command; word && *word; word++)
		header = field_append_string(header, "command", *word);
	r = recorder_begin(run->recorder, header);
	if (r != 0 || (r = subscribe(run, wanted_metrics(request))) != 0)
		return r;
	if (request->job.command &&
	    (run->start_status = job_start(run->session, &request->job, &run->job)) != 0)
		return run->start_status;
	r = follow(run, since, isnan(request->duration) ? INFINITY : when_now() + request->duration);
	/* A recording that failed is no reason to abandon the command. */
	if (run->job)
		run->job_report = job_finish(run->job);
	return r;
}

static int record_past(struct run *run)
{
	struct window window = window_parse(run->session, run->request->since, run->request->until, 0);
	int r = recorder_begin(run->recorder, NULL);

	/* A copy of a whole recording keeps its job. */
	if (!run->request->since && !run->request->until &&
	    session_call(run->session, "job", NULL, &run->job_report) == 0 &&
	    !field_get(run->job_report, "job"))
		json_object_put(TAKE(run->job_report));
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
	bool live = request->job.command || !isnan(request->duration) ||
	            (!request->since && !session_playback(run->session));
	int r = request->job.command ? 0 : child_await_signal(&run->child);

	session_set_speed(run->session, INFINITY);
	if (r == 0)
		r = trigger ? record_around(run, trigger) : live ? record_live(run) : record_past(run);
	if (r == 0)
		r = recorder_finish(run->recorder, run->job_report);
	return run->job ? job_status(run->job) ?: r : r;
}

static int open_and_record(struct run *run, const struct origin *origin, struct trigger *trigger)
{
	int r = session_open(origin, &run->session);

	/* Every host would add its remarks to the job's output, and the report has them. */
	if (r == 0 && run->request->per_host)
		session_keep_quiet(run->session);
	if (r == 0 && (r = check(run, trigger)) == 0 &&
	    (r = recorder_new(run->session, &run->request->file, &run->recorder)) == 0)
		r = record(run, trigger);
	return r;
}

static void run_release(struct run *run)
{
	json_object_put(run->job_report);
	job_free(run->job);
	recorder_free(run->recorder);
	session_free(run->session);
}

/* One host's monitor must not bring down a job on all hosts, so here the command runs whatever happens. */
static int record_per_host(struct request *request, const struct origin *origin)
{
	__attribute__((cleanup(run_release))) struct run run = { .request = request, .child.fd = -1 };
	AUTO_CLOSE int leader_fd = -1;
	char path[PATH_MAX];
	AUTO(peers_free) struct peers *peers = per_host_meet(request->file.path, path, &leader_fd);

	request->file.path = path;
	request->job.peers = peers;
	if (peers)
		open_and_record(&run, origin, NULL);
	if (run.job || run.start_status != 0)
		return run.start_status ?: job_status(run.job);
	if (peers)
		report(0, "this host is not recorded; the command runs without");
	peers_free(TAKE(peers));
	return job_run_as_peer(request->job.command, leader_fd);
}

int verb_record(struct invocation *invocation)
{
	struct request request = {
		.file.tasks = DEFAULT_TASKS, .interval = NAN, .duration = NAN, .before = NAN, .after = NAN
	};
	__attribute__((cleanup(run_release))) struct run run = { .request = &request, .child.fd = -1 };
	AUTO_JSON struct json_object *patterns = NULL;
	AUTO(trigger_free) struct trigger *trigger = NULL;
	struct parse_error error;

	parse_options(invocation, &request);
	patterns = request.file.patterns;
	if (find_conflict(&request, &invocation->origin))
		return report(EXIT_USAGE, "%s", find_conflict(&request, &invocation->origin));
	if (request.when && trigger_parse(request.when, &trigger, &error) < 0)
		return report(EXIT_USAGE, "--when: %s", error.text);
	return request.per_host ? record_per_host(&request, &invocation->origin)
	                        : open_and_record(&run, &invocation->origin, trigger);
}
