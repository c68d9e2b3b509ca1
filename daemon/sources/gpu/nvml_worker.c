/*
 * The worker for NVIDIA's GPUs. It is a process of its own because NVML is foreign code. Starting NVML wakes
 * every NVIDIA GPU, and while it runs it holds them open. So it is started only when none sleeps, and shut
 * down whenever all of them sleep or rest.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/pci.h"
#include "sources/gpu/nvml_gpus.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>

#define PROBES_WAIT_MS 100
#define CLOSE_WAIT_MS 500
#define GIVE_UP_AFTER_MS 60000

struct nvml_sampler {
	const struct sampler_context *context;
	const struct nvml *nvml;
	bool started;
	struct nvml_probes probes;
	size_t bound_count; /* GPUs in sysfs. WSL and some sandboxes have none there, and NVML still works */
	unsigned offered_count;
	int64_t answered_ns; /* the last time that some GPU had not stalled */
	struct nvml_gpus *gpus;
};

static void stop_nvml(struct nvml_sampler *sampler)
{
	if (!sampler->started)
		return;
	for (size_t i = 0; i < sampler->gpus->count; i++) {
		nvml_card_release(sampler->gpus->items[i]->card);
		sampler->gpus->items[i]->probed.handle = NULL;
	}
	sampler->nvml->shutdown();
	sampler->started = false;
}

static void nvml_close(void *state)
{
	struct nvml_sampler *sampler = state;
	int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + CLOSE_WAIT_MS * NS_PER_MS;
	struct nvml_probe unused;
	bool in_call = false;

	while (nvml_probes_take(&sampler->probes, deadline_ns, &unused))
		;
	for (size_t i = 0; i < sampler->gpus->count; i++)
		in_call |= !lane_wait(sampler->gpus->items[i]->reader.lane, deadline_ns);
	/* Shutting down would free what a hung call still uses. NVML counts its starts, so it may start
	 * again. */
	if (!in_call && sampler->probes.count == 0)
		stop_nvml(sampler);
	nvml_probes_clear(&sampler->probes);
	for (size_t i = 0; i < sampler->gpus->count; i++) {
		gpu_reader_close(&sampler->gpus->items[i]->reader);
		free(sampler->gpus->items[i]);
	}
	sampler->gpus->count = 0;
	free(sampler);
}

DEFINE_CLEANUP(struct nvml_sampler *, nvml_close)

static struct nvml_gpu *find_or_add_gpu(struct nvml_sampler *sampler, uint64_t address)
{
	AUTO_FREE struct nvml_gpu *gpu = NULL;
	uint64_t vendor_id = 0, device_id = 0;

	for (size_t i = 0; i < sampler->gpus->count; i++)
		if (sampler->gpus->items[i]->identity.address == address)
			return sampler->gpus->items[i];
	gpu = sampler->gpus->count < GPUS_MAX ? calloc(1, sizeof(*gpu)) : NULL;
	if (!gpu)
		return NULL;

	gpu->identity = (struct drm_card){ .driver = "nvidia", .pci = true, .address = address };
	pci_address_format(address, gpu->identity.id);
	gpu->card = nvml_card_new(sampler->context, sampler->nvml, gpu->identity.id);
	if (!gpu->card ||
	    gpu_reader_open(&gpu->reader, sampler->context->out, gpu->identity.id,
	                    lane_new(gpu->identity.id, &nvml_card_job, gpu->card), &gpu->card->reading) < 0)
		return NULL;
	file_read_u64(gpu->card->device_fd, &vendor_id, "vendor");
	file_read_u64(gpu->card->device_fd, &device_id, "device");
	gpu->identity.vendor_id = (uint16_t)vendor_id;
	gpu->identity.device_id = (uint16_t)device_id;
	device_name_look_up(&gpu->identity, "GPU", gpu->probed.name);
	return sampler->gpus->items[sampler->gpus->count++] = TAKE(gpu);
}

/* Returns how many GPUs the driver has, and adds those that are new. */
static size_t add_bound_gpus(struct nvml_sampler *sampler)
{
	AUTO(closedir) DIR *dir = file_list(sampler->context->root_fd, NVIDIA_DRIVER_DIRECTORY);
	uint64_t address;
	size_t count = 0;

	FOREACH_DIRENT(entry, dir) {
		if (pci_address_parse(entry->d_name, &address) < 0)
			continue;
		find_or_add_gpu(sampler, address);
		count++;
	}
	return count;
}

