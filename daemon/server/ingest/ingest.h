/* The layer that faces the workers: it takes their records in, and closes the ticks. */
#pragma once

#include "server/ingest/own_cost.h"
#include "server/ingest/source_status.h"
#include "server/ingest/ticker.h"

/* Samples are taken in before a tick is closed, and ticks are closed before clients are served. */
#define PRIORITY_WORKERS (SD_EVENT_PRIORITY_IMPORTANT - 1)
#define PRIORITY_TICKS SD_EVENT_PRIORITY_IMPORTANT

struct ingest_hooks {
	void (*tick_closed)(void *user);
	void (*worker_answered)(void *user); /* it confirmed a desired state, or ended */
	void *user;
};

struct device_choice {
	int source;
	uint64_t address;
	uint32_t choice;
};

struct ingest {
	sd_event *event;
	const struct now *now; /* the time of the event being handled */
	struct ingest_hooks hooks;

	struct intake intake;
	struct worker_link links[ROLES_MAX];
	struct ticker ticker;
	sd_event_source *timer;
	struct own_cost own_cost;
	struct device_choice *choices;
	size_t choice_count, choice_capacity;

	int64_t started_ms;
	bool ready; /* every source has had its chance to deliver a first second */
	struct source_status public_status[SOURCES_MAX]; /* changes only at the public tier's step */
	uint64_t missed_ticks, worker_restarts;
};

/* Adds every source to the store. The policy, with its settings, and the store outlive the ingest. */
void ingest_init(struct ingest *ingest, struct store *store, struct policy *policy, const struct now *now);
int ingest_start(struct ingest *ingest, sd_event *event, struct ingest_hooks hooks);
void ingest_destroy(struct ingest *ingest);

/* Takes ownership of the socket to a new worker. The next steering_update() starts it. */
int ingest_attach(struct ingest *ingest, struct worker_link *link, int fd);

/* Forgets the samplers of sources that the settings now switch off. */
void ingest_apply_settings(struct ingest *ingest);

static inline struct workers_view ingest_view(const struct ingest *ingest)
{
	return (struct workers_view){ ingest->links, ingest->intake.settings, now_monotonic_ms(ingest->now) };
}
