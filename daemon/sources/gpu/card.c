#include "sources/gpu/card.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/drm_shared.h"
#include "sources/gpu/intel_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#define CLIENTS_BUDGET_MS 50 /* of CPU time, each second */
#define FULLY_BUSY_RATIO 0.9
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

/* Intel's is always device 0000:00:02. */
static bool is_integrated(const struct gpu_card *card)
{
	if (card->driver == GPU_DRIVER_AMDGPU)
		return amd_is_integrated(card->device_fd);
	return is_intel(card) ? card->drm.address >> 3 == 2 : !card->drm.pci;
}

/* xe reads the running job's time from the engine since Linux 6.15 (xe_lrc_update_timestamp). */
static bool kernel_shows_running_xe_jobs(int root_fd)
{
	char release[128];

	return file_read_text(root_fd, release, sizeof(release), "proc/sys/kernel/osrelease") > 0 &&
	       strverscmp(release, "6.15") >= 0;
}

static void release(void *data)
{
	struct gpu_card *card = data;

	intel_pmu_close(&card->pmu);
	drm_clients_clear(&card->clients);
	free(card->kfd_processes.items);
	free(card->handles.items);
	close_fd(&card->device_fd);
	close_fd(&card->card_fd);
	free(card);
}

int gpu_card_new(const struct sampler_context *context, const struct drm_card *drm, struct gpu_card **ret)
{
	const struct gpu_settings *settings = context->settings;
	struct gpu_card *card = calloc(1, sizeof(*card));

	if (!card)
		return -ENOMEM;
	card->card_fd = file_open(context->root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/%s", drm->card);
	card->device_fd = file_open(card->card_fd, O_PATH | O_DIRECTORY, "device");
	if (card->device_fd < 0) {
		release(card);
		return -ENODEV;
	}

	card->root_fd = context->root_fd;
	card->drm = *drm;
	card->driver = driver_named(drm->driver);
	card->integrated = is_integrated(card);
	card->counts_jobs_late =
		card->driver == GPU_DRIVER_XE && !kernel_shows_running_xe_jobs(card->root_fd);
	isolation_excluded(context->isolated, settings->exclude_cpus, &card->excluded_cpus);
	card->follows_rocm = card->driver == GPU_DRIVER_AMDGPU &&
	                     ((const struct drm_shared *)context->shared)->knows_kernel_pids;
	card->clients.omits_unused_engines = card->driver == GPU_DRIVER_AMDGPU;
	card->clients.states_capacity = is_intel(card);
	card->clients.shares_memory = card->integrated;
	/* It says why it has no value even for a card that has never been read. */
	if (card->driver != GPU_DRIVER_OTHER)
		gpu_figures_declare(&card->reading.figures, FIGURE(GPU_BUSY));
	*ret = card;
	return 0;
}

bool gpu_card_present(const struct gpu_card *card)
{
	AUTO(closedir) DIR *dir = file_list(card->card_fd, ".");

	/* A lookup could be answered from the cache of a directory that is gone; a listing cannot. */
	return file_list_next(dir) != NULL;
}

bool gpu_card_can_have_clients(const struct gpu_card *card)
{
	return (card->driver != GPU_DRIVER_OTHER || card->drm.render[0]) && !device_asleep(card->device_fd);
}

static void fall_asleep(struct gpu_card *card)
{
	if (card->driver != GPU_DRIVER_OTHER)
		gpu_figures_declare(&card->reading.figures, FIGURE(GPU_FREQUENCY));
	gpu_figures_miss_all(&card->reading.figures, STATE_ASLEEP);
	gpu_sensors_forget(&card->sensors);
	drm_clients_suspend(&card->clients);
	card->pmu.has_baseline = false;
	card->pace = (struct pace){ 0 };
}

static void check_sleep(struct gpu_card *card)
{
	bool asleep = device_asleep(card->device_fd);

	if (asleep && !card->status.asleep)
		fall_asleep(card);
	else if (!asleep && card->status.asleep)
		gpu_figures_miss_all(&card->reading.figures, STATE_PENDING);
	card->status.asleep = asleep;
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

	card->status.pmu_error = 0;
	if (card->driver == GPU_DRIVER_I915 && !intel_pmu_is_open(&card->pmu))
		card->status.pmu_error =
			intel_pmu_open(&card->pmu, card->root_fd, &card->drm, &card->excluded_cpus);
	search.has_pmu = card->driver == GPU_DRIVER_I915 && intel_pmu_is_open(&card->pmu);
	gpu_sensors_find(&card->sensors, &search, &card->reading.figures);
	if (card->driver == GPU_DRIVER_AMDGPU) {
		amd_ras_find(&card->ras, card->device_fd);
		card->kfd_nodes.due_ns = 0;
	}
	add_certain_engines(card);
	card->explored = true;
}

/* Returns whether it gave the engines' load. */
static bool read_pmu(struct gpu_card *card)
{
	int r;

	if (!intel_pmu_is_open(&card->pmu))
		return false;
	r = intel_pmu_read(&card->pmu, &card->reading.figures);
	if (r < 0 && r != -EAGAIN) {
		intel_pmu_close(&card->pmu);
		gpu_figures_miss_all(&card->reading.figures, STATE_RESET);
		card->explored = false;
	}
	return r == 0 || card->driver == GPU_DRIVER_I915;
}

/* xe's PMU keeps the GPU out of its idle states, so it is open only for a watcher, and only under load. */
static void steer_xe_pmu(struct gpu_card *card, bool wanted)
{
	if (!wanted) {
		intel_pmu_close(&card->pmu);
	} else if (!intel_pmu_is_open(&card->pmu) && card->status.pmu_error == 0) {
		card->status.pmu_error =
			intel_pmu_open(&card->pmu, card->root_fd, &card->drm, &card->excluded_cpus);
		read_pmu(card);
	}
}

void gpu_card_take_handles(struct gpu_card *card, const struct gpu_handles *all)
{
	int primary = parse_numbered_name(card->drm.card, "card");
	int render = parse_numbered_name(card->drm.render, "renderD");

	card->handles.count = 0;
	for (const struct gpu_handle *handle = all->items; all->count && handle < all->items + all->count;
	     handle++)
		if (handle->minor == primary || handle->minor == render ||
		    (card->drm.pci && handle->address == card->drm.address))
			gpu_handles_add(&card->handles, handle);
}

static bool has_new_client(struct gpu_card *card)
{
	uint64_t known = card->newest_handle;

	for (size_t i = 0; i < card->handles.count; i++)
		card->newest_handle = MAX(card->newest_handle, card->handles.items[i].serial);
	return card->newest_handle > known;
}

/* A user decides how many clients there are, and how many buffers the driver adds up for each. */
static void read_clients(struct gpu_card *card)
{
	int64_t deadline_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) + CLIENTS_BUDGET_MS * NS_PER_MS;
	size_t count = MIN(card->handles.count, DRM_CLIENTS_MAX), done = 0;
	struct fdinfo info;

	for (; done < count && clock_now_ns(CLOCK_THREAD_CPUTIME_ID) < deadline_ns; done++) {
		const struct gpu_handle *handle = &card->handles.items[done];

		if (gpu_handle_read(card->root_fd, handle, &info) == 0)
			drm_clients_take(&card->clients, &info, handle->pid, handle->start_ticks,
			                 clock_now_ns(CLOCK_MONOTONIC));
	}
	drm_clients_finish(&card->clients);
	card->reading.uses = card->clients.uses;
	card->reading.use_count = card->clients.use_count;
	card->reading.clients_left_out = card->handles.count - done;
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
		gpu_figures_declare(&card->reading.figures, key);
		/* The clients that cannot be seen may be busy, so a part is no proof of idleness. */
		if (search_state != STATE_RUNNING && !(engine->load > 0))
			gpu_figures_miss(&card->reading.figures, key, search_state);
		else if (isnan(engine->load))
			gpu_figures_miss(&card->reading.figures, key, engine->reason);
		else
			gpu_figures_estimate(&card->reading.figures, key, engine->load, 1);
	}
}

