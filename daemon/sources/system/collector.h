/* The parts of the `system` source. Each reads one kind of file, and any can be missing. */
#pragma once

#include "sources/sampler.h"
#include "sources/system/metrics.h"
#include "sources/system/shared.h"

struct collector_context {
	int root_fd;
	bool has_sysroot;
	const struct system_settings *settings;
	const struct cpu_topology *topology; /* NULL where sysfs shows no CPU */
	const struct cpuset *excluded;       /* CPUs that no read may interrupt */
	struct link_speeds *link_speeds;
	struct output *out;
};

struct collector {
	const char *name; /* as `status` lists it */

	/*
	 * Declares series and takes the first reading. Returns NULL if there is nothing to read, or if the
	 * settings say so. The context outlives the state.
	 */
	void *(*open)(const struct collector_context *context);

	/* Returns 0, or -ESTALE to have the source opened again. Any other failure only leaves a gap. */
	int (*sample)(void *state, const struct tick *tick);

	void (*close)(void *state);

	/* Optional: what `status` should say about it now, or NULL. */
	const char *(*note)(const void *state);
};

extern const struct collector collector_cpu, collector_load, collector_memory, collector_numa,
	collector_disks, collector_network, collector_pressure, collector_frequency, collector_temperatures;

/* Publishes `sockets`, `nodes` and `cpus`. */
extern const struct sampler system_layout_sampler;
extern const struct sampler system_sampler;
