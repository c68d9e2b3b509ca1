/* The parts of the source `health`. Each watches one kind of thing, which a machine may lack. */
#pragma once

#include "sources/health/health.h"
#include "sources/incident.h"
#include "sources/system/shared.h"

/* Devices and cores take turns: each second reads a few, or as many as it takes to get round in this time. */
#define HEALTH_ROUND_SECONDS 5
#define HEALTH_TURN_LEAST 4

struct watcher_context {
	int root_fd;
	struct output *out;
	struct system_shared *shared;
	unsigned seconds; /* counts the whole seconds */
};

static inline bool watcher_has_turn(const struct watcher_context *context, const struct tick *tick,
                                    size_t index, size_t count)
{
	size_t round = count < (size_t)HEALTH_ROUND_SECONDS * HEALTH_TURN_LEAST
	                       ? count / HEALTH_TURN_LEAST + 1
	                       : HEALTH_ROUND_SECONDS;

	return tick->whole_second && index % round == context->seconds % round;
}

/* Its state starts as `size` zeroed bytes. */
struct watcher {
	size_t size;

	/*
	 * Finds what there is to watch, at the start and after each device event. What it knew already keeps
	 * its readings, since errors and device events come together. Returns 0 or -ENOMEM.
	 */
	int (*scan)(void *state, const struct watcher_context *context);
	void (*sample)(void *state, const struct watcher_context *context, const struct tick *tick);
	void (*release)(void *state); /* what the state holds */

	/* What it watches, for `status`, and whether this machine shows that. */
	struct topic {
		const char *name;
		bool (*shown)(const void *state);
	} topics[2];
};

extern const struct watcher watcher_memory, watcher_pcie, watcher_network, watcher_thermal, watcher_oom;
