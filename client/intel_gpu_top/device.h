/* Chooses and lists GPUs as intel_gpu_top does, from the list `gpus` of the topology. */
#pragma once

#include "base/field.h"

/*
 * Returns the first GPU that a filter (drm:, sys:, pci:, sriov or a PCI address) matches. With NULL, the
 * first discrete Intel GPU, else the integrated one. -EINVAL for a malformed filter, -ENODEV if nothing
 * matches.
 */
int igt_device_choose(struct json_object *gpus, const char *filter, struct json_object **ret);

void igt_device_list(struct json_object *gpus, FILE *out);
