/* The error counts of an AMD GPU with RAS, in device/ras. Each read queries the hardware. */
#pragma once

#include "sources/gpu/figures.h"

#define AMD_RAS_BLOCKS_MAX 24

/* A zeroed one is that of a card without RAS. */
struct amd_ras {
	size_t count;
	struct {
		char name[GPU_LABEL_MAX];
		int64_t due_ns;
	} blocks[AMD_RAS_BLOCKS_MAX];
	bool lists_pages;
	int64_t pages_due_ns;
};

void amd_ras_find(struct amd_ras *ras, int device_fd);

/* Call it once a second. It reads a few blocks, and so each of them every 10 s. */
void amd_ras_read(struct amd_ras *ras, int device_fd, struct gpu_figures *figures);
