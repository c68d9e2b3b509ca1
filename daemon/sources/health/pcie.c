/* PCIe errors (AER), and links that go down or run below their width. */
#include "base/file.h"
#include "sources/health/aer.h"
#include "sources/health/watcher.h"
#include "sources/link_watch.h"
#include "sources/uncore/pci_devices.h"

#include <string.h>
#include <sys/param.h>

#define BUSY_PERCENT 50
#define TREE_DEPTH_MAX 64

static const struct {
	const char *name;
	enum incident_severity severity;
} classes[] = { { "correctable", SEVERITY_WARNING },
	        { "nonfatal", SEVERITY_ERROR },
	        { "fatal", SEVERITY_ERROR } };

struct device {
	struct pci_place place;
	bool has_errors, has_link;
	struct link_watch link; /* `best` is 0 until it is first seen awake */
	struct aer_counts errors[ARRAY_SIZE(classes)];
};

struct pcie {
	struct device *devices; /* by address; only those that have something to watch */
	size_t count;
};

static void read_errors(struct output *out, struct device *device, int fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		char text[2048], type[AER_NAME_MAX];
		uint64_t count;

		if (file_read_text(fd, text, sizeof(text), "aer_dev_%s", classes[i].name) <= 0)
			continue;
		count = aer_counts_rise(&device->errors[i], text, type);
		incident_report(out,
		                (struct incident){ INCIDENT_PCIE_ERROR, classes[i].severity, device->place.id,
		                                   count },
		                "%s%s%s", classes[i].name, *type ? ": " : "", type);
	}
}

/* -1 if the file cannot be read. A device that does not answer reads as all ones, which gives 0. */
static int read_lanes(int fd, const char *path)
{
	uint64_t lanes;

	return file_read_u64(fd, &lanes, "%s", path) < 0 ? -1 : lanes <= PCIE_LANES_MAX ? (int)lanes : 0;
}

static void note_state(struct output *out, struct device *device, bool up, const char *detail)
{
	incident_report(out,
	                (struct incident){ INCIDENT_LINK_DOWN, SEVERITY_ERROR, device->place.id,
	                                   link_watch_falls(&device->link, up, NULL) },
	                "%s", detail);
}

/* amdgpu narrows the link of an idle card on purpose. Speed is not judged at all, since most GPUs drop it. */
static bool is_resting(int fd)
{
	uint64_t percent;

	return file_exists(fd, "gpu_busy_percent") &&
	       (file_read_u64(fd, &percent, "gpu_busy_percent") < 0 || percent < BUSY_PERCENT);
}

static void read_link(struct output *out, struct device *device, int fd)
{
	int lanes = pci_device_is_suspended(fd) ? -1 : read_lanes(fd, "current_link_width");

	if (lanes >= 0)
		note_state(out, device, lanes > 0, "the PCIe device does not answer");
	if (lanes <= 0)
		return;
	/* Where the port is hidden, as in a virtual machine, only what the link once had is known. */
	if (device->link.best == 0) {
		int own = read_lanes(fd, "max_link_width"),
		    port = device->place.parent[0] ? read_lanes(fd, "../max_link_width") : -1;

		device->link.best = MAX(MIN(own, port), lanes);
	}
	if (lanes != device->link.level && (lanes >= device->link.best || !is_resting(fd)) &&
	    link_watch_degrades(&device->link, lanes))
		incident_report(
			out,
			(struct incident){ INCIDENT_LINK_DEGRADED, SEVERITY_WARNING, device->place.id, 1 },
			"the PCIe link runs on %d of %.0f lanes", lanes, device->link.best);
}

/* A device that was only removed in software, or powered off, leaves its port's link up or its port asleep.
 */
static void note_gone(const struct watcher_context *context, struct device *device)
{
	AUTO_CLOSE int port_fd = device->has_link && device->place.parent[0]
	                                 ? pci_device_open(context->root_fd, device->place.parent)
	                                 : -1;

	if (port_fd >= 0 && !pci_device_is_suspended(port_fd) &&
	    read_lanes(port_fd, "current_link_width") == 0)
		note_state(context->out, device, false, "the PCIe device is gone");
}

