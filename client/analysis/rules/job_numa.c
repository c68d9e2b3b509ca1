/* A job's memory lay on another NUMA node than the one that it ran on. */
#include "analysis/job_cause.h"

#define REMOTE_MIN 0.6 /* memory that is interleaved over two nodes on purpose stays below this */
#define BYTES_MIN (16 << 20)
#define SECONDS_MIN 0.5

static void run(const struct evidence *evidence, struct findings *findings)
{
	const struct job_figures *job = evidence->job;
	double share = field_number(job->all, "remote_memory_ratio"),
	       bytes = field_number(job->all, "remote_memory_bytes");
	struct finding *finding;

	if (!(share >= REMOTE_MIN && bytes >= BYTES_MIN && job->cpu_seconds >= SECONDS_MIN))
		return;
	finding = job_cause(findings, evidence, "numa", NAN);
	finding_say(finding,
	            "%.0f%% of the job's memory (%s) lay on another NUMA node than the CPUs that it ran on.",
	            100 * share, BYTES(bytes));
	job_cite(finding, job->all, "remote_memory_ratio");
	finding_advise(finding, "Bind CPUs and memory to the same node (numactl --cpunodebind with "
	                        "--membind, or srun --mem-bind=local), "
	                        "and let each thread be the first to write its own data.");
}

const struct rule rule_job_numa = { run, .cause = "upi", .of_job = true };
