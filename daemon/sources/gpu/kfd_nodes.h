/* How KFD, the kernel's driver for ROCm, sees one AMD GPU: as one node, or one for each compute partition. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/figures.h"
#include "sources/gpu/layout.h"

#define KFD_DIRECTORY "sys/class/kfd/kfd"

struct kfd_node {
	unsigned gpu_id; /* it names the node in each process's files */
	unsigned partition, compute_units;
	double memory_bytes;
};

/* A zeroed one is empty, and due. */
struct kfd_nodes {
	size_t count;
	struct kfd_node items[GPU_INSTANCES_MAX]; /* in the order of their partitions */
	struct gpu_layout layout;                 /* it lists the nodes if there are several */
	int64_t due_ns;
};

/* Follows the partition modes, whose files read the GPU's registers. Call it once a second. */
void kfd_nodes_update(struct kfd_nodes *nodes, int root_fd, int device_fd, const struct drm_card *card,
                      struct gpu_figures *figures);
