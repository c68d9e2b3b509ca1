/* Finds DRM cards in sysfs. Nothing here opens a device or reads a file that would wake one. */
#pragma once

#include "model/task.h"

#include <stddef.h>

#define DRM_NAME_MAX 32

#define GPUS_MAX 32

struct drm_card {
	char id[GPU_ID_MAX];       /* the label `gpu`: the PCI address, else the device's name */
	char driver[DRM_NAME_MAX]; /* "i915"; empty if unknown */
	char card[DRM_NAME_MAX];   /* "card0": below sys/class/drm and dev/dri */
	char render[DRM_NAME_MAX]; /* "renderD128"; empty if there is none */
	bool pci;                  /* the three below are set */
	uint64_t address;          /* as in base/pci.h */
	uint16_t vendor_id, device_id;
};

/* Fills `ret` with the first GPUS_MAX cards that it finds, sorted by id, and returns their number. */
size_t drm_cards_find(int root_fd, struct drm_card ret[static GPUS_MAX]);

/* True while the device is runtime-suspended, or on its way there or back. */
bool drm_card_asleep(int root_fd, const struct drm_card *card);
