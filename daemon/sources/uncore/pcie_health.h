/* Speed, width and error counts of every PCIe link. They need no PMU, so they work on any platform. */
#pragma once

#include "base/clock.h"
#include "sources/sampler.h"
#include "sources/uncore/pci_devices.h"

/* Each read of a link goes to the device, so a value is held this long. The devices take turns. */
#define PCIE_REFRESH_SECONDS 5

enum pcie_figure {
	PCIE_SPEED,
	PCIE_LANES,
	PCIE_CAPACITY,
	PCIE_CORRECTABLE,
	PCIE_NONFATAL,
	PCIE_FATAL,
	PCIE_FIGURE_COUNT,
};

struct pcie_device {
	struct pci_place place;
	struct pcie_link most; /* unknown until it is first seen awake */
	bool has_link, has_errors;
	struct pcie_value {
		int series;
		enum state state;
		double value;
	} values[PCIE_FIGURE_COUNT];
};

struct pcie_health {
	int root_fd;
	struct output *out;
	struct pcie_device *devices; /* by address */
	size_t count;
	size_t watched;        /* those of them that have a link or count errors */
	unsigned link_changes; /* grows when devices come or go, or a link's maximum becomes known */
	unsigned seconds;
};

/* Follows the devices that came and went. Start from a zeroed struct with root_fd and out. 0 or -ENOMEM. */
int pcie_health_update(struct pcie_health *health, const struct pci_devices *devices);
void pcie_health_sample(struct pcie_health *health, const struct tick *tick);
