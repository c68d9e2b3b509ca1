/* What the equations need to know about one GPU, as its driver or a recording tells it. */
#pragma once

#include "sources/oa/chips.h"

#include <stdbool.h>

#define OA_SLICES_MAX 32

struct oa_device {
	const struct oa_chip *chip;
	uint32_t revision;
	uint64_t timestamp_hz;   /* of the time in reports */
	uint64_t min_hz, max_hz; /* of the core clock. These and the next three are 0 if unknown */
	uint32_t l3_banks, l3_groups;
	uint32_t compute_engines, copy_engines;
	uint32_t eu_count;
	uint8_t subslices[OA_SLICES_MAX]; /* for each slice, a mask of its subslices (DSS, Xe cores) */
};

/* These take the kernel's bytes, set the part of `device` that they describe, and return 0 or -EBADMSG. */
int oa_device_parse_i915_topology(struct oa_device *device, const uint8_t *bytes, size_t size);
int oa_device_parse_xe_topology(struct oa_device *device, const uint8_t *bytes, size_t size);

/* A `$Name` in an equation that is no counter. */
struct oa_variable {
	uint8_t kind, slice, core;
};

/* Takes the name without its dollar sign. */
bool oa_variable_find(const char *name, struct oa_variable *ret);

/* False if the driver does not tell this value. */
bool oa_variable_value(struct oa_variable variable, const struct oa_device *device, uint64_t *ret);
