/* One sampler's life in a worker: open, sample, close, and when to try again. */
#pragma once

#include "sources/isolation.h"
#include "sources/output_control.h"
#include "sources/sampler.h"

struct runner {
	const struct sampler *sampler;
	struct sampler_context context;
	struct output out;
	void *state;
	struct isolation *isolation;   /* the worker's, if the sampler spares CPUs */
	unsigned isolation_generation; /* at the last attempt to open */
	bool open, paused;
	bool sampled; /* since it was opened */
	bool rescan_due;
	int64_t sampled_ns;  /* when it was last sampled or opened */
	int64_t second_ns;   /* the same for a whole second */
	int64_t retry_at_ms; /* CLOCK_MONOTONIC; 0 for never */
	int64_t back_off_ms;
};

void runner_open(struct runner *runner);
void runner_close(struct runner *runner);
void runner_reopen(struct runner *runner);
void runner_set_paused(struct runner *runner, bool paused);
void runner_rescan(struct runner *runner);

/* Samples for the tick that ends at `time_ms`. With a `reason` other than running, the values are dropped. */
void runner_tick(struct runner *runner, int64_t time_ms, uint32_t period_ms, enum state reason);

static inline bool runner_ticks(const struct runner *runner)
{
	return runner->open && runner->sampler->sample;
}

/* Whether other CPUs are isolated than when it last tried to open. */
static inline bool runner_is_outdated(const struct runner *runner)
{
	return runner->isolation && !runner->paused &&
	       runner->isolation_generation != runner->isolation->generation;
}
