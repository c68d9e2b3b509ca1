/* A card's figures in sysfs. Reading them, though not finding them, can wake the card. */
#pragma once

#include "sources/gpu/amd_metrics.h"
#include "sources/gpu/figures.h"
#include "sources/gpu/use.h"

#define GPU_SENSORS_MAX 64
#define GPU_SENSOR_PATH_MAX 96

/* One file that holds one number. */
struct gpu_sensor {
	char path[GPU_SENSOR_PATH_MAX]; /* below sys/class/drm/cardN */
	enum gpu_metric metric;
	char labels[2][GPU_LABEL_MAX];
	double scale;
	bool cumulative; /* the figure is its growth per second */
	uint64_t last;
	int64_t last_ns;
};

/* The directories and files that a card turned out to have. An empty path means none. */
struct gpu_sensors {
	size_t count;
	struct gpu_sensor items[GPU_SENSORS_MAX];
	const char *link_directory;
	const char *throttle_status, *throttle_prefix;
	bool has_amd_metrics;
	double hotspot_limit_celsius; /* 0 if unknown */
	struct amd_metrics last_amd_metrics;
};

struct gpu_sensor_search {
	int card_fd;
	const char *driver;
	uint16_t vendor_id;
	bool has_pmu; /* which gives the clocks and the idle residency */
};

/* Looks for the files, and declares a series for each. */
void gpu_sensors_find(struct gpu_sensors *sensors, const struct gpu_sensor_search *search,
                      struct gpu_figures *figures);

/* Reads load, clocks and power, and with `everything` the rest. Returns how many files failed. */
unsigned gpu_sensors_read(struct gpu_sensors *sensors, int card_fd, bool everything,
                          struct gpu_figures *figures);

/* After a suspend, across which counters do not run evenly. */
void gpu_sensors_forget(struct gpu_sensors *sensors);

/* `first` is the label after `gpu`, or NULL for any. */
bool gpu_sensors_have(const struct gpu_sensors *sensors, enum gpu_metric metric, const char *first);

/* A bit for each engine class whose load they give. */
unsigned gpu_sensors_classes(const struct gpu_sensors *sensors);
