#include <math.h>
#include <string.h>

#include "base/command_line.h"
#include "base/csv.h"
#include "base/when.h"
#include "verbs/rows.h"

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

static bool is_rest(struct json_object *task)
{
	return field_get(task, "processes");
}

static bool any_has(struct json_object *tasks, const char *field)
{
	for (size_t i = 0; i < field_count(tasks); i++)
		if (!is_rest(field_at(tasks, i)) && field_get(field_at(tasks, i), field))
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

static bool is_shown(struct json_object *tasks, const char *sort, const struct figure *figure)
{
	if (figure->shown == SHOWN_ALWAYS || strcmp(sort, figure->field) == 0 ||
	    (figure->sort && strcmp(sort, figure->sort) == 0))
		return true;
	for (size_t i = 0; figure->shown == SHOWN_IF_ANY && i < field_count(tasks); i++)
		if (!is_rest(field_at(tasks, i)) && field_number(field_at(tasks, i), figure->field) > 0)
			return true;
	return figure->shown == SHOWN_IF_KNOWN && any_has(tasks, figure->field);
}

static void add_id(struct aligned *table, struct json_object *task, const char *field)
{
	aligned_add(table,
	            isnan(field_number(task, field)) ? "" : units_exact(field_number(task, field)).text);
}

static void add_name(struct aligned *table, struct json_object *task)
{
	const char *name = field_string(task, "name", "-");
	bool estimate = field_is_true(task, "estimate");

	if (is_rest(task))
		aligned_addf(table, "(%.0f others)", field_number(task, "processes"));
	else if (field_get(task, "ended"))
		aligned_addf(table, "%s (%s%.0f ended, parent %s)", name, estimate ? "about " : "",
		             field_number(task, "ended"),
		             field_get(task, "parent_pid")
		                     ? units_exact(field_number(task, "parent_pid")).text
		                     : "unknown");
	else
		aligned_addf(table, "%s%s", name, estimate ? " (estimate)" : "");
}

static void print_table(struct json_object *tasks, const char *sort)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("rrlrrrrrrrrrrlll");
	bool shown[ARRAY_SIZE(figures)], workloads = any_has_workload(tasks);

	aligned_fit_terminal(table, stdout);
	aligned_add_titles(table, any_has(tasks, "tid") ? "PID|TID|USER" : "PID||USER");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		shown[i] = is_shown(tasks, sort, &figures[i]);
		aligned_add(table, shown[i] ? figures[i].title : "");
	}
	aligned_add_titles(table, workloads ? "WORKLOAD|NAME" : "|NAME");
	aligned_add(table, any_has(tasks, "command_line") ? "COMMAND" : "");
	for (size_t row = 0; row < field_count(tasks); row++) {
		struct json_object *task = field_at(tasks, row);

		add_id(table, task, "pid");
		add_id(table, task, "tid");
		rows_add_user(table, task);
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			aligned_add(table, shown[i] ? units_format(field_number(task, figures[i].field),
			                                           units_of(figures[i].field))
			                                      .text
			                            : "");
		aligned_add(table, workloads ? field_string(task, "workload", "") : "");
		add_name(table, task);
		aligned_add(table, field_string(task, "command_line", ""));
	}
	aligned_print(table, stdout);
}

/* `local` says that the pids are those of this machine's /proc. */
static int print_answer(const struct rows_query *query, bool local)
{
	AUTO_JSON struct json_object *result = NULL;
	int r = session_parse(query->session, query->answer, &result);
	struct json_object *tasks;

	if (r < 0)
		return session_fail(query->session, r);
	output_note_simulated(query->session);
	tasks = rows_complete(result, "tasks", "processes");
	for (size_t i = 0; local && i < field_count(tasks); i++) {
		AUTO_FREE char *line = command_line_of(field_at(tasks, i), field_number(result, "time"));

		if (line)
			field_set_string(field_at(tasks, i), "command_line", line);
	}
	if (query->format == ROWS_AS_CSV)
		csv_print_table(stdout, tasks, csv_columns);
	else
		print_table(tasks, field_string(query->params, "sort", ""));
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

static void explain_nothing(const struct rows_query *query)
{
	if (field_get(query->params, "workload") && !field_get(query->params, "pid"))
		session_say(query->session,
		            "no process that you may see is in the workload %s; hwmonctl workloads lists the "
		            "names",
		            field_string(query->params, "workload", ""));
	else
		explain_no_tasks(query->session, field_integer(query->params, "pid", 0), query->past);
}

int verb_tasks(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "workload", required_argument, NULL, 'w' },
		{ "all", no_argument, NULL, 'a' },
		{ "threads", no_argument, NULL, 't' },
		{ "time", required_argument, NULL, 'T' },
		ROWS_OPTIONS,
		{ 0 },
	};
	AUTO_ROWS_QUERY struct rows_query query = { "tasks" };
	int r;

	while ((r = verb_option(invocation, "p:w:at" ROWS_LETTERS, options, usage)) != -1)
		if (r == 't' || r == 'a')
			query.params = field_set_bool(query.params, r == 't' ? "threads" : "all", true);
		else
			rows_take_option(&query, r);
	r = rows_ask(&query, invocation);
	if (r != 0)
		return r;
	if (field_is_true(query.params, "all"))
		explain_all(query.session, query.past || session_playback(query.session));
	if (query.unexplained)
		explain_nothing(&query);
	return query.format == ROWS_AS_JSON ? output_print(query.session, query.answer, NULL)
	                                    : print_answer(&query, !invocation->origin.replay);
}
