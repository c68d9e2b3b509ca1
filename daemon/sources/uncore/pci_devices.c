#include "sources/uncore/pci_devices.h"

#include "base/array.h"
#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define PCIE_GIGATRANSFERS_MAX 1024

int pci_place_parse(const char *path, struct pci_place *ret)
{
	struct pci_place place = { 0 };
	char text[PATH_MAX], *rest = text;
	bool is_device = false;

	snprintf(text, sizeof(text), "%s", path);
	while (rest) {
		const char *name = strsep(&rest, "/");

		is_device = pci_address_parse(name, &place.address) == 0;
		if (!is_device)
			continue;
		memcpy(place.parent, place.id, sizeof(place.parent));
		pci_address_format(place.address, place.id);
		/* A VMD domain hangs below a device of the real one, so the first bus is the root. */
		if (!place.parent[0]) {
			memcpy(place.root_bus, place.id, strrchr(place.id, ':') - place.id);
			place.root_slot = place.address >> 3 & 0x1f;
		}
	}
	if (!is_device)
		return -EINVAL;
	*ret = place;
	return 0;
}

double pcie_speed_parse(const char *text)
{
	char *end;
	double speed = strtod(text, &end);

	return isdigit((unsigned char)text[0]) && strncmp(end, " GT/s", strlen(" GT/s")) == 0 &&
	                       speed <= PCIE_GIGATRANSFERS_MAX
	               ? speed
	               : 0;
}

int pcie_errors_parse(const char *text, uint64_t *ret)
{
	const char *total = strstr(text, "TOTAL_ERR_"), *space = total ? strchr(total, ' ') : NULL;

	return space ? parse_u64(space + 1, ret) : -EINVAL;
}

static int compare_places(const void *a, const void *b)
{
	const struct pci_place *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

static int compare_importance(const void *a, const void *b)
{
	const struct pci_place *left = a, *right = b;

	return left->is_virtual - right->is_virtual ?: compare_places(a, b);
}

int pci_devices_read(int root_fd, struct pci_devices *devices)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, PCI_DEVICES_DIRECTORY);

	FOREACH_DIRENT(entry, dir) {
		struct pci_place place;
		char path[PATH_MAX];
		bool is_link = file_read_link(dirfd(dir), path, sizeof(path), "%s", entry->d_name) >= 0;

		if (pci_place_parse(is_link ? path : entry->d_name, &place) < 0)
			continue;
		place.is_virtual = file_exists(dirfd(dir), "%s/physfn", entry->d_name);
		if (ARRAY_RESERVE(devices->places, devices->capacity, devices->count + 1) < 0)
			return -ENOMEM;
		devices->places[devices->count++] = place;
	}
	if (devices->count > PCI_DEVICES_MAX) {
		qsort(devices->places, devices->count, sizeof(devices->places[0]), compare_importance);
		devices->left_out = devices->count - PCI_DEVICES_MAX;
		devices->count = PCI_DEVICES_MAX;
	}
	if (devices->places)
		qsort(devices->places, devices->count, sizeof(devices->places[0]), compare_places);
	return 0;
}

void pci_devices_clear(struct pci_devices *devices)
{
	free(devices->places);
	*devices = (struct pci_devices){ 0 };
}

int pci_device_open(int root_fd, const char *id)
{
	return file_open(root_fd, O_PATH | O_DIRECTORY, PCI_DEVICES_DIRECTORY "/%s", id);
}

static bool says_suspended(int device_fd, const char *path)
{
	char status[32];

	/* "suspended" or "suspending" */
	return file_read_text(device_fd, status, sizeof(status), "%s", path) > 0 &&
	       strncmp(status, "suspend", strlen("suspend")) == 0;
}

bool pci_device_is_suspended(int device_fd)
{
	return says_suspended(device_fd, "power/runtime_status") ||
	       says_suspended(device_fd, "../power/runtime_status");
}

struct pcie_link pcie_link_read(int device_fd, const char *which)
{
	struct pcie_link link = { .lanes = -1 };
	char text[32];
	uint64_t lanes;

	if (file_read_text(device_fd, text, sizeof(text), "%s_link_speed", which) > 0)
		link.gigatransfers = pcie_speed_parse(text);
	if (file_read_u64(device_fd, &lanes, "%s_link_width", which) == 0 && lanes <= INT_MAX)
		link.lanes = (int)lanes;
	return link;
}