/* What CUDA, nvidia-smi and DCGM know the GPU by. */
static void list_identity(struct json_object *entry, const struct nvml_probe *probed)
{
	if (!entry || !probed->uuid[0])
		return;
	json_object_object_add(entry, "index", json_object_new_int64(probed->index));
	listing_add_text(entry, "uuid", probed->uuid);
	listing_add_text(entry, "driver_version", probed->driver_version);
}

/* With nvidia-drm loaded, a GPU also has DRM nodes. */
static void publish_topology(const struct nvml_sampler *sampler)
{
	AUTO(json_object_put) struct json_object *listing = device_listing_new("gpus");
	struct drm_cards drm;

	drm_cards_find(sampler->context->root_fd, NULL, &drm);
	for (size_t i = 0; i < sampler->gpus->count; i++) {
		struct nvml_gpu *gpu = sampler->gpus->items[i];
		const struct drm_card *identity = &gpu->identity;

		for (size_t k = 0; k < drm.count; k++)
			if (strcmp(drm.items[k].id, identity->id) == 0)
				identity = &drm.items[k];
		list_identity(
			gpu_listing_add(listing, identity, gpu->probed.name, false, &gpu->reader.layout),
			&gpu->probed);
		gpu->reader.layout_changed = false;
	}
	if (listing)
		output_topology(sampler->context->out, listing);
}

static void attach_probed(struct nvml_sampler *sampler, int64_t deadline_ns)
{
	struct nvml_probe probe;
	bool changed = false;

	while (nvml_probes_take(&sampler->probes, deadline_ns, &probe)) {
		const struct nvml_pci *pci = &probe.pci;
		struct nvml_gpu *gpu = find_or_add_gpu(sampler, (uint64_t)pci->domain << 16 | pci->bus << 8 |
		                                                        pci->device << 3);

		if (!gpu)
			continue;
		if (!probe.name[0])
			memcpy(probe.name, gpu->probed.name, sizeof(probe.name));
		gpu->probed = probe;
		gpu->identity.vendor_id = (uint16_t)pci->ids;
		gpu->identity.device_id = (uint16_t)(pci->ids >> 16);
		changed = true;
	}
	if (changed)
		publish_topology(sampler);
}

static int explain_failure(const struct nvml_sampler *sampler, int result)
{
	const char *text = sampler->nvml->error_text ? sampler->nvml->error_text(result) : "an error";
	const char *remedy =
		"check that nvidia-smi works; /dev/nvidia* must exist, as nvidia-persistenced ensures";
	enum state state = result == NVML_DENIED ? STATE_DENIED : STATE_FAILED;

	sampler->gpus->expected = result != NVML_NO_DRIVER || sampler->bound_count > 0;
	if (!sampler->gpus->expected)
		return output_fail(sampler->context->out, STATE_ABSENT, NULL, "no GPU has NVIDIA's driver");
	if (result == NVML_VERSION_MISMATCH)
		remedy = "reboot, so that NVIDIA's kernel module matches its library";
	return output_fail(sampler->context->out, state, remedy, "cannot start NVML: %s (%d)", text, result);
}

static int start_nvml(struct nvml_sampler *sampler)
{
	int result = sampler->nvml->init();

	sampler->started = result == NVML_OK;
	if (sampler->started)
		result = sampler->nvml->count(&sampler->offered_count);
	if (result != NVML_OK)
		return explain_failure(sampler, result);
	nvml_probes_start(&sampler->probes, sampler->nvml, sampler->offered_count);
	attach_probed(sampler, clock_now_ns(CLOCK_MONOTONIC) + PROBES_WAIT_MS * NS_PER_MS);
	return 0;
}

struct survey {
	size_t asleep, stalled;
	bool needs_nvml;
	uint32_t clients_left_out;
};

static struct survey survey(const struct nvml_sampler *sampler, int64_t now_ns)
{
	struct survey survey = { .stalled = nvml_probes_stalled(&sampler->probes),
		                 .needs_nvml = sampler->probes.count > 0 };

