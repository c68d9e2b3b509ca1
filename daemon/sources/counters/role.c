/* The worker that runs core, uncore and power, and publishes the PCI tree. */
#include "sources/core/core.h"
#include "sources/pmu/counters.h"
#include "sources/power/power.h"
#include "sources/uncore/uncore.h"

#include <linux/capability.h>
#include <linux/perf_event.h>

/* Core comes last: where descriptors run short, it is the one that needs thousands. */
enum {
	UNCORE,
	POWER,
	CORE,
	PCI_TREE
};

static void *prepare(const struct role_context *context, struct privileges *privileges)
{
	const struct uncore_settings *uncore = context->settings[UNCORE];
	const struct core_settings *core = context->settings[CORE];
	struct counters_shared *shared = calloc(1, sizeof(*shared));

	if (uncore || core || context->settings[POWER])
		privileges->capabilities |= perf_capabilities();
	if (context->settings[POWER] && power_needs_powercap(context->root_fd, context->settings[POWER]))
		privileges->capabilities |= CAPABILITY(CAP_DAC_READ_SEARCH);
	if (shared)
		(void)cpu_topology_read(context->root_fd, &shared->first_topology);
	if (shared && uncore)
		named_library_prepare(&shared->library, uncore->events);
	if (shared && core)
		named_library_prepare(&shared->library, core->events);
	return shared;
}

const struct role role_counters = {
	.name = "counters",
	.samplers = {
		[UNCORE] = &sampler_uncore,
		[POWER] = &sampler_power,
		[CORE] = &sampler_core,
		[PCI_TREE] = &sampler_pci_tree,
	},
	.privileges.syscalls = (const char *const[]){ "perf_event_open", "sched_getaffinity", "sched_setaffinity", NULL },
	.privileges.ioctls = (const struct ioctl_rule[]){ { PERF_EVENT_IOC_ENABLE }, { PERF_EVENT_IOC_DISABLE }, { 0 } },
	.prepare = prepare,
};
