/* The source `gpu` for every GPU with a DRM driver, except those that NVML reads. */
#pragma once

#include "sources/sampler.h"

/* Its role prepares a `struct drm_shared`. */
extern const struct sampler drm_sampler;