	for (size_t i = 0; i < sampler->gpus->count; i++) {
		const struct nvml_gpu *gpu = sampler->gpus->items[i];
		bool idle = gpu_reader_idle(&gpu->reader);

		survey.asleep += idle && gpu->card->asleep;
		survey.stalled += gpu_reader_stalled(&gpu->reader);
		survey.needs_nvml |= !idle || nvml_card_is_due(gpu->card, now_ns);
		survey.clients_left_out += gpu->reader.clients_left_out;
	}
	return survey;
}

/* Starts NVML if a GPU is due and none would be woken. */
static int prepare_readings(struct nvml_sampler *sampler, int64_t now_ns)
{
	struct survey found;

	attach_probed(sampler, 0);
	for (size_t i = 0; i < sampler->gpus->count; i++)
		if (gpu_reader_idle(&sampler->gpus->items[i]->reader))
			nvml_card_check_sleep(sampler->gpus->items[i]->card, now_ns);
	found = survey(sampler, now_ns);
	if (!sampler->started && found.asleep == 0 && (found.needs_nvml || sampler->gpus->count == 0) &&
	    start_nvml(sampler) < 0)
		return -ENODEV;
	sampler->gpus->expected = sampler->gpus->count > 0 || sampler->probes.count > 0;
	if (!sampler->gpus->expected)
		return output_fail(sampler->context->out, STATE_ABSENT, NULL, "NVML finds no GPU");
	return 0;
}

static enum state why_no_handle(const struct nvml_sampler *sampler)
{
	if (!sampler->started)
		return STATE_IDLE;
	if (sampler->probes.count == 0)
		return STATE_FAILED;
	return nvml_probes_stalled(&sampler->probes) > 0 ? STATE_STALLED : STATE_PENDING;
}

static void start_reading(const struct nvml_sampler *sampler, struct nvml_gpu *gpu, const struct tick *tick)
{
	if (!gpu_reader_begin_tick(&gpu->reader, tick))
		return;
	/* It may have been attached, or its job may have ended, since the last look. */
	if (gpu->card->reading.figures.now_ns != tick->now_ns)
		nvml_card_check_sleep(gpu->card, tick->now_ns);
	if (!nvml_card_is_due(gpu->card, tick->now_ns))
		return;
	gpu->lacks_gpm = gpu->card->counters.asked && !gpu->card->counters.has_gpm;
	gpu->card->round = (struct nvml_round){
		.wants_counters = sampler->gpus->wants_counters,
		.whole_second = gpu->reader.second_owed,
		.handle = gpu->probed.handle,
		.reason = why_no_handle(sampler),
	};
	gpu_reader_start(&gpu->reader, tick);
}

static void report_state(const struct nvml_sampler *sampler, const struct survey *found)
{
	struct output *out = sampler->context->out;
	size_t known = MAX(sampler->bound_count, sampler->offered_count);
	bool held_back = found->needs_nvml && !sampler->started;

	output_state(out, gpu_worker_state(sampler->gpus->count, found->asleep, found->stalled),
	             found->stalled ? GPU_STALLED_REMEDY : NULL, "%zu NVIDIA GPU%s through NVML%s%s",
	             sampler->gpus->count, sampler->gpus->count == 1 ? "" : "s",
	             held_back ? ", which is not started because that would wake one of them" : "",
	             found->stalled ? GPU_STALLED_DETAIL : "");
	output_left_out(out, &gpu_caps[GPU_CAP_GPUS], known - MIN(known, GPUS_MAX));
	output_left_out(out, &gpu_caps[GPU_CAP_CLIENTS], found->clients_left_out);
}

static int nvml_sample(void *state, const struct tick *tick)
{
	struct nvml_sampler *sampler = state;
	int r = prepare_readings(sampler, tick->now_ns);
	struct survey found;

	if (r < 0)
		return r;
	for (size_t i = 0; i < sampler->gpus->count; i++)
		start_reading(sampler, sampler->gpus->items[i], tick);
	for (size_t i = 0; i < sampler->gpus->count; i++) {
		gpu_reader_wait(&sampler->gpus->items[i]->reader, tick);
		gpu_reader_emit(&sampler->gpus->items[i]->reader, tick);
		if (sampler->gpus->items[i]->reader.layout_changed)
			publish_topology(sampler);
	}
	found = survey(sampler, tick->now_ns);
	if (tick->whole_second)
		report_state(sampler, &found);
	if (!found.needs_nvml)
		stop_nvml(sampler);
	/* A library that is stuck for every GPU may work in a new process, and no sample is lost by trying.
	 */
	if (found.stalled < MAX(sampler->gpus->count, 1))
		sampler->answered_ns = tick->now_ns;
	else if (tick->now_ns - sampler->answered_ns > GIVE_UP_AFTER_MS * NS_PER_MS)
		sd_event_exit(sampler->context->event, -ETIMEDOUT);
	return 0;
}

