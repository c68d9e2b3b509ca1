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

void nvml_card_check_sleep(struct nvml_card *card, int64_t now_ns)
{
	struct gpu_figures *figures = &card->reading.figures;
	bool asleep = device_asleep(card->device_fd);

	if (asleep != card->asleep) {
		gpu_figures_miss_all(figures, asleep ? STATE_ASLEEP : STATE_PENDING);
		card->pace = (struct pace){ 0 };
		card->reading.use_count = 0;
	}
	card->asleep = asleep;
	figures->now_ns = now_ns;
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

static void run(void *data)
{
	struct nvml_card *card = data;
	const struct nvml_round *round = &card->round;
	struct gpu_figures *figures = &card->reading.figures;
	double load = NAN;

	if (round->handle) {
		nvml_figures_read(card->nvml, round->handle, round->whole_second, figures);
		load = gpu_figures_sum_up(figures);
	} else {
		gpu_figures_miss(figures, FIGURE(GPU_BUSY), round->reason);
	}
	/* A GPU that NVML refuses rests too, or it would keep NVML running for ever. */
	if (!round->whole_second || (!round->handle && round->reason != STATE_FAILED))
		return;
	if (round->handle && card->wants_processes) {
		nvml_processes_read(&card->processes, card->nvml, round->handle, card->root_fd);
		card->reading.use_count = card->processes.count;
		card->reading.clients_left_out = card->processes.left_out;
	}
	pace_note_reading(&card->pace, figures->now_ns, load,
	                  may_suspend(card) ? NVIDIA_SUSPEND_DELAY_MS : -1);
}

const struct lane_job nvml_card_job = { run, release };
