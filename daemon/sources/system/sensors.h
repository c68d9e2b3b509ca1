/* Finds each temperature sensor once: in both layouts of hwmon, and in thermal zones. */
#pragma once

#include "sources/system/collector.h"
#include "sources/system/sensor_site.h"

#define SENSOR_NAME_MAX 64

struct sensor {
	char chip[SENSOR_NAME_MAX], device[LABEL_VALUE_MAX], label[SENSOR_NAME_MAX]; /* unique together */
	char folder[48];                                                             /* below the root */
	char input[32], fault[32]; /* below the folder. The second may be empty or name no file */
	struct sensor_site site;
	bool excluded;     /* reading it would interrupt an excluded CPU */
	unsigned position; /* among its chip's sensors */
	unsigned order;    /* among all */
	bool has_zone;     /* a thermal zone was found to be this sensor */
};

struct sensors {
	struct sensor *items;
	size_t count, capacity;
};

/* Leaves out GPUs and system.ignore_sensors. The caller frees `items`. */
struct sensors sensors_find(const struct collector_context *context);
