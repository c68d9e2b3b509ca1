#include "sources/gpu/card.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/intel_memory.h"

#include <fcntl.h>
#include <string.h>

#define FDINFO_TEXT_MAX 8192
#define ALL_CLASSES ((1u << ENGINE_CLASS_COUNT) - 1)

static enum gpu_driver driver_named(const char *name)
{
	return strcmp(name, "i915") == 0     ? GPU_DRIVER_I915
	       : strcmp(name, "xe") == 0     ? GPU_DRIVER_XE
	       : strcmp(name, "amdgpu") == 0 ? GPU_DRIVER_AMDGPU
	                                     : GPU_DRIVER_OTHER;
}

static bool is_intel(const struct gpu_card *card)
{
	return card->driver == GPU_DRIVER_I915 || card->driver == GPU_DRIVER_XE;
}

/* Intel's is always device 0000:00:02. Of AMD's, only an APU has a north bridge with a voltage. */
static bool is_integrated(const struct gpu_card *card)
{
	AUTO(closedir) DIR *hwmons = NULL;

	if (card->driver != GPU_DRIVER_AMDGPU)
		return is_intel(card) ? card->drm.address >> 3 == 2 : !card->drm.pci;
	hwmons = file_list(card->device_fd, "hwmon");
	FOREACH_DIRENT(entry, hwmons)
		if (file_exists(dirfd(hwmons), "%s/in1_input", entry->d_name))
			return true;
	return false;
}

int gpu_card_new(int root_fd, const struct drm_card *drm, struct output *out, struct gpu_card **ret)
{
	AUTO(gpu_card_free) struct gpu_card *card = calloc(1, sizeof(*card));

	if (!card)
		return -ENOMEM;
	card->card_fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/%s", drm->card);
	card->device_fd = file_open(card->card_fd, O_PATH | O_DIRECTORY, "device");
	if (card->device_fd < 0)
		return -ENODEV;

	card->root_fd = root_fd;
	card->drm = *drm;
	card->driver = driver_named(drm->driver);
	card->integrated = is_integrated(card);
	card->clients.omits_unused_engines = card->driver == GPU_DRIVER_AMDGPU;
	card->clients.shares_memory = card->integrated;
	card->figures.out = out;
	memcpy(card->figures.gpu, drm->id, sizeof(drm->id));
	*ret = TAKE(card);
	return 0;
}

void gpu_card_free(struct gpu_card *card)
{
	if (!card)
		return;
	intel_pmu_close(&card->pmu);
	drm_clients_clear(&card->clients);
	close_fd(&card->device_fd);
	close_fd(&card->card_fd);
	free(card);
}

bool gpu_card_present(const struct gpu_card *card)
{
	AUTO(closedir) DIR *dir = file_list(card->card_fd, ".");

	/* A lookup could be answered from the cache of a directory that is gone; a listing cannot. */
	return file_list_next(dir) != NULL;
}

static void fall_asleep(struct gpu_card *card)
{
	/* These say `asleep` even for a card that has never been seen awake. */
	if (card->driver != GPU_DRIVER_OTHER) {
		gpu_figures_declare(&card->figures, FIGURE(GPU_BUSY));
		gpu_figures_declare(&card->figures, FIGURE(GPU_FREQUENCY));
	}
	gpu_figures_miss_all(&card->figures, STATE_ASLEEP);
	gpu_sensors_forget(&card->sensors);
	drm_clients_suspend(&card->clients);
	card->pmu.has_baseline = false;
	card->pace = (struct pace){ 0 };
}

void gpu_card_check_sleep(struct gpu_card *card)
{
	bool asleep = device_asleep(card->device_fd);

	if (asleep && !card->asleep)
		fall_asleep(card);
	else if (!asleep && card->asleep)
		gpu_figures_miss_all(&card->figures, STATE_PENDING);
	card->asleep = asleep;
}

