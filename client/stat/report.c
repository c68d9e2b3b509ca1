/* hwmonctl report */
#include <limits.h>
#include <string.h>

#include "base/progress.h"
#include "job/ranks.h"
#include "stat/hosts.h"
#include "stat/output.h"
#include "stat/summary.h"
#include "verb.h"

/* Of samples, over all files. Reading and judging this much takes about half a minute. */
#define TEXT_BYTES (512u << 20)
#define TEXT_BYTES_MIN (256u << 10) /* for one file */

static const char usage[] =
	"Usage: hwmonctl report [OPTION...] RECORDING...\n"
	"Make one report from the recordings of a job's hosts, or from a folder of them.\n\n"
	"  -w, --workload NAME   take the job's figures from this workload's rows\n"
	"  --all-samples         read every sample, however long that takes\n"
	"  -j, --json            print JSON\n"
	"  --html FILE           write the report as one page\n"
	"  -o, --output FILE     write the text or JSON there\n";

struct request {
	const char *workload;
	bool all_samples;
	struct json_object *files; /* their paths */
};

static int add_path(struct request *request, const char *path)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, versionsort), found = 0;

	if (count < 0)
		json_object_array_add(request->files, must(json_object_new_string(path)));
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		const char *suffix = strrchr(entry->d_name, '.') ?: "";
		char file[2 * PATH_MAX];

		if (*entry->d_name == '.' || (strcmp(suffix, ".zst") != 0 && strcmp(suffix, ".hwrec") != 0))
			continue;
		snprintf(file, sizeof(file), "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
		         entry->d_name);
		json_object_array_add(request->files, must(json_object_new_string(file)));
		found++;
	}
	return count >= 0 && found == 0
	               ? report(EXIT_FAILURE, "the folder %s holds no file named *.zst or *.hwrec", path)
	               : 0;
}

/* Returns NULL after a message. */
static struct json_object *sum_up_host(const struct request *request, const char *path)
{
	struct origin origin = { .replay = path };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *summary = NULL, *mpi = NULL;
	const struct playback *playback;
	int r = 0;

	if (!request->all_samples && !request->workload)
		origin.text_bytes =
			(uint64_t)fmax(TEXT_BYTES / (double)field_count(request->files), TEXT_BYTES_MIN);
	if (session_open(&origin, &session) != 0)
		return NULL;
	session_keep_quiet(session);
	playback = session_playback(session);
	if (request->workload)
		r = summary_of_workload(session, request->workload,
		                        (struct window){ playback->start, playback->end }, &summary);
	else
		summary = summary_of_recording(session);
	if (playback->flaw)
		figure_say(summary, "notes", "The recording %s.", playback->flaw);
	/* One host's ranks are not the job, so the rules get to see only all of them together. */
	ranks_sum_up(summary);
	mpi = json_object_get(field_get(summary, "mpi"));
	field_set(summary, "mpi", NULL);
	if (r < 0 || summary_complete(session, summary) < 0) {
		report(0, "%s: %s", path,
		       r == -ESRCH ? json_object_get_string(field_at(field_array(summary, "notes"), 0))
		                   : session_error(session));
		return NULL;
	}
	field_set(summary, "mpi", TAKE(mpi));
	return TAKE(summary);
}

/* What is shown of only one host. It is kept as text, which takes a tenth of the memory. */
static struct json_object *details_of(struct json_object *summary)
{
	static const char *const keys[] = { "host",   "tier",    "step",      "sensitive_step",
		                            "shared", "sockets", "timelines", "findings" };
	AUTO_JSON struct json_object *details = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		details = field_set(details, keys[i], json_object_get(field_get(summary, keys[i])));
	return must(json_object_new_string(field_encode(details)));
}

