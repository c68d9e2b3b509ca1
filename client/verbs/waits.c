#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/units.h"
#include "verbs/rows.h"

static const char usage[] = "Usage: hwmonctl waits [OPTION...]\n"
			    "Lists who waited for a CPU and behind whom, the most time first.\n\n"
			    "  -p, --pid PID        only the waits of this process\n"
			    "  -w, --workload NAME  only those of this workload, or of a glob\n"
			    "  --by-workload        add up the processes of each workload\n"
			    "  -s, --sort KEY       wait, longest, count, pid or name\n"
			    "  -n, --limit N        at most N rows\n"
			    "  --time TIME          at a past time\n"
			    "  --since TIME         over a window, and not the latest second\n"
			    "  --until TIME         the end of that window (default: now)\n"
			    "  --json               print the daemon's answer\n"
			    "  --csv                print the figures of each row, in base units\n";

static const char csv_columns[] =
	"time,interval,pid,name,uid,workload,cause,by_pid,by_name,by_uid,by_workload,"
	"by_another_user,remainder,wait_seconds,longest_seconds,count,estimate,rows";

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
	struct json_object *rows = rows_complete(result, "waits", "wait_seconds");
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
	if (estimates)
		report(0, "~ marks an estimate: a quota's part is worked out, or ftrace missed some waits");
}

static void print_csv(struct json_object *result)
{
	csv_print_table(stdout, rows_complete(result, "waits", "wait_seconds"), csv_columns);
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

int verb_waits(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "workload", required_argument, NULL, 'w' },
		{ "by-workload", no_argument, NULL, 'b' },
		{ "time", required_argument, NULL, 'T' },
		ROWS_OPTIONS,
		{ 0 },
	};
	AUTO_ROWS_QUERY struct rows_query query = { "waits" };
	bool by_workload = false;
	int r;

	while ((r = verb_option(invocation, "p:w:" ROWS_LETTERS, options, usage)) != -1)
		if (r == 'b')
			by_workload = true;
		else
			rows_take_option(&query, r);
	if (by_workload && (query.format == ROWS_AS_JSON || field_get(query.params, "sort") ||
	                    field_get(query.params, "limit")))
		return report(EXIT_USAGE, "--by-workload adds up all rows, so it goes with neither --json, "
		                          "--sort nor --limit");
	r = rows_ask(&query, invocation);
	if (r != 0)
		return r;
	if (query.unexplained)
		report(0, "no process that you may see waited for a CPU; --since looks further back");
	return by_workload ? rows_print(&query, print_workloads_table, print_workloads_csv)
	                   : rows_print(&query, print_table, print_csv);
}
