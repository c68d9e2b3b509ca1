/* Whom reading a temperature sensor would disturb: a GPU, a device that sleeps, or a CPU. */
#pragma once

#include "sources/system/topology.h"

#define SENSOR_ANCESTORS_MAX 24
#define SENSOR_POWER_PATH_MAX (sizeof("device/power/runtime_status") + SENSOR_ANCESTORS_MAX * sizeof("/.."))

struct sensor_site {
	bool on_gpu;
	/* Below the chip's folder: the runtime_status that must be heeded. Empty if there is none. */
	char power_path[SENSOR_POWER_PATH_MAX];
};

/* `chip_fd` is a folder in /sys/class/hwmon or /sys/class/thermal. */
struct sensor_site sensor_site_inspect(int chip_fd);

/* Whether the kernel reads this chip's sensors by interrupting a CPU. */
bool sensor_runs_on_cpu(const char *chip);

/*
 * Whether the kernel would read the sensor on one of these CPUs, or might. `instance` is the number in the
 * name of the chip's device, or for a thermal zone how many of its type precede it.
 */
bool sensor_interrupts(const char *chip, int instance, const char *label, const struct cpu_topology *topology,
                       const struct cpuset *cpus);