static void show_details(struct json_object *merged, const char *text)
{
	AUTO_JSON struct json_object *details = json_tokener_parse(text);
	struct json_object *findings = field_array(details, "findings");

	for (struct member member = { 0 }; field_next(details, &member);)
		if (member.value && member.value != findings)
			field_set(merged, member.key, json_object_get(member.value));
	for (size_t i = 0; i < field_count(findings); i++)
		figure_say(merged, "findings", "On %s: %s", field_string(details, "host", ""),
		           json_object_get_string(field_at(findings, i)));
}

/* Returns an exit status, or -ENODATA if no file could be used. */
static int merge(const struct request *request, struct json_object *merged)
{
	AUTO_JSON struct json_object *details = must(json_object_new_array());
	struct progress progress = progress_start("reading");
	size_t count = field_count(request->files), failed = 0;
	const char *first_failed = NULL;
	struct json_object *shown;

	for (size_t i = 0; i < count; i++) {
		const char *path = json_object_get_string(field_at(request->files, i));
		AUTO_JSON struct json_object *summary = sum_up_host(request, path);

		progress_show(&progress, (double)i / (double)count);
		if (!summary) {
			first_failed = failed++ ? first_failed : path;
			continue;
		}
		hosts_add(merged, summary, path);
		if (field_count(field_array(merged, "hosts")) > field_count(details))
			json_object_array_add(details, details_of(summary));
	}
	progress_clear(&progress);
	if (failed == count)
		return -ENODATA;
	hosts_compare_times(merged);
	if (failed > 0)
		figure_say(merged, "notes",
		           "%zu of %zu files could not be used, the first being %s; those hosts are missing "
		           "here.",
		           failed, count, first_failed);
	ranks_sum_up(merged);
	ranks_explain(merged, "A host's recording is missing, or was cut short.");
	summary_add_imbalance(merged);
	shown = hosts_find_straggler(merged);
	for (size_t i = 0; i < field_count(field_array(merged, "hosts")); i++)
		if (shown ? field_at(field_array(merged, "hosts"), i) == shown : i == 0)
			show_details(merged, json_object_get_string(field_at(details, i)));
	hosts_finish(merged);
	return failed > 0 ? EXIT_FAILURE : 0;
}

static int parse_request(struct invocation *invocation, struct request *request, struct output *output)
{
	static const struct option options[] = {
		{ "workload", required_argument, NULL, 'w' }, { "all-samples", no_argument, NULL, 'A' },
		{ "json", no_argument, NULL, 'j' },           { "html", required_argument, NULL, 'H' },
		{ "output", required_argument, NULL, 'o' },   { 0 },
	};
	int r = 0;

	for (int letter; (letter = verb_option(invocation, "w:jo:", options, usage)) != -1;)
		if (letter == 'j' || letter == 'A')
			*(letter == 'j' ? &output->json : &request->all_samples) = true;
		else
			*(letter == 'w'   ? &request->workload
			  : letter == 'H' ? &output->html_path
			                  : &output->path) = optarg;
	if (invocation->origin.at)
		return report(EXIT_USAGE, "report covers whole recordings, so it does not go with --at");
	if (invocation->origin.replay)
		r = add_path(request, invocation->origin.replay);
	for (int i = optind; r == 0 && i < invocation->argc; i++)
		r = add_path(request, invocation->argv[i]);
	if (r == 0 && field_count(request->files) == 0)
		return report(EXIT_USAGE, "report needs recordings, as 'hwmonctl record --per-host FOLDER -- "
		                          "COMMAND' makes them");
	return r;
}

int verb_report(struct invocation *invocation)
{
	AUTO_JSON struct json_object *files = must(json_object_new_array()),
				     *merged = must(json_object_new_object());
	struct request request = { .files = files };
	AUTO_OUTPUT struct output output = { 0 };
	int r;

	if ((r = parse_request(invocation, &request, &output)) != 0 || (r = output_open_files(&output)) != 0)
		return r;
	r = merge(&request, merged);
	return r < 0 ? EXIT_FAILURE : output_write(&output, merged, NULL) ?: r;
}
