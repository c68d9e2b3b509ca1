/* A worker process: runs a role's samplers on the shared clock, and follows the server's desired state. */
#pragma once

#include "sources/sampler.h"

struct worker_setup {
	const struct role *role;
	struct role_context context;
	void *shared;
	int link_fd;
	int uevent_fd; /* negative without device events */
};

/* Whether any of the role's samplers listens to device events. */
bool role_needs_uevents(const struct role *role);

/* Runs until SIGTERM or the server's end. Returns 0 or a negative errno. */
int worker_run(const struct worker_setup *setup);
