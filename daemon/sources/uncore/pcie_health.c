#include "sources/uncore/pcie_health.h"

#include "base/file.h"
#include "sources/pmu/event_table.h"
#include "sources/uncore/uncore.h"

#include <string.h>

static const struct {
	const char *metric, *severity;
} figures[PCIE_FIGURE_COUNT] = {
	[PCIE_SPEED] = { "pcie_link_transfers_per_second" },
	[PCIE_LANES] = { "pcie_link_lanes" },
	[PCIE_CAPACITY] = { "pcie_link_capacity_ratio" },
	[PCIE_CORRECTABLE] = { "pcie_errors", "correctable" },
	[PCIE_NONFATAL] = { "pcie_errors", "nonfatal" },
	[PCIE_FATAL] = { "pcie_errors", "fatal" },
};

static void set(struct pcie_value *value, bool known, double number, enum state otherwise)
{
	value->state = known ? STATE_RUNNING : otherwise;
	value->value = number;
}

static struct pcie_link read_maximum(int fd)
{
	struct pcie_link most = pcie_link_read(fd, "max");

	return most.lanes <= PCIE_LANES_MAX ? most : (struct pcie_link){ .lanes = -1 };
}

static void read_link(struct pcie_device *device, int fd)
{
	struct pcie_link now = { .lanes = -1 };
	enum state reason = STATE_ASLEEP;
	double most;
	bool up;

	if (!pci_device_is_suspended(fd)) {
		if (device->most.lanes <= 0)
			device->most = read_maximum(fd);
		now = pcie_link_read(fd, "current");
		reason = now.lanes == 0               ? STATE_IDLE
		         : now.lanes > PCIE_LANES_MAX ? STATE_IMPOSSIBLE
		                                      : STATE_UNSUPPORTED;
	}
	up = now.lanes > 0 && now.lanes <= PCIE_LANES_MAX && now.gigatransfers > 0;
	most = device->most.gigatransfers * device->most.lanes;
	set(&device->values[PCIE_SPEED], up, now.gigatransfers * 1e9, reason);
	set(&device->values[PCIE_LANES], now.lanes >= 0, now.lanes, reason);
	set(&device->values[PCIE_CAPACITY], up && most > 0, now.gigatransfers * now.lanes / most, reason);
}

/* The kernel keeps these counts itself, so reading them does not touch the device. */
static void read_errors(struct pcie_device *device, int fd)
{
	for (size_t i = PCIE_CORRECTABLE; i < PCIE_FIGURE_COUNT; i++) {
		uint64_t total = 0;
		char text[2048];
		bool known = file_read_text(fd, text, sizeof(text), "aer_dev_%s", figures[i].severity) > 0 &&
		             pcie_errors_parse(text, &total) == 0;

		set(&device->values[i], known, (double)total, STATE_UNSUPPORTED);
	}
}

static void refresh(struct pcie_health *health, struct pcie_device *device)
{
	AUTO_CLOSE int fd = pci_device_open(health->root_fd, device->place.id);
	int lanes = device->most.lanes;

	if (fd < 0) {
		for (size_t i = 0; i < PCIE_FIGURE_COUNT; i++)
			device->values[i].state = fd == -ENOENT ? STATE_ABSENT : STATE_FAILED;
		return;
	}
	if (device->has_link)
		read_link(device, fd);
	if (device->has_errors)
		read_errors(device, fd);
	health->link_changes += device->most.lanes != lanes;
}

static bool is_watched(const struct pcie_device *device)
{
	return device->has_link || device->has_errors;
}

static bool adopt(struct pcie_health *health, const struct pci_place *place, struct pcie_device *ret)
{
	/* Virtual functions have no link of their own, and there can be thousands. */
	AUTO_CLOSE int fd = place->is_virtual ? -1 : pci_device_open(health->root_fd, place->id);
	struct pcie_device device = { .place = *place, .most.lanes = -1 };

	if (fd < 0)
		return false;
	device.has_link = file_exists(fd, "current_link_width");
	device.has_errors = file_exists(fd, "aer_dev_correctable");
	/* Devices built into the root complex have the files but no link. */
	if (device.has_link && !pci_device_is_suspended(fd)) {
		device.most = read_maximum(fd);
		device.has_link = device.most.lanes > 0;
	}
	for (size_t i = 0; i < PCIE_FIGURE_COUNT; i++) {
		const struct metric *metric = source_metric(&source_uncore, figures[i].metric);
		bool exists = figures[i].severity ? device.has_errors : device.has_link;

		device.values[i].series =
			exists ? output_series(health->out, metric, LABELS(place->id, figures[i].severity))
			       : -1;
	}
	refresh(health, &device);
	*ret = device;
	return true;
}

static void retire(const struct pcie_health *health, const struct pcie_device *device)
{
	for (size_t i = 0; i < PCIE_FIGURE_COUNT; i++)
		output_retire(health->out, device->values[i].series);
}

int pcie_health_update(struct pcie_health *health, const struct pci_devices *devices)
{
	struct pcie_device *next = calloc(devices->count + 1, sizeof(*next));
	size_t count = 0, old = 0;

	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < devices->count; i++) {
		const struct pci_place *place = &devices->places[i];

		while (old < health->count && health->devices[old].place.address < place->address)
			retire(health, &health->devices[old++]);
		if (old < health->count && health->devices[old].place.address == place->address)
			next[count++] = health->devices[old++];
		else
			count += adopt(health, place, &next[count]);
	}
	while (old < health->count)
		retire(health, &health->devices[old++]);
	free(health->devices);
	health->devices = next;
	health->count = count;
	health->link_changes++;
	health->watched = 0;
	for (size_t i = 0; i < count; i++)
		health->watched += is_watched(&next[i]);
	return 0;
}

void pcie_health_sample(struct pcie_health *health, const struct tick *tick)
{
	health->seconds += tick->whole_second;
	for (size_t i = 0; i < health->count; i++) {
		struct pcie_device *device = &health->devices[i];

		if (!is_watched(device))
			continue;
		if (tick->whole_second && i % PCIE_REFRESH_SECONDS == health->seconds % PCIE_REFRESH_SECONDS)
			refresh(health, device);
		for (const struct pcie_value *value = device->values;
		     value < device->values + PCIE_FIGURE_COUNT; value++)
			if (value->state == STATE_RUNNING)
				output_gauge(health->out, value->series, value->value);
			else
				output_missing(health->out, value->series, value->state);
	}
}
