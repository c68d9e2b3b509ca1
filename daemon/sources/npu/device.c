#include "sources/npu/device.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "sources/gpu/amd_metrics.h"
#include "sources/gpu/sleep.h"

#include <fcntl.h>
#include <string.h>

#define MHZ 1e6
#define AMD_VENDOR 0x1022
#define BUSY_FILE "npu_busy_time_us"

/* Those of intel_vpu, and then of habanalabs. Only a clock is read from the hardware. */
static const struct {
	enum npu_metric metric;
	const char *name;
	double scale;
} files[] = {
	{ NPU_MEMORY_USED, "npu_memory_utilization", 1 },
	{ NPU_FREQUENCY, "npu_current_frequency_mhz", MHZ },
	{ NPU_FREQUENCY_LIMIT, "npu_max_frequency_mhz", MHZ },
	{ NPU_FREQUENCY, "clk_cur_freq_mhz", MHZ },
};

static bool is_amdgpu(const struct drm_card *card)
{
	return strcmp(card->driver, "amdgpu") == 0;
}

/* amdxdna has no figures in sysfs, but the integrated GPU of the same processor has them in gpu_metrics. */
static int find_graphics(int root_fd)
{
	struct drm_cards cards;

	drm_cards_find(root_fd, is_amdgpu, &cards);
	for (size_t i = 0; i < cards.count; i++) {
		AUTO_CLOSE int fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/%s/device",
		                              cards.items[i].card);

		if (amd_is_integrated(fd))
			return take_fd(&fd);
	}
	return -ENODEV;
}

void npu_free(void *data)
{
	struct npu *npu = data;

	close_fd(&npu->device_fd);
	close_fd(&npu->graphics_fd);
	free(npu);
}

struct npu *npu_new(int root_fd, const char *name)
{
	AUTO_CLOSE int class_fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/accel/%s", name);
	AUTO_FREE struct npu *npu = calloc(1, sizeof(*npu));

	if (!npu || drm_card_identify(class_fd, name, &npu->identity) < 0)
		return NULL;
	npu->device_fd = file_open(class_fd, O_PATH | O_DIRECTORY, "device");
	npu->graphics_fd = -1;
	if (npu->identity.vendor_id == AMD_VENDOR)
		npu->graphics_fd = find_graphics(root_fd);
	npu->figures[NPU_BUSY].exists = npu->figures[NPU_SUSPENDED].exists = true;
	npu->figures[NPU_FREQUENCY].exists = npu->graphics_fd >= 0;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		npu->figures[files[i].metric].exists |= file_exists(npu->device_fd, "%s", files[i].name);
	return TAKE(npu);
}

static void set(struct npu *npu, enum npu_metric metric, enum state reason, double value)
{
	npu->figures[metric].reason = reason;
	npu->figures[metric].value = value;
}

/* habanalabs answers ENODEV while it resets the device. */
static enum state reason_for(int r)
{
	return r >= 0                             ? STATE_RUNNING
	       : r == -ENOENT || r == -EOPNOTSUPP ? STATE_UNSUPPORTED
	       : r == -ENODEV                     ? STATE_RESET
	       : r == -EACCES                     ? STATE_DENIED
	                                          : STATE_FAILED;
}

/* It is read while the NPU sleeps too, since that can fall asleep 10 ms after each job. */
static void read_busy_time(struct npu *npu)
{
	uint64_t before_us = npu->busy_us, step_us = 0;
	enum state reason = reason_for(file_read_u64(npu->device_fd, &npu->busy_us, BUSY_FILE));
	int64_t before_ns = npu->busy_read_ns;

	npu->busy_read_ns = reason == STATE_RUNNING ? clock_now_ns(CLOCK_MONOTONIC) : 0;
	if (reason == STATE_RUNNING && before_ns == 0)
		reason = STATE_PENDING;
	if (reason == STATE_RUNNING &&
	    !counter_step(before_us, npu->busy_us, COUNTER_NEVER_WRAPS, UINT64_MAX, &step_us))
		reason = STATE_RESET;
	set(npu, NPU_BUSY, reason,
	    reason == STATE_RUNNING ? (double)step_us * NS_PER_US / (double)(npu->busy_read_ns - before_ns)
	                            : NAN);
}

static void take_from_graphics(struct npu *npu, enum npu_metric metric, enum state reason, double value)
{
	set(npu, metric, reason == STATE_RUNNING && isnan(value) ? STATE_UNSUPPORTED : reason, value);
}

static void read_from_graphics(struct npu *npu, bool asleep)
{
	struct amd_metrics metrics = { 0 };
	enum state reason =
		asleep || device_asleep(npu->graphics_fd)
			? STATE_ASLEEP
			: reason_for(amd_metrics_load(npu->graphics_fd, "gpu_metrics", 0, &metrics));

	take_from_graphics(npu, NPU_BUSY, reason, metrics.npu_busy_ratio);
	take_from_graphics(npu, NPU_FREQUENCY, reason, metrics.npu_hertz);
}

void npu_read(void *data)
{
	struct npu *npu = data;
	bool asleep = device_asleep(npu->device_fd);

	for (enum npu_metric metric = 0; metric < NPU_METRIC_COUNT; metric++)
		set(npu, metric, metric == NPU_FREQUENCY && asleep ? STATE_ASLEEP : STATE_ABSENT, NAN);
	set(npu, NPU_SUSPENDED, STATE_RUNNING, asleep);
	if (npu->graphics_fd >= 0)
		read_from_graphics(npu, asleep);
	else
		read_busy_time(npu);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct npu_figure *figure = &npu->figures[files[i].metric];
		uint64_t raw = 0;
		int r = figure->exists && figure->reason == STATE_ABSENT
		                ? file_read_u64(npu->device_fd, &raw, "%s", files[i].name)
		                : -ENOENT;

		if (r != -ENOENT)
			set(npu, files[i].metric, reason_for(r), (double)raw * files[i].scale);
	}
}