/* Without these, a card that has had no client yet would have no engine to be idle on. */
static void add_certain_engines(struct gpu_card *card)
{
	if (card->driver == GPU_DRIVER_AMDGPU)
		drm_clients_add_engine(&card->clients, "gfx");
	if (card->driver == GPU_DRIVER_I915)
		drm_clients_add_engine(&card->clients, "render");
	if (card->driver != GPU_DRIVER_XE)
		return;
	for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT; ++class)
		for (unsigned gt = 0; gt < 2; gt++)
			if (file_exists(card->device_fd, "tile0/gt%u/engines/%s", gt,
			                intel_engine_prefix(class)))
				drm_clients_add_engine(&card->clients, intel_engine_prefix(class));
	if (card->clients.engine_count == 0)
		drm_clients_add_engine(&card->clients, intel_engine_prefix(ENGINE_RENDER));
}

static void explore(struct gpu_card *card)
{
	struct gpu_sensor_search search = { card->card_fd, card->drm.driver, card->drm.vendor_id };

	card->pmu_error = 0;
	if (card->driver == GPU_DRIVER_I915 && !intel_pmu_is_open(&card->pmu))
		card->pmu_error = intel_pmu_open(&card->pmu, card->root_fd, &card->drm);
	search.has_pmu = card->driver == GPU_DRIVER_I915 && intel_pmu_is_open(&card->pmu);
	gpu_sensors_find(&card->sensors, &search, &card->figures);
	add_certain_engines(card);
	card->explored = true;
}

/* Returns whether it gave the engines' load. */
static bool read_pmu(struct gpu_card *card)
{
	int r;

	if (!intel_pmu_is_open(&card->pmu))
		return false;
	r = intel_pmu_read(&card->pmu, &card->figures);
	if (r < 0 && r != -EAGAIN) {
		intel_pmu_close(&card->pmu);
		gpu_figures_miss_all(&card->figures, STATE_RESET);
		gpu_card_explore_again(card);
	}
	return r == 0 || card->driver == GPU_DRIVER_I915;
}

void gpu_card_unwatch(struct gpu_card *card)
{
	if (card->driver == GPU_DRIVER_XE)
		intel_pmu_close(&card->pmu);
}

/* xe's PMU keeps the GPU out of its idle states, so it is open only for a watcher, and only under load. */
static void steer_xe_pmu(struct gpu_card *card, bool wanted)
{
	if (!wanted) {
		gpu_card_unwatch(card);
	} else if (!intel_pmu_is_open(&card->pmu) && card->pmu_error == 0) {
		card->pmu_error = intel_pmu_open(&card->pmu, card->root_fd, &card->drm);
		read_pmu(card);
	}
}

static bool leads_to_card(const struct gpu_card *card, const struct gpu_handle *handle)
{
	return (int)handle->minor == parse_numbered_name(card->drm.card, "card") ||
	       (int)handle->minor == parse_numbered_name(card->drm.render, "renderD");
}

static bool has_fresh_client(const struct gpu_card *card, const struct gpu_search *search)
{
	const struct gpu_process *process;

	for (size_t cursor = 0; (process = map_next(&search->holders, &cursor));)
		for (size_t i = 0; i < process->handle_count; i++)
			if (process->handles[i].fresh && leads_to_card(card, &process->handles[i]))
				return true;
	return false;
}

static void read_clients(struct gpu_card *card, const struct gpu_search *search)
{
	const struct gpu_process *process;
	char text[FDINFO_TEXT_MAX];
	struct fdinfo info;

	for (size_t cursor = 0; (process = map_next(&search->holders, &cursor));) {
		for (size_t i = 0; i < process->handle_count; i++) {
			const struct gpu_handle *handle = &process->handles[i];

			if (leads_to_card(card, handle) &&
			    gpu_search_read(search, process, handle, text, sizeof(text)) == 0 &&
			    fdinfo_parse(text, &info) == 0)
				drm_clients_take(&card->clients, &info, process->pid, process->start_ticks,
				                 clock_now_ns(CLOCK_MONOTONIC));
		}
	}
	drm_clients_finish(&card->clients);
}

