#include "common/tables/incidents.h"

#include "common/tables/workloads.h"

const char *const incident_kinds[INCIDENT_KIND_COUNT] = {
	[INCIDENT_GPU_RESET] = "gpu_reset",
	[INCIDENT_GPU_XID] = "gpu_xid",
	[INCIDENT_GPU_ERROR] = "gpu_error",
	[INCIDENT_MEMORY_ERROR] = "memory_error",
	[INCIDENT_PCIE_ERROR] = "pcie_error",
	[INCIDENT_FABRIC_ERROR] = "fabric_error",
	[INCIDENT_LINK_DOWN] = "link_down",
	[INCIDENT_LINK_DEGRADED] = "link_degraded",
	[INCIDENT_THERMAL_THROTTLE] = "thermal_throttle",
	[INCIDENT_OOM_KILL] = "oom_kill",
};

const char *const incident_severities[SEVERITY_COUNT] = { "warning", "error" };

static const struct column columns[INCIDENT_COLUMN_COUNT] = {
	[INCIDENT_KIND] = { "kind", COLUMN_TEXT, .help = "What happened, such as pcie_error or oom_kill.",
	                    .filter = true },
	[INCIDENT_SEVERITY] = { "severity", COLUMN_TEXT,
	                        .help = "error if work or data may have been lost, else warning.",
	                        .filter = true },
	[INCIDENT_DEVICE] = { "device", COLUMN_TEXT, .help = "The device that it happened to.",
	                      .filter = true, .blank_is_null = true },
	WORKLOAD_COLUMNS(INCIDENT_WORKLOAD_CGROUP, "workload", "The workload that it happened to.",
	                 .filter = true, .blank_is_null = true),
	[INCIDENT_DETAIL] = { "detail", COLUMN_TEXT, .help = "A few words for people. They may change." },
	[INCIDENT_AUDIENCE] = { "audience", .help = "Who may see the row.", .hidden = true },
	[INCIDENT_UID] = { "uid", .help = "The user of the process that was killed.", .second_owner = true },
	[INCIDENT_NAME] = { "name", COLUMN_TEXT, .help = "Its name.", .second_owner = true,
	                    .blank_is_null = true },
	[INCIDENT_PID] = { "pid", COLUMN_INTEGER, MERGE_LAST, "Its pid; of several, the last one's.",
	                   .second_owner = true },
	[INCIDENT_TIME] = { "time", COLUMN_INTEGER, MERGE_MIN, "When hwmond first saw it." },
	[INCIDENT_LAST_TIME] = { "last_time", COLUMN_INTEGER, MERGE_MAX,
	                         "When it last did. Repeats less than a minute apart share a row." },
	[INCIDENT_COUNT] = { "count", COLUMN_INTEGER, MERGE_SUM, "How often it happened.", .summed = true },
};

static const struct sort sorts[] = {
	{ "time", INCIDENT_TIME },
	{ "last", INCIDENT_LAST_TIME },
	{ "count", INCIDENT_COUNT },
	{ "kind", INCIDENT_KIND, .ascending = true },
	{ 0 },
};

/* A switch that fails takes many links with it. No user's kills can crowd those out. */
const struct table table_incidents = {
	.name = "incidents",
	.noun = "incidents",
	.lifetime = ROWS_LOGGED,
	.columns = columns,
	.column_count = INCIDENT_COLUMN_COUNT,
	.key_count = INCIDENT_NAME + 1,
	.owner = { &columns[INCIDENT_AUDIENCE], .workload = &columns[INCIDENT_WORKLOAD_CGROUP] },
	.second_owner = { &columns[INCIDENT_UID], .workload = &columns[INCIDENT_WORKLOAD_CGROUP],
	                  .pid = &columns[INCIDENT_PID] },
	.time = &columns[INCIDENT_TIME],
	.last_time = &columns[INCIDENT_LAST_TIME],
	.sorts = sorts,
	.kept_per_owner = 96,
	.kept = 256,
};
