#include "base/file.h"
#include "sources/uncore/dram_load.h"
#include "sources/uncore/pcie_health.h"
#include "sources/uncore/pcie_load.h"
#include "sources/uncore/topology.h"
#include "sources/uncore/uncore.h"

#include <string.h>

struct uncore {
	struct counters *counters;
	struct dram_load dram;
	struct pcie_health pcie;
	struct pcie_load stacks;
};

/* In App Direct mode the modules are NVDIMMs; in memory mode the DRAM shows as a cache in front of them. */
static bool has_optane(int root_fd)
{
	AUTO(closedir) DIR *nodes = file_list(root_fd, "sys/devices/system/node");

	FOREACH_DIRENT(entry, nodes)
		if (file_exists(dirfd(nodes), "%s/memory_side_cache", entry->d_name))
			return true;
	return file_exists(root_fd, "sys/bus/nd/devices/nmem0");
}

static int follow_devices(struct uncore *uncore)
{
	struct counters *counters = uncore->counters;
	struct pci_devices devices = { 0 };
	int r = pci_devices_read(uncore->pcie.root_fd, &devices);

	if (r == 0)
		r = pcie_health_update(&uncore->pcie, &devices);
	if (r == 0)
		uncore_topology_publish(uncore->counters, &devices);
	output_left_out(counters->out, &source_uncore.caps[UNCORE_CAP_PCI], devices.left_out);
	pci_devices_clear(&devices);
	if (r < 0)
		return output_fail(uncore->pcie.out, STATE_FAILED, NULL, "out of memory");
	counters->remark[0] = '\0';
	if (uncore->pcie.watched > 0)
		snprintf(counters->remark, sizeof(counters->remark),
		         "watching the links of %zu PCIe device%s", uncore->pcie.watched,
		         uncore->pcie.watched == 1 ? "" : "s");
	counters_send_status(counters);
	return 0;
}

static void uncore_close(void *state)
{
	struct uncore *uncore = state;

	counters_free(uncore->counters);
	free(uncore->pcie.devices);
	free(uncore->dram.sockets);
	pcie_load_close(&uncore->stacks);
	free(uncore);
}
DEFINE_CLEANUP(struct uncore *, uncore_close)

static int uncore_open(const struct sampler_context *context, void **ret_state)
{
	const struct uncore_settings *settings = context->settings;
	const struct counters_request request = {
		.source = &source_uncore,
		.settings = &settings->counters,
		.turn_share = 1,
		.options = {
			{ "optane", settings->optane == OPTANE_AUTO ? has_optane(context->root_fd) : settings->optane == OPTANE_YES },
			{ "pcie_ports", settings->pcie_ports },
			{ "ddio", settings->ddio },
			{ "numa", settings->numa },
			{ "link_speed", settings->link_speed },
		},
		.named_events = settings->events,
		.named_metric = "uncore_events_per_second",
		.driver_remedy = "on x86: modprobe intel_uncore or amd_uncore, and name it in /etc/modules-load.d "
"to have it after each boot",
	};
	AUTO(uncore_close) struct uncore *uncore = calloc(1, sizeof(*uncore));
	int r;

	if (uncore)
		uncore->counters = counters_open(context, &request);
	if (!uncore || !uncore->counters)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	uncore->pcie = (struct pcie_health){ .root_fd = context->root_fd, .out = context->out };
	r = follow_devices(uncore);
	if (r < 0)
		return r;
	if (uncore->counters->status.state != STATE_RUNNING && uncore->pcie.watched == 0)
		return -ENODEV;
	if (dram_load_open(&uncore->dram, uncore->counters, context->shared, settings->dram_peak * 1e9) < 0 ||
	    pcie_load_open(&uncore->stacks, uncore->counters) < 0)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	*ret_state = TAKE(uncore);
	return 0;
}

static int uncore_sample(void *state, const struct tick *tick)
{
	struct uncore *uncore = state;
	int r = counters_sample(uncore->counters, tick);

	if (r < 0)
		return r;
	dram_load_sample(&uncore->dram, uncore->counters, tick);
	pcie_health_sample(&uncore->pcie, tick);
	pcie_load_sample(&uncore->stacks, uncore->counters, &uncore->pcie, tick);
	return 0;
}

/* A PCI device that comes or goes should not cost the counters a tick. */
static int uncore_rescan(void *state)
{
	struct uncore *uncore = state;

	return counters_outdated(uncore->counters) ? -ESTALE : follow_devices(uncore);
}

const struct sampler sampler_uncore = {
	.source = &source_uncore,
	.open = uncore_open,
	.sample = uncore_sample,
	.close = uncore_close,
	.rescan = uncore_rescan,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ COUNTERS_SUBSYSTEMS, "pci", NULL },
};
