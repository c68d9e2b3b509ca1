/* CPU frequencies from cpufreq. */
#include "base/file.h"
#include "sources/system/probes.h"

#include <fcntl.h>

static void *frequency_open(const struct collector_context *context)
{
	struct probes *probes = context->topology && context->settings->frequency
	                                ? probes_new(context->out, 1000, 1000)
	                                : NULL;

	if (!probes)
		return NULL;
	FOREACH_CPU(cpu, &context->topology->online) {
		int fd = file_open(context->root_fd, O_RDONLY,
		                   "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);

		if (fd >= 0)
			probes_add(probes,
			           output_series(context->out, &system_metrics[SYSTEM_CPU_FREQUENCY],
			                         LABELS(LABEL_NUMBER(cpu))),
			           fd, -1);
	}
	return probes_finish(probes);
}

const struct collector collector_frequency = { "frequencies", frequency_open, probes_sample, probes_close };
