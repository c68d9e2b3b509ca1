/*
 * When to close a tick: as soon as every worker that keeps up has committed it, and shortly before the next
 * one otherwise. What comes in late counts towards the next tick, so totals lose nothing.
 */
#pragma once

#include "base/clock.h"
#include "model/schedule.h"

#include <stdbool.h>

struct ticker {
	struct schedule schedule;
	int64_t next_ms;     /* the tick that is open, in wall time */
	int64_t next_due_ns; /* the same in CLOCK_MONOTONIC */
};

void ticker_start(struct ticker *ticker, uint32_t period_ms, const struct now *now);

/* The new period starts on a whole second that leaves the workers time to hear of it. */
void ticker_set_period(struct ticker *ticker, uint32_t period_ms, const struct now *now);

/* Whether the open tick waits for a sampler whose last tick was `committed_ms`. */
bool ticker_awaits(const struct ticker *ticker, int64_t committed_ms);

/* In CLOCK_MONOTONIC. `awaiting` tells whether it waits for any sampler. */
int64_t ticker_closing_ns(const struct ticker *ticker, bool awaiting);
bool ticker_is_due(const struct ticker *ticker, bool awaiting, const struct now *now);

/* Opens the tick after the one that was just closed. */
void ticker_advance(struct ticker *ticker, const struct now *now);

/* Whether a sampler's tick lies beyond the open one, which must then be closed and skipped from. */
bool ticker_is_overtaken(const struct ticker *ticker, int64_t time_ms, const struct now *now);
void ticker_skip_to(struct ticker *ticker, int64_t time_ms, const struct now *now);
