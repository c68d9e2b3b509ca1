/* CPU frequencies from cpufreq. */
#include "base/file.h"
#include "sources/system/probes.h"

#include <fcntl.h>

static void *frequency_open(const struct collector_context *context)
{
	/* Before Linux 5.19, x86 interrupts the CPU, sleeps 10 ms and interrupts it again. */
	static const struct probe_kind kind = { .scale = 1000, .interval_ms = 1000, .too_slow_ms = 5 };
	struct probes *probes =
		context->topology && context->settings->frequency ? probes_new(context->out, &kind) : NULL;
	struct cpuset tickless;

	if (!probes)
		return NULL;
	/* The kernel measures at the timer tick. Without one, it gives an old or a nominal figure. */
	isolation_tickless(context->root_fd, &tickless);
	FOREACH_CPU(cpu, &context->topology->online) {
		AUTO_CLOSE int fd = file_open(context->root_fd, O_RDONLY,
		                              "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
		int series;

		if (fd < 0)
			continue;
		series = output_series(context->out, &system_metrics[SYSTEM_CPU_FREQUENCY],
		                       LABELS(LABEL_NUMBER(cpu)));
		if (cpuset_has(context->excluded, cpu) || cpuset_has(&tickless, cpu))
			probes_add_unread(probes, series, STATE_DISABLED);
		else
			probes_add(probes, series, (struct probe_files){ take_fd(&fd), -1, -1 });
	}
	return probes_finish(probes);
}

static const char *frequency_note(const void *state)
{
	return probes_gave_up(state) ? "frequencies are off, because this kernel is slow to read them: use "
	                               "cpu_effective_frequency_hertz"
	                             : NULL;
}

const struct collector collector_frequency = { "frequencies", frequency_open, probes_sample, probes_close,
	                                       frequency_note };
