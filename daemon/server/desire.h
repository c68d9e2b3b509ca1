/* Works out what the workers should be doing, from the settings, the clients' leases and the data. */
#pragma once

#include "model/desired.h"
#include "sources/registry.h"

struct server;

struct oa_choice {
	uint64_t address;
	uint32_t set;
};

struct desire {
	int64_t polled_until_ms[SOURCES_MAX]; /* a monitor's snapshots count as watching until then */
	struct oa_choice oa_choices[DESIRED_DEVICES_MAX];
	size_t oa_choice_count;
};

/* Sends each worker its desired state, if that has changed. */
void desire_update(struct server *server);
