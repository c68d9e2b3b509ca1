#include "sources/gpu/amd_block_sampler.h"

#include "base/clock.h"
#include "sources/gpu/amd_blocks.h"

#define CLOSE_WAIT_MS 200

struct block_gpu {
	struct amd_blocks *card; /* the reader's */
	struct gpu_reader reader;
};

struct block_sampler {
	const struct sampler_context *context;
	size_t count;
	struct block_gpu gpus[];
};

static bool is_amds(const struct drm_card *card)
{
	return strcmp(card->driver, "amdgpu") == 0 && card->render[0];
}

static void blocks_close(void *state)
{
	struct block_sampler *sampler = state;
	int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + CLOSE_WAIT_MS * NS_PER_MS;

	for (size_t i = 0; i < sampler->count; i++)
		sampler->gpus[i].card->wanted = false;
	for (size_t i = 0; i < sampler->count; i++) {
		lane_wait(sampler->gpus[i].reader.lane, deadline_ns);
		gpu_reader_close(&sampler->gpus[i].reader);
	}
	free(sampler);
}

static bool is_in_use(const struct desired *desired, const struct drm_card *card)
{
	for (size_t i = 0; i < desired->device_count; i++)
		if (desired->devices[i].address == card->address)
			return desired->devices[i].use != USE_NONE;
	return false;
}

/* Anyone can read the state, so it does not follow the load. */
static void blocks_steer(void *state)
{
	struct block_sampler *sampler = state;
	const struct sampler_context *context = sampler->context;

	for (size_t i = 0; i < sampler->count; i++)
		sampler->gpus[i].card->wanted =
			context->watched && is_in_use(context->desired, &sampler->gpus[i].card->drm);
	output_state(context->out, context->watched ? STATE_RUNNING : STATE_IDLE, NULL,
	             "%zu AMD GPU%s, sampled only under load and while root or a monitor watches",
	             sampler->count, sampler->count == 1 ? "" : "s");
}

static int blocks_open(const struct sampler_context *context, void **ret_state)
{
	struct block_sampler *sampler;
	struct drm_cards found;

	drm_cards_find(context->root_fd, is_amds, &found);
	if (found.count == 0)
		return output_fail(context->out, STATE_ABSENT, NULL, "no AMD GPU");
	sampler = calloc(1, sizeof(*sampler) + found.count * sizeof(*sampler->gpus));
	if (!sampler)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sampler->context = context;
	for (size_t i = 0; i < found.count; i++) {
		struct block_gpu *gpu = &sampler->gpus[sampler->count];
		char lane_name[GPU_ID_MAX + 8];

		snprintf(lane_name, sizeof(lane_name), "%s blocks", found.items[i].id);
		gpu->card = amd_blocks_new(context->root_fd, &found.items[i]);
		if (!gpu->card ||
		    gpu_reader_open(&gpu->reader, context->out, found.items[i].id,
		                    lane_new(lane_name, &amd_blocks_job, gpu->card), &gpu->card->reading) < 0)
			continue;
		gpu_series_take(&gpu->reader.figures, &gpu->card->reading.figures);
		sampler->count++;
	}
	blocks_steer(sampler);
	*ret_state = sampler;
	return 0;
}

static void start_looks(struct block_gpu *gpu, const struct tick *tick)
{
	struct amd_blocks *card = gpu->card;
	bool wanted = card->wanted;

	if (!gpu_reader_begin_tick(&gpu->reader, tick) || !gpu->reader.second_owed)
		return;
	card->reading.figures.now_ns = tick->now_ns;
	if (wanted && !drm_card_asleep(card->root_fd, &card->drm)) {
		gpu_reader_start(&gpu->reader, tick);
		return;
	}
	gpu_figures_miss_all(&card->reading.figures, wanted ? STATE_ASLEEP : STATE_IDLE);
	gpu->reader.second_owed = false;
}

/* The looks of one second are published in the next. */
static int blocks_sample(void *state, const struct tick *tick)
{
	struct block_sampler *sampler = state;

	for (struct block_gpu *gpu = sampler->gpus; gpu < sampler->gpus + sampler->count; gpu++) {
		start_looks(gpu, tick);
		gpu->reader.prompt = false;
		gpu_reader_wait(&gpu->reader, tick);
		gpu_reader_emit(&gpu->reader, tick);
	}
	return 0;
}

const struct sampler amd_block_sampler = {
	.source = &source_gpuperf,
	.open = blocks_open,
	.sample = blocks_sample,
	.close = blocks_close,
	.subsystems = (const char *const[]){ "drm", NULL },
	.steer = blocks_steer,
};
