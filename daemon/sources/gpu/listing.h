/* The lists `gpus` and `npus` in the topology. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/layout.h"
#include "sources/output.h"

#define GPU_NAME_MAX 128

/* Names a device from udev's database of PCI ids, or failing that by its vendor, its kind and its ids. */
void device_name_look_up(const struct drm_card *card, const char *kind, char ret[static GPU_NAME_MAX]);

/* Returns a topology part with an empty list of that name. */
struct json_object *device_listing_new(const char *list);

/* Both leave out whatever is empty, and return the new entry, which the list owns, or NULL. */
struct json_object *device_listing_add(struct json_object *list, const struct drm_card *card,
                                       const char *name);
struct json_object *gpu_listing_add(struct json_object *listing, const struct drm_card *card,
                                    const char *name, bool integrated, const struct gpu_layout *layout);

void listing_add_text(struct json_object *entry, const char *key, const char *text);
