/* What the samplers of the worker `system` share. */
#pragma once

#include "sources/system/link_speeds.h"
#include "sources/system/topology.h"

struct system_shared {
	/*
	 * Read once, while interrupting CPUs is still allowed, and while a capture that is closed to the
	 * worker's user can still be read. It can be NULL.
	 */
	struct cpu_topology *topology;
	int kernel_log_fd; /* negative unless `health` is enabled and the log could be opened */
	struct link_speeds link_speeds;
};
