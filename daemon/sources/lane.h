/*
 * A thread for calls that a driver can hold up for any time, so that the worker's loop never waits for them.
 * The lane owns `data`. Its thread uses that from lane_start() until the job ends; while the lane is idle,
 * the caller may. A job neither logs nor calls output_*(). The role needs `starts_threads`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lane;

struct lane_job {
	void (*run)(void *data);
	void (*release)(void *data);
};

/* The name tells what the job can hang on, such as a device. NULL, with `data` released, if memory is short.
 */
struct lane *lane_new(const char *name, const struct lane_job *job, void *data);

/* Never waits. A job that is running is abandoned, and releases its data whenever it ends. */
void lane_free(struct lane *lane);

/*
 * Runs the job once more; the lane must be idle. -EBUSY while an abandoned job of the same name still runs,
 * so that a dead device collects no threads. Any other error means that no thread could be started.
 */
int lane_start(struct lane *lane);

/* Waits for the job until that time on CLOCK_MONOTONIC at the latest, and returns whether the lane is idle.
 */
bool lane_wait(struct lane *lane, int64_t deadline_ns);

static inline bool lane_idle(struct lane *lane)
{
	return lane_wait(lane, 0);
}

/* How long the running job has taken so far, or else how long the last one took. */
int64_t lane_duration_ns(struct lane *lane);
