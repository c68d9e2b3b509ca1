/* A job had a GPU, and gave it little to do. */
#include "analysis/job_cause.h"

#define BUSY_MIN 0.3
#define SECONDS_MIN 2

static void run(const struct evidence *evidence, struct findings *findings)
{
	const struct job_figures *job = evidence->job;
	double used = field_number(job->all, "gpu_seconds"),
	       queued = fmax(field_number(job->all, "gpu_wait_seconds"), 0);
	bool opened = used > 0 || field_number(job->all, "gpu_memory_bytes") > 0 ||
	              (used == 0 && field_get(job->all, "command"));
	/* Its rows would show the GPU, had it opened one that the daemon watches. */
	bool unopened = !opened && field_is_true(job->all, "gpus_granted") && job->gpus > 0 &&
	                job->wait_coverage >= 0.5;
	struct finding *finding;

	used = fmax(used, 0);
	if (!(opened || unopened) || !(job->seconds >= SECONDS_MIN) ||
	    used + queued >= BUSY_MIN * job->seconds)
		return;
	finding = job_cause(findings, evidence, "gpu_idle", job->seconds - used);
	if (unopened) {
		finding_say(finding, "The job was given a GPU, and left it idle: it never opened one.");
		finding_advise(finding, "Check that the program was built for the GPU and finds its driver, "
		                        "or ask for none.");
		return;
	}
	finding_say(finding, "The job's GPU was idle for %.0f%% of the run, while it used %.1f CPUs.",
	            100 * (1 - used / job->seconds), job->cpu_seconds / job->seconds);
	job_cite(finding, job->all, "gpu_seconds");
	finding_advise(finding, "%s",
	               job->cpu_seconds >= job->seconds / 2
	                       ? "The CPUs do not feed it fast enough: prepare its input in more threads, "
	                         "use larger batches, or move more of the work to it."
	                       : "The CPUs were idle too: look at what the job waits for, such as reading "
	                         "its input, or ask for no GPU.");
}

const struct rule rule_job_gpu = { run, .cause = "gpu", .of_job = true };
