#include "base/file.h"
#include "sources/pmu/counters.h"
#include "sources/power/power.h"
#include "sources/power/powercap.h"

#include <string.h>

struct power {
	struct counters *counters;
	struct powercap powercap;
};

/* Opening an event interrupts its CPU, so excluded ones are not tried. */
static bool perf_gives_rapl(int root_fd, const struct power_settings *settings)
{
	AUTO_PMU struct pmu pmu = PMU_CLOSED;
	struct perf_group group = { 0 };
	struct isolation isolation;
	struct cpuset excluded;
	struct pmu_event event;
	bool works = false;

	if (pmu_open(root_fd, "power", &pmu) < 0 || pmu_encode(&pmu, "energy-pkg", &event) < 0)
		return false;
	isolation_init(&isolation, root_fd);
	isolation_excluded(&isolation.cpus, settings->counters.exclude_cpus, &excluded);
	FOREACH_CPU(cpu, &pmu.cpus)
		if (!works && !cpuset_has(&excluded, cpu))
			works = perf_group_add(&group, &event, cpu) >= 0;
	perf_group_close(&group);
	return works;
}

bool power_needs_powercap(int root_fd, const struct power_settings *settings)
{
	AUTO(cpu_topology_free) struct cpu_topology *topology = NULL;

	if (file_exists(root_fd, POWERCAP_DIRECTORY "/intel-rapl") ||
	    file_exists(root_fd, POWERCAP_DIRECTORY "/intel-rapl:0") ||
	    file_exists(root_fd, POWERCAP_DIRECTORY "/intel-rapl-mmio:0"))
		return !perf_gives_rapl(root_fd, settings);
	/* On real x86 hardware, the driver may still be loading. */
	return cpu_topology_read(root_fd, &topology) == 0 && topology->identity.vendor != CPU_VENDOR_OTHER &&
	       !topology->identity.hypervisor && !perf_gives_rapl(root_fd, settings);
}

static void power_close(void *state)
{
	struct power *power = state;

	counters_free(power->counters);
	powercap_close(&power->powercap);
	free(power);
}
DEFINE_CLEANUP(struct power *, power_close)

static void fall_back_to_powercap(struct power *power, const struct sampler_context *context)
{
	struct status_line *line = &power->counters->status;
	int r = powercap_open(&power->powercap, &power->counters->machine, context->root_fd, context->out,
	                      source_metric(&source_power, "power_watts"));

	if (r == 0) {
		struct status_line of_perf = *line;

		*line = (struct status_line){ .state = STATE_RUNNING };
		status_add(line, "measuring power through powercap");
		if (powercap_count_excluded(&power->powercap) > 0)
			status_add_exclusion(line, &source_power, &power->counters->machine.excluded);
		status_add(line, "through perf: %s", of_perf.detail);
	} else if (r != -ENOENT) {
		status_add(line, "cannot read powercap: %s", strerror(-r));
		if (line->state == STATE_ABSENT && r == -EACCES) {
			line->state = STATE_DENIED;
			line->remedy = "run hwmond as root, with CAP_DAC_READ_SEARCH";
		}
	}
}

static int power_open(const struct sampler_context *context, void **ret_state)
{
	const struct power_settings *settings = context->settings;
	const struct counters_request request = {
		.source = &source_power,
		.settings = &settings->counters,
		.options = { { "core_cstates", settings->core_cstates } },
		.driver_remedy = "on x86: modprobe -a rapl intel_rapl_msr intel_cstate",
	};
	AUTO(power_close) struct power *power = calloc(1, sizeof(*power));

	if (power)
		power->counters = counters_open(context, &request);
	if (!power || !power->counters)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	/* Where perf's CPUs are all excluded, powercap would ask the same ones. */
	if (!counters_measure(power->counters, "power_watts") &&
	    power->counters->status.state != STATE_DISABLED)
		fall_back_to_powercap(power, context);
	counters_send_status(power->counters);
	if (power->counters->status.state != STATE_RUNNING)
		return -ENODEV;
	*ret_state = TAKE(power);
	return 0;
}

static int power_sample(void *state, const struct tick *tick)
{
	struct power *power = state;

	powercap_sample(&power->powercap, power->counters->out, (double)tick->elapsed_ns / NS_PER_S);
	return counters_sample(power->counters, tick);
}

const struct sampler sampler_power = {
	.source = &source_power,
	.open = power_open,
	.sample = power_sample,
	.close = power_close,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ COUNTERS_SUBSYSTEMS, "powercap", NULL },
};
