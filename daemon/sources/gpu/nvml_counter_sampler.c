/* The source `gpuperf` for NVIDIA: adds the counters to each GPU's readings, and publishes them. */
#include "base/clock.h"
#include "sources/gpu/nvml_gpus.h"

#define LENDING_WAIT_MS GPU_STALLED_AFTER_MS

static void attach_and_report(const struct sampler_context *context)
{
	const struct nvml_gpus *gpus = context->shared;
	size_t lacking = 0;

	for (size_t i = 0; i < gpus->count; i++) {
		if (!gpus->items[i]->reader.counters.out)
			gpu_series_attach(&gpus->items[i]->reader.counters, context->out);
		lacking += gpus->items[i]->lacks_gpm;
	}
	if (gpus->count == 0)
		output_state(context->out, STATE_IDLE, NULL, "NVIDIA's counters wait for the source gpu");
	else if (lacking == 0)
		output_state(context->out, STATE_RUNNING, NULL, "%zu NVIDIA GPU%s", gpus->count,
		             gpus->count == 1 ? "" : "s");
	else
		output_state(
			context->out, STATE_RUNNING, NULL,
			"only PCIe and NVLink traffic for %zu of %zu NVIDIA GPUs, since NVML gives the other "
			"counters only on data-centre GPUs from Hopper on",
			lacking, gpus->count);
}

static int counters_open(const struct sampler_context *context, void **ret_state)
{
	struct nvml_gpus *gpus = context->shared;

	if (!gpus->expected)
		return output_fail(context->out, STATE_ABSENT, NULL, "no NVIDIA GPU");
	gpus->wants_counters = true;
	attach_and_report(context);
	*ret_state = (void *)context;
	return 0;
}

static int counters_rescan(void *state)
{
	const struct sampler_context *context = state;

	return ((const struct nvml_gpus *)context->shared)->expected ? 0 : -ESTALE;
}

static int counters_sample(void *state, const struct tick *tick)
{
	const struct sampler_context *context = state;
	const struct nvml_gpus *gpus = context->shared;

	attach_and_report(context);
	for (size_t i = 0; i < gpus->count; i++)
		gpu_series_emit(&gpus->items[i]->reader.counters, tick,
		                gpu_reader_stalled(&gpus->items[i]->reader));
	return counters_rescan(state);
}

/* Whoever asked for a pause is answered after this. A GPU that hangs lets go in its next reading. */
static void counters_close(void *state)
{
	struct nvml_gpus *gpus = ((const struct sampler_context *)state)->shared;
	int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + LENDING_WAIT_MS * NS_PER_MS;

	gpus->wants_counters = false;
	for (size_t i = 0; i < gpus->count; i++) {
		struct nvml_gpu *gpu = gpus->items[i];

		if (!gpu_reader_stalled(&gpu->reader) && lane_wait(gpu->reader.lane, deadline_ns))
			nvml_counters_release(&gpu->card->counters, gpu->card->nvml, STATE_PENDING);
		gpu_series_attach(&gpu->reader.counters, NULL);
	}
}

const struct sampler nvml_counter_sampler = {
	.source = &source_gpuperf,
	.open = counters_open,
	.sample = counters_sample,
	.close = counters_close,
	.subsystems = (const char *const[]){ "pci", "drm", "module", NULL },
	.rescan = counters_rescan,
};
