/* The topology's list `pcie`. */
#include "base/file.h"
#include "sources/uncore/pci_devices.h"
#include "sources/uncore/uncore.h"

#include <limits.h>
#include <string.h>
#include <systemd/sd-hwdb.h>

DEFINE_CLEANUP(sd_hwdb *, sd_hwdb_unref)

static void add_text(struct json_object *object, const char *key, const char *text)
{
	if (text && text[0])
		json_object_object_add(object, key, json_object_new_string(text));
}

/* Returns the number, or 0. */
static unsigned add_hex(struct json_object *object, const char *key, int digits, int device_fd,
                        const char *file)
{
	uint64_t number;
	char text[16];

	if (file_read_u64(device_fd, &number, "%s", file) < 0 || number >> 4 * digits)
		return 0;
	snprintf(text, sizeof(text), "%0*x", digits, (unsigned)number);
	add_text(object, key, text);
	return number;
}

static const char *look_up(sd_hwdb *hwdb, const char *modalias, const char *key)
{
	const char *value;

	return hwdb && sd_hwdb_get(hwdb, modalias, key, &value) >= 0 ? value : NULL;
}

static void add_identity(struct json_object *object, int device_fd, sd_hwdb *hwdb)
{
	unsigned vendor = add_hex(object, "vendor_id", 4, device_fd, "vendor");
	unsigned device = add_hex(object, "device_id", 4, device_fd, "device");
	unsigned class = add_hex(object, "class", 6, device_fd, "class");
	char modalias[80];
	const char *name;

	snprintf(modalias, sizeof(modalias), "pci:v%08Xd%08Xsv00000000sd00000000bc%02Xsc%02Xi%02X", vendor,
	         device, class >> 16, class >> 8 & 0xff, class & 0xff);
	if (vendor == 0)
		return;
	add_text(object, "vendor", look_up(hwdb, modalias, "ID_VENDOR_FROM_DATABASE"));
	name = look_up(hwdb, modalias, "ID_MODEL_FROM_DATABASE");
	add_text(object, "name", name ? name : look_up(hwdb, modalias, "ID_PCI_SUBCLASS_FROM_DATABASE"));
}

static void add_maximum(struct json_object *object, int device_fd)
{
	struct pcie_link most = pcie_link_read(device_fd, "max");

	if (most.gigatransfers > 0)
		json_object_object_add(object, "max_speed", json_object_new_double(most.gigatransfers));
	if (most.lanes > 0 && most.lanes <= PCIE_LANES_MAX)
		json_object_object_add(object, "max_width", json_object_new_int(most.lanes));
}

static struct json_object *describe_device(int root_fd, const struct pci_place *place, sd_hwdb *hwdb)
{
	AUTO_CLOSE int fd = pci_device_open(root_fd, place->id);
	struct json_object *object = json_object_new_object();
	char driver[PATH_MAX];
	int64_t node;

	if (!object)
		return NULL;
	add_text(object, "id", place->id);
	add_text(object, "parent", place->parent);
	if (fd < 0)
		return object;
	add_identity(object, fd, hwdb);
	if (file_read_link(fd, driver, sizeof(driver), "driver") > 0)
		add_text(object, "driver", basename(driver));
	if (file_read_i64(fd, &node, "numa_node") == 0 && node >= 0 && node <= INT_MAX)
		json_object_object_add(object, "node", json_object_new_int64(node));
	if (!pci_device_is_suspended(fd))
		add_maximum(object, fd);
	return object;
}

static int pci_tree_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	AUTO(json_object_put) struct json_object *list = json_object_new_array();
	AUTO(sd_hwdb_unref) sd_hwdb *hwdb = NULL;
	struct pci_devices devices = { 0 };
	int r = part && list ? pci_devices_read(context->root_fd, &devices) : -ENOMEM;

	if (r == 0) {
		if (devices.count > 0)
			(void)sd_hwdb_new(&hwdb);
		for (size_t i = 0; i < devices.count; i++) {
			struct json_object *object =
				describe_device(context->root_fd, &devices.places[i], hwdb);

			if (object)
				json_object_array_add(list, object);
		}
		json_object_object_add(part, "pcie", TAKE(list));
		output_topology(context->out, part);
		*ret_state = NULL;
	}
	pci_devices_clear(&devices);
	return r;
}

static void pci_tree_close(void *state)
{
}

const struct sampler sampler_pci_tree = {
	.open = pci_tree_open,
	.close = pci_tree_close,
	.subsystems = (const char *const[]){ "pci", NULL },
};