static void read_device(const struct watcher_context *context, struct device *device)
{
	AUTO_CLOSE int fd = pci_device_open(context->root_fd, device->place.id);

	if (fd == -ENOENT)
		note_gone(context, device);
	if (fd >= 0 && device->has_errors)
		read_errors(context->out, device, fd);
	if (fd >= 0 && device->has_link)
		read_link(context->out, device, fd);
}

static int compare_address(const void *address, const void *place)
{
	uint64_t a = *(const uint64_t *)address, b = ((const struct pci_place *)place)->address;

	return (a > b) - (a < b);
}

/*
 * Both ends of a link show it, and it is reported for the lower one. From a root port down, ports that face a
 * link below them and devices that face one above alternate. A VMD domain starts with root ports again.
 */
static bool faces_up(const struct pci_devices *all, const struct pci_place *place)
{
	bool up = false;

	for (unsigned depth = 0; place && depth < TREE_DEPTH_MAX; depth++) {
		uint64_t parent;

		if (pci_address_parse(place->parent, &parent) < 0 || parent >> 16 != place->address >> 16)
			break;
		up = !up;
		place = bsearch(&parent, all->places, all->count, sizeof(*place), compare_address);
	}
	return up;
}

static bool is_bridge(int fd)
{
	uint64_t class;

	return file_read_u64(fd, &class, "class") == 0 && class >> 16 == 0x06;
}

static bool adopt(const struct watcher_context *context, const struct pci_devices *all,
                  const struct pci_place *place, struct device *ret)
{
	AUTO_CLOSE int fd = place->is_virtual ? -1 : pci_device_open(context->root_fd, place->id);
	bool first_function = (place->address & 7) == 0;

	if (fd < 0)
		return false;
	*ret = (struct device){ *place, file_exists(fd, "aer_dev_correctable") };
	ret->has_link = first_function && file_exists(fd, "current_link_width") &&
	                (faces_up(all, place) || (!place->parent[0] && !is_bridge(fd)));
	read_device(context, ret);
	/* Devices built into the root complex have the files but no link. */
	ret->has_link &= place->parent[0] || ret->link.up || pci_device_is_suspended(fd);
	return ret->has_errors || ret->has_link;
}

static int follow(struct pcie *pcie, const struct watcher_context *context, const struct pci_devices *all)
{
	struct device *next = calloc(all->count + 1, sizeof(*next));
	size_t count = 0, old = 0;

	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < all->count; i++) {
		const struct pci_place *place = &all->places[i];

		while (old < pcie->count && pcie->devices[old].place.address < place->address)
			note_gone(context, &pcie->devices[old++]);
		if (old < pcie->count && pcie->devices[old].place.address == place->address)
			next[count++] = pcie->devices[old++];
		else
			count += adopt(context, all, place, &next[count]);
	}
	while (old < pcie->count)
		note_gone(context, &pcie->devices[old++]);
	free(pcie->devices);
	*pcie = (struct pcie){ next, count };
	return 0;
}

static int pcie_scan(void *state, const struct watcher_context *context)
{
	struct pci_devices all = { 0 };
	int r = pci_devices_read(context->root_fd, &all);

	if (r == 0)
		r = follow(state, context, &all);
	output_left_out(context->out, &source_health.caps[HEALTH_CAP_PCI], all.left_out);
	pci_devices_clear(&all);
	return r;
}

static void pcie_sample(void *state, const struct watcher_context *context, const struct tick *tick)
{
	struct pcie *pcie = state;

	for (size_t i = 0; i < pcie->count; i++)
		if (watcher_has_turn(context, tick, i, pcie->count))
			read_device(context, &pcie->devices[i]);
}

static void pcie_release(void *state)
{
	free(((struct pcie *)state)->devices);
}

static bool any_has(const struct pcie *pcie, bool link)
{
	for (size_t i = 0; i < pcie->count; i++)
		if (link ? pcie->devices[i].has_link : pcie->devices[i].has_errors)
			return true;
	return false;
}

static bool errors_shown(const void *state)
{
	return any_has(state, false);
}

static bool links_shown(const void *state)
{
	return any_has(state, true);
}

const struct watcher watcher_pcie = { sizeof(struct pcie),
	                              pcie_scan,
	                              pcie_sample,
	                              pcie_release,
	                              { { "PCIe errors (AER)", errors_shown },
	                                { "PCIe links", links_shown } } };
