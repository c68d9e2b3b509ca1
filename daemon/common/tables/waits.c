#include "common/tables/waits.h"

#include "common/tables/workloads.h"

#define CULPRIT .second_owner = true
#define OR_NULL .blank_is_null = true

static const struct column columns[WAIT_COLUMN_COUNT] = {
	[WAIT_PID] = { "pid", .help = "The process that waited; null for several of one name.",
	               .filter = true },
	[WAIT_NAME] = { "name", COLUMN_TEXT, .help = "Its name.", OR_NULL },
	[WAIT_UID] = { "uid", .help = "Its real user." },
	[WAIT_GUARDED] = { "guarded", COLUMN_FLAG, .help = "Setuid, not dumpable or in doubt.",
	                   .hidden = true },
	WORKLOAD_COLUMNS(WAIT_WORKLOAD_CGROUP, "workload", "Its workload.", OR_NULL, .filter = true),
	[WAIT_CAUSE] = { "cause", COLUMN_TEXT,
	                 .help = "cpu if something else had the CPU, quota if its cgroup was throttled.",
	                 .filter = true },
	[WAIT_BY_PID] = { "by_pid", .help = "The process that had the CPU; null for several of one name.",
	                  .filter = true, CULPRIT },
	[WAIT_BY_NAME] = { "by_name", COLUMN_TEXT, .help = "Its name.", CULPRIT, OR_NULL },
	[WAIT_BY_UID] = { "by_uid", .help = "Its real user.", CULPRIT },
	[WAIT_BY_GUARDED] = { "by_guarded", COLUMN_FLAG, .help = "As guarded.", .hidden = true, CULPRIT },
	WORKLOAD_COLUMNS(WAIT_BY_WORKLOAD_CGROUP, "by_workload", "Its workload.", OR_NULL, .filter = true,
	                 CULPRIT),
	[WAIT_REMAINDER] = { "remainder", COLUMN_FLAG, .help = "This time is blamed on nobody." },
	[WAIT_SECONDS] = { "wait_seconds", COLUMN_REAL, MERGE_SUM, "The time lost, summed over its threads.",
	                   .decimals = 6, .weight = 1, .summed = true },
	[WAIT_LONGEST] = { "longest_seconds", COLUMN_REAL, MERGE_MAX, "The most of it in one wait.",
	                   .decimals = 6 },
	[WAIT_COUNT] = { "count", COLUMN_INTEGER, MERGE_SUM, "The waits that it was part of." },
	[WAIT_ESTIMATE] = { "estimate", COLUMN_FLAG, MERGE_MAX,
	                    "Some waits were not seen, or were divided between a quota and neighbours." },
	[WAIT_BY_ANOTHER_USER] = { "by_another_user", COLUMN_FLAG, MERGE_MAX,
	                           "The caller may not know whose process had the CPU." },
	[WAIT_PLACE] = { "place", COLUMN_TEXT, MERGE_LAST, "The pid namespaces of the one that waited.",
	                 .hidden = true },
	[WAIT_BY_PLACE] = { "by_place", COLUMN_TEXT, MERGE_LAST, "Those of the other.", .hidden = true },
};

static const struct sort sorts[] = {
	{ "wait", WAIT_SECONDS },
	{ "longest", WAIT_LONGEST },
	{ "count", WAIT_COUNT },
	{ "pid", WAIT_PID, .ascending = true },
	{ "name", WAIT_NAME, .ascending = true },
	{ 0 },
};

/* Rows are pairs, so nine processes on one CPU make 72, and they are often all root's. */
const struct table table_waits = {
	.name = "waits",
	.noun = "rows",
	.source = "sched",
	.lifetime = ROWS_FOR_SECOND,
	.columns = columns,
	.column_count = WAIT_COLUMN_COUNT,
	.key_count = WAIT_REMAINDER + 1,
	.owner = { &columns[WAIT_UID], &columns[WAIT_GUARDED], .place = &columns[WAIT_PLACE],
	           .pid = &columns[WAIT_PID] },
	.second_owner = { &columns[WAIT_BY_UID], &columns[WAIT_BY_GUARDED], .place = &columns[WAIT_BY_PLACE],
	                  .pid = &columns[WAIT_BY_PID] },
	.masked = &columns[WAIT_BY_ANOTHER_USER],
	.sorts = sorts,
	.rows_max = WAIT_ROWS_MAX,
	.kept_per_owner = 96,
	.kept = 192,
};