/* Gives the engines of the classes that have no counter of their own the sum over the clients. */
static void take_client_loads(struct gpu_card *card, unsigned counted_classes, enum state search_state)
{
	for (size_t i = 0; i < card->clients.engine_count; i++) {
		const struct gpu_engine *engine = &card->clients.engines[i];
		struct gpu_figure_key key = { GPU_ENGINE_BUSY, engine->name,
			                      engine_class_name(engine->class) };

		if (counted_classes >> engine->class & 1)
			continue;
		gpu_figures_declare(&card->figures, key);
		/* The clients that cannot be seen may be busy, so a part is no proof of idleness. */
		if (search_state != STATE_RUNNING && !(engine->load > 0))
			gpu_figures_miss(&card->figures, key, search_state);
		else if (isnan(engine->load))
			gpu_figures_miss(&card->figures, key, STATE_PENDING);
		else
			gpu_figures_estimate(&card->figures, key, engine->load, 1);
	}
}

/* i915 and amdgpu answer fdinfo from memory. xe resumes the device for it, and any other driver might. */
static void follow_clients(struct gpu_card *card, const struct gpu_round *round, bool pmu_counts)
{
	bool harmless = card->driver == GPU_DRIVER_I915 || card->driver == GPU_DRIVER_AMDGPU;
	unsigned counted_classes = pmu_counts ? ALL_CLASSES : gpu_sensors_classes(&card->sensors);

	if (round->search && has_fresh_client(card, round->search)) {
		pace_note_use(&card->pace);
		card->pace.has_baseline = false;
	}
	if (!harmless && !pace_allows(&card->pace, round->now_ns))
		return;
	if (round->search)
		read_clients(card, round->search);
	take_client_loads(card, counted_classes, round->search_state);
}

static void plan_next_reading(struct gpu_card *card, const struct gpu_round *round, double load)
{
	bool in_use = load >= IDLE_BELOW_RATIO;
	int64_t delay_ms = in_use ? -1 : device_suspend_delay_ms(card->device_fd);

	if (card->driver == GPU_DRIVER_XE)
		steer_xe_pmu(card, in_use && round->watched);
	if (delay_ms >= 0 && device_drives_display(card->device_fd))
		delay_ms = -1;
	pace_note_reading(&card->pace, round->now_ns, load, delay_ms);
}

/* Everything here takes a runtime-PM reference. */
static int read_device(struct gpu_card *card, const struct gpu_round *round)
{
	unsigned failures =
		gpu_sensors_read(&card->sensors, card->card_fd, round->whole_second, &card->figures);
	double load = gpu_figures_sum_up(&card->figures);

	if (failures > 0 && !gpu_card_present(card))
		return -ENODEV;
	if (!round->whole_second)
		return 0;
	if (is_intel(card) && !card->integrated && card->drm.render[0])
		intel_memory_read(card->root_fd, &card->drm, &card->figures);
	plan_next_reading(card, round, load);
	return 0;
}

int gpu_card_read(struct gpu_card *card, const struct gpu_round *round)
{
	bool pmu_counts;

	card->figures.now_ns = round->now_ns;
	gpu_figures_set(&card->figures, FIGURE(GPU_SUSPENDED), card->asleep);
	if (card->asleep)
		return 0;
	if (!card->explored && pace_allows(&card->pace, round->now_ns))
		explore(card);

	pmu_counts = read_pmu(card);
	if (round->whole_second)
		follow_clients(card, round, pmu_counts);
	if (gpu_figures_sum_up(&card->figures) >= IDLE_BELOW_RATIO)
		pace_note_use(&card->pace);
	return pace_allows(&card->pace, round->now_ns) ? read_device(card, round) : 0;
}

void gpu_card_emit(struct gpu_card *card, const struct tick *tick)
{
	gpu_figures_emit(&card->figures, tick);
	for (size_t i = 0; tick->whole_second && i < card->clients.use_count; i++) {
		struct task_gpu *use = &card->clients.uses[i];

		memcpy(use->gpu, card->drm.id, sizeof(use->gpu));
		output_task_gpu(card->figures.out, use);
	}
}
