/*
 * The worker for NVIDIA's GPUs. It is a process of its own because NVML is foreign code whose calls can hang.
 * Starting NVML wakes every NVIDIA GPU, and while it runs it holds them open. So it is started only when none
 * sleeps, and shut down whenever all of them sleep or rest.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/pci.h"
#include "sources/gpu/nvml_card.h"
#include "sources/gpu/nvml_library.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>

/* The driver has an idle timer of its own, which sysfs does not show. */
#define NVIDIA_SUSPEND_DELAY_MS 20000

struct nvml_sampler {
	const struct sampler_context *context;
	const struct nvml *nvml;
	bool started;
	size_t bound_count; /* GPUs in sysfs. WSL and some sandboxes have none there, and NVML still works */
	size_t count;
	struct nvml_card *cards[GPUS_MAX];
};

static void stop_nvml(struct nvml_sampler *sampler)
{
	if (sampler->started)
		sampler->nvml->shutdown();
	sampler->started = false;
	for (size_t i = 0; i < sampler->count; i++)
		sampler->cards[i]->handle = NULL;
}

static void nvml_close(void *state)
{
	struct nvml_sampler *sampler = state;

	stop_nvml(sampler);
	for (size_t i = 0; i < sampler->count; i++) {
		close_fd(&sampler->cards[i]->device_fd);
		free(sampler->cards[i]);
	}
	free(sampler);
}

DEFINE_CLEANUP(struct nvml_sampler *, nvml_close)

static struct nvml_card *find_or_add_card(struct nvml_sampler *sampler, uint64_t address)
{
	struct nvml_card *card;
	uint64_t vendor_id = 0, device_id = 0;

	for (size_t i = 0; i < sampler->count; i++)
		if (sampler->cards[i]->identity.address == address)
			return sampler->cards[i];
	card = sampler->count < GPUS_MAX ? calloc(1, sizeof(*card)) : NULL;
	if (!card)
		return NULL;

	card->identity = (struct drm_card){ .driver = "nvidia", .pci = true, .address = address };
	pci_address_format(address, card->identity.id);
	card->device_fd = file_open(sampler->context->root_fd, O_PATH | O_DIRECTORY, "%s/%s",
	                            NVIDIA_DRIVER_DIRECTORY, card->identity.id);
	file_read_u64(card->device_fd, &vendor_id, "vendor");
	file_read_u64(card->device_fd, &device_id, "device");
	card->identity.vendor_id = (uint16_t)vendor_id;
	card->identity.device_id = (uint16_t)device_id;
	gpu_name_look_up(&card->identity, card->name);

	card->figures.out = sampler->context->out;
	memcpy(card->figures.gpu, card->identity.id, sizeof(card->figures.gpu));
	gpu_figures_declare(&card->figures, FIGURE(GPU_BUSY));
	return sampler->cards[sampler->count++] = card;
}

/* Returns how many GPUs the driver has, and adds those that are new. */
static size_t add_bound_cards(struct nvml_sampler *sampler)
{
	AUTO(closedir) DIR *dir = file_list(sampler->context->root_fd, NVIDIA_DRIVER_DIRECTORY);
	uint64_t address;
	size_t count = 0;

	FOREACH_DIRENT(entry, dir)
		if (pci_address_parse(entry->d_name, &address) == 0 && find_or_add_card(sampler, address))
			count++;
	return count;
}

/* With nvidia-drm loaded, a GPU also has DRM nodes. */
static void publish_topology(const struct nvml_sampler *sampler)
{
	AUTO(json_object_put) struct json_object *listing = gpu_listing_new();
	struct drm_cards drm;

	drm_cards_find(sampler->context->root_fd, NULL, &drm);
	for (size_t i = 0; i < sampler->count; i++) {
		const struct drm_card *identity = &sampler->cards[i]->identity;

		for (size_t k = 0; k < drm.count; k++)
			if (strcmp(drm.items[k].id, identity->id) == 0)
				identity = &drm.items[k];
		gpu_listing_add(listing, identity, sampler->cards[i]->name, false);
	}
	if (listing)
		output_topology(sampler->context->out, listing);
}

