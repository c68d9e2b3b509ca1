/* The memory of a discrete Intel card, which only an ioctl tells. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/figures.h"
#include "sources/sampler.h"

extern const struct ioctl_rule intel_memory_ioctls[];

/* Opens the render node for the one call, which wakes the card. The used part needs CAP_PERFMON. */
void intel_memory_read(int root_fd, const struct drm_card *card, struct gpu_figures *figures);
