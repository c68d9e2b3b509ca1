/* Decodes amdgpu's binary file gpu_metrics, versions 1.0 to 1.9, 2.0 to 2.4 and 3.0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AMD_METRICS_SIZE_MAX 4096

enum amd_value {
	AMD_BUSY_RATIO,
	AMD_MEMORY_BUSY_RATIO,
	AMD_POWER_WATTS,
	AMD_FREQUENCY_HERTZ,
	AMD_MEMORY_FREQUENCY_HERTZ,
	AMD_EDGE_CELSIUS,
	AMD_HOTSPOT_CELSIUS,
	AMD_MEMORY_CELSIUS,
	AMD_VALUE_COUNT,
};

struct amd_metrics {
	double values[AMD_VALUE_COUNT]; /* NAN where this version or this chip has none */
	bool has_throttles;
	unsigned throttles; /* enum gpu_throttle */
	/* Versions 1.6 to 1.9 and 3.0 instead count up while the GPU is throttled, in units of their own. */
	bool has_throttle_counts;
	uint32_t power_throttle_count, thermal_throttle_count;
	/* Versions 1.4 to 1.9: what all XGMI links have carried, in KiB. */
	bool has_links;
	uint64_t link_read_kib, link_written_kib;
	double npu_busy_ratio, npu_hertz; /* version 3.0, else NAN */
};

/*
 * The limit is the hotspot's critical temperature, or 0 if that is unknown. -EINVAL if the table is cut
 * short, -EOPNOTSUPP for an unknown version.
 */
int amd_metrics_decode(const uint8_t *table, size_t size, double hotspot_limit_celsius,
                       struct amd_metrics *ret);

/* Reads the file, which wakes the GPU, and decodes it. */
int amd_metrics_load(int dir_fd, const char *path, double hotspot_limit_celsius, struct amd_metrics *ret);
