/* What passes between the supervisor and the server. */
#pragma once

#include "model/source.h"
#include "settings/settings.h"

enum control_type {
	CONTROL_SETTINGS,
	CONTROL_ATTACH_WORKER, /* with the descriptor of a new worker's socket */
	CONTROL_ATTACH_ARCHIVER,
	CONTROL_WORKER_ENDING, /* the supervisor wants it so: the coming end is no failure */
};

struct control {
	uint32_t type;
	uint32_t role;
	struct general_settings settings;
};

/* All that the supervisor ever reads from a child. */
struct health {
	uint32_t states[SOURCES_MAX];
	uint32_t hung_roles; /* one bit for each worker that has been silent for too long */
};
