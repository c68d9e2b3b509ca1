/* The PCI devices in sysfs, and their links. Nothing here wakes a suspended device. */
#pragma once

#include "base/pci.h"
#include "common/pcie.h"

#include <stdbool.h>

#define PCI_DEVICES_DIRECTORY "sys/bus/pci/devices"
#define PCI_DEVICES_MAX 8192
#define PCIE_LANES_MAX 32
#define PCI_BUS_TEXT_MAX 16

struct pci_place {
	uint64_t address;
	char id[PCI_ADDRESS_TEXT_MAX];
	char parent[PCI_ADDRESS_TEXT_MAX]; /* empty on a root bus */
	char root_bus[PCI_BUS_TEXT_MAX];   /* "0000:17" */
	unsigned root_slot;                /* the device number of its ancestor on that bus */
	bool is_virtual;                   /* a virtual function, which shares its card's link */
};

/* A zeroed list is empty. */
struct pci_devices {
	struct pci_place *places; /* by address */
	size_t count, capacity;
	unsigned left_out; /* beyond PCI_DEVICES_MAX; virtual functions go first */
};

/* Returns 0 or -ENOMEM. A machine without PCI has no devices. */
int pci_devices_read(int root_fd, struct pci_devices *devices);
void pci_devices_clear(struct pci_devices *devices);

/* Returns a descriptor of the device's folder. */
int pci_device_open(int root_fd, const char *id);

/* Reading a link's files resumes the device, or its parent: ask this first. */
bool pci_device_is_suspended(int device_fd);

/* `which` is "current" or "max". A device that does not answer reads as all ones: 63 or 255 lanes. */
struct pcie_link pcie_link_read(int device_fd, const char *which);

/* Decodes where sys/bus/pci/devices/ID points: ".../pci0000:17/0000:17:02.0/0000:18:00.0". 0 or -EINVAL. */
int pci_place_parse(const char *path, struct pci_place *ret);

/* "8 GT/s" and "8.0 GT/s PCIe" give 8, and "Unknown" 0. */
double pcie_speed_parse(const char *text);

/* Finds the total in an aer_dev_* file. 0 or -EINVAL. */
int pcie_errors_parse(const char *text, uint64_t *ret);
