/*
 * Which blocks of an AMD GPU are busy, from many looks at its status registers. Each look powers the graphics
 * core up for 100 ms, so a GPU that is sampled never rests.
 */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/reader.h"

#include <amdgpu_drm.h>
#include <stdatomic.h>

#define AMD_BLOCKS_IOCTL DRM_IOCTL_AMDGPU_INFO

struct amd_blocks {
	struct drm_card drm;
	int root_fd;
	atomic_bool wanted; /* clearing it ends a running job within one look */
	struct gpu_reading reading;
};

/* Takes a `struct amd_blocks`, and runs for most of a second. */
extern const struct lane_job amd_blocks_job;

struct amd_blocks *amd_blocks_new(int root_fd, const struct drm_card *drm);
