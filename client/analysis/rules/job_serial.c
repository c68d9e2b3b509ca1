/* A parallel job spent much of its run in one thread. */
#include <string.h>

#include "analysis/job_cause.h"

/* Threads that run or want to. Counting those that wait keeps a crowded job from looking serial. */
#define SERIAL_MIN 0.5
#define SERIAL_MAX 1.3
#define PARALLEL_MIN 1.7
#define STEPS_MIN 2

static double demand_at(const struct job_figures *job, size_t index)
{
	return field_as_number(field_at(field_array(job->cpu_timeline, "values"), index)) +
	       field_as_number(field_at(field_array(job->wait_timeline, "values"), index));
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	const struct job_figures *job = evidence->job;
	size_t count = field_count(field_array(job->cpu_timeline, "values")), streak = 0, longest = 0,
	       longest_end = 0;
	double step = field_number(job->cpu_timeline, "step"), serial = 0, parallel = 0, threads = 0;
	struct finding *finding;

	/* A service is not meant to be parallel all the time. */
	if (strcmp(field_string(job->all, "kind", "job"), "job") != 0)
		return;
	/* The job fills only a part of the first step and of the last. */
	for (size_t i = 1; i + 1 < count; i++) {
		double demand = demand_at(job, i);

		streak = demand >= SERIAL_MIN && demand <= SERIAL_MAX ? streak + 1 : 0;
		serial += streak > 0;
		if (streak > longest) {
			longest = streak;
			longest_end = i + 1;
		}
		parallel += demand >= PARALLEL_MIN;
		threads += demand >= PARALLEL_MIN ? demand : 0;
	}
	threads = fmin(round(threads / parallel), field_number(job->all, "available_cpus"));
	if (parallel == 0 || threads < 2 || serial < STEPS_MIN ||
	    !(serial * step >= NOTABLE_TIME * job->seconds))
		return;
	finding = job_cause(findings, evidence, "serial", serial * step * (threads - 1));
	finding->window.until = field_number(job->cpu_timeline, "start") + (double)longest_end * step;
	finding->window.since = finding->window.until - (double)longest * step;
	finding_mark_estimate(finding);
	finding_say(finding,
	            "The job has a serial phase: for %s, %.0f%% of its run, one thread worked, against %.0f "
	            "at other times.",
	            SECONDS(serial * step), 100 * serial * step / job->seconds, threads);
	finding_cite(finding, PICK("serial_seconds"), serial * step);
	finding_advise(finding, "More CPUs will not shorten that part. Make it parallel, overlap it with the "
	                        "rest, or run it as a job of its own on one CPU.");
}

const struct rule rule_job_serial = { run, .cause = "cpu", .of_job = true };
