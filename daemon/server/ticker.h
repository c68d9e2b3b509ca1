/*
 * Closes each tick as soon as every worker that keeps up has committed it, and shortly before the next one
 * otherwise. What comes in late counts towards the next tick, so totals lose nothing.
 */
#pragma once

#include "model/schedule.h"
#include "store/level.h"

#include <stdbool.h>
#include <systemd/sd-event.h>

/* Samples are taken in before a tick is closed, and ticks are closed before clients are served. */
#define PRIORITY_WORKERS (SD_EVENT_PRIORITY_IMPORTANT - 1)
#define PRIORITY_TICKS SD_EVENT_PRIORITY_IMPORTANT

struct server;

struct ticker {
	struct schedule schedule;
	int64_t next_ms;     /* the tick that is open, in wall time */
	int64_t next_due_ns; /* the same in CLOCK_MONOTONIC */
	sd_event_source *timer;
	bool ready; /* every source has had its chance to deliver a first second */
	int64_t started_ms;

	uint8_t gap_reason; /* for the daemon's own series */
	struct series *cpu_series;
	int64_t accounted_cpu_ns, accounted_at_ns;
};

int ticker_start(struct server *server);

/* Closes the open tick if nothing more is expected for it. */
void ticker_poll(struct server *server);

/* A worker is about to deliver the tick that ends at `time_ms`. If that is a later one, this moves on to it.
 */
void ticker_catch_up(struct server *server, int64_t time_ms);
