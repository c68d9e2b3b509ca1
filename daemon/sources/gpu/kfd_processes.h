/*
 * The ROCm processes on one AMD GPU. Their queues bypass the kernel's scheduler, so fdinfo has no time for
 * them, and KFD tells only how many compute units each fills at one instant. A process's load is therefore
 * its share, by those units, of the GPU's load that no DRM client explains.
 */
#pragma once

#include "sources/gpu/drm_clients.h"
#include "sources/gpu/kfd_nodes.h"

#define KFD_PROCESSES_MAX 1024 /* for each GPU */

struct kfd_process {
	int32_t pid;
	uint64_t start_ticks;
	unsigned nodes; /* a bit for each position in `kfd_nodes` */
	double memory_bytes;
	double weight;  /* its compute units, with those of earlier seconds fading */
	double copy_us; /* cumulative, or NAN */
};

/* A zeroed one is empty. */
struct kfd_processes {
	size_t count;
	struct kfd_process *items;
	uint32_t left_out;
	int64_t read_ns;
	bool has_occupancy; /* only GFX9 chips, which include every Instinct, count waves */
};

struct kfd_round {
	int root_fd;
	const struct kfd_nodes *nodes;
	bool integrated;
	double load; /* of the whole GPU, or NAN. Registers are read only under load */
};

/* Call it once a second, after the round of `clients`, to whose uses it adds. */
void kfd_processes_read(struct kfd_processes *processes, const struct kfd_round *round,
                        struct drm_clients *clients, struct gpu_figures *figures);
