#include "sources/gpu/listing.h"

#include <string.h>
#include <systemd/sd-hwdb.h>

DEFINE_CLEANUP(sd_hwdb *, sd_hwdb_unref)

static const char *vendor_name(uint16_t vendor_id)
{
	return vendor_id == 0x8086   ? "Intel "
	       : vendor_id == 0x1002 ? "AMD "
	       : vendor_id == 0x10de ? "NVIDIA "
	                             : "";
}

void gpu_name_look_up(const struct drm_card *card, char ret[static GPU_NAME_MAX])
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
		snprintf(ret, GPU_NAME_MAX, "%sGPU %04x:%04x", vendor, card->vendor_id, card->device_id);
}

struct json_object *gpu_listing_new(void)
{
	struct json_object *listing = json_object_new_object();

	if (listing)
		json_object_object_add(listing, "gpus", json_object_new_array());
	return listing;
}

static void add_text(struct json_object *entry, const char *key, const char *text)
{
	if (text[0])
		json_object_object_add(entry, key, json_object_new_string(text));
}

static void add_pci_id(struct json_object *entry, const char *key, uint16_t id)
{
	char text[8];

	snprintf(text, sizeof(text), "%04x", id);
	add_text(entry, key, text);
}

void gpu_listing_add(struct json_object *listing, const struct drm_card *card, const char *name,
                     bool integrated)
{
	struct json_object *list = json_object_object_get(listing, "gpus");
	AUTO(json_object_put) struct json_object *entry = json_object_new_object();

	if (!list || !entry)
		return;
	add_text(entry, "id", card->id);
	add_text(entry, "driver", card->driver);
	add_text(entry, "name", name);
	if (card->vendor_id) {
		add_pci_id(entry, "vendor_id", card->vendor_id);
		add_pci_id(entry, "device_id", card->device_id);
	}
	add_text(entry, "card", card->card);
	add_text(entry, "render", card->render);
	json_object_object_add(entry, "integrated", json_object_new_boolean(integrated));
	if (json_object_array_add(list, entry) == 0)
		entry = NULL;
}
