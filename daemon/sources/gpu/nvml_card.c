#include "sources/gpu/nvml_card.h"

#include "base/file.h"
#include "sources/gpu/nvml_figures.h"
#include "sources/gpu/nvml_library.h"

#include <fcntl.h>
#include <string.h>

/* The driver has an idle timer of its own, which sysfs does not show. */
#define NVIDIA_SUSPEND_DELAY_MS 20000

struct nvml_card *nvml_card_new(const struct sampler_context *context, const struct nvml *nvml,
                                const char *id)
{
	const struct gpu_settings *settings = context->settings;
	struct nvml_card *card = calloc(1, sizeof(*card));

	if (!card)
		return NULL;
	card->nvml = nvml;
	snprintf(card->id, sizeof(card->id), "%s", id);
	card->root_fd = context->root_fd;
	card->device_fd =
		file_open(card->root_fd, O_PATH | O_DIRECTORY, "%s/%s", NVIDIA_DRIVER_DIRECTORY, id);
	card->wants_processes = settings->processes;
	card->reading.counters = &card->counters.figures;
	card->reading.uses = card->processes.uses;
	gpu_figures_declare(&card->reading.figures, FIGURE(GPU_BUSY));
	return card;
}

static void release(void *data)
{
	struct nvml_card *card = data;

	close_fd(&card->device_fd);
	free(card);
}

void nvml_card_release(struct nvml_card *card)
{
	nvml_errors_release(&card->errors, card->nvml);
	nvml_counters_release(&card->counters, card->nvml, card->asleep ? STATE_ASLEEP : STATE_IDLE);
}

void nvml_card_check_sleep(struct nvml_card *card, int64_t now_ns)
{
	struct gpu_figures *figures = &card->reading.figures;
	bool asleep = device_asleep(card->device_fd);

	if (asleep != card->asleep) {
		gpu_figures_miss_all(figures, asleep ? STATE_ASLEEP : STATE_PENDING);
		gpu_figures_miss_all(&card->counters.figures, asleep ? STATE_ASLEEP : STATE_PENDING);
		card->pace = (struct pace){ 0 };
		card->reading.use_count = 0;
	}
	card->asleep = asleep;
	figures->now_ns = card->counters.figures.now_ns = now_ns;
	if (card->device_fd >= 0)
		gpu_figures_set(figures, FIGURE(GPU_SUSPENDED), asleep);
}

/* Distributions allow every NVIDIA GPU to suspend, but the driver does so only on some machines. */
static bool may_suspend(const struct nvml_card *card)
{
	char power[128];

	if (!device_may_suspend(card->device_fd) || device_drives_display(card->device_fd))
		return false;
	if (file_read_text(card->root_fd, power, sizeof(power), "proc/driver/nvidia/gpus/%s/power",
	                   card->id) < 0)
		return true;
	power[strcspn(power, "\n")] = '\0'; /* "Runtime D3 status:   Enabled (fine-grained)" */
	return !strstr(power, "Disabled") && !strstr(power, "Not supported");
}

static void read_instances_and_counters(struct nvml_card *card)
{
	const struct nvml_round *round = &card->round;

	if (nvml_mig_read(&card->mig, card->nvml, round->handle, &card->reading.figures)) {
		nvml_counters_release(&card->counters, card->nvml, STATE_PENDING);
		gpu_figures_drop_instances(&card->counters.figures);
		card->reading.layout = card->mig.layout;
	}
	if (round->wants_counters)
		nvml_counters_read(&card->counters, card->nvml, round->handle, &card->mig.layout);
	else
		nvml_counters_release(&card->counters, card->nvml, STATE_PENDING);
}

/* A process that has its instance to itself caused that instance's load. Several cannot be told apart. */
static void share_instance_load(struct nvml_card *card, const char *instance, double load, bool idle)
{
	struct task_gpu *uses = card->processes.uses;
	size_t count = 0;

	for (size_t i = 0; i < card->processes.count; i++)
		count += strcmp(uses[i].instance, instance) == 0;
	for (size_t i = 0; i < card->processes.count; i++) {
		if (strcmp(uses[i].instance, instance) != 0 || isnan(load) || (count > 1 && !idle))
			continue;
		uses[i].busy_ratio[ENGINE_COMPUTE] = count > 1 ? 0 : (float)load;
		uses[i].estimate = true;
	}
}

/* Under MIG only the instances' counters tell any load. Each counts by its share of the GPU. */
static void take_load_from_instances(struct nvml_card *card)
{
	double sum = 0;

	for (size_t i = 0; i < card->mig.layout.count; i++) {
		const char *instance = LABEL_NUMBER(card->mig.layout.items[i].id);
		double busy = gpu_figures_value(&card->counters.figures, FIGURE(GPU_INSTANCE_BUSY, instance));

		share_instance_load(card, instance, busy * card->mig.shares[i], busy < IDLE_BELOW_RATIO);
		sum += busy * card->mig.shares[i];
	}
	if (!isnan(sum))
		gpu_figures_estimate(&card->reading.figures, NVML_LOAD, sum, 1);
	else
		gpu_figures_miss(&card->reading.figures, NVML_LOAD,
		                 !card->round.wants_counters ? STATE_PAUSED
		                 : card->counters.has_gpm    ? STATE_PENDING
		                                             : STATE_UNSUPPORTED);
}

static void read_device(struct nvml_card *card)
{
	const struct nvml_round *round = &card->round;
	struct gpu_reading *reading = &card->reading;

	if (round->whole_second) {
		nvml_errors_read(&card->errors, card->nvml, round->handle, &reading->figures);
		read_instances_and_counters(card);
	}
	reading->lost = nvml_figures_read(card->nvml, round->handle, round->whole_second,
	                                  nvml_mig_is_on(&card->mig), &reading->figures);
	if (round->whole_second && card->wants_processes) {
		nvml_processes_read(&card->processes, card->nvml, round->handle, &card->mig, card->root_fd);
		reading->use_count = card->processes.count;
		reading->clients_left_out = card->processes.left_out;
	}
	if (round->whole_second && nvml_mig_is_on(&card->mig) && !reading->lost)
		take_load_from_instances(card);
}

static void run(void *data)
{
	struct nvml_card *card = data;
	const struct nvml_round *round = &card->round;
	struct gpu_figures *figures = &card->reading.figures;
	double load = NAN;

	if (round->handle) {
		read_device(card);
		load = gpu_figures_sum_up(figures);
	} else {
		gpu_figures_miss(figures, FIGURE(GPU_BUSY), round->reason);
	}
	/* A GPU that NVML refuses rests too, or it would keep NVML running for ever. */
	if (!round->whole_second || (!round->handle && round->reason != STATE_FAILED))
		return;
	pace_note_reading(&card->pace, figures->now_ns, load,
	                  may_suspend(card) ? NVIDIA_SUSPEND_DELAY_MS : -1);
}

const struct lane_job nvml_card_job = { run, release };
