/* The metrics and settings of the `system` source. */
#pragma once

#include "model/source.h"
#include "sources/isolation.h"
#include "sources/system/patterns.h"

enum system_metric {
	SYSTEM_CPU_BUSY,
	SYSTEM_CPU_MODE,
	SYSTEM_CPU_LOGICAL,
	SYSTEM_CPU_PHYSICAL,
	SYSTEM_CPU_FREQUENCY,
	SYSTEM_MEMORY_TOTAL,
	SYSTEM_MEMORY_AVAILABLE,
	SYSTEM_MEMORY_FREE,
	SYSTEM_MEMORY_CACHED,
	SYSTEM_MEMORY_DIRTY,
	SYSTEM_SWAP_TOTAL,
	SYSTEM_SWAP_USED,
	SYSTEM_NUMA_TOTAL,
	SYSTEM_NUMA_FREE,
	SYSTEM_NUMA_CACHED,
	SYSTEM_DISK_BYTES,
	SYSTEM_DISK_OPERATIONS,
	SYSTEM_DISK_LATENCY,
	SYSTEM_DISK_BUSY,
	SYSTEM_NETWORK_BYTES,
	SYSTEM_NETWORK_PACKETS,
	SYSTEM_NETWORK_ERRORS,
	SYSTEM_NETWORK_DROPS,
	SYSTEM_NETWORK_UTILIZATION,
	SYSTEM_PRESSURE,
	SYSTEM_TEMPERATURE,
	SYSTEM_LOAD,
	SYSTEM_METRIC_COUNT,
};

enum system_cap {
	SYSTEM_CAP_DISKS,
	SYSTEM_CAP_INTERFACES,
	SYSTEM_CAP_SENSORS,
	SYSTEM_CAP_COUNT,
};

struct system_settings {
	bool frequency, numa, pressure, temperatures;
	int64_t temperature_interval_ms;
	int64_t max_disks, max_interfaces, max_sensors;
	char ignore_disks[PATTERNS_TEXT_MAX];
	char ignore_interfaces[PATTERNS_TEXT_MAX];
	char ignore_sensors[PATTERNS_TEXT_MAX];
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
};

extern const struct metric system_metrics[SYSTEM_METRIC_COUNT];
extern const struct cap system_caps[SYSTEM_CAP_COUNT];
extern const struct source source_system;