/* i915 and amdgpu answer fdinfo from memory. xe resumes the device for it, and any other driver might. */
static void follow_clients(struct gpu_card *card, const struct gpu_round *round, unsigned counted_classes)
{
	bool harmless = card->driver == GPU_DRIVER_I915 || card->driver == GPU_DRIVER_AMDGPU;

	if (has_new_client(card)) {
		pace_note_use(&card->pace);
		card->pace.has_baseline = false;
	}
	if (!harmless && !pace_allows(&card->pace, round->now_ns))
		return;
	read_clients(card);
	take_client_loads(card, counted_classes, round->search_state);
}

/* i915 under GuC adds a job to its client only when it leaves the engine, but its PMU sees the job. */
static void doubt_clients_by_pmu(struct gpu_card *card)
{
	const struct gpu_figures *figures = &card->reading.figures;

	for (const struct gpu_figure *item = figures->items; item < figures->items + figures->count; item++)
		if (item->metric == GPU_ENGINE_BUSY && item->reason == STATE_RUNNING &&
		    item->value > FULLY_BUSY_RATIO)
			drm_clients_doubt(&card->clients, fdinfo_engine_class(item->labels[0]));
}

/*
 * xe has no such PMU where it counts late. A GPU that never idles while its clients seem to do nothing runs a
 * long job, or else an OA stream holds it awake. Returns whether the load is unknown for that reason.
 */
