/* Joins NVML's two lists of processes, which give memory, with its samples of their load. */
#include "sources/gpu/nvml_card.h"
#include "sources/gpu/search.h"

#include <string.h>

#define SAMPLES_MAX 2048

/* Some releases of driver 535 write entries of this size, through the same symbol. */
#define PROCESS_SIZE_MAX 32

struct tally {
	enum engine_class class; /* to which its time on the multiprocessors goes */
	unsigned samples;
	double sm_percent, encoder_percent, decoder_percent;
};

static int find_use(const struct nvml_card *card, unsigned pid)
{
	for (size_t i = 0; i < card->use_count; i++)
		if ((unsigned)card->uses[i].pid == pid)
			return (int)i;
	return -1;
}

/* A process in both lists has the same memory in each. */
static void add_process(struct nvml_card *card, const struct nvml_process_v1 *process, int root_fd,
                        enum engine_class class, struct tally *tallies)
{
	struct task_gpu use = { .pid = (int32_t)process->pid };

	if (card->use_count == NVML_PROCESSES_MAX || find_use(card, process->pid) >= 0 ||
	    gpu_process_start_ticks(root_fd, use.pid, &use.start_ticks) < 0)
		return;
	use.memory_bytes = process->memory_bytes == NVML_UNKNOWN_BYTES ? NAN : (double)process->memory_bytes;
	for (size_t i = 0; i < ENGINE_CLASS_COUNT; i++)
		use.busy_ratio[i] = NAN;
	memcpy(use.gpu, card->identity.id, sizeof(use.gpu));
	tallies[card->use_count] = (struct tally){ .class = class };
	card->uses[card->use_count++] = use;
}

static void add_list(struct nvml_card *card, nvml_processes_fn *v2, nvml_processes_fn *v1, int root_fd,
                     enum engine_class class, struct tally *tallies)
{
	uint64_t entries[NVML_PROCESSES_MAX * PROCESS_SIZE_MAX / sizeof(uint64_t)];
	size_t stride = v2 ? sizeof(struct nvml_process_v2) : sizeof(struct nvml_process_v1);
	nvml_processes_fn *list = v2 ?: v1;
	unsigned count = NVML_PROCESSES_MAX;

	if (NVML_CALL(list, card->handle, &count, entries) != NVML_OK)
		return;
	for (size_t i = 0; i < count && i < NVML_PROCESSES_MAX; i++) {
		struct nvml_process_v1 process;

		memcpy(&process, (const char *)entries + i * stride, sizeof(process));
		add_process(card, &process, root_fd, class, tallies);
	}
}

/* Returns whether the load is known. A process that did nothing has no sample. */
static bool add_samples(struct nvml_card *card, const struct nvml *nvml, struct tally *tallies)
{
	struct nvml_process_sample samples[SAMPLES_MAX];
	unsigned count = SAMPLES_MAX;
	int result = NVML_CALL(nvml->process_samples, card->handle, samples, &count, card->samples_until_us);

	for (size_t i = 0; result == NVML_OK && i < count && i < SAMPLES_MAX; i++) {
		int position = find_use(card, samples[i].pid);

		if (samples[i].time_us > card->samples_until_us)
			card->samples_until_us = samples[i].time_us;
		if (position < 0)
			continue;
		tallies[position].samples++;
		tallies[position].sm_percent += samples[i].sm_percent;
		tallies[position].encoder_percent += samples[i].encoder_percent;
		tallies[position].decoder_percent += samples[i].decoder_percent;
	}
	return result == NVML_OK || result == NVML_NO_SUCH_THING;
}

static float mean_ratio(double percent, unsigned samples)
{
	return samples ? (float)fmin(percent / samples / 100, 1) : 0;
}

void nvml_card_read_processes(struct nvml_card *card, const struct nvml *nvml, int root_fd)
{
	struct tally tallies[NVML_PROCESSES_MAX] = { 0 };

	card->use_count = 0;
	add_list(card, nvml->compute_v2, nvml->compute_v1, root_fd, ENGINE_COMPUTE, tallies);
	add_list(card, nvml->graphics_v2, nvml->graphics_v1, root_fd, ENGINE_RENDER, tallies);
	if (card->use_count == 0 || !add_samples(card, nvml, tallies))
		return;
	for (size_t i = 0; i < card->use_count; i++) {
		const struct tally *tally = &tallies[i];

		card->uses[i].busy_ratio[tally->class] = mean_ratio(tally->sm_percent, tally->samples);
		card->uses[i].busy_ratio[ENGINE_VIDEO] =
			mean_ratio(fmax(tally->encoder_percent, tally->decoder_percent), tally->samples);
	}
}
