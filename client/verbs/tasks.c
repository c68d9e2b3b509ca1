#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <string.h>

#include "base/aligned.h"
#include "base/command_line.h"
#include "base/csv.h"
#include "base/when.h"
#include "common/json/scan.h"
#include "session/explain.h"
#include "verbs/output.h"

static const char usage[] =
	"Usage: hwmonctl tasks [OPTION...]\n"
	"Lists the processes that you may see, the busiest first.\n\n"
	"  -p, --pid PID        only this process\n"
	"  -w, --workload NAME  only those of this workload, which may be a glob\n"
	"  -a, --all            also other users' processes, with what ps shows of them\n"
	"  -t, --threads        a row for each thread\n"
	"  -s, --sort KEY       cpu, wait, longest, switches, preempted, rss, peak, read, write,\n"
	"                       gpu, gpu_memory, pid or name\n"
	"  -n, --limit N        at most N rows\n"
	"  --time TIME          the busiest at a past time\n"
	"  --since TIME         the busiest over a window, with their means\n"
	"  --until TIME         the end of that window (default: now)\n"
	"  --json               print the daemon's answer\n"
	"  --csv                print the figures of each row, in base units\n";

static const char csv_columns[] =
	"time,interval,pid,tid,parent_pid,uid,user,name,state,nice,threads,cpu_seconds_per_second,"
	"wait_seconds_per_second,switches_per_second,preempted_per_second,rss_bytes,gpu_busy_ratio,"
	"gpu_memory_bytes,cgroup,estimate,processes,workload,ended,disk_read_bytes_per_second,"
	"disk_write_bytes_per_second,longest_wait_seconds,wait_p99_seconds,rss_peak_bytes,command_line";

static const struct figure {
	const char *title, *field;
	enum {
		SHOWN_ALWAYS,
		SHOWN_IF_KNOWN,
		SHOWN_IF_ANY,
		SHOWN_IF_SORTED
	} shown;
	const char *sort;
} figures[] = {
	{ "CPU", "cpu_seconds_per_second" },
	{ "WAIT", "wait_seconds_per_second" },
	{ "LONGEST", "longest_wait_seconds", SHOWN_IF_SORTED, "longest" },
	{ "SWITCHES", "switches_per_second" },
	{ "RSS", "rss_bytes" },
	{ "PEAK", "rss_peak_bytes", SHOWN_IF_SORTED, "peak" },
	{ "READ", "disk_read_bytes_per_second", SHOWN_IF_ANY, "read" },
	{ "WRITE", "disk_write_bytes_per_second", SHOWN_IF_ANY, "write" },
	{ "GPU", "gpu_busy_ratio", SHOWN_IF_KNOWN },
	{ "GPU MEM", "gpu_memory_bytes", SHOWN_IF_KNOWN },
};

/* A result, and what its printers need besides. */
struct listing {
	struct json_object *result, *tasks, *others;
	size_t row_count; /* with that of the others */
	const char *sort;
	struct json_object *user_names; /* Each may be a trip to a directory server. */
};

typedef void listing_printer(const struct listing *listing);

static struct json_object *row_at(const struct listing *listing, size_t index)
{
	return index < field_count(listing->tasks) ? field_at(listing->tasks, index) : listing->others;
}

static bool any_has(struct json_object *tasks, const char *field)
{
	for (size_t i = 0; i < field_count(tasks); i++)
		if (field_get(field_at(tasks, i), field))
			return true;
	return false;
}

/* On a machine without cgroups, every process is in the remainder. */
static bool any_has_workload(struct json_object *tasks)
{
	for (size_t i = 0; i < field_count(tasks); i++)
		if (strcmp(field_string(field_at(tasks, i), "workload", "/"), "/") != 0)
			return true;
	return false;
}

static bool is_shown(const struct listing *listing, const struct figure *figure)
{
	if (figure->shown == SHOWN_ALWAYS || strcmp(listing->sort, figure->field) == 0 ||
	    (figure->sort && strcmp(listing->sort, figure->sort) == 0))
		return true;
	for (size_t i = 0; figure->shown == SHOWN_IF_ANY && i < field_count(listing->tasks); i++)
		if (field_number(field_at(listing->tasks, i), figure->field) > 0)
			return true;
	return figure->shown == SHOWN_IF_KNOWN && any_has(listing->tasks, figure->field);
}

