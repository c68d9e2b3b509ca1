#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/units.h"
#include "session/explain.h"
#include "verbs/output.h"

static const char usage[] = "Usage: hwmonctl waits [OPTION...]\n"
			    "Lists who waited for a CPU and behind whom, the most time first.\n\n"
			    "  -p, --pid PID        only the waits of this process\n"
			    "  -w, --workload NAME  only those of this workload, or of a glob\n"
			    "  --by-workload        add up the processes of each workload\n"
			    "  -s, --sort KEY       wait, longest, count, pid or name\n"
			    "  -n, --limit N        at most N rows\n"
			    "  --since TIME         over a window, and not the latest second\n"
			    "  --until TIME         the end of that window (default: now)\n"
			    "  --json               print the daemon's answer\n"
			    "  --csv                print the figures of each row, in base units\n";

static const char csv_columns[] =
	"time,interval,pid,name,uid,workload,cause,by_pid,by_name,by_uid,by_workload,"
	"by_another_user,remainder,wait_seconds,longest_seconds,count,estimate,rows";

/* The rows, and after them the one for all others. */
static struct json_object *rows_of(struct json_object *result)
{
	struct json_object *rows = field_array(result, "waits"), *others = field_object(result, "others");

	if (rows && field_number(others, "wait_seconds") > 0)
		json_object_array_add(rows, json_object_get(others));
	return rows;
}

static void add_to_sum(struct json_object *sum, struct json_object *row)
{
	static const char *const added[] = { "wait_seconds", "count" };

	for (size_t i = 0; i < ARRAY_SIZE(added); i++)
		field_set_number(sum, added[i], field_number(sum, added[i]) + field_number(row, added[i]));
	field_set_number(sum, "longest_seconds",
	                 fmax(field_number(sum, "longest_seconds"), field_number(row, "longest_seconds")));
	if (field_is_true(row, "estimate"))
		field_set_bool(sum, "estimate", true);
}

static int compare_most_first(const void *a, const void *b)
{
	double x = field_number(*(struct json_object *const *)a, "wait_seconds");
	double y = field_number(*(struct json_object *const *)b, "wait_seconds");

	return (x < y) - (x > y);
}

/* Leaves one row for each pair of workloads and each cause, without what names a process. */
static void sum_by_workload(struct json_object *result)
{
	static const char *const dropped[] = { "pid", "name", "uid", "by_pid", "by_name", "by_uid" };
	AUTO_JSON struct json_object *by_key = must(json_object_new_object());
	struct json_object *rows = field_array(result, "waits"), *sums = must(json_object_new_array());

	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);
		char key[1100];

		if (!json_object_is_type(row, json_type_object))
			continue;
		snprintf(key, sizeof(key), "%s\n%s\n%s %d %d", field_string(row, "workload", ""),
		         field_string(row, "by_workload", ""), field_string(row, "cause", ""),
		         field_is_true(row, "remainder"), field_is_true(row, "by_another_user"));
		if (field_get(by_key, key)) {
			add_to_sum(field_get(by_key, key), row);
			continue;
		}
		for (size_t j = 0; j < ARRAY_SIZE(dropped); j++)
			json_object_object_del(row, dropped[j]);
		field_set(by_key, key, json_object_get(row));
		json_object_array_add(sums, json_object_get(row));
	}
	json_object_array_sort(sums, compare_most_first);
	field_set(result, "waits", sums);
}

static void add_party(struct aligned *table, struct json_object *row, bool culprit)
{
	const char *name = field_string(row, culprit ? "by_name" : "name", NULL);
	const char *workload = field_string(row, culprit ? "by_workload" : "workload", NULL);
	double pid = field_number(row, culprit ? "by_pid" : "pid");

	if (name)
		aligned_addf(table, "%s (%s)%s%s", name, isnan(pid) ? "several" : units_exact(pid).text,
		             workload ? " in " : "", workload ?: "");
	else if (workload)
		aligned_add(table, workload);
	else if (culprit)
		aligned_add(table, field_is_true(row, "by_another_user") ? "another user" : "-");
	else if (field_get(row, "rows"))
		aligned_addf(table, "(%.0f other rows)", field_number(row, "rows"));
	else
		aligned_add(table, "(all others)");
}

