#include "sources/gpu/nvml_processes.h"

#include "base/clock.h"
#include "sources/gpu/descriptors.h"
#include "sources/gpu/figures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define SAMPLES_MAX 2048

/* Drivers 535.43 to 535.86 write entries of this size through a symbol that otherwise writes 24 bytes. */
#define WIDE_ENTRY_SIZE 32
#define UNWRITTEN 0xa5

struct tally {
	enum engine_class class; /* to which its time on the multiprocessors goes */
	unsigned samples, impossible_samples;
	double sm_percent, encoder_percent, decoder_percent;
};

struct join {
	struct nvml_processes *processes;
	struct nvml_device *device;
	int root_fd;
	char instance[GPU_INSTANCE_LIST_MAX];
	struct tally tallies[NVML_PROCESSES_MAX];
};

static struct tally *find_tally(struct join *join, unsigned pid)
{
	for (size_t i = 0; i < join->processes->count; i++)
		if ((unsigned)join->processes->uses[i].pid == pid)
			return &join->tallies[i];
	return NULL;
}

/* A process in both lists has the same memory in each. */
static void add_process(struct join *join, const struct nvml_process_v1 *process, enum engine_class class)
{
	struct nvml_processes *processes = join->processes;
	struct task_gpu use = { .pid = (int32_t)process->pid };
	struct process_stat stat;

	if (find_tally(join, process->pid) || process_stat_read(join->root_fd, use.pid, &stat) < 0)
		return;
	if (processes->count == NVML_PROCESSES_MAX) {
		processes->left_out++;
		return;
	}
	memcpy(use.instance, join->instance, sizeof(use.instance));
	use.start_ticks = stat.start_ticks;
	use.memory_bytes = gpu_possible_memory((double)process->memory_bytes);
	for (size_t i = 0; i < ENGINE_CLASS_COUNT; i++)
		use.busy_ratio[i] = NAN;
	join->tallies[processes->count] = (struct tally){ .class = class };
	processes->uses[processes->count++] = use;
}

/* No version tells the size of an entry for sure, but how far the library wrote does. */
static size_t entry_size(const uint8_t *entries, size_t count, size_t declared)
{
	size_t written = (count + 1) * WIDE_ENTRY_SIZE;

	while (written > 0 && entries[written - 1] == UNWRITTEN)
		written--;
	return written > count * declared && written <= count * WIDE_ENTRY_SIZE ? WIDE_ENTRY_SIZE : declared;
}

static void add_list(struct join *join, nvml_processes_fn *v2, nvml_processes_fn *v1, enum engine_class class)
{
	_Alignas(uint64_t) uint8_t entries[(NVML_PROCESSES_MAX + 1) * WIDE_ENTRY_SIZE];
	nvml_processes_fn *list = v2 ?: v1;
	unsigned count = NVML_PROCESSES_MAX;
	size_t size;
	int result;

	memset(entries, UNWRITTEN, sizeof(entries));
	result = NVML_CALL(list, join->device, &count, entries);
	if (result == NVML_TOO_SMALL)
		join->processes->left_out += count;
	if (result != NVML_OK || count > NVML_PROCESSES_MAX)
		return;
	size = v2 ? entry_size(entries, count, sizeof(struct nvml_process_v2))
	          : sizeof(struct nvml_process_v1);
	for (size_t i = 0; i < count; i++) {
		struct nvml_process_v1 process;

		memcpy(&process, entries + i * size, sizeof(process));
		add_process(join, &process, class);
	}
}

static void add_sample(struct join *join, const struct nvml_process_sample *sample, uint64_t since_us,
                       uint64_t now_us)
{
	struct tally *tally = find_tally(join, sample->pid);

	if (!tally || sample->time_us <= since_us)
		return;
	if (sample->time_us > now_us || sample->sm_percent > 100 || sample->encoder_percent > 100 ||
	    sample->decoder_percent > 100) {
		tally->impossible_samples++;
		return;
	}
	tally->samples++;
	tally->sm_percent += sample->sm_percent;
	tally->encoder_percent += sample->encoder_percent;
	tally->decoder_percent += sample->decoder_percent;
	join->processes->sampled_until_us = MAX(join->processes->sampled_until_us, sample->time_us);
}

static uint64_t wall_us(void)
{
	return (uint64_t)(clock_now_ns(CLOCK_REALTIME) / NS_PER_US);
}

/* Returns whether the load is known. Drivers count more samples than they fill in, and fill some with
 * garbage. */
static bool add_samples(struct join *join, const struct nvml *nvml)
{
	struct nvml_process_sample samples[SAMPLES_MAX] = { 0 };
	unsigned count = SAMPLES_MAX;
	uint64_t since_us, now_us;
	int result;

	/* The clock was set back. */
	if (join->processes->sampled_until_us > wall_us())
		join->processes->sampled_until_us = 0;
	since_us = join->processes->sampled_until_us;
	result = NVML_CALL(nvml->process_samples, join->device, samples, &count, since_us);
	now_us = wall_us();
	for (size_t i = 0; result == NVML_OK && i < count && i < SAMPLES_MAX; i++)
		add_sample(join, &samples[i], since_us, now_us);
	return result == NVML_OK || result == NVML_NO_SUCH_THING;
}

/* A process that did nothing has no sample. */
static float mean_ratio(double percent, const struct tally *tally)
{
	return tally->samples ? (float)(percent / tally->samples / 100) : tally->impossible_samples ? NAN : 0;
}

void nvml_processes_read(struct nvml_processes *processes, const struct nvml *nvml,
                         struct nvml_device *device, const struct nvml_mig *mig, int root_fd)
{
	struct join join = { processes, device, root_fd };

	processes->count = processes->left_out = 0;
	/* The GPU's own lists take a privilege then, and MIG runs no graphics. */
	for (size_t i = 0; i < mig->device_count; i++) {
		join.device = mig->devices[i].handle;
		snprintf(join.instance, sizeof(join.instance), "%u", mig->devices[i].instance_id);
		add_list(&join, nvml->compute_v2, nvml->compute_v1, ENGINE_COMPUTE);
	}
	if (nvml_mig_is_on(mig))
		return;
	add_list(&join, nvml->compute_v2, nvml->compute_v1, ENGINE_COMPUTE);
	add_list(&join, nvml->graphics_v2, nvml->graphics_v1, ENGINE_RENDER);
	if (processes->count == 0 || !add_samples(&join, nvml))
		return;
	for (size_t i = 0; i < processes->count; i++) {
		const struct tally *tally = &join.tallies[i];

		processes->uses[i].busy_ratio[tally->class] = mean_ratio(tally->sm_percent, tally);
		processes->uses[i].busy_ratio[ENGINE_VIDEO] =
			mean_ratio(fmax(tally->encoder_percent, tally->decoder_percent), tally);
	}
}
