#include "sources/gpu/listing.h"

#include <string.h>
#include <systemd/sd-hwdb.h>

DEFINE_CLEANUP(sd_hwdb *, sd_hwdb_unref)

static const char *vendor_name(uint16_t vendor_id)
{
	return vendor_id == 0x8086                          ? "Intel "
	       : vendor_id == 0x1002 || vendor_id == 0x1022 ? "AMD "
	       : vendor_id == 0x10de                        ? "NVIDIA "
	                                                    : "";
}

void device_name_look_up(const struct drm_card *card, const char *kind, char ret[static GPU_NAME_MAX])
{
	AUTO(sd_hwdb_unref) sd_hwdb *database = NULL;
	const char *vendor = vendor_name(card->vendor_id), *model;
	char modalias[32];

	snprintf(modalias, sizeof(modalias), "pci:v%08Xd%08X", card->vendor_id, card->device_id);
	if (card->vendor_id == 0)
		snprintf(ret, GPU_NAME_MAX, "%s", card->driver[0] ? card->driver : card->id);
	else if (sd_hwdb_new(&database) >= 0 &&
	         sd_hwdb_get(database, modalias, "ID_MODEL_FROM_DATABASE", &model) >= 0)
		snprintf(ret, GPU_NAME_MAX, "%s%s", vendor, model);
	else
		snprintf(ret, GPU_NAME_MAX, "%s%s %04x:%04x", vendor, kind, card->vendor_id, card->device_id);
}

struct json_object *device_listing_new(const char *list)
{
	struct json_object *listing = json_object_new_object();

	if (listing)
		json_object_object_add(listing, list, json_object_new_array());
	return listing;
}

void listing_add_text(struct json_object *entry, const char *key, const char *text)
{
	if (text[0])
		json_object_object_add(entry, key, json_object_new_string(text));
}

static void add_pci_id(struct json_object *entry, const char *key, uint16_t id)
{
	char text[8];

	snprintf(text, sizeof(text), "%04x", id);
	listing_add_text(entry, key, text);
}

static struct json_object *add_entry(struct json_object *list)
{
	AUTO(json_object_put) struct json_object *entry = list ? json_object_new_object() : NULL;

	return entry && json_object_array_add(list, entry) == 0 ? TAKE(entry) : NULL;
}

struct json_object *device_listing_add(struct json_object *list, const struct drm_card *card,
                                       const char *name)
{
	struct json_object *entry = add_entry(list);

	if (!entry)
		return NULL;
	listing_add_text(entry, "id", card->id);
	listing_add_text(entry, "driver", card->driver);
	listing_add_text(entry, "name", name);
	if (card->vendor_id) {
		add_pci_id(entry, "vendor_id", card->vendor_id);
		add_pci_id(entry, "device_id", card->device_id);
	}
	listing_add_text(entry, "card", card->card);
	listing_add_text(entry, "render", card->render);
	return entry;
}

static void add_instances(struct json_object *gpu, const struct gpu_layout *layout)
{
	struct json_object *list = json_object_new_array(), *entry;

	json_object_object_add(gpu, "instances", list);
	for (size_t i = 0; i < layout->count && (entry = add_entry(list)); i++) {
		listing_add_text(entry, "id", LABEL_NUMBER(layout->items[i].id));
		listing_add_text(entry, "profile", layout->items[i].profile);
		if (layout->items[i].compute_units > 0)
			json_object_object_add(entry, "compute_units",
			                       json_object_new_int64(layout->items[i].compute_units));
	}
}

struct json_object *gpu_listing_add(struct json_object *listing, const struct drm_card *card,
                                    const char *name, bool integrated, const struct gpu_layout *layout)
{
	struct json_object *entry = device_listing_add(json_object_object_get(listing, "gpus"), card, name);

	if (!entry)
		return NULL;
	json_object_object_add(entry, "integrated", json_object_new_boolean(integrated));
	listing_add_text(entry, "partitioning", layout->partitioning);
	if (layout->partitioning[0])
		add_instances(entry, layout);
	return entry;
}
