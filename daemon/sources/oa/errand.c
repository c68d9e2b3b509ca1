#include "sources/oa/errand.h"
#include "base/clock.h"

#include <string.h>

static int open_stream(struct oa_errand *errand)
{
	struct oa_program program = { .guid = errand->guid };
	int r = oa_stream_probe(&errand->stream);

	if (r < 0)
		return r;
	for (size_t i = 0; i < OA_BLOCK_TYPE_COUNT; i++)
		program.blocks[i] = errand->blocks[i].count ? &errand->blocks[i] : NULL;
	errand->outcome.stage = OA_STAGE_CONFIGURE;
	r = oa_stream_configure(&errand->stream, &program);
	if (r < 0)
		return r;
	errand->outcome.stage = OA_STAGE_OPEN;
	return oa_stream_open(&errand->stream, (uint64_t)r);
}

static void run(void *data)
{
	struct oa_errand *errand = data;
	struct oa_outcome *outcome = &errand->outcome;

	if (outcome->task == OA_TASK_PROBE)
		outcome->result = oa_stream_probe(&errand->stream);
	else if (outcome->task == OA_TASK_OPEN)
		outcome->result = open_stream(errand);
	else if (outcome->task == OA_TASK_DRAIN)
		outcome->result = oa_stream_drain(&errand->stream);
	if (outcome->task == OA_TASK_PROBE || outcome->task == OA_TASK_CLOSE || outcome->result < 0)
		oa_stream_close(&errand->stream);
}

static void release(void *data)
{
	struct oa_errand *errand = data;

	oa_stream_close(&errand->stream);
	oa_switch_log_clear(&errand->stream.switches);
	for (size_t i = 0; i < OA_BLOCK_TYPE_COUNT; i++)
		free(errand->blocks[i].registers);
	free(errand);
}

struct oa_errand *oa_errand_new(const struct oa_stream *stream)
{
	static const struct lane_job job = { run, release };
	struct oa_errand *errand = calloc(1, sizeof(*errand));
	struct lane *lane;

	if (!errand)
		return NULL;
	errand->stream = *stream;
	lane = lane_new(stream->card.id, &job, errand);
	if (!lane)
		return NULL;
	errand->lane = lane;
	return errand;
}

void oa_errand_free(struct oa_errand *errand)
{
	if (!errand)
		return;
	if (lane_idle(errand->lane) && errand->stream.fd >= 0)
		oa_errand_start(errand, OA_TASK_CLOSE, NULL);
	lane_free(errand->lane);
}

static int copy_program(struct oa_errand *errand, const struct oa_program *program)
{
	memcpy(errand->guid, program->guid, OA_GUID_LENGTH);
	for (size_t i = 0; i < OA_BLOCK_TYPE_COUNT; i++) {
		struct oa_block *copy = &errand->blocks[i];

		free(TAKE(copy->registers));
		copy->count = program->blocks[i] ? program->blocks[i]->count : 0;
		if (copy->count == 0)
			continue;
		copy->registers = calloc(copy->count, sizeof(*copy->registers));
		if (!copy->registers)
			return -ENOMEM;
		memcpy(copy->registers, program->blocks[i]->registers,
		       copy->count * sizeof(*copy->registers));
	}
	return 0;
}

void oa_errand_start(struct oa_errand *errand, enum oa_task task, const struct oa_program *program)
{
	int r = program ? copy_program(errand, program) : 0;

	errand->task = task;
	errand->started_ns = clock_now_ns(CLOCK_MONOTONIC);
	errand->outcome = (struct oa_outcome){ task, task == OA_TASK_DRAIN ? OA_STAGE_READ : OA_STAGE_PROBE };
	if (r == 0)
		r = lane_start(errand->lane);
	if (r < 0)
		errand->outcome.result = r;
}

struct oa_outcome oa_errand_collect(struct oa_errand *errand, int64_t deadline_ns)
{
	if (errand->task == OA_TASK_NONE || !lane_wait(errand->lane, deadline_ns))
		return (struct oa_outcome){ OA_TASK_NONE };
	errand->task = OA_TASK_NONE;
	return errand->outcome;
}
