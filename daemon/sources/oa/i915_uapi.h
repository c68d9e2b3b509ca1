/* i915's interface, with the two numbers from Linux's include/uapi/drm/i915_drm.h that libdrm 2.4.114 lacks.
 */
#pragma once

#include "sources/oa/chips.h"

#include <i915_drm.h>

#define I915_OA_TIMESTAMP_FREQUENCY 57
#define I915_FORMAT_A24U40 12

/* 0 for a format that i915 does not have. */
static inline uint32_t i915_format_id(enum oa_format format)
{
	static const uint32_t ids[OA_FORMAT_COUNT] = {
		[OA_FORMAT_A45] = I915_OA_FORMAT_A45_B8_C8,
		[OA_FORMAT_A32U40] = I915_OA_FORMAT_A32u40_A4u32_B8_C8,
		[OA_FORMAT_A24U40] = I915_FORMAT_A24U40,
	};

	return ids[format];
}
