/* The worker `system`: the samplers that need no capability. */
#include "base/file.h"
#include "sources/fabric/fabric.h"
#include "sources/health/health.h"
#include "sources/system/collector.h"

#include <fcntl.h>

enum {
	LAYOUT,
	SYSTEM,
	HEALTH,
	FABRIC
};

static void *prepare(const struct role_context *context, struct privileges *privileges)
{
	struct system_shared *shared = malloc(sizeof(*shared));

	if (!shared)
		abort();
	*shared = (struct system_shared){ .kernel_log_fd = -1, .link_speeds.root_fd = context->root_fd };
	cpu_topology_read(context->root_fd, &shared->topology);
	if (context->settings[HEALTH])
		shared->kernel_log_fd = file_open(context->root_fd, O_RDONLY | O_NONBLOCK, "dev/kmsg");
	return shared;
}

/* `fabric` comes last, since it waits for its adapters. */
const struct role role_system = {
	.name = "system",
	.samplers = { [LAYOUT] = &system_layout_sampler,
	              [SYSTEM] = &system_sampler,
	              [HEALTH] = &sampler_health,
	              [FABRIC] = &sampler_fabric },
	.privileges.starts_threads = true,
	.prepare = prepare,
};
