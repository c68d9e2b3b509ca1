/*
 * Every call to a GPU's driver, made on that GPU's lane so that the other GPUs are sampled meanwhile. Asking
 * about a GPU wakes it, opening or closing a stream runs a batch on it, and a hung one may never answer.
 */
#pragma once

#include "sources/lane.h"
#include "sources/oa/stream.h"

enum oa_task {
	OA_TASK_NONE,
	OA_TASK_PROBE,
	OA_TASK_OPEN,
	OA_TASK_DRAIN,
	OA_TASK_CLOSE,
};

enum oa_stage {
	OA_STAGE_PROBE,
	OA_STAGE_CONFIGURE,
	OA_STAGE_OPEN,
	OA_STAGE_READ,
};

struct oa_outcome {
	enum oa_task task;
	enum oa_stage stage; /* the last that it reached */
	int result;          /* a negative errno, or else the bytes that were drained */
};

/*
 * While it has a task, the lane owns the stream. Even then the caller may read the device during a drain, and
 * the switch log during any other task. A task that fails leaves nothing open.
 */
struct oa_errand {
	enum oa_task task;
	int64_t started_ns;
	struct oa_stream stream;

	struct lane *lane;
	struct oa_outcome outcome;
	/* Copies, since an abandoned task outlives the set. */
	char guid[OA_GUID_LENGTH + 1];
	struct oa_block blocks[OA_BLOCK_TYPE_COUNT];
};

/* Takes over a closed stream. NULL if memory is short. */
struct oa_errand *oa_errand_new(const struct oa_stream *stream);

/* Never waits: the lane closes the stream as soon as the driver lets it. */
void oa_errand_free(struct oa_errand *errand);

/* Only while it has no task. OA_TASK_OPEN alone takes a program. A failure to start is an outcome too. */
void oa_errand_start(struct oa_errand *errand, enum oa_task task, const struct oa_program *program);

/* Waits until that time on CLOCK_MONOTONIC at the latest. The outcome's task is OA_TASK_NONE if none ended.
 */
struct oa_outcome oa_errand_collect(struct oa_errand *errand, int64_t deadline_ns);
