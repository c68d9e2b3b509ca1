/* MPI ranks lost time to the slowest of them, or to communication itself. */
#include "analysis/job_cause.h"

#define BALANCE_MIN 0.9
#define EFFICIENCY_MIN 0.7
#define SECONDS_MIN 0.1

static void add_imbalance(const struct evidence *evidence, struct findings *findings, double slowest)
{
	struct json_object *mpi = evidence->job->mpi;
	double balance = field_number(mpi, "load_balance_ratio"), ranks = field_number(mpi, "reported_ranks");
	double lost = ranks * slowest * (1 - balance), rank = field_number(mpi, "slowest_rank");
	struct finding *finding = job_cause(findings, evidence, "imbalance", lost);
	struct json_object *culprit = json_object_get(field_object(finding->account, "culprit"));

	culprit = field_set_string(field_set_number(culprit, "rank", rank), "host",
	                           field_string(mpi, "slowest_host", ""));
	field_set(finding->account, "culprit", culprit);
	finding_say(finding,
	            "The other ranks wait for rank %.0f on %.128s: it computed for %s, and they for %s on "
	            "average.",
	            rank, field_string(mpi, "slowest_host", ""), SECONDS(slowest),
	            SECONDS(slowest - lost / (ranks - 1)));
	job_cite(finding, mpi, "load_balance_ratio");
	finding_advise(finding, "Give that rank less of the work. If it has its fair share, look at what "
	                        "else runs on its CPU and host.");
}

static void add_communication(const struct evidence *evidence, struct findings *findings, double lost)
{
	struct json_object *mpi = evidence->job->mpi;
	struct finding *finding =
		job_cause(findings, evidence, "communication", lost * field_number(mpi, "reported_ranks"));

	finding_say(finding,
	            "Even the busiest rank spent %.0f%% of the run in MPI; the ranks spent most in %.64s.",
	            100 * lost / field_number(mpi, "seconds"),
	            field_string(field_at(field_array(mpi, "calls"), 0), "name", "MPI"));
	job_cite(finding, mpi, "communication_efficiency_ratio");
	finding_advise(finding, "Send fewer and larger messages, overlap them with computing, or use fewer "
	                        "ranks. Ranks that share a CPU also wait there.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct json_object *mpi = evidence->job->mpi;
	double seconds = field_number(mpi, "seconds"),
	       efficiency = field_number(mpi, "communication_efficiency_ratio");

	/* A rank that was cut short only looks as if it had less to do. */
	if (!(seconds >= SECONDS_MIN) || field_number(mpi, "unfinished_ranks") > 0)
		return;
	if (field_number(mpi, "load_balance_ratio") < BALANCE_MIN && field_get(mpi, "slowest_rank") &&
	    efficiency >= NOTABLE_TIME)
		add_imbalance(evidence, findings, efficiency * seconds);
	if (efficiency < EFFICIENCY_MIN)
		add_communication(evidence, findings, (1 - efficiency) * seconds);
}

const struct rule rule_job_ranks = { run, .cause = "cpu", .of_job = true };