static void print_table(struct json_object *result)
{
	struct json_object *rows = rows_of(result);
	AUTO(aligned_free) struct aligned *table = aligned_new("rrrll");
	bool estimates = false;

	aligned_add_titles(table, "WAITED|LONGEST|COUNT|WHO|BEHIND");
	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);
		bool estimate = field_is_true(row, "estimate");

		aligned_addf(table, "%s%s", estimate ? "~" : "",
		             units_format(field_number(row, "wait_seconds"), UNITS_SECONDS).text);
		aligned_add(table, units_format(field_number(row, "longest_seconds"), UNITS_SECONDS).text);
		aligned_add(table, isnan(field_number(row, "count"))
		                           ? "-"
		                           : units_exact(field_number(row, "count")).text);
		add_party(table, row, false);
		if (field_is_true(row, "remainder"))
			aligned_add(table, "(remainder)");
		else if (strcmp(field_string(row, "cause", ""), "quota") == 0)
			aligned_add(table, "its CPU quota");
		else
			add_party(table, row, true);
		estimates |= estimate;
	}
	aligned_print(table, stdout);
	fflush(stdout);
	if (field_count(rows) == 0)
		report(0, "no process that you may see waited for a CPU; --since looks further back");
	if (estimates)
		report(0, "~ marks an estimate: a quota's part is worked out, or ftrace missed some waits");
}

static void print_csv(struct json_object *result)
{
	struct json_object *rows = rows_of(result);

	for (size_t i = 0; i < field_count(rows); i++)
		if (json_object_is_type(field_at(rows, i), json_type_object)) {
			field_set_number(field_at(rows, i), "time", field_number(result, "time"));
			field_set_number(field_at(rows, i), "interval", field_number(result, "interval"));
		}
	csv_print_table(stdout, rows, csv_columns);
}

static void print_workloads_table(struct json_object *result)
{
	sum_by_workload(result);
	print_table(result);
}

static void print_workloads_csv(struct json_object *result)
{
	sum_by_workload(result);
	print_csv(result);
}

static int list(struct session *session, struct json_object *params, const struct window *past,
                output_printer *print)
{
	AUTO_FREE char *text = NULL;
	int r, status;

	session_hold_remarks(session);
	r = session_call_copy(session, "waits", params, &text);
	status = r < 0 ? session_fail(session, r) : 0;
	if (past && (r == 0 || r == -EBUSY))
		explain_reach(session, *past);
	return r < 0 ? status : output_print(session, text, print);
}

int verb_waits(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },   { "workload", required_argument, NULL, 'w' },
		{ "by-workload", no_argument, NULL, 'b' }, { "sort", required_argument, NULL, 's' },
		{ "limit", required_argument, NULL, 'n' }, { "since", required_argument, NULL, 'S' },
		{ "until", required_argument, NULL, 'U' }, { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },         { 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	const char *since = NULL, *until = NULL;
	output_printer *print = print_table;
	bool by_workload = false;
	struct window window;
	int r;

	while ((r = verb_option(invocation, "p:w:s:n:j", options, usage)) != -1) {
		if (r == 'p' || r == 'n')
			params = field_set_number(
				params, r == 'p' ? "pid" : "limit",
				(double)verb_integer(r == 'p' ? "--pid" : "--limit", optarg, 1, INT_MAX));
		else if (r == 'w' || r == 's')
			params = field_set_string(params, r == 'w' ? "workload" : "sort", optarg);
		else if (r == 'b')
			by_workload = true;
		else if (r == 'j' || r == 'c')
			print = r == 'c' ? print_csv : NULL;
		else
			*(r == 'S' ? &since : &until) = optarg;
	}
	verb_refuse_operands(invocation);
	if (by_workload && (!print || field_get(params, "sort") || field_get(params, "limit")))
		return report(EXIT_USAGE, "--by-workload adds up all rows, so it goes with neither --json, "
		                          "--sort nor --limit");
	if (by_workload)
		print = print == print_csv ? print_workloads_csv : print_workloads_table;
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	if (since || until) {
		window = window_parse(session, since, until, 60);
		params = window_add_to(params, window);
	}
	return list(session, params, since || until ? &window : NULL, print);
}
