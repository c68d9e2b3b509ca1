/*
 * The job's share of what the hardware counts only by CPU, socket or GPU. The daemon apportions that among
 * workloads, and the job gets its workload's amount for each second that it used a CPU or a GPU. Where its
 * workload has no such figure, the machine's amount for each busy second takes its place.
 */
#include "stat/summary.h"

/* A job that is this much of its workload has the workload's own figures. */
#define WHOLE 0.97

static const struct basis {
	const char *of_job, *of_workload, *of_machine;
} by_cpu = { "cpu_seconds", "cpu_seconds_per_second", "cpu_busy_ratio" },
  by_gpu = { "gpu_seconds", "gpu_seconds_per_second", "gpu_busy_ratio" };

static const struct share {
	const char *name, *ratio;
	const struct basis *basis;
	const char *of_workload, *estimate;
	struct pick of_machine;
	bool sensitive;
} shares[] = {
	// clang-format off
	{ "instructions", "instructions_share_ratio", &by_cpu, "instructions_per_second", "estimate",
	  { "cpu_instructions_per_second" }, true },
	{ "cycles", "cycles_share_ratio", &by_cpu, "cycles_per_second", "estimate", { "cpu_cycles_per_second" }, true },
	{ "dram_bytes", "dram_share_ratio", &by_cpu, "dram_bytes_per_second", "socket_estimate",
	  { "dram_bytes_per_second" } },
	{ "cpu_energy_joules", "cpu_energy_share_ratio", &by_cpu, "cpu_power_watts", "socket_estimate",
	  { "power_watts", FOLD_SUM, "domain", "package" }, true },
	{ "gpu_energy_joules", "gpu_energy_share_ratio", &by_gpu, "gpu_power_watts", "gpu_estimate",
	  { "gpu_power_watts" }, true },
	// clang-format on
};

static struct json_object *ask_workload(struct session *session, struct json_object *summary)
{
	const char *name = field_string(field_object(summary, "job"), "workload", NULL);
	AUTO_FREE char *glob = name ? summary_exact_glob(name) : NULL;
	struct json_object *reply = NULL;

	if (glob)
		session_call(session, "workloads",
		             window_add_to(field_set_string(NULL, "name", glob), summary_window(summary)),
		             &reply);
	return reply;
}

void summary_add_shares(struct session *session, struct json_object *summary, struct spans spans)
{
	AUTO_JSON struct json_object *reply = ask_workload(session, summary);
	struct json_object *job = field_object(summary, "job"),
			   *row = field_at(field_array(reply, "workloads"), 0);
	double seconds = field_number(summary, "seconds");

	for (const struct share *share = shares; share < shares + ARRAY_SIZE(shares); share++) {
		struct span span = share->sensitive ? spans.sensitive : spans.normal;
		double used = field_number(job, share->basis->of_job),
		       rate = field_number(row, share->basis->of_workload);
		double amount = used * field_number(row, share->of_workload) / rate;
		bool exact = isfinite(amount) && !field_is_true(row, share->estimate) &&
		             used >= WHOLE * rate * field_number(reply, "interval");

		if (!isfinite(amount))
			amount = used * span_measure_quotient(span, share->of_machine,
			                                      PICK(share->basis->of_machine))
			                        .mean;
		figure_set(job, share->name, amount);
		amount /= seconds * span_measure(span, share->of_machine, 1).mean;
		figure_set(job, share->ratio, amount > 1 && isfinite(amount) ? 1 : amount);
		if (field_get(job, share->name) && !exact)
			field_append_string(job, "estimates", share->name);
	}
	figure_set(job, "gpu_share_ratio",
	           field_number(job, "gpu_seconds") /
	                   fmax(seconds * span_measure(spans.normal, PICK("gpu_busy_ratio"), 1).mean,
	                        field_number(job, "gpu_seconds")));
}
