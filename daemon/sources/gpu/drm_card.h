/* Finds DRM cards in sysfs. Nothing here opens a device or reads a file that would wake one. */
#pragma once

#include "sources/gpu/use.h"

#include <stddef.h>

#define DRM_NAME_MAX 32

#define GPUS_MAX 128
#define DRM_ALIASES_MAX 256 /* amdgpu makes at most 64 partitions, with two nodes each */

struct drm_card {
	char id[GPU_ID_MAX];       /* the label `gpu`: the PCI address, else the device's name */
	char driver[DRM_NAME_MAX]; /* "i915"; empty if unknown */
	char card[DRM_NAME_MAX];   /* "card0": below sys/class/drm and dev/dri */
	char render[DRM_NAME_MAX]; /* "renderD128"; empty if there is none */
	bool virtual_function;
	bool pci;         /* the three below are set */
	uint64_t address; /* as in base/pci.h */
	uint16_t vendor_id, device_id;
};

/* The minors of nodes that lead to another card's GPU. Only a client's fdinfo tells which. */
struct drm_aliases {
	size_t count;
	int minors[DRM_ALIASES_MAX];
};

struct drm_cards {
	size_t count;
	struct drm_card items[GPUS_MAX]; /* sorted by id */
	uint32_t left_out;
	struct drm_aliases aliases;
};

/* Takes the directory and the name of a node in sys/class/drm or sys/class/accel. */
int drm_card_identify(int card_fd, const char *name, struct drm_card *ret);

/*
 * Lists each GPU once, of those that `wanted` accepts, or of all if that is NULL. Beyond GPUS_MAX it leaves
 * out display controllers first, and then virtual functions.
 */
void drm_cards_find(int root_fd, bool (*wanted)(const struct drm_card *card), struct drm_cards *ret);

/* True while the device is runtime-suspended, or on its way there or back. */
bool drm_card_asleep(int root_fd, const struct drm_card *card);

/* Takes the directory of amdgpu's device. */
bool amd_is_integrated(int device_fd);
