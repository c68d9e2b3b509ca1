/* For every bucket, the busiest few processes of each user, and the sum of all. */
#pragma once

#include "store/level.h"
#include "store/roster.h"

#define FRAME_ROWS_PER_USER 6
#define FRAME_ROWS_MAX 48

enum task_rate {
	TASK_RATE_CPU,
	TASK_RATE_WAIT,
	TASK_RATE_SWITCHES,
	TASK_RATE_PREEMPTED,
	TASK_RATE_COUNT,
};

/* History files hold the bytes of these two as they are. */
struct frame_row {
	int32_t pid;
	uint32_t uid;
	double rss_bytes, gpu_memory_bytes;
	float rates[TASK_RATE_COUNT];
	float gpu_busy_ratio;
	uint8_t guarded;
	char name[27];
};

struct frame {
	int64_t bucket;
	double rss_bytes;
	double rates[TASK_RATE_COUNT]; /* of all processes, listed or not */
	uint32_t processes;
	uint32_t row_count;
	struct frame_row rows[];
};

_Static_assert(sizeof(struct frame_row) == 72 && sizeof(struct frame) == 56, "stored in history files");

static inline size_t frame_size(const struct frame *frame)
{
	return sizeof(*frame) + frame->row_count * sizeof(struct frame_row);
}

struct task_level {
	struct frame **frames;
	uint32_t length;
	/* The open bucket: */
	struct map sums;
	double rates[TASK_RATE_COUNT], rss_bytes;
	uint32_t processes, seconds;
};

/* A zeroed history is empty, and keeps nothing until it has lengths. LEVEL_FINE is not used. */
struct task_history {
	struct task_level levels[LEVEL_COUNT];
};

int task_history_set_lengths(struct task_history *history, const uint32_t lengths[static LEVEL_COUNT]);
void task_history_destroy(struct task_history *history);

/* Adds the table's current second to the open bucket of every level. */
void task_history_add(struct task_history *history, const struct roster *table);

/* Ends the level's open bucket, and keeps it under that number unless it is negative. */
void task_history_close(struct task_history *history, enum level level, int64_t bucket);

/* Takes ownership of a frame from malloc(). */
void task_history_put(struct task_history *history, enum level level, struct frame *frame);
const struct frame *task_history_get(const struct task_history *history, enum level level, int64_t bucket);

/* The figures' rates in the order of enum task_rate. */
static inline void task_rates_of(const struct task_figures *figures, float ret[static TASK_RATE_COUNT])
{
	ret[TASK_RATE_CPU] = figures->cpu_seconds_per_second;
	ret[TASK_RATE_WAIT] = figures->wait_seconds_per_second;
	ret[TASK_RATE_SWITCHES] = figures->switches_per_second;
	ret[TASK_RATE_PREEMPTED] = figures->preempted_per_second;
}