static int nvml_open(const struct sampler_context *context, void **ret_state)
{
	struct nvml_gpus *gpus = context->shared;
	const struct nvml_library *library = &gpus->library;
	AUTO(nvml_close) struct nvml_sampler *sampler = calloc(1, sizeof(*sampler));
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	struct survey found;
	int r;

	if (!sampler)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sampler->gpus = gpus;
	if (library->problem[0])
		return output_fail(context->out, STATE_UNSUPPORTED, "reinstall NVML, or set gpu.nvml_library",
		                   "cannot load NVML: %s", library->problem);
	sampler->context = context;
	sampler->nvml = &library->calls;
	sampler->answered_ns = now_ns;
	sampler->bound_count = add_bound_gpus(sampler);
	publish_topology(sampler);
	r = prepare_readings(sampler, now_ns);
	if (r < 0)
		return r;
	found = survey(sampler, now_ns);
	report_state(sampler, &found);
	*ret_state = TAKE(sampler);
	return 0;
}

static int nvml_rescan(void *state)
{
	struct nvml_sampler *sampler = state;
	size_t before = sampler->gpus->count;

	if (add_bound_gpus(sampler) == sampler->bound_count && sampler->gpus->count == before) {
		publish_topology(sampler);
		return 0;
	}
	for (size_t i = 0; i < sampler->gpus->count; i++)
		gpu_reader_retire(&sampler->gpus->items[i]->reader);
	return -ESTALE;
}

static const struct sampler nvml_sampler = {
	.source = &source_gpu,
	.open = nvml_open,
	.sample = nvml_sample,
	.close = nvml_close,
	.subsystems = (const char *const[]){ "pci", "drm", "module", NULL },
	.rescan = nvml_rescan,
};

static bool proc_hides_processes(int root_fd)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_RDONLY, "proc/self/mounts");
	AUTO(fclose) FILE *mounts = fd < 0 ? NULL : fdopen(take_fd(&fd), "r");
	char line[512];

	while (mounts && fgets(line, sizeof(line), mounts))
		if (strstr(line, "/proc proc ") && strstr(line, "hidepid="))
			return true;
	return false;
}

/* The worker has no capability, unless it needs one to read when the GPU's processes started. */
static void *nvml_prepare(const struct role_context *context, struct privileges *privileges)
{
	static struct nvml_gpus gpus;
	const struct gpu_settings *settings = context->settings[0];

	nvml_library_load(settings->nvml_library, &gpus.library);
	gpus.expected = !gpus.library.problem[0];
	if (settings->processes && proc_hides_processes(context->root_fd))
		privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE);
	return &gpus;
}

/*
 * What NVML and the libcuda that it loads call beyond threads. Where a device node is missing they try to
 * fork nvidia-modprobe. That fails here: its child could neither run the program nor be reaped.
 */
static const char *const nvml_syscalls[] = {
	"eventfd2", "pipe2", "prlimit64", "get_mempolicy", "sched_get_priority_min", "sched_get_priority_max",
	NULL,
};

/*
 * The requests of the driver have the type 'F', whatever their number and size. Two more open and close
 * nvidia-uvm, and the type 'G' is that of /dev/dxg, through which NVML works under WSL.
 */
static const struct ioctl_rule nvml_ioctls[] = {
	{ 'F' << 8, 0xff00 }, { 0x30000001 }, { 0x30000002 }, { 'G' << 8, 0xff00 }, { 0 },
};

const struct role role_nvml = {
	.name = "nvml",
	.samplers = { &nvml_sampler, &nvml_counter_sampler },
	.privileges = {
		.groups = (const char *const[]){ "video", NULL },
		.syscalls = nvml_syscalls,
		.ioctls = nvml_ioctls,
		.starts_threads = true,
		.writes_files = true,
	},
	.wanted = nvml_wanted,
	.prepare = nvml_prepare,
};
