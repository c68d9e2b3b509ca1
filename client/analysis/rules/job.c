/* Where a command's own time went. */
#include "analysis/rule.h"
#include "base/units.h"

#define ENOUGH_COVERAGE 0.5
#define NOTABLE_WAIT 0.2   /* of the job's CPU time */
#define NOTABLE_SYSTEM 0.4 /* likewise */
#define SECONDS_MIN 0.5    /* less CPU time than this says nothing about a job */

static void run(const struct evidence *evidence, struct findings *findings)
{
	const struct job_figures *job = evidence->job;

	if (!job)
		return;
	if (job->wait_seconds >= SECONDS_MIN / 2 && job->wait_seconds >= NOTABLE_WAIT * job->cpu_seconds)
		findings_add(findings,
		             job->explained ? NULL : "it has more threads than CPUs, or shares them",
		             "The job waited %s for a CPU while it used %s",
		             units_format(job->wait_seconds, UNITS_SECONDS).text,
		             units_format(job->cpu_seconds, UNITS_SECONDS).text);
	if (job->cpu_seconds >= SECONDS_MIN && job->system_seconds >= NOTABLE_SYSTEM * job->cpu_seconds)
		findings_add(findings, NULL, "The job spent %.0f%% of its CPU time in the kernel",
		             100 * job->system_seconds / job->cpu_seconds);
	if (job->seconds >= 1 && job->cpu_seconds + fmax(job->wait_seconds, 0) < 0.5 * job->seconds &&
	    job->wait_coverage >= ENOUGH_COVERAGE)
		findings_add(findings, "it mostly slept or was blocked",
		             "The job used a CPU for %.0f%% of the run",
		             100 * job->cpu_seconds / job->seconds);
}

const struct rule rule_job = { run };
