#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/when.h"
#include "common/tables/workloads.h"
#include "verbs/rows.h"

static const char usage[] =
	"Usage: hwmonctl workloads [OPTION...] [NAME]\n"
	"Lists the services, sessions, containers, pods, virtual machines and jobs that you may see,\n"
	"the busiest first. NAME is a glob, such as 'nginx*' or a job's number.\n\n"
	"  -k, --kind KIND   service, session, container, pod, vm, job or cgroup\n"
	"  --name NAME       the same as NAME\n"
	"  -s, --sort KEY    cpu, wait, throttled, memory, read, write, oom, gpu, gpu_memory, dram,\n"
	"                    power or name\n"
	"  -n, --limit N     at most N rows\n"
	"  --time TIME       at a past time\n"
	"  --since TIME      over a window, with their means; those that have ended too\n"
	"  --until TIME      the end of that window (default: now)\n"
	"  --json            print the daemon's answer\n"
	"  --csv             print every figure of each row, in base units\n";

/* Those with a threshold are left out unless some row is above it. */
static const struct figure {
	const char *title;
	enum workload_column column;
	double threshold;
	const char *estimate; /* the flag that makes it one */
} figures[] = {
	{ "PROCS", WORKLOAD_PROCESSES, NAN },
	{ "CPU", WORKLOAD_CPU, NAN },
	{ "WAIT", WORKLOAD_WAIT, NAN },
	{ "THROTTLED", WORKLOAD_THROTTLED },
	{ "MEMORY", WORKLOAD_MEMORY, NAN },
	{ "LIMIT", WORKLOAD_MEMORY_LIMIT },
	{ "OOM", WORKLOAD_OOM_KILLS },
	{ "MEM STALL", WORKLOAD_MEMORY_STALL, 0.005 },
	{ "IO STALL", WORKLOAD_IO_STALL, 0.005 },
	{ "READ", WORKLOAD_DISK_READ },
	{ "WRITE", WORKLOAD_DISK_WRITE },
	{ "GPU", WORKLOAD_GPU },
	{ "GPU MEM", WORKLOAD_GPU_MEMORY },
	{ "INSTR", WORKLOAD_INSTRUCTIONS, 0, "estimate" },
	{ "DRAM", WORKLOAD_DRAM, 0, "socket_estimate" },
	{ "POWER", WORKLOAD_CPU_POWER, 0, "socket_estimate" },
	{ "GPU POWER", WORKLOAD_GPU_POWER, 0, "gpu_estimate" },
};

static const char *field_of(const struct figure *figure)
{
	return table_workloads.columns[figure->column].name;
}

static bool is_shown(const struct figure *figure, struct json_object *rows)
{
	for (size_t i = 0; i < field_count(rows); i++)
		if (field_number(field_at(rows, i), field_of(figure)) > figure->threshold)
			return true;
	return isnan(figure->threshold);
}

/* Returns whether it is an estimate. */
static bool add_figure(struct aligned *table, const struct figure *figure, struct json_object *row)
{
	double value = field_number(row, field_of(figure));
	bool estimate = figure->estimate && field_is_true(row, figure->estimate) && value > 0;

	aligned_addf(table, "%s%s", estimate ? "~" : "",
	             units_format(value, units_of(field_of(figure))).text);
	return estimate;
}

static void print_table(struct json_object *result)
{
	struct json_object *rows = rows_complete(result, "workloads", "workloads");
	AUTO(aligned_free) struct aligned *table = aligned_new("llrrrrrrrrrrrrrrrrrl");
	bool shown[ARRAY_SIZE(figures)], estimates = false, from_tasks = false;

	aligned_add_titles(table, "KIND|USER");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		shown[i] = is_shown(&figures[i], rows);
		aligned_add(table, shown[i] ? figures[i].title : "");
	}
	aligned_add(table, "NAME");
	for (size_t at = 0; at < field_count(rows); at++) {
		struct json_object *row = field_at(rows, at);

		aligned_add(table, field_string(row, "kind", ""));
		rows_add_user(table, row);
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			if (shown[i])
				estimates |= add_figure(table, &figures[i], row);
			else
				aligned_add(table, "");
		if (field_number(row, "workloads") > 0)
			aligned_addf(table, "(%.0f others)", field_number(row, "workloads"));
		else
			aligned_addf(table, "%s%s", field_string(row, "name", "-"),
			             field_is_true(row, "ended") ? " (ended)" : "");
		from_tasks |= field_is_true(row, "from_tasks");
	}
	aligned_print(table, stdout);
	fflush(stdout);
	if (estimates)
		report(0, "~ marks an estimate: the workload shared that hardware with others");
	if (from_tasks)
		report(0, "this machine has cgroup v1, so memory and disk traffic are sums over processes, "
		          "and limits, throttling and OOM kills are unknown");
}

static void print_csv(struct json_object *result)
{
	char columns[2048] = "time,interval,user";

	for (size_t i = 0; i < table_workloads.column_count; i++)
		if (!table_workloads.columns[i].hidden)
			snprintf(strchr(columns, '\0'), sizeof(columns) - strlen(columns), ",%s",
			         table_workloads.columns[i].name);
	snprintf(strchr(columns, '\0'), sizeof(columns) - strlen(columns), ",workloads");
	csv_print_table(stdout, rows_complete(result, "workloads", "workloads"), columns);
}

static const char *checked_kind(const char *word)
{
	for (enum workload_kind kind = 0; kind < KIND_COUNT; kind++)
		if (strcasecmp(word, workload_kind_name(kind)) == 0)
			return workload_kind_name(kind);
	exit(report(EXIT_USAGE, "--kind: '%s' is not service, session, container, pod, vm, job or cgroup",
	            word));
}

int verb_workloads(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "kind", required_argument, NULL, 'k' },
		{ "name", required_argument, NULL, 'N' },
		{ "time", required_argument, NULL, 'T' },
		ROWS_OPTIONS,
		{ 0 },
	};
	AUTO_ROWS_QUERY struct rows_query query = { "workloads" };
	int r;

	while ((r = verb_option(invocation, "k:" ROWS_LETTERS, options, usage)) != -1)
		if (r == 'k')
			query.params = field_set_string(query.params, "kind", checked_kind(optarg));
		else if (r == 'N')
			query.params = field_set_string(query.params, "name", optarg);
		else
			rows_take_option(&query, r);
	if (optind < invocation->argc && !field_get(query.params, "name")) {
		verb_refuse_typography(invocation->argv[optind]);
		query.params = field_set_string(query.params, "name", invocation->argv[optind++]);
	}
	r = rows_ask(&query, invocation);
	if (r != 0)
		return r;
	if (query.unexplained)
		report(0, "no workload that you may see %s",
		       query.past ? "matches and was active then"
		                  : "matches now; --since finds those that have ended");
	return rows_print(&query, print_table, print_csv);
}
