/*
 * What a PCIe stack can carry, and which traffic uses which wire. A link has wires of its own for each way,
 * so pcie_utilization_ratio is one way's share of pcie_bytes_per_second over the capacity.
 */
#pragma once

#include <stddef.h>

struct json_object;

enum pcie_way {
	PCIE_WAY_TO_DEVICE,
	PCIE_WAY_FROM_DEVICE,
	PCIE_WAY_COUNT,
};

struct pcie_link {
	double gigatransfers; /* per second and lane; 0 if unknown */
	int lanes;            /* -1 if unknown */
};

struct pcie_function {
	const char *id, *parent; /* PCI addresses. The parent is "" on a root bus */
	struct pcie_link most;
};

/* The label `direction` of pcie_utilization_ratio: "to_device" or "from_device". */
const char *pcie_way_name(enum pcie_way way);

/* The way that the payload of a `direction` of pcie_bytes_per_second takes, or -1. */
int pcie_way_of(const char *direction);

/*
 * Bytes a second in each way, for all the functions below one root bus. Every occupied root port adds the
 * lower speed and the lower width of itself and its card. NAN if no link is known.
 */
double pcie_capacity(const struct pcie_function *functions, size_t count);

/* The same for a stack in a `topology` result, whose shape is not trusted. */
double pcie_stack_capacity(struct json_object *topology, const char *socket, const char *stack);
