/* One device in /sys/class/accel. Nothing here opens it, or reads a file that would wake it. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/npu/metrics.h"

struct npu_figure {
	bool exists;
	enum state reason; /* STATE_RUNNING if there is a value */
	double value;
};

struct npu {
	struct drm_card identity; /* its `card` is "accel0" */
	int device_fd;
	int graphics_fd; /* of the GPU whose firmware reports on AMD's NPU, or negative */
	uint64_t busy_us;
	int64_t busy_read_ns; /* 0 without a baseline */
	struct npu_figure figures[NPU_METRIC_COUNT];
};

/* Takes a name in that folder, and finds out which figures exist. NULL on failure. */
struct npu *npu_new(int root_fd, const char *name);
void npu_free(void *npu);

/* Once a second at most: Intel's driver holds up submissions while it answers. */
void npu_read(void *npu);