static void add_id(struct aligned *table, struct json_object *task, const char *field)
{
	aligned_add(table,
	            isnan(field_number(task, field)) ? "" : units_exact(field_number(task, field)).text);
}

static const char *user_of(struct json_object *task, struct json_object *names)
{
	int64_t uid = field_integer(task, "uid", -1);
	struct short_text number = units_exact((double)uid);

	if (!field_get(names, number.text)) {
		const struct passwd *user = uid >= 0 && uid < UINT32_MAX ? getpwuid((uid_t)uid) : NULL;

		field_set_string(names, number.text, user ? user->pw_name : uid >= 0 ? number.text : "");
	}
	return field_string(names, number.text, "");
}

static void add_name(struct aligned *table, struct json_object *task)
{
	const char *name = field_string(task, "name", "-");
	bool estimate = field_is_true(task, "estimate");

	if (field_get(task, "ended"))
		aligned_addf(table, "%s (%s%.0f ended, parent %s)", name, estimate ? "about " : "",
		             field_number(task, "ended"),
		             field_get(task, "parent_pid")
		                     ? units_exact(field_number(task, "parent_pid")).text
		                     : "unknown");
	else
		aligned_addf(table, "%s%s", name, estimate ? " (estimate)" : "");
}

static void print_table(const struct listing *listing)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("rrlrrrrrrrrrrlll");
	struct json_object *tasks = listing->tasks;
	bool shown[ARRAY_SIZE(figures)], workloads = any_has_workload(tasks);

	aligned_fit_terminal(table, stdout);
	aligned_add_titles(table, any_has(tasks, "tid") ? "PID|TID|USER" : "PID||USER");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		shown[i] = is_shown(listing, &figures[i]);
		aligned_add(table, shown[i] ? figures[i].title : "");
	}
	aligned_add_titles(table, workloads ? "WORKLOAD|NAME" : "|NAME");
	aligned_add(table, any_has(tasks, "command_line") ? "COMMAND" : "");
	for (size_t row = 0; row < listing->row_count; row++) {
		struct json_object *task = row_at(listing, row);

		add_id(table, task, "pid");
		add_id(table, task, "tid");
		aligned_add(table, user_of(task, listing->user_names));
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			aligned_add(table, shown[i] ? units_format(field_number(task, figures[i].field),
			                                           units_of(figures[i].field))
			                                      .text
			                            : "");
		aligned_add(table, workloads ? field_string(task, "workload", "") : "");
		if (row < field_count(tasks))
			add_name(table, task);
		else
			aligned_addf(table, "(%.0f others)", field_number(task, "processes"));
		aligned_add(table, field_string(task, "command_line", ""));
	}
	aligned_print(table, stdout);
}

static void print_csv(const struct listing *listing)
{
	puts(csv_columns);
	for (size_t row = 0; row < listing->row_count; row++) {
		struct json_object *task = row_at(listing, row);

		if (!json_object_is_type(task, json_type_object))
			continue;
		field_set_number(task, "time", field_number(listing->result, "time"));
		field_set_number(task, "interval", field_number(listing->result, "interval"));
		if (strcmp(user_of(task, listing->user_names), units_exact(field_number(task, "uid")).text) !=
		    0)
			field_set_string(task, "user", user_of(task, listing->user_names));
		csv_print_row(stdout, task, csv_columns);
	}
}

/* `local` says that the pids are those of this machine's /proc. */
static int print_result(struct session *session, const char *text, const char *sort, bool local,
                        listing_printer *print)
{
	AUTO_JSON struct json_object *result = NULL, *names = must(json_object_new_object());
	int r = session_parse(session, text, &result);
	struct listing listing = { result, field_array(result, "tasks"), field_object(result, "others"),
		                   .sort = sort, .user_names = names };

	if (r < 0)
		return session_fail(session, r);
	output_note_simulated(session);
	listing.row_count = field_count(listing.tasks) + (field_number(listing.others, "processes") > 0);
	for (size_t i = 0; local && i < field_count(listing.tasks); i++) {
		AUTO_FREE char *line =
			command_line_of(field_at(listing.tasks, i), field_number(result, "time"));

		if (line)
			field_set_string(field_at(listing.tasks, i), "command_line", line);
	}
	print(&listing);
	return 0;
}

