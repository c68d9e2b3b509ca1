#include "sources/system/sensors.h"

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"
#include "sources/system/patterns.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define GPU_CHIPS "amdgpu radeon nouveau i915* xe"

struct search {
	const struct collector_context *context;
	struct sensors found;
	struct map seen; /* a set, of input files and of labels */
};

/* Adds a key to the set, and returns whether it was new. */
static bool is_new(struct search *search, const void *bytes, size_t size)
{
	uint64_t key = map_hash(bytes, size);

	return !map_get(&search->seen, key) && map_put(&search->seen, key, search) == 0;
}

static bool claim_labels(struct search *search, const struct sensor *sensor)
{
	char text[sizeof(sensor->chip) + sizeof(sensor->device) + sizeof(sensor->label)];

	return is_new(
		search, text,
		snprintf(text, sizeof(text), "%s\n%s\n%s", sensor->chip, sensor->device, sensor->label));
}

/* Two chips of one device can lead to the same file. */
static bool claim_input(struct search *search, int folder_fd, const char *input)
{
	struct stat status;

	return fstatat(folder_fd, input, &status, 0) == 0 &&
	       is_new(search, (uint64_t[]){ status.st_dev, status.st_ino }, 2 * sizeof(uint64_t));
}

/* The N of each entry named PREFIX N SUFFIX, as an ordered set, so that nothing depends on the listing. */
static struct cpuset list_numbers(int dir_fd, const char *path, const char *prefix, const char *suffix)
{
	AUTO(closedir) DIR *dir = file_list(dir_fd, "%s", path);
	struct cpuset numbers = { 0 };

	FOREACH_DIRENT(entry, dir) {
		size_t length = strlen(entry->d_name);

		if (length <= strlen(suffix) || strcmp(entry->d_name + length - strlen(suffix), suffix) != 0)
			continue;
		entry->d_name[length - strlen(suffix)] = '\0';
		cpuset_add(&numbers, parse_numbered_name(entry->d_name, prefix));
	}
	return numbers;
}

static bool is_ignored(const struct search *search, const char *chip)
{
	return patterns_match(GPU_CHIPS, chip) ||
	       patterns_match(search->context->settings->ignore_sensors, chip);
}

/* A label that is missing or taken gives way to the sensor's number, and then the device to the folder. */
static void add_sensor(struct search *search, struct sensor sensor, int instance, int number)
{
	const struct collector_context *context = search->context;
	struct sensors *found = &search->found;

	sensor.excluded =
		sensor_interrupts(sensor.chip, instance, sensor.label, context->topology, context->excluded);
	if (!sensor.label[0] || !claim_labels(search, &sensor)) {
		snprintf(sensor.label, sizeof(sensor.label), "temp%d", number);
		if (!claim_labels(search, &sensor))
			snprintf(sensor.device, sizeof(sensor.device), "%s", basename(sensor.folder));
	}
	sensor.order = found->count;
	if (ARRAY_RESERVE(found->items, found->capacity, found->count + 1) == 0)
		found->items[found->count++] = sensor;
}

/* The numbers in /sys/class/hwmon change from boot to boot, so the device names the chip where it has one. */
static void name_chip(int fd, struct sensor *sensor)
{
	char target[PATH_MAX];
	bool has_device = file_read_link(fd, target, sizeof(target), "device") > 0;

	snprintf(sensor->device, sizeof(sensor->device), "%.*s", (int)sizeof(sensor->device) - 1,
	         basename(has_device ? target : sensor->folder));
	if (file_read_text(fd, sensor->chip, sizeof(sensor->chip), "name") <= 0 &&
	    file_read_text(fd, sensor->chip, sizeof(sensor->chip), "device/name") <= 0)
		sensor->chip[0] = '\0';
}

