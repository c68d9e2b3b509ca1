#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/when.h"
#include "common/nearest.h"
#include "common/tables/incidents.h"
#include "verbs/rows.h"

#define DEFAULT_SECONDS 3600

static const char usage[] =
	"Usage: hwmonctl incidents [OPTION...]\n"
	"Lists hardware errors, failed links, throttling and OOM kills, the newest first.\n\n"
	"  --since TIME         the start of the window (default: an hour before its end)\n"
	"  --until TIME         its end (default: now)\n"
	"  -k, --kind KIND      only this kind, or those that match a glob such as 'gpu_*':\n"
	"                       gpu_reset, gpu_xid, gpu_error, memory_error, pcie_error, fabric_error,\n"
	"                       link_down, link_degraded, thermal_throttle or oom_kill\n"
	"  -d, --device NAME    only this device, or those that match a glob\n"
	"  -w, --workload NAME  only this workload, or those that match a glob\n"
	"  -e, --errors         only those in which work or data may have been lost\n"
	"  -s, --sort KEY       time, last, count or kind\n"
	"  -n, --limit N        at most N rows\n"
	"  --json               print the daemon's answer\n"
	"  --csv                print a row for each incident\n";

static void add_detail(struct aligned *table, struct json_object *row)
{
	double seconds = field_number(row, "last_time") - field_number(row, "time"),
	       pid = field_number(row, "pid");
	const char *name = field_string(row, "name", NULL);
	char process[96] = "", until[64] = "";

	if (name && pid > 0)
		snprintf(process, sizeof(process), "%.48s (pid %.0f): ", name, pid);
	else if (name)
		snprintf(process, sizeof(process), "%.48s: ", name);
	if (seconds > 0)
		snprintf(until, sizeof(until), " (over %s)", units_format(seconds, UNITS_SECONDS).text);
	aligned_addf(table, "%s%s%s", process, field_string(row, "detail", ""), until);
}

static void print_table(struct json_object *result)
{
	struct json_object *rows = field_array(result, "incidents");
	AUTO(aligned_free) struct aligned *table = aligned_new("llllrl");
	double more = field_number(result, "count") - (double)field_count(rows);

	if (field_count(rows) > 0)
		aligned_add_titles(table, "TIME|KIND|SEVERITY|WHERE|COUNT|DETAIL");
	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);

		aligned_add(table, when_format(field_number(row, "time"), false).text);
		aligned_add(table, field_string(row, "kind", "-"));
		aligned_add(table, field_string(row, "severity", "-"));
		aligned_add(table, field_string(row, "device", field_string(row, "workload", "-")));
		aligned_add(table, isnan(field_number(row, "count"))
		                           ? "-"
		                           : units_exact(field_number(row, "count")).text);
		add_detail(table, row);
	}
	aligned_print(table, stdout);
	fflush(stdout);
	if (more > 0)
		report(0, "%.0f more are beyond the limit", more);
	else if (field_number(field_object(result, "others"), "count") > 0)
		report(0, "%.0f more are not listed: they are other users', or too many came at once",
		       field_number(field_object(result, "others"), "count"));
}

static void print_csv(struct json_object *result)
{
	csv_print_table(stdout, field_array(result, "incidents"),
	                "time,last_time,kind,severity,device,workload,count,detail,pid,name,uid");
}

static const char *checked_kind(const char *glob)
{
	struct nearest nearest = { .word = glob };

	for (enum incident_kind kind = 0; kind < INCIDENT_KIND_COUNT; kind++) {
		if (fnmatch(glob, incident_kinds[kind], 0) == 0)
			return glob;
		nearest_offer(&nearest, incident_kinds[kind]);
	}
	exit(report(EXIT_USAGE, "--kind: there is no kind '%s'; did you mean %s? --help lists them", glob,
	            nearest.best));
}

/* An empty list is good news only as far as somebody was watching. */
static void explain_nothing(const struct rows_query *query)
{
	bool filtered = field_get(query->params, "kind") || field_get(query->params, "device") ||
	                field_get(query->params, "workload") || field_get(query->params, "severity");
	char lead[160];

	snprintf(lead, sizeof(lead), "no %sincidents from %s to %s", filtered ? "such " : "",
	         when_format(query->window.since, false).text, when_format(query->window.until, false).text);
	explain_by_source(query->session, lead, "health");
}

int verb_incidents(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "kind", required_argument, NULL, 'k' },
		{ "device", required_argument, NULL, 'd' },
		{ "workload", required_argument, NULL, 'w' },
		{ "errors", no_argument, NULL, 'e' },
		ROWS_OPTIONS,
		{ 0 },
	};
	AUTO_ROWS_QUERY struct rows_query query = { "incidents", DEFAULT_SECONDS };
	int r;

	while ((r = verb_option(invocation, "k:d:w:e" ROWS_LETTERS, options, usage)) != -1)
		if (r == 'k')
			query.params = field_set_string(query.params, "kind", checked_kind(optarg));
		else if (r == 'd')
			query.params = field_set_string(query.params, "device", optarg);
		else if (r == 'e')
			query.params = field_set_string(query.params, "severity",
			                                incident_severities[SEVERITY_ERROR]);
		else
			rows_take_option(&query, r);
	r = rows_ask(&query, invocation);
	if (r != 0)
		return r;
	if (query.unexplained)
		explain_nothing(&query);
	return rows_print(&query, print_table, print_csv);
}