static void attach(struct nvml_sampler *sampler, unsigned index)
{
	const struct nvml *nvml = sampler->nvml;
	struct nvml_device *handle;
	struct nvml_pci pci = { 0 };
	struct nvml_card *card;
	char name[GPU_NAME_MAX] = "";

	if (nvml->handle(index, &handle) != NVML_OK || nvml->pci(handle, &pci) != NVML_OK)
		return;
	card = find_or_add_card(sampler, (uint64_t)pci.domain << 16 | pci.bus << 8 | pci.device << 3);
	if (!card)
		return;
	card->handle = handle;
	card->identity.vendor_id = (uint16_t)pci.ids;
	card->identity.device_id = (uint16_t)(pci.ids >> 16);
	if (NVML_CALL(nvml->name, handle, name, sizeof(name) - 1) == NVML_OK)
		memcpy(card->name, name, sizeof(name));
}

static int explain_failure(const struct nvml_sampler *sampler, int result)
{
	const char *text = sampler->nvml->error_text ? sampler->nvml->error_text(result) : "an error";
	const char *remedy =
		"check that nvidia-smi works; /dev/nvidia* must exist, as nvidia-persistenced ensures";
	enum state state = result == NVML_DENIED ? STATE_DENIED : STATE_FAILED;

	if (result == NVML_NO_DRIVER && sampler->bound_count == 0)
		return output_fail(sampler->context->out, STATE_ABSENT, NULL, "no GPU has NVIDIA's driver");
	if (result == NVML_VERSION_MISMATCH)
		remedy = "reboot, so that NVIDIA's kernel module matches its library";
	return output_fail(sampler->context->out, state, remedy, "cannot start NVML: %s (%d)", text, result);
}

static int start_nvml(struct nvml_sampler *sampler)
{
	unsigned count = 0;
	int result = sampler->nvml->init();

	sampler->started = result == NVML_OK;
	if (sampler->started)
		result = sampler->nvml->count(&count);
	if (result != NVML_OK)
		return explain_failure(sampler, result);
	for (unsigned i = 0; i < count && i < GPUS_MAX; i++)
		attach(sampler, i);
	publish_topology(sampler);
	return 0;
}

static void check_sleep(struct nvml_card *card, int64_t now_ns)
{
	bool asleep = device_asleep(card->device_fd);

	if (asleep != card->asleep) {
		gpu_figures_miss_all(&card->figures, asleep ? STATE_ASLEEP : STATE_PENDING);
		card->pace = (struct pace){ 0 };
		card->use_count = 0;
	}
	card->asleep = asleep;
	card->figures.now_ns = now_ns;
	if (card->device_fd >= 0)
		gpu_figures_set(&card->figures, FIGURE(GPU_SUSPENDED), asleep);
}

/* Distributions allow every NVIDIA GPU to suspend, but the driver does so only on some machines. */
static bool may_suspend(const struct nvml_card *card, int root_fd)
{
	char power[128];

	if (!device_may_suspend(card->device_fd) || device_drives_display(card->device_fd))
		return false;
	if (file_read_text(root_fd, power, sizeof(power), "proc/driver/nvidia/gpus/%s/power",
	                   card->identity.id) < 0)
		return true;
	power[strcspn(power, "\n")] = '\0'; /* "Runtime D3 status:   Enabled (fine-grained)" */
	return !strstr(power, "Disabled") && !strstr(power, "Not supported");
}

static bool is_due(const struct nvml_card *card, int64_t now_ns)
{
	return !card->asleep && pace_allows(&card->pace, now_ns);
}

static void read_card(struct nvml_sampler *sampler, struct nvml_card *card, const struct tick *tick)
{
	const struct gpu_settings *settings = sampler->context->settings;
	int root_fd = sampler->context->root_fd;
	double load = NAN;

	if (card->handle) {
		nvml_card_read(card, sampler->nvml, tick->whole_second);
		load = gpu_figures_sum_up(&card->figures);
	} else {
		gpu_figures_miss(&card->figures, FIGURE(GPU_BUSY),
		                 sampler->started ? STATE_FAILED : STATE_IDLE);
	}
	if (!tick->whole_second || !sampler->started)
		return;
	if (card->handle && settings->processes)
		nvml_card_read_processes(card, sampler->nvml, root_fd);
	pace_note_reading(&card->pace, tick->now_ns, load,
	                  may_suspend(card, root_fd) ? NVIDIA_SUSPEND_DELAY_MS : -1);
}

