/* The host that the others wait for. */
#include "base/units.h"
#include "stat/hosts.h"
#include "stat/summary.h"

/* The surest comes first. A host must differ from the others' median by the share, and by the amount. */
static const struct sign {
	const char *key, *phrase;
	double share, amount; /* negative where less is worse */
	bool certain;
} signs[] = {
	{ "compute_seconds", "its slowest rank computed for", 0.05, 0.05, true },
	{ "run_seconds", "the job ran there for", 0.05, 1.5, true },
	{ "waiting_threads", "the threads waiting for a CPU averaged", 1, 0.5 },
	{ "steal_ratio", "the hypervisor took", 1, 0.05 },
	{ "io_stall_ratio", "tasks stalled on I/O for", 1, 0.1 },
	{ "cpu_seconds", "the job's CPU time was", 0.15, 1 },
	{ "cpu_busy_ratio", "its CPUs' load was", 0.15, 0.1 },
	{ "gpu_busy_ratio", "its busiest GPU's load was", 0.15, 0.1 },
	{ "frequency_hertz", "its CPUs ran at", -0.1, -1 },
};

static struct json_object *worst_by(struct json_object *hosts, const struct sign *sign)
{
	struct json_object *worst = NULL;

	for (size_t i = 0; i < field_count(hosts); i++)
		if (field_get(field_at(hosts, i), sign->key) &&
		    !((field_number(field_at(hosts, i), sign->key) - field_number(worst, sign->key)) *
		              sign->share <=
		      0))
			worst = field_at(hosts, i);
	return worst;
}

static void name_straggler(struct json_object *merged, struct json_object *host, const struct sign *sign,
                           double usual)
{
	struct json_object *straggler = field_set_string(NULL, "host", field_string(host, "host", ""));
	double value = field_number(host, sign->key);
	char text[512];

	field_set_string(straggler, "figure", sign->key);
	field_set_number(straggler, "value", value);
	field_set_number(straggler, "median", usual);
	field_set_bool(straggler, "likeliest", !sign->certain);
	field_set(merged, "straggler", straggler);
	field_set_bool(host, "straggler", true);
	snprintf(text, sizeof(text), "%.128s is the %sstraggler: %s %s, against %s on the other host%s.",
	         field_string(host, "host", ""), sign->certain ? "" : "likeliest ", sign->phrase,
	         units_format(value, units_of(sign->key)).text, units_format(usual, units_of(sign->key)).text,
	         field_count(field_array(merged, "hosts")) > 2 ? "s (their median)" : "");
	field_set_string(straggler, "summary", text);
}

struct json_object *hosts_find_straggler(struct json_object *merged)
{
	struct json_object *hosts = field_array(merged, "hosts");

	field_set(merged, "straggler", NULL);
	for (const struct sign *sign = signs; sign < signs + ARRAY_SIZE(signs); sign++) {
		struct json_object *worst = worst_by(hosts, sign);
		double usual = hosts_median(hosts, sign->key, worst),
		       excess = field_number(worst, sign->key) - usual;

		if (excess / sign->share >= usual && excess / sign->amount >= 1) {
			name_straggler(merged, worst, sign, usual);
			return worst;
		}
		/* Ranks that computed alike leave no doubt. */
		if (sign == signs && !isnan(usual))
			break;
	}
	if (field_count(hosts) > 1)
		figure_say(merged, "findings", "No host stands out as a straggler.");
	return NULL;
}
