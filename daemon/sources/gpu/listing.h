/* The list `gpus` in the topology. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/output.h"

#define GPU_NAME_MAX 128

/* Names a GPU from udev's database of PCI ids, or failing that by its vendor and ids. */
void gpu_name_look_up(const struct drm_card *card, char ret[static GPU_NAME_MAX]);

/* Returns a topology part with an empty list. */
struct json_object *gpu_listing_new(void);

/* Leaves out whatever is empty. */
void gpu_listing_add(struct json_object *listing, const struct drm_card *card, const char *name,
                     bool integrated);