/* Returns whether any card is due, and sets *ret_asleep to how many sleep. */
static bool survey(struct nvml_sampler *sampler, int64_t now_ns, size_t *ret_asleep)
{
	bool any_due = false;

	*ret_asleep = 0;
	for (size_t i = 0; i < sampler->count; i++) {
		check_sleep(sampler->cards[i], now_ns);
		*ret_asleep += sampler->cards[i]->asleep;
		any_due |= is_due(sampler->cards[i], now_ns);
	}
	return any_due;
}

static void report_state(const struct nvml_sampler *sampler, size_t asleep, bool held_back)
{
	output_state(sampler->context->out, asleep == sampler->count ? STATE_ASLEEP : STATE_RUNNING, NULL,
	             "%zu NVIDIA GPU%s through NVML%s", sampler->count, sampler->count == 1 ? "" : "s",
	             held_back ? ", which is not started because that would wake one of them" : "");
}

static int nvml_sample(void *state, const struct tick *tick)
{
	struct nvml_sampler *sampler = state;
	size_t asleep;
	bool any_due = survey(sampler, tick->now_ns, &asleep), still_due = false;

	if (any_due && !sampler->started && asleep == 0 && start_nvml(sampler) < 0)
		return -EIO;
	for (size_t i = 0; i < sampler->count; i++) {
		struct nvml_card *card = sampler->cards[i];

		if (is_due(card, tick->now_ns))
			read_card(sampler, card, tick);
		still_due |= is_due(card, tick->now_ns);
		gpu_figures_emit(&card->figures, tick);
		for (size_t k = 0; tick->whole_second && k < card->use_count; k++)
			output_task_gpu(sampler->context->out, &card->uses[k]);
	}
	if (tick->whole_second)
		report_state(sampler, asleep, still_due && !sampler->started);
	if (!still_due)
		stop_nvml(sampler);
	return 0;
}

static int nvml_open(const struct sampler_context *context, void **ret_state)
{
	const struct nvml_library *library = context->shared;
	AUTO(nvml_close) struct nvml_sampler *sampler = calloc(1, sizeof(*sampler));
	size_t asleep;

	if (!sampler)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	if (library->problem[0])
		return output_fail(context->out, STATE_UNSUPPORTED, "reinstall NVML, or set gpu.nvml_library",
		                   "cannot load NVML: %s", library->problem);
	sampler->context = context;
	sampler->nvml = &library->calls;
	sampler->bound_count = add_bound_cards(sampler);
	publish_topology(sampler);
	survey(sampler, clock_now_ns(CLOCK_MONOTONIC), &asleep);
	if (asleep == 0 && start_nvml(sampler) < 0)
		return -ENODEV;
	if (sampler->count == 0)
		return output_fail(context->out, STATE_ABSENT, NULL, "NVML finds no GPU");
	report_state(sampler, asleep, false);
	*ret_state = TAKE(sampler);
	return 0;
}

static int nvml_rescan(void *state)
{
	struct nvml_sampler *sampler = state;
	size_t before = sampler->count;

	if (add_bound_cards(sampler) == sampler->bound_count && sampler->count == before) {
		publish_topology(sampler);
		return 0;
	}
	for (size_t i = 0; i < sampler->count; i++)
		gpu_figures_retire(&sampler->cards[i]->figures);
	return -ESTALE;
}

static const struct sampler nvml_sampler = {
	.source = &source_gpu,
	.open = nvml_open,
	.sample = nvml_sample,
	.close = nvml_close,
	.subsystems = (const char *const[]){ "pci", "drm", NULL },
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
	static struct nvml_library library;
	const struct gpu_settings *settings = context->settings[0];

	nvml_library_load(settings->nvml_library, &library);
	if (settings->processes && proc_hides_processes(context->root_fd))
		privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE);
	return &library;
}

/* NVML loads libcuda, which starts a thread. The worker still cannot run a program. */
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
	.samplers = { &nvml_sampler },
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