static void explain_all(struct session *session, bool past)
{
	AUTO_JSON struct json_object *hello = NULL;

	if (session_call(session, "hello", NULL, &hello) < 0 ||
	    strcmp(field_string(hello, "tasks", ""), "own") != 0)
		return;
	if (past)
		session_say(session,
		            "--all adds nothing to the past, where other users' processes are not named");
	else if (field_is_true(hello, "hidepid"))
		session_say(session,
		            "--all adds nothing here: /proc has hidepid, which hides other users' processes");
}

/* `window` is the part of the past that was asked about, or NULL. */
static int list(struct session *session, struct json_object *params, const struct window *window, bool replay,
                listing_printer *print)
{
	AUTO_FREE char *text = NULL;
	struct scan rows;
	struct span row;
	int r;

	session_hold_remarks(session);
	r = session_call_copy(session, "tasks", params, &text);
	if (r < 0) {
		int status = session_fail(session, r);

		if (r == -EBUSY && window)
			explain_reach(session, *window);
		return status;
	}
	rows = scan_array(scan_find(span_of(text), "tasks"));
	if (field_is_true(params, "all"))
		explain_all(session, window || session_playback(session));
	if ((!window || explain_reach(session, *window)) && !scan_element(&rows, &row)) {
		if (field_get(params, "workload") && !field_get(params, "pid"))
			session_say(session,
			            "no process that you may see is in the workload %s; hwmonctl workloads "
			            "lists the names",
			            field_string(params, "workload", ""));
		else
			explain_no_tasks(session, field_integer(params, "pid", 0), window);
	}
	return print ? print_result(session, text, field_string(params, "sort", ""), !replay, print)
	             : output_print(session, text, NULL);
}

int verb_tasks(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },   { "threads", no_argument, NULL, 't' },
		{ "sort", required_argument, NULL, 's' },  { "limit", required_argument, NULL, 'n' },
		{ "time", required_argument, NULL, 'T' },  { "since", required_argument, NULL, 'S' },
		{ "until", required_argument, NULL, 'U' }, { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },         { "workload", required_argument, NULL, 'w' },
		{ "all", no_argument, NULL, 'a' },         { 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	const char *time = NULL, *since = NULL, *until = NULL;
	listing_printer *print = print_table;
	struct window window;
	int r;

	while ((r = verb_option(invocation, "p:w:ats:n:j", options, usage)) != -1) {
		if (r == 'p')
			params = field_set_number(params, "pid",
			                          (double)verb_integer("--pid", optarg, 1, INT_MAX));
		else if (r == 'n')
			params = field_set_number(params, "limit",
			                          (double)verb_integer("--limit", optarg, 1, INT_MAX));
		else if (r == 't' || r == 'a')
			params = field_set_bool(params, r == 't' ? "threads" : "all", true);
		else if (r == 's' || r == 'w')
			params = field_set_string(params, r == 's' ? "sort" : "workload", optarg);
		else if (r == 'j' || r == 'c')
			print = r == 'c' ? print_csv : NULL;
		else
			*(r == 'T' ? &time : r == 'S' ? &since : &until) = optarg;
	}
	verb_refuse_operands(invocation);
	if (time && (since || until))
		return report(EXIT_USAGE,
		              "give --time for one moment, or --since and --until for a window, not both");
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	if (time) {
		window.since = window.until = verb_time("--time", time, session_now(session));
		params = field_set_number(params, "time", window.since);
	} else if (since || until) {
		window = window_parse(session, since, until, 60);
		params = window_add_to(params, window);
	}
	return list(session, params, time || since || until ? &window : NULL, invocation->origin.replay,
	            print);
}