static void add_chip(struct search *search, int chip_number)
{
	struct sensor sensor = { 0 };
	AUTO(closedir) DIR *dir = NULL;
	const char *place = "", *dot;
	struct cpuset numbers;

	snprintf(sensor.folder, sizeof(sensor.folder), "sys/class/hwmon/hwmon%d", chip_number);
	dir = file_list(search->context->root_fd, "%s", sensor.folder);
	if (!dir)
		return;
	name_chip(dirfd(dir), &sensor);
	numbers = list_numbers(dirfd(dir), ".", "temp", "_input");
	/* Drivers that predate hwmon's own attributes keep theirs on the device. */
	if (cpuset_count(&numbers) == 0) {
		place = "device/";
		numbers = list_numbers(dirfd(dir), place, "temp", "_input");
	}
	if (!sensor.chip[0] || cpuset_count(&numbers) == 0 || is_ignored(search, sensor.chip))
		return;
	sensor.site = sensor_site_inspect(dirfd(dir));
	dot = strrchr(sensor.device, '.');
	FOREACH_CPU(number, &numbers) {
		snprintf(sensor.input, sizeof(sensor.input), "%stemp%d_input", place, number);
		snprintf(sensor.fault, sizeof(sensor.fault), "%stemp%d_fault", place, number);
		if (sensor.site.on_gpu || !claim_input(search, dirfd(dir), sensor.input))
			continue;
		if (file_read_text(dirfd(dir), sensor.label, sizeof(sensor.label), "%stemp%d_label", place,
		                   number) < 0)
			sensor.label[0] = '\0';
		add_sensor(search, sensor, dot ? parse_numbered_name(dot, ".") : -1, number);
		sensor.position++;
	}
}

/*
 * Zones of one type share a hwmon chip, which lies below the first of them and is named after the type. Each
 * zone is one of that chip's sensors. x86_pkg_temp has no chip, but reads the same register as coretemp.
 */
static bool claim_twin(struct search *search, size_t chip_sensors, int zone_fd, const char *chip)
{
	struct cpuset below = list_numbers(zone_fd, ".", "hwmon", "");

	for (size_t i = 0; i < chip_sensors; i++) {
		struct sensor *sensor = &search->found.items[i];
		bool same = strcmp(sensor->chip, chip) == 0 ||
		            cpuset_has(&below, parse_numbered_name(basename(sensor->folder), "hwmon")) ||
		            (strcmp(chip, "x86_pkg_temp") == 0 && strcmp(sensor->chip, "coretemp") == 0 &&
		             strncmp(sensor->label, "Core ", strlen("Core ")) != 0);

		if (same && !sensor->has_zone) {
			sensor->has_zone = true;
			return true;
		}
	}
	return false;
}

static void add_zone(struct search *search, size_t chip_sensors, int zone_number)
{
	struct sensor sensor = { .input = "temp" };
	AUTO(closedir) DIR *dir = NULL;
	char chip[SENSOR_NAME_MAX];

	snprintf(sensor.folder, sizeof(sensor.folder), "sys/class/thermal/thermal_zone%d", zone_number);
	dir = file_list(search->context->root_fd, "%s", sensor.folder);
	if (!dir || file_read_text(dirfd(dir), sensor.chip, sizeof(sensor.chip), "type") <= 0)
		return;
	memcpy(chip, sensor.chip, sizeof(chip));
	for (char *dash; (dash = strchr(chip, '-'));)
		*dash = '_';
	/* Intel's INT3400 is a policy device, whose driver always answers 20 degrees. */
	if (is_ignored(search, sensor.chip) || is_ignored(search, chip) || patterns_match("INT3400*", chip) ||
	    claim_twin(search, chip_sensors, dirfd(dir), chip) ||
	    !claim_input(search, dirfd(dir), sensor.input))
		return;
	snprintf(sensor.device, sizeof(sensor.device), "thermal_zone%d", zone_number);
	sensor.site = sensor_site_inspect(dirfd(dir));
	for (size_t i = chip_sensors; i < search->found.count; i++)
		sensor.position += strcmp(search->found.items[i].chip, sensor.chip) == 0;
	if (!sensor.site.on_gpu)
		add_sensor(search, sensor, (int)sensor.position, 1);
}

struct sensors sensors_find(const struct collector_context *context)
{
	struct cpuset chips = list_numbers(context->root_fd, "sys/class/hwmon", "hwmon", "");
	struct cpuset zones = list_numbers(context->root_fd, "sys/class/thermal", "thermal_zone", "");
	struct search search = { context };
	size_t chip_sensors;

	FOREACH_CPU(number, &chips)
		add_chip(&search, number);
	chip_sensors = search.found.count;
	FOREACH_CPU(number, &zones)
		add_zone(&search, chip_sensors, number);
	map_clear(&search.seen, NULL);
	return search.found;
}
