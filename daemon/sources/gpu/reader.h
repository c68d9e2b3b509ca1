/*
 * Runs the readings of one GPU in a lane of their own and publishes the latest, so that a slow call costs
 * that GPU alone. A tick starts every idle reader, then waits for each, and then emits each.
 */
#pragma once

#include "sources/gpu/incidents.h"
#include "sources/gpu/layout.h"
#include "sources/gpu/series.h"
#include "sources/gpu/use.h"
#include "sources/lane.h"
#include "sources/sampler.h"

/* At the default period, one tick at most repeats the last reading of a GPU that hangs. */
#define GPU_STALLED_AFTER_MS 900

/* What a job leaves behind, in its own data. */
struct gpu_reading {
	struct gpu_figures figures;
	const struct gpu_figures *counters; /* optional: further ones, for the source `gpuperf` */
	struct gpu_layout layout;
	bool lost; /* its driver has given it up */
	const struct task_gpu *uses;
	size_t use_count;
	uint32_t clients_left_out;
};

struct gpu_reader {
	char gpu[GPU_ID_MAX];
	struct lane *lane;
	const struct gpu_reading *source;
	bool prompt;      /* it started in this tick, and its last reading was quick */
	bool second_owed; /* the next reading should also take what is read once a second */
	int start_error;

	/* The latest reading. Whoever attaches `counters` emits them. */
	struct gpu_series figures, counters;
	struct gpu_layout layout;
	bool layout_changed; /* the caller clears it */
	bool lost;
	struct task_gpu *uses;
	size_t use_count, use_capacity;
	uint32_t clients_left_out;

	struct gpu_incidents incidents;
};

/* Takes the lane, of whose data `source` is a part. -ENOMEM if that is NULL. */
int gpu_reader_open(struct gpu_reader *reader, struct output *out, const char *gpu, struct lane *lane,
                    const struct gpu_reading *source);
void gpu_reader_close(struct gpu_reader *reader);

/* The caller may use the job's data only while this is true. */
static inline bool gpu_reader_idle(const struct gpu_reader *reader)
{
	return lane_idle(reader->lane);
}

/* Call it on every tick. Returns whether a reading can start, which `second_owed` then describes. */
static inline bool gpu_reader_begin_tick(struct gpu_reader *reader, const struct tick *tick)
{
	reader->second_owed |= tick->whole_second;
	return gpu_reader_idle(reader);
}

void gpu_reader_start(struct gpu_reader *reader, const struct tick *tick);

/* All readers share one short wait from the tick's start, and one that is known to be slow gets none. */
void gpu_reader_wait(struct gpu_reader *reader, const struct tick *tick);

/* Its driver has kept it waiting for so long that the latest reading no longer holds. */
bool gpu_reader_stalled(const struct gpu_reader *reader);

void gpu_reader_emit(struct gpu_reader *reader, const struct tick *tick);

/* The GPU is gone. */
void gpu_reader_retire(struct gpu_reader *reader);

/* A worker's state in `status`, from how many of its GPUs sleep and how many have stalled. */
static inline enum state gpu_worker_state(size_t count, size_t asleep, size_t stalled)
{
	return count == 0         ? STATE_PENDING
	       : asleep == count  ? STATE_ASLEEP
	       : stalled == count ? STATE_STALLED
	                          : STATE_RUNNING;
}

#define GPU_STALLED_DETAIL "; a GPU does not answer, and its figures are stalled"
#define GPU_STALLED_REMEDY "look for the driver's errors in dmesg"
