/* Who uses a GPU, and what a held-down clock costs them. */
#pragma once

#include "analysis/finding.h"

/* Also true where history does not say which GPU it used. */
bool gpu_is_open_in(const struct evidence *evidence, const struct party *party, const char *gpu);

/* Adds a finding for each busy GPU whose clock was held down for this `cause` of gpu_throttled_ratio. */
void gpu_find_throttled(const struct evidence *evidence, const char *cause, const char *reason,
                        const char *remedy, struct findings *findings);

#define GPU_THROTTLED_FLOOR 0.3
#define GPU_THROTTLED_READS READS("gpu_busy_ratio", "gpu_frequency_hertz", "gpu_frequency_limit_hertz")
