/* hwmonctl stat */
#include "base/when.h"
#include "job/job.h"
#include "job/ranks.h"
#include "session/past.h"
#include "stat/output.h"
#include "stat/summary.h"
#include "verb.h"

static const char usage[] =
	"Usage: hwmonctl stat [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"       hwmonctl stat [OPTION...] --workload NAME\n"
	"       hwmonctl stat [OPTION...] --since TIME [--until TIME]\n"
	"Sum up a command's run, a workload, a past window or a recording on one page.\n\n"
	"  --mpi                 time the MPI calls of the command's ranks\n"
	"  --mpi-dir FOLDER      the same, with the ranks' files in a folder that all hosts share\n"
	"  -w, --workload NAME   a Slurm job, service or container, from history\n"
	"  -s, --since TIME      start of the window, such as 10m or 03:12\n"
	"  -u, --until TIME      its end (default: now)\n"
	"  -j, --json            print JSON\n"
	"  -c, --csv             print the figures as CSV\n"
	"  --html FILE           write the report as one page\n"
	"  -o, --output FILE     write the summary there; else text about a command goes\n"
	"                        to standard error, and all other to standard output\n";

struct request {
	const char *since, *until, *workload;
	struct job_options job; /* without a command for a window */
};

static void explain_ranks(struct json_object *summary)
{
	ranks_sum_up(summary);
	ranks_explain(summary, "For ranks on other hosts, name a shared folder with --mpi-dir, or use "
	                       "'hwmonctl record --per-host' and 'hwmonctl report'.");
}

/* A job must not be lost because its monitor is down, so it runs either way. */
static int sum_up_command(struct session *session, const struct request *request, const struct output *output)
{
	AUTO_JSON struct json_object *summary = NULL;
	AUTO(job_free) struct job *job = NULL;
	bool reachable = session_call(session, "hello", NULL, NULL) == 0;
	int r;

	if (!reachable)
		report(0, "%s", session_error(session));
	r = job_start(reachable ? session : NULL, &request->job, &job);
	if (r != 0)
		return r;
	summary = job_finish(job);
	summary_begin(summary, summary_window(summary));
	explain_ranks(summary);
	if (summary_complete(session, summary) < 0)
		figure_say(summary, "notes", "No machine-wide figures: %s", session_error(session));
	r = output_write(output, summary, stderr);
	return job_status(job) ?: r;
}

static int find_window(struct session *session, const struct request *request, struct window *ret)
{
	const struct playback *playback = session_playback(session);
	double now = session_now(session),
	       start = request->since ? verb_time("--since", request->since, now) : 0;
	double end = fmin(request->until ? verb_time("--until", request->until, now) : now,
	                  playback ? playback->end : now);
	AUTO_JSON struct json_object *status = NULL;
	int r = playback || request->since ? 0 : session_call(session, "status", NULL, &status);

	if (r < 0)
		return session_fail(session, r);
	if (status)
		start = fmin(past_oldest(status), now - 1);
	*ret = (struct window){ fmax(start, playback ? playback->start : 1), end };
	if (!(ret->since < end))
		return report(EXIT_USAGE, "the window is empty: it starts at %s and ends at %s",
		              when_format(ret->since, false).text, when_format(end, false).text);
	return 0;
}

static int sum_up_past(struct session *session, const struct request *request, bool whole_recording,
                       const struct output *output)
{
	AUTO_JSON struct json_object *summary = NULL;
	struct window window = { 0 };
	int r = find_window(session, request, &window);

	if (r != 0)
		return r;
	if (request->workload)
		r = summary_of_workload(session, request->workload, window, &summary);
	else
		summary = whole_recording ? summary_of_recording(session) : summary_begin(NULL, window);
	if (r == -ESRCH)
		return report(EXIT_FAILURE, "%s",
		              json_object_get_string(field_at(field_array(summary, "notes"), 0)));
	explain_ranks(summary);
	if (r < 0 || (r = summary_complete(session, summary)) < 0)
		return session_fail(session, r);
	return output_write(output, summary, NULL);
}

static void parse_options(struct invocation *invocation, struct request *request, struct output *output)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' },
		{ "until", required_argument, NULL, 'u' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },
		{ "html", required_argument, NULL, 'H' },
		{ "mpi", no_argument, NULL, 'M' },
		{ "mpi-dir", required_argument, NULL, 'D' },
		{ "workload", required_argument, NULL, 'w' },
		{ 0 },
	};
	const char **texts[] = {
		['s'] = &request->since,          ['u'] = &request->until, ['w'] = &request->workload,
		['D'] = &request->job.mpi_folder, ['o'] = &output->path,   ['H'] = &output->html_path
	};

	for (int letter; (letter = verb_option(invocation, "+s:u:w:o:jc", options, usage)) != -1;) {
		output->json |= letter == 'j';
		output->csv |= letter == 'c';
		request->job.mpi |= letter == 'M' || letter == 'D';
		if (letter < (int)ARRAY_SIZE(texts) && texts[letter])
			*texts[letter] = optarg;
	}
	request->job.command = optind < invocation->argc ? invocation->argv + optind : NULL;
}

static int check_request(const struct request *request, const struct origin *origin)
{
	char **command = request->job.command;

	if (command &&
	    (request->since || request->until || request->workload || origin->replay || origin->at))
		return report(EXIT_USAGE,
		              "'%s' is taken for a command, which runs now, so it does not go with --since, "
		              "--until, --workload, --at or --replay",
		              *command);
	if (!command && request->job.mpi)
		return report(EXIT_USAGE,
		              "--mpi needs a command, such as: hwmonctl stat --mpi -- mpirun -n 4 ./solver");
	if (!command && !request->since && !request->workload && !origin->replay)
		return report(EXIT_USAGE,
		              "stat needs a command, --workload NAME, --since TIME or --replay FILE");
	return 0;
}

int verb_stat(struct invocation *invocation)
{
	AUTO(session_free) struct session *session = NULL;
	AUTO_OUTPUT struct output output = { 0 };
	struct request request = { 0 };
	int r;

	parse_options(invocation, &request, &output);
	if ((r = check_request(&request, &invocation->origin)) != 0 ||
	    (r = session_open(&invocation->origin, &session)) != 0 || (r = output_open_files(&output)) != 0)
		return r;
	/* The summary's notes say what the answers lack. */
	session_keep_quiet(session);
	if (request.job.command)
		return sum_up_command(session, &request, &output);
	return sum_up_past(session, &request, !request.since && !request.until && !invocation->origin.at,
	                   &output);
}
