/* The memory of a discrete Intel card, which only an ioctl tells. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/figures.h"

#include <i915_drm.h>

/* From the kernel's xe_drm.h, which libdrm lacks. */
struct xe_query {
	uint64_t extensions;
	uint32_t query, size;
	uint64_t data, reserved[2];
};

/* It makes this call, and DRM_IOCTL_I915_QUERY. */
#define XE_IOCTL_QUERY DRM_IOWR(DRM_COMMAND_BASE, struct xe_query)

/* Opens the render node for the one call, which wakes the card. The used part needs CAP_PERFMON. */
void intel_memory_read(int root_fd, const struct drm_card *card, struct gpu_figures *figures);
