#include <limits.h>
#include <math.h>
#include <pwd.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/when.h"
#include "common/json/scan.h"
#include "session/explain.h"
#include "verbs/output.h"

static const char usage[] = "Usage: hwmonctl tasks [OPTION...]\n"
			    "Lists the processes that you may see, the busiest first.\n\n"
			    "  -p, --pid PID     only this process\n"
			    "  -t, --threads     a row for each thread\n"
			    "  -s, --sort KEY    cpu, wait, switches, preempted, rss, gpu, pid or name\n"
			    "  -n, --limit N     at most N rows\n"
			    "  --time TIME       the busiest at a past time\n"
			    "  --since TIME      the busiest over a window, with their means\n"
			    "  --until TIME      the end of that window (default: now)\n"
			    "  --json            print the daemon's answer\n"
			    "  --csv             print the figures of each row, in base units\n";

static const char csv_columns[] =
	"time,interval,pid,tid,parent_pid,uid,user,name,state,nice,threads,cpu_seconds_per_second,"
	"wait_seconds_per_second,switches_per_second,preempted_per_second,rss_bytes,gpu_busy_ratio,"
	"gpu_memory_bytes,cgroup,estimate,processes";

static const struct {
	const char *title, *field;
	bool optional; /* Left out unless some row has it. */
} figures[] = {
	{ "CPU", "cpu_seconds_per_second" },   { "WAIT", "wait_seconds_per_second" },
	{ "SWITCHES", "switches_per_second" }, { "RSS", "rss_bytes" },
	{ "GPU", "gpu_busy_ratio", true },     { "GPU MEM", "gpu_memory_bytes", true },
};

static bool any_has(struct json_object *tasks, const char *field)
{
	for (size_t i = 0; i < field_count(tasks); i++)
		if (field_get(field_at(tasks, i), field))
			return true;
	return false;
}

static void add_id(struct aligned *table, struct json_object *task, const char *field)
{
	aligned_add(table,
	            isnan(field_number(task, field)) ? "" : units_exact(field_number(task, field)).text);
}

/* `names` remembers the answers, since each may be a trip to a directory server. */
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

static void print_table(struct json_object *result)
{
	struct json_object *tasks = field_array(result, "tasks"), *others = field_object(result, "others");
	AUTO_JSON struct json_object *names = must(json_object_new_object());
	AUTO(aligned_free) struct aligned *table = aligned_new("rrlrrrrrrl");
	bool shown[ARRAY_SIZE(figures)];

	aligned_add_titles(table, any_has(tasks, "tid") ? "PID|TID|USER" : "PID||USER");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		shown[i] = !figures[i].optional || any_has(tasks, figures[i].field);
		aligned_add(table, shown[i] ? figures[i].title : "");
	}
	aligned_add(table, "NAME");
	for (size_t row = 0; row < field_count(tasks) + (field_number(others, "processes") > 0); row++) {
		struct json_object *task = row < field_count(tasks) ? field_at(tasks, row) : others;

		add_id(table, task, "pid");
		add_id(table, task, "tid");
		aligned_add(table, user_of(task, names));
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			aligned_add(table, shown[i] ? units_format(field_number(task, figures[i].field),
			                                           units_of(figures[i].field))
			                                      .text
			                            : "");
		if (row < field_count(tasks))
			aligned_addf(table, "%s%s", field_string(task, "name", "-"),
			             field_is_true(task, "estimate") ? " (estimate)" : "");
		else
			aligned_addf(table, "(%.0f others)", field_number(others, "processes"));
	}
	aligned_print(table, stdout);
}

static void print_csv(struct json_object *result)
{
	struct json_object *tasks = field_array(result, "tasks"), *others = field_object(result, "others");
	AUTO_JSON struct json_object *names = must(json_object_new_object());

	puts(csv_columns);
	for (size_t row = 0; row < field_count(tasks) + (field_number(others, "processes") > 0); row++) {
		struct json_object *task = row < field_count(tasks) ? field_at(tasks, row) : others;

		if (!json_object_is_type(task, json_type_object))
			continue;
		field_set_number(task, "time", field_number(result, "time"));
		field_set_number(task, "interval", field_number(result, "interval"));
		if (strcmp(user_of(task, names), units_exact(field_number(task, "uid")).text) != 0)
			field_set_string(task, "user", user_of(task, names));
		csv_print_row(stdout, task, csv_columns);
	}
}

/* `window` is the part of the past that was asked about, or NULL. */
static int list(struct session *session, struct json_object *params, const struct window *window,
                output_printer *print)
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
	if ((!window || explain_reach(session, *window)) && !scan_element(&rows, &row))
		explain_no_tasks(session, field_integer(params, "pid", 0), window);
	return output_print(session, text, print);
}

int verb_tasks(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },   { "threads", no_argument, NULL, 't' },
		{ "sort", required_argument, NULL, 's' },  { "limit", required_argument, NULL, 'n' },
		{ "time", required_argument, NULL, 'T' },  { "since", required_argument, NULL, 'S' },
		{ "until", required_argument, NULL, 'U' }, { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },         { 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	const char *time = NULL, *since = NULL, *until = NULL;
	output_printer *print = print_table;
	struct window window;
	int r;

	while ((r = verb_option(invocation, "p:ts:n:j", options, usage)) != -1) {
		if (r == 'p')
			params = field_set_number(params, "pid",
			                          (double)verb_integer("--pid", optarg, 1, INT_MAX));
		else if (r == 'n')
			params = field_set_number(params, "limit",
			                          (double)verb_integer("--limit", optarg, 1, INT_MAX));
		else if (r == 't')
			params = field_set_bool(params, "threads", true);
		else if (r == 's')
			params = field_set_string(params, "sort", optarg);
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
	return list(session, params, time || since || until ? &window : NULL, print);
}
