/* hwmonctl doctor */
#include <hwmond/hwmond.h>
#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/units.h"
#include "common/json/write.h"
#include "doctor/check.h"
#include "verbs/output.h"
#include "verbs/status.h"

static const char usage[] =
	"Usage: hwmonctl doctor [OPTION...]\n"
	"Say what works, what does not, why, and what mends it.\n\n"
	"  -t, --self-test    as root: check each Intel GPU's OA counters against known ratios\n"
	"  -r, --sysroot DIR  look at DIR/proc and DIR/sys, as hwmond --sysroot does\n"
	"  -j, --json         print JSON\n"
	"  --csv              print a row for each check\n";

static enum grade grade_of_state(const char *state, bool has_remedy)
{
	static const struct {
		const char *state;
		enum grade grade;
	} grades[] = {
		{ "running", GRADE_OK },   { "idle", GRADE_OK },       { "asleep", GRADE_OK },
		{ "absent", GRADE_INFO },  { "disabled", GRADE_INFO }, { "paused", GRADE_INFO },
		{ "pending", GRADE_INFO }, { "failed", GRADE_FAIL },   { "stalled", GRADE_FAIL },
		{ "denied", GRADE_FAIL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(grades); i++)
		if (strcmp(grades[i].state, state) == 0)
			return grades[i].grade == GRADE_OK && has_remedy ? GRADE_INFO : grades[i].grade;
	return GRADE_WARN;
}

static void check_caps(struct json_object *checks, const char *name, struct json_object *left_out)
{
	for (size_t i = 0; i < field_count(left_out); i++) {
		const char *setting = field_string(field_at(left_out, i), "setting", NULL);
		char remedy[128];

		snprintf(remedy, sizeof(remedy), "raise %s in hwmond.conf", setting ?: "");
		check_add(checks, GRADE_WARN, name, "capped", setting ? remedy : NULL, "%s",
		          field_string(field_at(left_out, i), "message", ""));
	}
}

static void check_source(struct json_object *checks, const char *name, struct json_object *source)
{
	const char *state = field_string(source, "state", "pending"),
		   *remedy = field_string(source, "remedy", NULL);

	check_add(checks, grade_of_state(state, remedy), name, state, remedy, "%s",
	          field_string(source, "detail", ""));
	check_caps(checks, name, field_array(source, "left_out"));
	for (struct member lost = { 0 }; field_next(field_object(source, "lost"), &lost);)
		if (field_as_number(lost.value) > 0)
			check_add(checks, GRADE_WARN, name, "losses",
			          strcmp(lost.key, "sched_overflows_per_second") == 0
			                  ? "raise sched.max_threads in hwmond.conf"
			          : strcmp(name, "sched") == 0 ? "raise sched.buffer_size in hwmond.conf"
			                                       : NULL,
			          "%s since the start, as counted by %s",
			          units_format(field_as_number(lost.value), UNITS_COUNT).text, lost.key);
}

static void check_daemon(struct json_object *checks, struct json_object *hello, struct json_object *daemon)
{
	static const char *const troubles[][2] = {
		{ "worker_restarts", "restarts of a worker" },
		{ "dropped_samples", "samples dropped" },
		{ "missed_ticks", "ticks missed" },
		{ "refused_series", "series refused" },
		{ "refused_connections", "connections refused" },
	};
	struct json_object *history = field_object(daemon, "history");

	check_add(checks, GRADE_OK, "daemon", "running", NULL, "%s", status_headline(hello, daemon).text);
	for (size_t i = 0; i < ARRAY_SIZE(troubles); i++)
		if (field_number(daemon, troubles[i][0]) > 0)
			check_add(checks, GRADE_INFO, "daemon", "losses", "journalctl -u hwmond",
			          "%s since the start: %s", troubles[i][1],
			          units_format(field_number(daemon, troubles[i][0]), UNITS_COUNT).text);
	if (history)
		check_source(checks, "history", history);
	if (field_array(history, "levels"))
		check_add(checks, GRADE_OK, "history", "reach", NULL, "%s", status_reach(history).text);
}

static bool is_there(const char *root, const char *path)
{
	AUTO_FREE char *whole = NULL;

	if (asprintf(&whole, "%s%s", root, path) < 0)
		report_out_of_memory();
	return access(whole, F_OK) == 0;
}

static const char *how_to_start(const char *root, const char *socket)
{
	static const char *const units[] = { "/etc/systemd/system/hwmond.service",
		                             "/lib/systemd/system/hwmond.service",
		                             "/usr/lib/systemd/system/hwmond.service",
		                             "/usr/local/lib/systemd/system/hwmond.service" };

	if (socket && *socket && strcmp(socket, HWMOND_DEFAULT_SOCKET) != 0)
		return "check --socket and HWMOND_SOCKET, or start hwmond with the same --socket";
	if (!is_there(root, "/run/systemd/system"))
		return "sudo hwmond (systemd does not run here; in a container, mount the host's "
		       "/run/hwmond-public)";
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (is_there(root, units[i]))
			return "sudo systemctl enable --now hwmond; if that fails: hwmond --check-config; "
			       "journalctl -u hwmond";
	return "install the service: sudo make install && sudo systemctl enable --now hwmond";
}

static int examine(struct session *session, const char *socket, const char *root, struct json_object *checks)
{
	AUTO_JSON struct json_object *hello = NULL, *status = NULL;
	struct json_object *sources;
	int r = session_call(session, "hello", NULL, &hello);

	if (r == 0)
		r = session_call(session, "status", NULL, &status);
	if (r == -EACCES)
		check_add(checks, GRADE_FAIL, "daemon", "denied",
		          "join the group hwmond-monitor, or check the socket's permissions", "%s",
		          session_error(session));
	else if (r < 0)
		check_add(checks, GRADE_FAIL, "daemon", "down", how_to_start(root, socket), "%s",
		          session_error(session));
	else
		check_daemon(checks, hello, field_object(status, "daemon"));
	sources = field_object(status, "sources");
	for (struct member source = { 0 }; field_next(sources, &source);)
		check_source(checks, source.key, source.value);
	/* An earlier daemon has no such source, and none of the answers. */
	if (field_get(sources, "health"))
		hardware_check(checks, session);
	if (strcmp(field_string(field_object(sources, "gpu"), "state", ""), "running") == 0)
		gpus_check_errors(checks, session);
	output_note_present(session, "state");
	if (session_playback(session) && !session_playback(session)->from_daemon)
		return r;
	if (r < 0)
		host_check_sources(checks, root);
	if (r < 0 || strcmp(field_string(field_object(sources, "oa"), "state", ""), "busy") == 0)
		host_check_streams(checks, root);
	host_check_kernel(checks, root);
	host_check_sysctls(checks, root);
	access_check_tier(checks, hello);
	return r;
}

int verb_doctor(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "self-test", no_argument, NULL, 't' },
		{ "sysroot", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },
		{ 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *result = field_set(NULL, "checks", must(json_object_new_array()));
	struct json_object *checks = field_array(result, "checks");
	bool self_test = false;
	const char *root = "";
	int format = 0, r;

	while ((r = verb_option(invocation, "tr:j", options, usage)) != -1)
		if (r == 'r')
			root = optarg;
		else if (r == 't')
			self_test = true;
		else
			format = r;
	verb_refuse_operands(invocation);
	if (*root && access(root, X_OK) < 0)
		return report(EXIT_USAGE, "--sysroot: %s: %s", root, strerror(errno));
	if (self_test && (invocation->origin.replay || invocation->origin.at))
		return report(EXIT_USAGE, "--self-test needs a real GPU, not --replay or --at");
	if (self_test && format == 'c')
		return report(EXIT_USAGE, "--self-test prints a report or --json, not --csv");
	if ((r = session_open(&invocation->origin, &session)) != 0)
		return r;
	if (self_test)
		return self_test_run(session, format == 'j');
	r = examine(session, invocation->origin.socket ? invocation->origin.socket : getenv("HWMOND_SOCKET"),
	            root, checks);
	if (format == 'j')
		json_print(stdout, field_encode(result));
	else if (format == 'c')
		csv_print_table(stdout, checks, "name,verdict,state,detail,remedy");
	else
		check_print(stdout, checks);
	return r == -EACCES ? EXIT_DENIED : r == -ENOTCONN ? EXIT_UNREACHABLE : check_any_failed(checks);
}
