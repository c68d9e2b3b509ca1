/* Plain conclusions from a summary, each with its evidence. */
#include <string.h>

#include "base/units.h"
#include "stat/summary.h"

#define NOTABLE_TIME 0.2 /* of the run */
#define ENOUGH_COVERAGE 0.5
#define NOTABLE_WAIT 0.2   /* of the job's CPU time */
#define NOTABLE_SYSTEM 0.4 /* likewise */
#define SECONDS_MIN 0.5    /* less CPU time than this says nothing about a job */
#define LOW_IPC 0.7

static const struct {
	const char *name, *what, *of, *meaning;
} limits[] = {
	{ "dram", "DRAM of socket", "of its peak", "more threads there will not help" },
	{ "upi", "A link from socket", "of its capacity", "check NUMA placement" },
	{ "pcie", "PCIe stack", "of its capacity", "its devices cannot be fed much faster" },
	{ "gpu", "GPU", "busy", "the GPU sets the pace" },
	{ "cpu_logical", "CPUs", "busy", "the machine has no CPU to spare" },
	{ "cpu_physical", "Physical cores", "busy", "only second hardware threads are left" },
	{ "io_stall", "I/O stalls", "of the time", "tasks wait for storage" },
	{ "memory_stall", "Memory stalls", "of the time", "the machine is short of memory" },
};

static struct json_object *row_named(struct json_object *summary, const char *name)
{
	struct json_object *rows = field_array(summary, "shared");

	for (size_t i = 0; i < field_count(rows); i++)
		if (strcmp(field_string(field_at(rows, i), "name", ""), name) == 0)
			return field_at(rows, i);
	return NULL;
}

static void find_limit(struct json_object *summary, struct json_object *row, size_t kind)
{
	const char *subject = field_string(row, "subject", ""),
		   *run = field_get(summary, "job") ? "run" : "window";
	double near = field_number(row, "near_limit_ratio");

	if (strcmp(field_string(row, "name", ""), limits[kind].name) != 0 || !(near >= NOTABLE_TIME))
		return;
	/* With every logical CPU busy, the cores add nothing. */
	if (strcmp(limits[kind].name, "cpu_physical") == 0 &&
	    field_number(row_named(summary, "cpu_logical"), "near_limit_ratio") >= NOTABLE_TIME)
		return;
	summary_say(summary, "findings", "%s%s%s above %.0f%% %s for %.0f%% of the %s%s: %s.",
	            limits[kind].what, *subject ? " " : "", subject, 100 * field_number(row, "limit_ratio"),
	            limits[kind].of, 100 * near,
	            field_number(row, "coverage") < 0.95 ? "measured part of the " : "", run,
	            limits[kind].meaning);
}

static void find_in_job(struct json_object *summary, struct json_object *job)
{
	double cpu = field_number(job, "cpu_seconds"), wait = field_number(job, "wait_seconds");
	double system = field_number(job, "system_seconds"), seconds = field_number(summary, "seconds");

	if (wait >= SECONDS_MIN / 2 && wait >= NOTABLE_WAIT * cpu)
		summary_say(summary, "findings",
		            "The job waited %s for a CPU while it used %s: it has more threads than CPUs, or "
		            "shares them.",
		            units_format(wait, UNITS_SECONDS).text, units_format(cpu, UNITS_SECONDS).text);
	if (cpu >= SECONDS_MIN && system >= NOTABLE_SYSTEM * cpu)
		summary_say(summary, "findings", "The job spent %.0f%% of its CPU time in the kernel.",
		            100 * system / cpu);
	if (seconds >= 1 && cpu + fmax(wait, 0) < 0.5 * seconds &&
	    field_number(job, "wait_coverage") >= ENOUGH_COVERAGE)
		summary_say(summary, "findings",
		            "The job used a CPU for %.0f%% of the run: it mostly slept or was blocked.",
		            100 * cpu / seconds);
}

void summary_add_findings(struct json_object *summary)
{
	struct json_object *rows = field_array(summary, "shared");
	double ipc = field_number(row_named(summary, "ipc"), "mean");
	double cores = field_number(row_named(summary, "cpu_physical"), "mean");
	bool measured = false;

	for (size_t kind = 0; kind < ARRAY_SIZE(limits); kind++)
		for (size_t i = 0; i < field_count(rows); i++) {
			find_limit(summary, field_at(rows, i), kind);
			measured |= !isnan(field_number(field_at(rows, i), "near_limit_ratio"));
		}
	if (measured && field_count(field_array(summary, "findings")) == 0)
		summary_say(summary, "findings",
		            "Nothing that is measured was near its limit for %.0f%% of the time or more.",
		            100 * NOTABLE_TIME);
	if (ipc < LOW_IPC && cores >= 0.25)
		summary_say(summary, "findings",
		            "IPC was %.2f with %.0f%% of the cores busy: they mostly stall.", ipc,
		            100 * cores);
	find_in_job(summary, field_object(summary, "job"));
}