static bool doubt_clients_by_residency(struct gpu_card *card, double load)
{
	if (card->clients.use_count == 0 || !(load < IDLE_BELOW_RATIO) ||
	    !(gpu_figures_value(&card->reading.figures, FIGURE(GPU_IDLE_RESIDENCY)) < IDLE_BELOW_RATIO))
		return false;
	for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT; ++class)
		drm_clients_doubt(&card->clients, class);
	take_client_loads(card, 0, card->round.search_state);
	gpu_figures_sum_up(&card->reading.figures);
	return true;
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
static void read_device(struct gpu_card *card, const struct gpu_round *round, bool pmu_counts)
{
	unsigned failures =
		gpu_sensors_read(&card->sensors, card->card_fd, round->whole_second, &card->reading.figures);
	double load = gpu_figures_sum_up(&card->reading.figures);

	card->status.gone = failures > 0 && !gpu_card_present(card);
	if (card->status.gone || !round->whole_second)
		return;
	if (pmu_counts)
		doubt_clients_by_pmu(card);
	else if (card->counts_jobs_late && doubt_clients_by_residency(card, load))
		load = 1;
	if (is_intel(card) && !card->integrated && card->drm.render[0])
		intel_memory_read(card->root_fd, &card->drm, &card->reading.figures);
	if (card->driver == GPU_DRIVER_AMDGPU) {
		amd_ras_read(&card->ras, card->device_fd, &card->reading.figures);
		kfd_nodes_update(&card->kfd_nodes, card->root_fd, card->device_fd, &card->drm,
		                 &card->reading.figures);
		card->reading.layout = card->kfd_nodes.layout;
	}
	plan_next_reading(card, round, load);
}

/* KFD answers from memory, except about a GPU under load. */
static void follow_rocm(struct gpu_card *card)
{
	struct gpu_reading *reading = &card->reading;
	struct kfd_round round = { card->root_fd, &card->kfd_nodes, card->integrated,
		                   gpu_figures_value(&reading->figures,
		                                     FIGURE(GPU_ENGINE_BUSY, "gfx", "render")) };

	kfd_processes_read(&card->kfd_processes, &round, &card->clients, &reading->figures);
	reading->uses = card->clients.uses;
	reading->use_count = card->clients.use_count;
	reading->clients_left_out += card->kfd_processes.left_out;
}

static void run(void *data)
{
	struct gpu_card *card = data;
	const struct gpu_round *round = &card->round;
	bool pmu_counts;

	card->reading.figures.now_ns = round->now_ns;
	card->explored &= !round->explore;
	if (card->driver == GPU_DRIVER_XE && !round->watched)
		intel_pmu_close(&card->pmu);
	check_sleep(card);
	gpu_figures_set(&card->reading.figures, FIGURE(GPU_SUSPENDED), card->status.asleep);
	if (card->status.asleep)
		return;
	if (!card->explored && pace_allows(&card->pace, round->now_ns))
		explore(card);

	pmu_counts = read_pmu(card);
	if (round->whole_second)
		follow_clients(card, round, pmu_counts ? ALL_CLASSES : gpu_sensors_classes(&card->sensors));
	if (gpu_figures_sum_up(&card->reading.figures) >= IDLE_BELOW_RATIO)
		pace_note_use(&card->pace);
	if (pace_allows(&card->pace, round->now_ns))
		read_device(card, round, pmu_counts);
	if (round->whole_second && card->follows_rocm && card->kfd_nodes.count > 0)
		follow_rocm(card);
}

const struct lane_job gpu_card_job = { run, release };
