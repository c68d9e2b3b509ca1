/* A PCI device's files aer_dev_*: a line for each type of error, and then their total. */
#pragma once

#include "sources/incident.h"

#define AER_TYPES_MAX 32 /* the bits of a status register */
#define AER_NAME_MAX 32

/* Start with a zeroed one. */
struct aer_counts {
	struct error_counter total;
	uint32_t types[AER_TYPES_MAX];
};

/* Returns the errors since the last text, and names the type that rose most: "" if none did. */
uint64_t aer_counts_rise(struct aer_counts *counts, const char *text, char ret_type[static AER_NAME_MAX]);
