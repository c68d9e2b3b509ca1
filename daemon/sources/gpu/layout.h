/* How a GPU is divided into instances, each of which works as a GPU of its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define GPU_INSTANCES_MAX 8 /* MIG makes up to 7, and AMD up to 8 */

/* A zeroed one is that of a GPU that cannot be divided. Zero it before filling it in. */
struct gpu_layout {
	char partitioning[24]; /* "MIG", or AMD's modes for compute and memory: "CPX/NPS4" */
	size_t count;
	struct gpu_instance {
		unsigned id, compute_units;
		char profile[24]; /* "3g.40gb"; empty for AMD */
	} items[GPU_INSTANCES_MAX];
};

static inline bool gpu_layouts_differ(const struct gpu_layout *a, const struct gpu_layout *b)
{
	return memcmp(a, b, sizeof(*a)) != 0;
}
