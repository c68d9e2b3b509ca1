/* What NVML's results and field values mean. */
#pragma once

#include "model/state.h"
#include "sources/gpu/nvml.h"

#include <stdbool.h>
#include <stddef.h>

/* STATE_RUNNING for success. */
enum state nvml_reason(int result);

/* One call for all of them. If it fails, each field gets its result. */
void nvml_fields_read(const struct nvml *nvml, struct nvml_device *device, struct nvml_field *fields,
                      size_t count);

/* Takes a field that holds a count. One whose bits are all set has saturated, or is a placeholder. */
enum state nvml_field_count(const struct nvml_field *field, uint64_t *ret);
