#include "sources/gpu/intel_memory.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#define REGIONS_MAX 16

struct xe_region {
	uint16_t class, instance;
	uint32_t min_page_size;
	uint64_t total_size, used, cpu_visible_size, cpu_visible_used, reserved[6];
};

#define XE_QUERY_MEM_REGIONS 1
#define XE_REGION_VRAM 1

struct memory {
	double total_bytes, used_bytes;
};

static int query_i915(int fd, struct memory *memory)
{
	struct {
		uint32_t count, reserved[3];
		struct drm_i915_memory_region_info regions[REGIONS_MAX];
	} reply = { 0 };
	struct drm_i915_query_item item = {
		.query_id = DRM_I915_QUERY_MEMORY_REGIONS,
		.length = sizeof(reply),
		.data_ptr = (uintptr_t)&reply,
	};
	struct drm_i915_query query = { .num_items = 1, .items_ptr = (uintptr_t)&item };

	if (ioctl(fd, DRM_IOCTL_I915_QUERY, &query) < 0)
		return -errno;
	if (item.length < 0)
		return item.length;
	for (uint32_t i = 0; i < reply.count && i < REGIONS_MAX; i++) {
		if (reply.regions[i].region.memory_class != I915_MEMORY_CLASS_DEVICE)
			continue;
		memory->total_bytes += (double)reply.regions[i].probed_size;
		memory->used_bytes +=
			(double)reply.regions[i].probed_size - (double)reply.regions[i].unallocated_size;
	}
	return 0;
}

/* xe wants the exact size of the reply, which a first call with size 0 tells. */
static int query_xe(int fd, struct memory *memory)
{
	struct {
		uint32_t count, pad;
		struct xe_region regions[REGIONS_MAX];
	} reply = { 0 };
	struct xe_query query = { .query = XE_QUERY_MEM_REGIONS, .data = (uintptr_t)&reply };

	if (ioctl(fd, XE_IOCTL_QUERY, &query) < 0)
		return -errno;
	if (query.size > sizeof(reply))
		return -EOVERFLOW;
	if (ioctl(fd, XE_IOCTL_QUERY, &query) < 0)
		return -errno;
	for (uint32_t i = 0; i < reply.count && i < REGIONS_MAX; i++) {
		if (reply.regions[i].class != XE_REGION_VRAM)
			continue;
		memory->total_bytes += (double)reply.regions[i].total_size;
		memory->used_bytes += (double)reply.regions[i].used;
	}
	return 0;
}

void intel_memory_read(int root_fd, const struct drm_card *card, struct gpu_figures *figures)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_RDONLY | O_NONBLOCK, "dev/dri/%s", card->render);
	struct memory memory = { 0 };
	int r = fd;

	if (fd >= 0)
		r = strcmp(card->driver, "xe") == 0 ? query_xe(fd, &memory) : query_i915(fd, &memory);
	if (r < 0 || memory.total_bytes == 0) {
		gpu_figures_miss(figures, FIGURE(GPU_MEMORY_TOTAL), STATE_FAILED);
		gpu_figures_miss(figures, FIGURE(GPU_MEMORY_USED), STATE_FAILED);
		return;
	}
	gpu_figures_set(figures, FIGURE(GPU_MEMORY_TOTAL), memory.total_bytes);
	gpu_figures_set(figures, FIGURE(GPU_MEMORY_USED), memory.used_bytes);
	/* The driver itself always uses some, and says 0 to a caller without the capability. */
	if (memory.used_bytes == 0)
		gpu_figures_miss(figures, FIGURE(GPU_MEMORY_USED), STATE_DENIED);
	gpu_figures_check_memory(figures);
}
