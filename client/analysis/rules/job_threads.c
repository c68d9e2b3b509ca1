/* A job's threads waited for each other: it has more of them than CPUs, or they are bound to too few. */
#include "analysis/job_cause.h"

#define NOTABLE_WAIT 0.2 /* of the job's CPU time */
#define SECONDS_MIN 0.25
#define IDLE_CPUS_MIN 0.75

static bool is_notable(const struct job_figures *job, double lost)
{
	return lost >= SECONDS_MIN && lost >= NOTABLE_WAIT * job->cpu_seconds;
}

static void add_surplus(const struct evidence *evidence, struct findings *findings, double lost)
{
	const struct job_figures *job = evidence->job;
	double cpus = field_number(job->all, "available_cpus"),
	       threads = field_number(job->all, "surplus_threads");
	struct finding *finding = job_cause(findings, evidence, "threads", lost);

	if (isnan(cpus)) {
		cpus = fmax(round(job->cpu_seconds / job->seconds), 1);
		threads = fmax(round((job->cpu_seconds + job->wait_seconds) / job->seconds), cpus + 1);
	}
	finding_say(finding,
	            "The job has more threads than CPUs: about %.0f were ready to run on %.0f, and waited %s "
	            "for each other.",
	            threads, cpus, SECONDS(lost));
	job_cite(finding, job->all, "wait_seconds");
	job_cite(finding, job->all, "available_cpus");
	finding_advise(finding,
	               "Run at most %.0f threads or ranks on this host (OMP_NUM_THREADS, -n, -j), or ask for "
	               "more CPUs.",
	               cpus);
	if (cpus == 1)
		finding_advise(finding, "Run one thread or rank on this host (OMP_NUM_THREADS, -n, -j), or "
		                        "ask for more CPUs.");
}

static void add_pinned(const struct evidence *evidence, struct findings *findings, double lost)
{
	struct json_object *all = evidence->job->all;
	struct finding *finding = job_cause(findings, evidence, "pinned", lost);
	const char *cpus = field_string(all, "pinned_cpus", NULL);

	if (cpus)
		finding_say(finding,
		            "%.0f of the job's threads or ranks were pinned to CPU %.200s, and waited %s for "
		            "each other although it had %.0f CPUs.",
		            field_number(all, "pinned_threads"), cpus, SECONDS(lost),
		            field_number(all, "available_cpus"));
	else
		finding_say(finding,
		            "The job's threads waited %s for each other while other CPUs were idle, so they "
		            "are pinned or confined to too few.",
		            SECONDS(lost));
	job_cite(finding, all, "wait_seconds");
	job_cite(finding, all, "pinned_threads");
	finding_advise(finding, "Give each its own core: check taskset, OMP_PLACES, mpirun --bind-to and "
	                        "--map-by, or srun --cpu-bind and --cpus-per-task.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	const struct job_figures *job = evidence->job;
	double surplus = fmax(field_number(job->all, "surplus_wait_seconds"), 0);
	double pinned = fmax(field_number(job->all, "pinned_wait_seconds"), 0);
	/* Both come from looks at the job, and cannot be more than its whole wait where that is known. */
	double scale = job->wait_coverage >= 0.9 ? fmin(job->wait_seconds / (surplus + pinned), 1) : 1;

	/* History has no affinities, but CPUs that were idle meanwhile tell as much. */
	if (!field_get(job->all, "available_cpus") && job->idle_cpus >= IDLE_CPUS_MIN) {
		pinned = fmin(surplus, job->idle_cpus * job->seconds);
		surplus -= pinned;
	}
	if (is_notable(job, surplus * scale))
		add_surplus(evidence, findings, surplus * scale);
	if (is_notable(job, pinned * scale))
		add_pinned(evidence, findings, pinned * scale);
}

const struct rule rule_job_threads = { run, .cause = "cpu", .of_job = true };
